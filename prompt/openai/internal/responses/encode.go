package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

type settings struct{ shared.Settings }

// A writer writes one message.
type writer struct {
	shared.ContentWriter
	refused  bool // OpenAI would refuse some item as it is stored
	stripped bool // the reply's reasoning is gone, or has lost its id
}

const (
	plainCall      = `{"type":"function_call","call_id":null,"name":null,"arguments":null}`
	plainTool      = `{"type":"function","name":null,"description":null,"parameters":null,"strict":null}`
	plainReplyText = `{"type":"message","role":"assistant","content":[{"type":"output_text","text":null}]}`
)

func (f format) Envelope(r *wire.Request) (wire.Envelope, error) {
	s := settings{shared.Settings{Profile: f.Profile}}
	start, err := s.Open(r)
	if err != nil {
		return wire.Envelope{}, err
	}
	w := f.NewWriter(slices.Grow(start, codec.EnvelopeSize(r)), r.Model, r.Params.CacheTTL)
	instructions, system := s.splitInstructions(r)
	if instructions != "" {
		w.Key("instructions").Str(instructions)
	}
	keyed := f.cacheSettings(cacheread.TreeOf(w.Value() + "}"))
	if !r.Model.Cache.LateInstructions {
		// An outline has them as an item. A compiler has them only as an extra field.
		keyed.Add(wire.SectionSystem, "instructions", `""`)
	}
	if len(r.Tools) > 0 {
		w.Open(`"tools":[`)
		writeTools(&w.Writer, r.Tools)
		for i := range r.Added {
			if r.Added[i].Deferred { // the others are added by an item
				writeTool(&w.Writer, &r.Added[i])
			}
		}
		w.Lit("]")
	}
	w.Open(`"input":[`)
	if len(system) > 0 {
		w.Input(f.hostRole(), f.ImportedSystem(r), system)
	}
	path := strings.TrimSuffix(f.Path, "/chat/completions") + "/responses"
	return wire.Envelope{Before: w.Buf, After: []byte("]}"), Path: path, Notices: s.Notices, Settings: keyed.List}, nil
}

// splitInstructions divides the system prompt between "instructions" and a
// leading message. Instructions take no marker, and the newest models never cache
// them, so only an imported body has any, and only if that costs nothing.
func (s *settings) splitInstructions(r *wire.Request) (instructions string, message []wire.Block) {
	raw := jsonx.Value(r.Params.Raw)
	switch {
	case !s.KeepsImport(r) || !raw.Get("instructions").Bool() || len(r.System) == 0:
		return "", r.System
	case len(r.Messages) == 0 && !shared.ContinuesStored(jsonx.Value(r.Params.Extra)): // the input cannot be empty
		return "", r.System
	case r.Model.Cache.Markers > 0 && !shared.ContinuesStored(jsonx.Value(r.Params.Extra)):
		s.Notice(wire.Info, wire.Fallback, "instructions", "they take no cache marker, so they are sent as the first message")
		return "", r.System
	case raw.Get("system").Exists():
		return r.System[0].Text, r.System[1:]
	}
	texts := make([]string, len(r.System))
	for i := range r.System {
		texts[i] = r.System[i].Text
	}
	return strings.Join(texts, "\n\n"), nil
}

// NoteMessage implements [codec.Builtin]. Only replies are changed for the server's sake.
func (f format) NoteMessage(m *wire.Message, i int) (notices []wire.Notice) {
	if m.Role != history.RoleAssistant {
		return nil
	}
	note := func(level wire.Level, code wire.Code, format string, args ...any) {
		notices = append(notices, codec.Notice(level, code, codec.Index("messages", i), format, args...))
	}
	if f.PairsByPosition && !slices.IsSortedFunc(m.Blocks, callsLast) {
		note(wire.Info, wire.Reordered, "the server takes nothing between a call and its output, so the reply's calls go last")
	}
	refused := f.OpenAI && hasRefusedItems(m)
	if refused {
		note(wire.Info, wire.Renamed, "OpenAI would refuse an id or the reasoning text of this reply, so they are left out")
	}
	for j := 0; (m.Stripped || refused && losesReasoning(m)) && j < len(m.Blocks); j++ {
		if b := &m.Blocks[j]; needsReasoning(b) {
			note(wire.Repair, wire.BlockDropped, "a %s cannot be sent without the reasoning that led to it", b.Name)
		}
	}
	return notices
}

// needsReasoning reports whether b is a call that the provider ran. Such an
// item is refused without its id, and with its id but without its reasoning.
func needsReasoning(b *wire.Block) bool {
	return b.Kind == history.KindOpaque && strings.HasSuffix(b.Name, "_call") && jsonx.Value(b.Raw).Get("call_id") == ""
}

func (f format) AppendMessage(dst []byte, model *wire.Model, m *wire.Message) []byte {
	w := writer{ContentWriter: f.NewWriter(dst, model, m.TTL), refused: f.OpenAI && hasRefusedItems(m)}
	w.stripped = m.Stripped || w.refused && losesReasoning(m)
	blocks := m.Blocks
	if f.PairsByPosition {
		blocks = slices.SortedStableFunc(slices.Values(blocks), callsLast)
	}
	for len(blocks) > 0 {
		n := 1
		switch {
		case !isPart(&blocks[0]):
			w.item(&blocks[0])
		case m.Role == history.RoleAssistant:
			n = w.replyMessage(blocks)
		default:
			for n < len(blocks) && isPart(&blocks[n]) {
				n++
			}
			role := "user"
			if m.Role == history.RoleSystem {
				role = f.hostRole()
			}
			w.Input(role, m.Raw, blocks[:n])
		}
		blocks = blocks[n:]
	}
	return w.Buf
}

// callsLast orders blocks for a server that takes nothing between a call and its output.
func callsLast(a, b wire.Block) int {
	switch {
	case shared.IsCall(a) == shared.IsCall(b):
		return 0
	case shared.IsCall(a):
		return 1
	}
	return -1
}

// isPart reports whether b goes in the content of a message item.
func isPart(b *wire.Block) bool {
	return codec.IsText(b) || b.Kind == history.KindMedia || b.Kind == history.KindOpaque && strings.HasPrefix(b.Name, shared.PartPrefix)
}

// item writes a block that is an item of its own. A removed tool has none: tool_choice bars it.
func (w *writer) item(b *wire.Block) {
	raw := jsonx.Value(b.Raw)
	switch b.Kind {
	case history.KindCall:
		if raw == "" {
			w.Open(`{"type":"function_call","call_id":`).Str(b.ID).Lit(`,"name":`).Str(b.Name).Lit(`,"arguments":`).Str(b.Args).Lit("}")
			return
		}
		leftOut := ""
		if w.dropsID(raw) {
			leftOut = "id"
		}
		shared.Fill(w.Open("{"), raw, b, leftOut)
		w.Lit("}")
	case history.KindResult:
		if jsonx.Value(b.CallRaw).Get("type") == `"custom_tool_call"` {
			w.Open(`{"type":"custom_tool_call_output","call_id":`)
		} else {
			w.Open(`{"type":"function_call_output","call_id":`)
		}
		shared.WriteExtras(w.Str(b.ID), b.Raw, "type", "call_id", "output")
		w.Open(`"output":`)
		w.Result(b)
		w.Lit("}")
	case history.KindThinking:
		if w.refused {
			raw = sendableReasoning(raw)
		}
		if raw != "" {
			w.Raw(raw)
		}
	case history.KindOpaque:
		switch {
		case raw == "" || w.stripped && needsReasoning(b):
		case w.dropsID(raw) && (b.Name == "message" || raw.Get("call_id") != ""):
			w.Raw(raw.Without("id"))
		default:
			w.Raw(raw)
		}
	case history.KindEffort:
		effort := cmp.Or(w.GPT.Efforts.Nearest(b.Text), b.Text)
		w.Open(`{"type":"configuration_update","reasoning":{"effort":`).Str(effort).Lit("}}")
	case wire.KindAddTool:
		if b.Tool != nil {
			writeTool(w.Open(`{"type":"additional_tools","role":"developer","tools":[`), b.Tool)
			w.Lit("]}")
		}
	}
}

// replyMessage writes one assistant message item from the leading blocks, and
// returns how many it took. Each part's Raw is the whole item with that part
// alone, so the item survives the loss of any of them. Without ids to go by, a
// Raw begins a new item.
func (w *writer) replyMessage(blocks []wire.Block) int {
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
		case key != "id" || !w.dropsID(item):
			w.Key(key).Raw(v)
		}
	}
	w.Lit("}")
	return n
}

func (w *writer) replyParts(blocks []wire.Block) {
	w.Lit("[")
	for i := range blocks {
		b := &blocks[i]
		switch part := jsonx.Value(b.Raw).Get("content").Index(0); {
		case !part.IsObject():
			w.Open(`{"type":"output_text","text":`).Str(b.Text).Lit("}")
		case b.Kind == history.KindOpaque:
			w.Raw(part)
		default:
			shared.Fill(w.Open("{"), part, b, "")
			w.Lit("}")
		}
	}
	w.Lit("]")
}

// WarmEnvelope implements [codec.Builtin]. The models that take markers can be pre-warmed.
func (f format) WarmEnvelope(r *wire.Request) (wire.Envelope, bool) {
	extra := jsonx.Value(cmp.Or(r.Params.Extra, "{}"))
	if !f.OpenAI || !f.GPT.HasMarkers() || shared.ContinuesStored(extra) {
		return wire.Envelope{}, false
	}
	warm := *r
	warm.Params.Stream = false
	warm.Params.Extra = string(extra.Without("stream_options", "background").With("true", "prompt_cache_options", "prewarm"))
	envelope, err := f.Envelope(&warm)
	return envelope, err == nil
}

// Gateways and compatible servers write items that OpenAI refuses to read back.

var itemIDs = wire.NameRule{Max: 64, Extra: "_-"}

// idPrefixes says how the id of each type of item must begin.
var idPrefixes = map[string]string{"message": "msg", "reasoning": "rs", "function_call": "fc", "custom_tool_call": "ctc"}

// flaws says what OpenAI refuses in an item: an id that it cannot have made, and
// reasoning as text.
func flaws(item jsonx.Value) (foreignID, hasText bool) {
	var id, kind string
	var encrypted bool
	for key, v := range item.Members() {
		switch key {
		case "id":
			id = v.Str()
		case "type":
			kind = v.Str()
		case "content":
			hasText = !shared.Hollow(v)
		case "encrypted_content":
			encrypted = v.Exists()
		}
	}
	hasText = hasText && kind == "reasoning"
	if id == "" || encrypted && kind == "reasoning" && !strings.Contains(id, "_") { // such reasoning is not looked up by its id
		return len(id) > itemIDs.Max, hasText
	}
	return !itemIDs.Allows(id) || !strings.HasPrefix(id, idPrefixes[kind]), hasText
}

func isForeignID(item jsonx.Value) bool {
	foreignID, _ := flaws(item)
	return foreignID
}

// dropsID reports whether an item is sent without its id. The id ties it to the
// reasoning before it, and the provider refuses the one without the other.
func (w *writer) dropsID(item jsonx.Value) bool {
	return w.stripped || w.refused && isForeignID(item)
}

// sendableReasoning returns as much of a reasoning item as OpenAI takes,
// which may be nothing. OpenAI reads reasoning only by its id or in encrypted form.
func sendableReasoning(item jsonx.Value) jsonx.Value {
	refusedID, hasText := flaws(item)
	switch {
	case !hasText && !refusedID:
		return item
	case shared.Hollow(item.Get("encrypted_content")):
		return ""
	case refusedID:
		return item.Without("id", "content")
	}
	return item.Without("content")
}

// losesReasoning reports whether a reply's reasoning is sent without its id, or not at all.
func losesReasoning(m *wire.Message) bool {
	for i := range m.Blocks {
		b := &m.Blocks[i]
		if b.Kind != history.KindThinking {
			continue
		}
		item := jsonx.Value(b.Raw)
		if sent := sendableReasoning(item); sent != item && sent.Get("id") == "" {
			return true
		}
	}
	return false
}

// hasRefusedItems reports whether OpenAI would refuse an item of a reply as it is stored.
func hasRefusedItems(m *wire.Message) bool {
	for i := range m.Blocks {
		if foreignID, hasText := flaws(jsonx.Value(m.Blocks[i].Raw)); foreignID || hasText {
			return true
		}
	}
	return false
}

// writeTools writes tools into an open list. A group stands where its first tool does.
func writeTools(w *jsonx.Writer, tools []history.Tool) {
	groups := map[jsonx.Value][]*history.Tool{}
	for i := range tools {
		if group := groupOf(&tools[i]); group.IsObject() {
			groups[group] = append(groups[group], &tools[i])
		}
	}
	for i := range tools {
		group := groupOf(&tools[i])
		switch members := groups[group]; {
		case members == nil:
			writeTool(w, &tools[i])
		case members[0] == &tools[i]:
			var list jsonx.Writer
			for _, member := range members {
				bare := *member
				bare.Raw = string(jsonx.Value(member.Raw).Without(shared.GroupKey))
				writeTool(&list, &bare)
			}
			w.Raw(group.With("["+list.Value()+"]", "tools"))
		}
	}
}

func writeTool(w *jsonx.Writer, t *history.Tool) {
	w.Open("{")
	switch {
	case t.Builtin:
		shared.WriteExtras(w, t.Raw)
	case t.Raw != "":
		shared.WriteFunction(w, t, t.Raw)
	default:
		shared.WriteFunction(w.Lit(`"type":"function"`), t, "")
		if !t.Strict { // left out, it means strict
			w.Open(`"strict":false`)
		}
	}
	if t.Deferred && !codec.StatesDeferral(t) {
		w.Key(codec.DeferLoading).Bool(true)
	}
	w.Lit("}")
}

// SearchTool implements [codec.Builtin].
func (format) SearchTool(tools []history.Tool) (history.Tool, bool) {
	search := history.Tool{Name: "tool_search", Builtin: true, Raw: `{"type":"tool_search","execution":"server"}`}
	return search, codec.NeedsSearch(tools, func(t *history.Tool) bool { return jsonx.Value(t.Raw).Get("type").Str() == "tool_search" })
}

// Async returns t with the field that lets the model go on while a call runs.
func Async(t history.Tool) history.Tool {
	t.Raw = string(cmp.Or(jsonx.Value(t.Raw), plainTool).With("true", "async"))
	t.Issuer = cmp.Or(t.Issuer, format{}.Name())
	return t
}
