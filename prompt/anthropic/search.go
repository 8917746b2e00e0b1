package anthropic

import (
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
)

func (format) SearchTool(tools []history.Tool) (history.Tool, bool) {
	const name = "tool_search_tool_bm25" // it takes plain words, where its twin takes a regular expression
	search := history.Tool{Name: name, Builtin: true, Raw: `{"type":"` + name + `_20251119","name":"` + name + `"}`}
	return search, codec.NeedsSearch(tools, func(t *history.Tool) bool {
		return strings.HasPrefix(jsonx.Value(t.Raw).Get("type").Str(), "tool_search_tool_")
	})
}
