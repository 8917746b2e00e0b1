package claude

import (
	"slices"
	"strconv"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// ThinkingOf returns what a request's thinking and effort settings mean in any format.
func ThinkingOf(thinking, effort jsonx.Value) wire.Thinking {
	t := wire.Thinking{Effort: effort.Str()}
	switch thinking.Get("type").Str() {
	case "disabled", "between_tools":
		t.Effort = "none"
	case "enabled":
		t.Budget = max(0, codec.Unquoted(thinking.Get("budget_tokens")).Int())
	case "adaptive":
		if t.Effort == "" {
			t.Effort = "high" // the default of most models
		}
	}
	return t
}

// FreeName returns base, numbered if one of tools has that name.
func FreeName(tools []history.Tool, base string) string {
	name := base
	for n := len(tools); slices.ContainsFunc(tools, func(t history.Tool) bool { return t.Name == name }); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	return name
}
