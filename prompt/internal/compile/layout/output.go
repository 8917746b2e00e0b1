package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/tokens"
	"github.com/stet/stet/prompt/wire"
)

// slabBlocks is how many blocks are allocated at a time.
const slabBlocks = 64

// An output is a Layout that is being written.
type output struct {
	Layout
	estimator    tokens.Estimator
	tags         []escape.Tag
	afterResults wire.AfterResults
	joinsMedia   bool
	format       codec.Builtin
	alternate    bool         // neighbouring messages of one role are merged
	lastTurn     history.Role // of the last persistent block outside a system message
	altered      bool         // something so far is not sent as the host stored it
	slab         []wire.Block // ends with the blocks of the last message
}

// newOutput returns an output with room for the given number of stored messages.
func newOutput(plan *diff.Plan, estimator tokens.Estimator, messages int) output {
	o := output{estimator: estimator, tags: plan.Base.Tags, afterResults: plan.Model.Traits.AfterResults, alternate: plan.Model.Traits.Alternate}
	o.joinsMedia = joinsMedia(&plan.Model.Traits)
	o.format = codec.BuiltinOf(plan.Model.Format)
	o.Sections, o.System = systemPrompt(plan.Base.Sections)
	o.Messages = make([]wire.Message, 0, messages+messages/8+8)
	o.Points = append(make([]Point, 0, messages+messages/2+8), Point{baseSum(plan.Base, o.System), baseSize(estimator, plan.Base, o.System)})
	o.Fixed = o.fixedPart(plan.Base)
	return o
}

// baseSize estimates the request before its first message.
func baseSize(e tokens.Estimator, base *receipt.Base, system []wire.Block) (size tokens.Size) {
	for i := range base.Tools {
		size.Tokens += e.Tool(&base.Tools[i].Tool)
	}
	if len(base.Tools) > 0 {
		size.Tokens += e.ToolUse
	}
	for i := range system {
		size = size.Plus(e.Block(&system[i]))
	}
	return size
}

// fork returns an output that goes on from o without changing it.
func (o *output) fork() output {
	f := *o
	f.Messages = append(make([]wire.Message, 0, len(o.Messages)+8), o.Messages...)
	f.Notices = slices.Clip(o.Notices)
	f.slab = nil
	return f
}

// last returns the last message, or nil.
func (o *output) last() *wire.Message {
	if len(o.Messages) == 0 {
		return nil
	}
	return &o.Messages[len(o.Messages)-1]
}

// add appends a block to the request. Apart asks for a new message, with the
// given Raw; a change of role always starts one.
func (o *output) add(role history.Role, apart bool, raw string, block *wire.Block) {
	if role == history.RoleUser && block.Kind != history.KindResult && !block.Joined {
		o.replyToResults(block.Moving)
		o.separateFromResults(block)
	}
	apart = apart && (!o.alternate || role == history.RoleSystem)
	if m := o.last(); apart || m == nil || m.Role != role {
		o.Messages = append(o.Messages, wire.Message{Role: role, Raw: raw})
	}
	m := o.last()
	n := len(m.Blocks)
	if len(o.slab) == cap(o.slab) {
		o.slab = append(make([]wire.Block, 0, max(2*n, slabBlocks)), m.Blocks...)
	}
	o.slab = append(o.slab, *block)
	m.Blocks = o.slab[len(o.slab)-n-1 : len(o.slab) : len(o.slab)]

	sum := blockSum(digest.Sum(role[0]).Bool(apart), block)
	if raw != "" {
		sum = sum.Text(raw)
	}
	o.noteFrames(block)
	o.Bytes += blockBytes(block) + len(raw)
	if block.Moving {
		o.Moving = o.Moving.Int(o.Blocks()).Sum(sum)
		o.PerRequest = o.PerRequest.Plus(o.estimator.Block(block))
		return
	}
	before := o.Points[o.Blocks()]
	size := o.estimator.Block(block)
	if m.Expires { // later requests have it, and do not pay for it
		size = tokens.Size{}
	}
	o.Points = append(o.Points, Point{before.Sum.Sum(sum), before.Plus(size)})
	if role != history.RoleSystem {
		o.lastTurn = role
	}
}

// noteFrames records the reserved tags that block and its parts close, where they are trusted text.
func (o *output) noteFrames(block *wire.Block) {
	for i := range block.Content {
		o.noteFrames(&block.Content[i])
	}
	for rest, found := block.Text, block.Kind == history.KindFrame; found; {
		_, rest, found = strings.Cut(rest, "</")
		name, _, _ := strings.Cut(rest[:min(len(rest), seal.MaxTagBytes+1)], ">")
		if tag := escape.Tag(name); !slices.Contains(o.Frames, tag) && slices.Contains(o.tags, tag) {
			o.Frames = append(slices.Clip(o.Frames), tag) // a fork shares the rest
		}
	}
}

// addExpiring appends a system message that the model sees only until the next user message.
func (o *output) addExpiring(blocks []wire.Block) {
	if len(blocks) == 0 {
		return
	}
	o.Messages = append(o.Messages, wire.Message{Role: history.RoleSystem, Expires: true})
	for i := range blocks {
		o.add(history.RoleSystem, false, "", &blocks[i])
	}
}

// change records that message i is not sent as it was stored, and reports it. A
// negative i is no message.
func (o *output) change(level wire.Level, code wire.Code, source string, i int, format string, args ...any) {
	o.altered = true
	o.notice(level, code, source, i, format, args...)
}

// notice only reports: nothing that is sent depends on it.
func (o *output) notice(level wire.Level, code wire.Code, source string, i int, format string, args ...any) {
	n := wire.Notice{Level: level, Code: code, Source: source, Detail: fmt.Sprintf(format, args...)}
	if i >= 0 {
		n.Place = inputerr.Message(i)
	}
	o.Notices = append(o.Notices, Notice{n, o.Blocks()})
}

// markReplayed says that an earlier request had the notices from first on.
func (o *output) markReplayed(first int) {
	for i := first; i < len(o.Notices); i++ {
		o.Notices[i].Replayed = true
	}
}

// blockBytes estimates a block's encoded size, generously, so that the body is
// allocated once.
func blockBytes(block *wire.Block) int {
	const syntax = 80
	n := syntax + len(block.ID) + len(block.Name) + len(block.Raw) + (len(block.Text)+len(block.Args))*5/4
	if block.Media != nil {
		n += len(block.Media.Data) + len(block.Media.URL)
	}
	for i := range block.Content {
		n += blockBytes(&block.Content[i])
	}
	return n
}

// Receipts store these digests, so a block that a release could lay out keeps its digest.

func blockSum(sum digest.Sum, block *wire.Block) digest.Sum {
	kind := block.Kind
	if kind == history.KindFrame {
		kind = history.KindText // the provider sees no difference
	}
	sum = sum.Text(string(kind)).Bool(block.IsError)
	for field, text := range [...]string{block.Text, block.ID, block.Name, block.Args, block.Raw} {
		if text != "" {
			sum = (sum + digest.Sum(field)).Text(text)
		}
	}
	if m := block.Media; m != nil {
		sum = sum.Sum(digest.Of(m.Type, m.Name, m.Data, m.URL, m.FileID))
	}
	if block.Running {
		sum = sum.Bool(true)
	}
	if block.Tool != nil {
		sum = sum.Sum(toolSum(block.Tool))
	}
	for i := range block.Content {
		sum = blockSum(sum, &block.Content[i])
	}
	return sum
}

func toolSum(t *history.Tool) digest.Sum {
	sum := digest.Of(t.Name, t.Description, t.Schema, t.Raw).Bool(t.Strict)
	if t.Deferred {
		sum = sum.Bool(true)
	}
	return sum
}

// baseSum returns the digest of the request before its first message.
func baseSum(base *receipt.Base, system []wire.Block) (sum digest.Sum) {
	for i := range base.Tools {
		sum = sum.Sum(toolSum(&base.Tools[i].Tool))
	}
	for i := range system {
		sum = sum.Text(system[i].Text)
	}
	return sum
}
