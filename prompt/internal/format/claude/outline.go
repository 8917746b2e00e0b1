package claude

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// An Outline is the shape of a body's messages, for the rules of order that
// hold on every platform.
type Outline []Entry

// An Entry is one message, or a run of messages that the provider reads as one.
type Entry struct {
	Path  string
	Role  history.Role
	Parts []Part
}

// A Part is one block.
type Part struct {
	Path string
	Kind PartKind
	// ID is that of a server's call, or of the call that a result answers.
	ID string
}

// A PartKind is what the rules of order need to know of a block.
type PartKind int

// The kinds.
const (
	Other PartKind = iota
	Thinking
	Result
	ServerCall
	ServerResult
	ToolChange
)

// Add appends e. If merge is set, it joins a last entry of the same role.
func (o *Outline) Add(e Entry, merge bool) {
	if last := len(*o) - 1; merge && last >= 0 && (*o)[last].Role == e.Role {
		(*o)[last].Parts = append((*o)[last].Parts, e.Parts...)
		return
	}
	*o = append(*o, e)
}

func (o Outline) at(i int) Entry {
	if i < 0 || i >= len(o) {
		return Entry{}
	}
	return o[i]
}

func (e Entry) ids(kind PartKind) map[string]bool {
	ids := map[string]bool{}
	for _, p := range e.Parts {
		if p.Kind == kind {
			ids[p.ID] = true
		}
	}
	return ids
}

func (e Entry) endsIn(kind PartKind) bool {
	return len(e.Parts) > 0 && e.Parts[len(e.Parts)-1].Kind == kind
}

// CheckServerCalls reports what does not fit the calls to tools that the server runs.
func (o Outline) CheckServerCalls(found *codec.Findings) {
	var open openCalls
	for i, e := range o {
		for _, p := range e.Parts {
			if !open.follow(p, i) {
				found.Add(p.Path, "send the reply back whole", "the server's result for %q has no call before it", p.ID)
			}
			if e.Role == history.RoleUser && p.Kind != Result && len(open) > 0 {
				found.Add(p.Path, "send only tool results until the server has answered it, or remove that call",
					"there is new content while a server tool call is unresolved")
				open = nil
			}
		}
	}
}

// CheckSystem reports system messages that are out of place.
func (o Outline) CheckSystem(found *codec.Findings) {
	for i, e := range o {
		if e.Role != history.RoleSystem {
			continue
		}
		before, after := o.at(i-1), o.at(i+1)
		switch {
		case i == 0:
			found.Add(e.Path, "move it to the top-level system field", "a system message is first")
		case before.Role == history.RoleAssistant && !before.endsIn(ServerResult):
			found.Add(e.Path, "move it after the next user message", "a system message follows an assistant message")
		case after.Role == history.RoleUser:
			found.Add(e.Path, "move it after that user message", "a system message is followed by a user message")
		case before.Role == history.RoleAssistant && len(e.ids(ToolChange)) > 0:
			found.Add(e.Path, "let the turn finish first", "tools change directly after a paused turn")
		}
	}
}

// CheckEnds reports a last message that the model would not continue.
func (o Outline) CheckEnds(found *codec.Findings, prefill bool) {
	last := o.at(len(o) - 1)
	if last.Role != history.RoleAssistant {
		return
	}
	switch {
	case last.endsIn(Thinking):
		found.Add(last.Path, "remove that block, or add a user message", "the last message ends in thinking")
	case !prefill && !o.Paused():
		found.Add(last.Path, "end with a user message", "this model does not continue a trailing assistant message")
	}
}

// Paused reports whether the last message is a turn that the server left unfinished.
func (o Outline) Paused() bool {
	last := o.at(len(o) - 1)
	return last.endsIn(ServerResult) || len(last.ids(ServerCall)) > len(last.ids(ServerResult))
}

// Bare is [OpensWithoutThinking] for an outline.
func (o Outline) Bare() bool {
	kinds := map[PartKind]history.Kind{Thinking: history.KindThinking, Result: history.KindResult}
	messages := make([]wire.Message, len(o))
	for i, e := range o {
		if len(e.Parts) > 0 {
			messages[i] = wire.Message{Role: e.Role, Blocks: []wire.Block{{Kind: kinds[e.Parts[0].Kind]}}}
		}
	}
	return OpensWithoutThinking(messages)
}

// MaxMarkers is the most cache markers in a request.
const MaxMarkers = 4

// Markers checks the cache markers of a request, given in the order of the prompt.
type Markers struct {
	count int
	short bool
}

// Check takes the next marker, whose ttl member is given.
func (m *Markers) Check(found *codec.Findings, path, ttl string) {
	m.count++
	if m.count == MaxMarkers+1 {
		found.Add(path, "keep the one that ends the system prompt and the last few", "there are more than %d cache markers", MaxMarkers)
	}
	switch ttl {
	case "", "5m":
		m.short = true
	case "1h":
		if m.short {
			found.Add(path, "put longer lifetimes first", "a cache marker of 1h comes after one of 5m")
		}
	default:
		found.Add(path+".ttl", `use "5m" or "1h"`, "%q is not a cache lifetime", ttl)
	}
}

// MarkPending marks the calls to tools that the server runs which no later block
// answers, and reports whether there are any. Read classifies an opaque block.
func MarkPending(blocks []history.Block, read func(name string, raw jsonx.Value) Part) bool {
	var open openCalls
	for i, b := range blocks {
		if b.Kind == history.KindOpaque {
			open.follow(read(b.Name, jsonx.Value(b.Raw)), i)
		}
	}
	for _, call := range open {
		blocks[call.index].Pending = true
	}
	return len(open) > 0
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
