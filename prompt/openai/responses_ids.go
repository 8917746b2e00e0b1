package openai

import (
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// Gateways and compatible servers write items that OpenAI refuses to read back.

var itemIDs = wire.NameRule{Max: 64, Extra: "_-"}

// idPrefix returns how the id of a type of item must begin.
func idPrefix(itemType string) string {
	switch itemType {
	case "message":
		return "msg"
	case "reasoning":
		return "rs"
	case "function_call":
		return "fc"
	case "custom_tool_call":
		return "ctc"
	}
	return ""
}

// refusesID reports whether an item has an id that OpenAI cannot have made.
func (p profile) refusesID(item jsonx.Value) bool {
	if !p.OpenAI {
		return false
	}
	id := item.Get("id").Str()
	if id == "" {
		return false
	}
	kind := item.Get("type").Str()
	if kind == "reasoning" && !strings.Contains(id, "_") && item.Get("encrypted_content").Exists() {
		return len(id) > itemIDs.Max // encrypted reasoning is not looked up by its id
	}
	return !itemIDs.Allows(id) || !strings.HasPrefix(id, idPrefix(kind))
}

// idIf names the member to leave out of an item. An item's id ties it to the
// reasoning before it, and the provider refuses the one without the other.
func idIf(leaveOut bool) string {
	if leaveOut {
		return "id"
	}
	return ""
}

// sendableReasoning returns as much of a reasoning item as the server takes,
// which may be nothing. OpenAI reads reasoning only by its id or in encrypted form.
func (p profile) sendableReasoning(item jsonx.Value) jsonx.Value {
	if !p.OpenAI {
		return item
	}
	hasText := !hollow(item.Get("content"))
	refusedID := p.refusesID(item)
	switch {
	case !hasText && !refusedID:
		return item
	case hollow(item.Get("encrypted_content")):
		return ""
	case refusedID:
		return item.Without("id", "content")
	}
	return item.Without("content")
}

// losesReasoning reports whether a reply's reasoning is sent without its id, or not at all.
func (p profile) losesReasoning(m *wire.Message) bool {
	for i := range m.Blocks {
		b := &m.Blocks[i]
		if b.Kind != history.KindThinking {
			continue
		}
		item := jsonx.Value(b.Raw)
		if sent := p.sendableReasoning(item); sent != item && sent.Get("id") == "" {
			return true
		}
	}
	return false
}

// hasRefusedItems reports whether the server would refuse an item of a reply as it is stored.
func (p profile) hasRefusedItems(m *wire.Message) bool {
	for i := range m.Blocks {
		item := jsonx.Value(m.Blocks[i].Raw)
		if m.Blocks[i].Kind == history.KindThinking && p.sendableReasoning(item) != item || p.refusesID(item) {
			return true
		}
	}
	return false
}
