// Package given is the input of a compile, which every stage may read and none changes.
package given

import (
	"cmp"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/internal/tokens"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// Input is a prompt.Input together with its compiler's model and settings.
type Input struct {
	// Model is as the host gave it. A conversation's own traits are in diff.Plan.
	Model *wire.Model
	Settings

	System  []system.Section
	Tools   []history.Tool
	History []history.Message
	Context []inject.Result
	Agent   string
	Closing escape.Text
	Running []string
	Rebase  bool
	Now     time.Time
	Warmed  time.Time
	Lessons Lessons

	// Window is the model's, or the smaller one that a refusal has stated. It is 0 until the history is read.
	Window int
	// LeftOut has the indexes of the injections that are known to have no room.
	LeftOut map[int]bool
	// NeedsGuide says that the request is known to have frames that no section explains.
	NeedsGuide bool
	// Importing says that History was read from a request that other code sent.
	Importing bool
}

// ResultLimit returns the bound on a result under a new base. The default gives a
// result a quarter of the window, at four bytes to a token.
func (in *Input) ResultLimit() int {
	const least, most = 2 << 10, 1 << 20
	return cmp.Or(in.MaxResultBytes, min(max(cmp.Or(in.Window, in.Model.Window, most), least), most))
}

// Lessons are what refusals have taught since a lane's newest reply.
type Lessons struct {
	// After identifies the lane and that reply. The lessons hold for no other.
	After       digest.Sum
	Adjustments []refusal.Adjustment
	Refusals    int
	// TooLong is the last request that was refused for its length.
	TooLong Size
}

// A Size is the estimated tokens of a request, and the messages in its history.
type Size struct{ Tokens, Messages int }

// Settings are what the options of package prompt set.
type Settings struct {
	Params          wire.Params
	Tags            []escape.Tag
	MaxResultBytes  int // or 0 for the default
	ResultAdvice    escape.Text
	MayLoseThinking bool
	CarryReplies    bool
	Estimator       tokens.Estimator
	KnownTraits     receipt.KnownTraits // the model's

	// Imported tells of what an imported request lost.
	Imported []wire.Notice
	// Marks are the cache markers of an imported request.
	Marks Marks
}

// Marks are the cache markers of an imported body that other conversations can
// read, such as one between fixed instructions and a clock.
type Marks struct {
	Tools bool
	// Sections holds the Source of each block of the system prompt that had one.
	Sections []string
	// Opening holds the indexes of such blocks in the first messages, counting through them.
	Opening []int
}
