package openai

import (
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// responses is the Responses format.
type responses struct{ profile }

const (
	responsesName      = "openai-responses"
	plainResponsesCall = `{"type":"function_call","call_id":null,"name":null,"arguments":null}`
	plainReplyText     = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":null}]}`
)

func (responses) Name() string { return responsesName }

// Model implements [wire.Catalog].
func (responses) Model(id string) wire.Model { return Responses(id) }

func (f responses) writer(dst []byte, model *wire.Model, ttl time.Duration) contentWriter {
	return contentWriter{Writer: jsonx.Writer{Buf: dst}, profile: f.profile, lists: model.Cache.Markers > 0, ttl: ttl}
}

// hostRole returns the role in which the host speaks.
func (p profile) hostRole() string {
	if p.server == xAI || p.server == deepSeek {
		return "system"
	}
	return "developer"
}

func (f responses) Envelope(r *wire.Request) (wire.Envelope, error) {
	s := settings{profile: f.profile}
	w := f.writer(s.open(r), r.Model, r.Params.CacheTTL)
	keyed := f.cacheSettings(w.Value(), r.Model)
	if len(r.Tools) > 0 {
		w.Open(`"tools":[`)
		for i := range r.Tools {
			writeResponsesTool(&w.Writer, &r.Tools[i])
		}
		w.Lit("]")
	}
	// Not "instructions", which takes no marker, and which the newest models put last and never cache.
	w.Open(`"input":[`)
	if len(r.System) > 0 {
		w.input(f.hostRole(), "", r.System)
	}
	for i := range r.Messages {
		m := &r.Messages[i]
		if f.movesCalls(m) {
			s.notice(wire.Info, wire.Reordered, codec.Index("messages", i), "DeepSeek takes nothing between a call and its output, so the reply's calls go last")
		}
		for j := 0; m.Stripped && j < len(m.Blocks); j++ {
			if b := &m.Blocks[j]; needsReasoning(b) {
				s.notice(wire.Repair, wire.BlockDropped, codec.Index("messages", i), "a %s cannot be sent without the reasoning that led to it", b.Name)
			}
		}
	}
	return wire.Envelope{Before: w.Buf, After: []byte("]}"), Path: f.path("/responses"), Notices: s.notices, Settings: keyed}, nil
}

// needsReasoning reports whether b is a call that the provider ran. Such an
// item is refused without its id, and with its id but without its reasoning.
func needsReasoning(b *wire.Block) bool {
	return b.Kind == history.KindOpaque && strings.HasSuffix(b.Name, "_call") && jsonx.Value(b.Raw).Get("call_id") == ""
}

func (f responses) AppendMessage(dst []byte, model *wire.Model, m *wire.Message) []byte {
	w := f.writer(dst, model, m.TTL)
	for blocks := f.ordered(m); len(blocks) > 0; {
		n := 1
		switch {
		case !isPart(&blocks[0]):
			w.item(&blocks[0], m.Stripped)
		case m.Role == history.RoleAssistant:
			n = w.replyMessage(blocks, m.Stripped)
		default:
			for n < len(blocks) && isPart(&blocks[n]) {
				n++
			}
			role := "user"
			if m.Role == history.RoleSystem {
				role = f.hostRole()
			}
			w.input(role, m.Raw, blocks[:n])
		}
		blocks = blocks[n:]
	}
	return w.Buf
}

func isCall(b wire.Block) bool { return b.Kind == history.KindCall }

// movesCalls reports whether something follows a call in m, on a server that
// pairs calls with outputs by position.
func (f responses) movesCalls(m *wire.Message) bool {
	for i := 1; f.server == deepSeek && i < len(m.Blocks); i++ {
		if isCall(m.Blocks[i-1]) && !isCall(m.Blocks[i]) {
			return true
		}
	}
	return false
}

// ordered returns m's blocks in the order in which they are sent.
func (f responses) ordered(m *wire.Message) []wire.Block {
	if !f.movesCalls(m) {
		return m.Blocks
	}
	blocks := slices.DeleteFunc(slices.Clone(m.Blocks), isCall)
	for _, b := range m.Blocks {
		if isCall(b) {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// isPart reports whether b goes in the content of a message item.
func isPart(b *wire.Block) bool {
	return codec.IsText(b) || b.Kind == history.KindMedia || b.Kind == history.KindOpaque && strings.HasPrefix(b.Name, partPrefix)
}

// item writes a block that is an item of its own. A removed tool has none: tool_choice bars it.
func (w *contentWriter) item(b *wire.Block, stripped bool) {
	raw := jsonx.Value(b.Raw)
	switch b.Kind {
	case history.KindCall:
		if raw == "" {
			w.Open(`{"type":"function_call","call_id":`).Str(b.ID).Lit(`,"name":`).Str(b.Name).Lit(`,"arguments":`).Str(b.Args).Lit("}")
			return
		}
		fill(w.Open("{"), raw, b, idIf(stripped || w.known() && hasForeignID(raw)))
		w.Lit("}")
	case history.KindResult:
		if jsonx.Value(b.CallRaw).Get("type") == `"custom_tool_call"` {
			w.Open(`{"type":"custom_tool_call_output","call_id":`)
		} else {
			w.Open(`{"type":"function_call_output","call_id":`)
		}
		writeExtras(w.Str(b.ID), b.Raw, "type", "call_id", "output")
		w.Open(`"output":`)
		w.result(b)
		w.Lit("}")
	case history.KindThinking, history.KindOpaque:
		switch {
		case raw == "" || stripped && needsReasoning(b):
		case stripped && (b.Name == "message" || raw.Get("call_id") != ""):
			w.Raw(raw.Without("id"))
		default:
			w.Raw(raw)
		}
	case history.KindEffort:
		effort := b.Text
		if w.efforts != "" {
			effort = w.nearestEffort(effort)
		}
		w.Open(`{"type":"configuration_update","reasoning":{"effort":`).Str(effort).Lit("}}")
	case wire.KindAddTool:
		if b.Tool != nil {
			writeResponsesTool(w.Open(`{"type":"additional_tools","role":"developer","tools":[`), b.Tool)
			w.Lit("]}")
		}
	}
}

// idIf names the member to leave out of an item. An item's id ties it to the
// reasoning before it, and the provider refuses the one without the other.
func idIf(leaveOut bool) string {
	if leaveOut {
		return "id"
	}
	return ""
}

// hasForeignID reports whether a call has an item id that OpenAI cannot have made.
func hasForeignID(call jsonx.Value) bool {
	id := call.Get("id")
	return call.Get("type") == `"function_call"` && id.Exists() && !strings.HasPrefix(id.Str(), "fc")
}

// replyMessage writes one assistant message item from the leading blocks, and
// returns how many it took. Each part's Raw is the whole item with that part
// alone, so the item survives the loss of any of them. Without ids to go by, a
// Raw begins a new item.
func (w *contentWriter) replyMessage(blocks []wire.Block, stripped bool) int {
	item := jsonx.Value(blocks[0].Raw)
	id := item.Get("id")
	n := 1
	for ; n < len(blocks) && isPart(&blocks[n]); n++ {
		if next := jsonx.Value(blocks[n].Raw); next.Get("id") != id || id == "" && next != "" {
			break
		}
	}
	if item.Get("content") == "" {
		w.Open(`{"type":"message","role":"assistant","content":`)
		w.replyParts(blocks[:n])
		w.Lit("}")
		return n
	}
	w.Open("{")
	for key, v := range item.Members() {
		switch {
		case key == "content":
			w.Key(key)
			w.replyParts(blocks[:n])
		case key != "id" || !stripped:
			w.Key(key).Raw(v)
		}
	}
	w.Lit("}")
	return n
}

func (w *contentWriter) replyParts(blocks []wire.Block) {
	w.Lit("[")
	for i := range blocks {
		b := &blocks[i]
		switch part := jsonx.Value(b.Raw).Get("content").Index(0); {
		case !part.IsObject():
			w.Open(`{"type":"output_text","text":`).Str(b.Text).Lit("}")
		case b.Kind == history.KindOpaque:
			w.Raw(part)
		default:
			fill(w.Open("{"), part, b, "")
			w.Lit("}")
		}
	}
	w.Lit("]")
}
