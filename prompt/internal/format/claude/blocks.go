package claude

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// IsClaude reports whether the model's id names some Claude, known or not.
func (m Model) IsClaude() bool { return m.key != "" }

// RepairError repairs a result under the rule that an error result holds only text.
// Anything else follows the results, labelled. It returns nil for a valid result.
func RepairError(result wire.Block) []wire.Block {
	notText := func(part wire.Block) bool { return !codec.IsText(&part) }
	if !result.IsError || !slices.ContainsFunc(result.Content, notText) {
		return nil
	}
	return MoveOut(result, notText)
}

// MoveOut returns a result with a placeholder for each part that moves, and
// then those parts, labelled.
func MoveOut(result wire.Block, moves func(wire.Block) bool) []wire.Block {
	result.Content = slices.Clone(result.Content)
	sent := []wire.Block{result}
	for i, part := range result.Content {
		if !moves(part) {
			continue
		}
		what := part.Name
		if part.Media != nil {
			what = part.Media.Type
		}
		note, label := words.DisplacedMedia(what, result.ID)
		result.Content[i] = Note(note)
		sent = append(sent, wire.Block{Kind: history.KindFrame, Text: label, Source: "stet", Foreign: true}, part)
	}
	return sent
}

// Note returns a block of stet's own words that may quote untrusted text.
func Note(text string) wire.Block {
	return wire.Block{Kind: history.KindText, Text: text, Source: "stet", Foreign: true}
}

// PartsOf returns the content of a result as a list, with its text first.
func PartsOf(result *wire.Block) []wire.Block {
	if strings.TrimSpace(result.Text) == "" {
		return result.Content
	}
	return append([]wire.Block{{Kind: history.KindText, Text: result.Text}}, result.Content...)
}

// A Part is what an opaque block means for the order of a conversation.
type Part struct {
	Kind PartKind
	// ID is that of a server's call, or of the call that its result answers.
	ID string
}

// A PartKind tells the blocks of tools that the server runs, and changes of tools, from others.
type PartKind int

// The kinds. Any other block has the zero PartKind.
const (
	ServerCall PartKind = iota + 1
	ServerResult
	ToolChange
)

// MarkPending marks the calls to tools that the server runs which no later block
// answers. Read classifies an opaque block.
func MarkPending(blocks []history.Block, read func(name string, raw jsonx.Value) Part) {
	var open openCalls
	for i, b := range blocks {
		if b.Kind == history.KindOpaque {
			open.follow(read(b.Name, jsonx.Value(b.Raw)), i)
		}
	}
	for _, call := range open {
		blocks[call.index].Pending = true
	}
}

// openCalls are the server's calls that have no result yet, oldest first.
type openCalls []openCall

type openCall struct {
	id    string
	index int
}

// follow takes in the part at index. It returns false for a result while no call
// is open. A result whose id fits none, as after a gateway has rewritten it,
// answers the newest: to drop a call and keep its result would be worse.
func (o *openCalls) follow(p Part, index int) bool {
	switch p.Kind {
	case ServerCall:
		*o = append(*o, openCall{p.ID, index})
	case ServerResult:
		if len(*o) == 0 {
			return false
		}
		i := slices.IndexFunc(*o, func(call openCall) bool { return call.id == p.ID })
		if i < 0 {
			i = len(*o) - 1
		}
		*o = slices.Delete(*o, i, i+1)
	}
	return true
}
