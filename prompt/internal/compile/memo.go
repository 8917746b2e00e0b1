package compile

import (
	"slices"

	"github.com/stet/stet/internal/ptr"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// A Memo remembers the work of compiling one conversation. A nil Memo remembers nothing.
type Memo struct {
	model   *wire.Model
	agent   string
	history []history.Message

	ledger     *replay.Ledger
	tools      diff.ToolCache
	checkpoint layout.Checkpoint
	leftOut    []bool // the last layout's MediaOverLimit
	encoded    encodedPrefix
}

// read is [readHistory], which goes on from the last history if in only adds to it.
func (m *Memo) read(in *given.Input) (*replay.Ledger, error) {
	if m == nil {
		return readHistory(in)
	}
	folds := replay.FoldsFor(in.Model, in.History, in.Agent)
	if !m.resumes(in, folds) {
		*m = Memo{model: in.Model, agent: in.Agent, ledger: replay.New(in.Agent, replay.Lane(in.Agent, in.Model), folds)}
	}
	if err := m.ledger.Read(in.History); err != nil {
		*m = Memo{}
		return nil, err
	}
	for _, msg := range in.History[len(m.history):] {
		msg.Blocks = cloneBlocks(msg.Blocks)
		msg.Fold = ptr.Clone(msg.Fold)
		msg.Meta = nil
		m.history = append(m.history, msg)
	}
	return m.ledger, nil
}

func readHistory(in *given.Input) (*replay.Ledger, error) {
	ledger := replay.New(in.Agent, replay.Lane(in.Agent, in.Model), replay.FoldsFor(in.Model, in.History, in.Agent))
	return ledger, ledger.Read(in.History)
}

func (m *Memo) toolCache() *diff.ToolCache {
	if m == nil {
		return new(diff.ToolCache)
	}
	return &m.tools
}

// resumes reports whether in only adds messages to what m has read.
func (m *Memo) resumes(in *given.Input, folds replay.Folds) bool {
	if m.ledger == nil || m.model != in.Model || m.agent != in.Agent || m.ledger.Folds != folds || len(in.History) < len(m.history) {
		return false
	}
	for i := range m.history {
		if !sameMessage(&m.history[i], &in.History[i]) {
			return false
		}
	}
	return true
}

// cloneBlocks copies all that a caller could later change. Strings are shared,
// which makes comparing them with the originals nearly free.
func cloneBlocks(blocks []history.Block) []history.Block {
	blocks = slices.Clone(blocks)
	for i := range blocks {
		b := &blocks[i]
		b.Media = ptr.Clone(b.Media)
		if b.Kind == history.KindResult {
			b.Content = cloneBlocks(b.Content)
		}
	}
	return blocks
}

func sameMessage(a, b *history.Message) bool {
	return a.Role == b.Role && a.Agent == b.Agent && a.Receipt == b.Receipt && a.Issuer == b.Issuer && a.Raw == b.Raw &&
		a.Paused == b.Paused && a.Unfinished == b.Unfinished && samePointee(a.Fold, b.Fold) && sameBlocks(a.Blocks, b.Blocks)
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
