package anthropic

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// attributionOf returns the billing line with which Claude Code opens its system
// prompt, if text has one. The line differs in every request. Anthropic takes it
// out before it looks in the cache, and other providers do not.
func attributionOf(text string) string {
	if !strings.HasPrefix(text, "x-anthropic-billing-header:") {
		return ""
	}
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// withoutAttribution takes the billing line out of the system prompt's first item.
func withoutAttribution(items []wire.CacheItem, first int) []wire.CacheItem {
	const near = 256 // so that a long prompt is not decoded for nothing
	if first == len(items) {
		return items
	}
	block := jsonx.Value(items[first].JSON)
	if !strings.Contains(string(block[:min(len(block), near)]), "x-anthropic-") {
		return items
	}
	var path []string
	if block.IsObject() {
		path = []string{"text"}
	}
	text := block.Get(path...).Str()
	switch line := attributionOf(text); line {
	case "":
	case text:
		return slices.Delete(items, first, first+1)
	default:
		items[first].JSON = string(block.With(jsonx.Quote(text[len(line):]), path...))
	}
	return items
}
