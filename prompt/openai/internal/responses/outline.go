package responses

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

func (format) Route(_, path string) (cacheread.Route, bool) {
	return cacheread.Route{}, strings.HasSuffix(path, "/responses")
}

// cacheSettings collects those of a body's settings that are part of the cache key.
func (f format) cacheSettings(body jsonx.Node) cacheread.Settings {
	s := cacheread.Settings{Vocabulary: shared.Vocabulary, Body: body}
	s.Add(wire.SectionTools, "prompt")
	s.Add(wire.SectionTools, "reasoning.effort")
	s.Add(wire.SectionTools, "text.format", `""`)
	s.Add(wire.SectionTools, "text.verbosity", `"medium"`)
	f.AddSharedSettings(&s)
	return s
}

func (f format) Outline(b *cacheread.Builder, body jsonx.Node, model *wire.Model) {
	shared.OutlineFront(b, body, f.cacheSettings(body).List)
	b.Pairing.SameTurn = true
	for _, key := range [...]string{"previous_response_id", "conversation"} {
		if body.Get(key).Exists() {
			b.Hold(key, true)
		}
	}
	if body.Get("prompt").IsObject() {
		b.Hold("prompt", false)
	}
	input := body.Get("input")
	if input.IsArray() || !input.IsString() && !b.Partial {
		b.MessageList(body, "input")
	}

	late := model.Cache.LateInstructions
	if !late {
		outlineInstructions(b, body, wire.SectionSystem)
	}
	refers := b.Continues
	searches := map[string]bool{} // a function_call_output may answer one
	for at, item := range cacheread.Each("input", input) {
		refers = refers || isReference(item)
		id := item.Get("call_id").Str()
		if item.Get("type").Is("tool_search_call") {
			searches[id] = true
		}
		f.outlineItem(b, at, item, refers || id != "" && searches[id])
	}
	b.Partial = b.Partial || refers
	if late {
		outlineInstructions(b, body, wire.SectionMessages)
	}
}

// outlineInstructions adds the instructions, which are not cached if they follow the messages.
func outlineInstructions(b *cacheread.Builder, body jsonx.Node, section wire.Section) {
	for at, text := range cacheread.Each("instructions", body.Get("instructions")) {
		b.Speak(at, section, history.RoleSystem)
		block, _ := b.AddTyped(cacheread.Whole(""), text)
		block.Opens = true
		block.Uncached = section == wire.SectionMessages
	}
}

func isReference(item jsonx.Node) bool {
	kind := item.Get("type")
	return kind.Is("item_reference") || !kind.Exists() && !item.Get("role").Exists() && item.Get("id").Exists()
}

// outlineItem adds one item of the input. With held, a result needs no function call before it.
func (f format) outlineItem(b *cacheread.Builder, at cacheread.Place, item jsonx.Node, held bool) {
	typeName, role := item.Get("type").Str(), history.Role(item.Get("role").Str())
	isMessage := typeName == "message" || typeName == "" && role != ""
	kind := shared.Vocabulary.Kinds[typeName]
	h := cacheread.Heading{Role: role, Label: item.Get("phase").Str(), Opens: true, Instructs: shared.Instructs(role)}
	h.SameTurn = !f.PairsByPosition || !isMessage && typeName != "reasoning"
	switch {
	case isMessage:
	case item.IsString():
		h.Role = history.RoleUser
		kind = history.KindText
	case kind == history.KindResult || fromHost(typeName, item.Value):
		h.Role = cacheread.RoleTool
	case role != "" || typeName == "configuration_update":
		h.Role = "developer"
	default:
		h.Role = history.RoleAssistant
	}
	opensWithTools := at.Index == 0 && typeName == "additional_tools" // as Codex sends its tool list
	if opensWithTools {
		for within, tool := range cacheread.Each("tools", item.Get("tools")) {
			b.AddTool(at, cmp.Or(shared.NameIn(tool), tool.Get("type").Str()), tool).Within = within
		}
	}
	b.AddMessage(at, item, h)
	if isMessage || opensWithTools {
		shared.OutlineContent(b, item)
		return
	}
	block := b.Add(cacheread.Whole(""), kind, item)
	block.ID = item.Get("call_id").Str()
	block.Name = item.Get("name").Str()
	if kind == history.KindResult {
		block.Single = held || typeName != "function_call_output" && typeName != "custom_tool_call_output"
	} else {
		block.Single = item.Get("async").Bool()
	}
}

func (f format) Mark(b *cacheread.Block, marker string) string {
	return cacheread.WithMarker(b.Value, "input_text", f.MarkerOr(marker))
}

func (format) EndsStream(data jsonx.Value) bool {
	switch data.Get("type").Str() {
	case "response.completed", "response.incomplete", "response.failed":
		return true
	}
	return false
}
