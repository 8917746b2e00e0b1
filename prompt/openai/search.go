package openai

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
)

func (responses) SearchTool(tools []history.Tool) (history.Tool, bool) {
	search := history.Tool{Name: "tool_search", Builtin: true, Raw: `{"type":"tool_search","execution":"server"}`}
	return search, codec.NeedsSearch(tools, func(t *history.Tool) bool { return jsonx.Value(t.Raw).Get("type").Str() == "tool_search" })
}
