package prompt

import (
	"slices"
	"sync"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// A Memo remembers the work of compiling one conversation, so that the next turn
// costs little more than copying the body. A Memo never changes the request: it
// compares the history with its own copy, and starts over if anything differs.
//
// The zero Memo is ready to use. A Memo is safe for concurrent use, but helps only
// while it serves one conversation, agent and model. It holds about twice the body's size.
type Memo struct {
	mu      sync.Mutex
	model   *wire.Model
	agent   string
	history []history.Message

	ledger     *replay.Ledger
	tools      diff.ToolCache
	checkpoint layout.Checkpoint
	encoded    encodedPrefix
}

// resumes reports whether in only adds messages to what m has read.
func (m *Memo) resumes(model *wire.Model, in *Input, folds replay.Folds) bool {
	if m.ledger == nil || m.model != model || m.agent != in.Agent || m.ledger.Folds != folds || len(in.History) < len(m.history) {
		return false
	}
	for i := range m.history {
		if !sameMessage(&m.history[i], &in.History[i]) {
			return false
		}
	}
	return true
}

// remember notes that ledger has read in's history, or has failed to.
func (m *Memo) remember(model *wire.Model, in *Input, ledger *replay.Ledger, err error) {
	if ledger != m.ledger {
		m.model = model
		m.agent = in.Agent
		m.history = nil
		m.ledger = ledger
		m.tools = diff.ToolCache{}
		m.checkpoint = layout.Checkpoint{}
	}
	if err != nil {
		m.ledger = nil
		return
	}
	for _, msg := range in.History[len(m.history):] {
		msg.Blocks = cloneBlocks(msg.Blocks)
		msg.Fold = clonePointee(msg.Fold)
		msg.Meta = nil
		m.history = append(m.history, msg)
	}
}

// cloneBlocks copies all that a caller could later change. Strings are shared,
// which makes comparing them with the originals nearly free.
func cloneBlocks(blocks []history.Block) []history.Block {
	blocks = slices.Clone(blocks)
	for i := range blocks {
		b := &blocks[i]
		b.Media = clonePointee(b.Media)
		if b.Kind == history.KindResult {
			b.Content = cloneBlocks(b.Content)
		}
	}
	return blocks
}

func sameMessage(a, b *history.Message) bool {
	return a.Role == b.Role && a.Agent == b.Agent && a.Receipt == b.Receipt && a.Issuer == b.Issuer && a.Raw == b.Raw &&
		a.Paused == b.Paused && samePointee(a.Fold, b.Fold) && sameBlocks(a.Blocks, b.Blocks)
}

func sameBlocks(as, bs []history.Block) bool {
	if len(as) != len(bs) {
		return false
	}
	for i := range as {
		a, b := &as[i], &bs[i]
		if a.Kind != b.Kind || a.Text != b.Text || a.ID != b.ID || a.Name != b.Name || a.Args != b.Args || a.Raw != b.Raw ||
			a.IsError != b.IsError || a.Verbatim != b.Verbatim || a.Pending != b.Pending || !samePointee(a.Media, b.Media) ||
			a.Kind == history.KindFrame && !a.Frame.Equal(b.Frame) || a.Kind == history.KindResult && !sameBlocks(a.Content, b.Content) {
			return false
		}
	}
	return true
}

func samePointee[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }
