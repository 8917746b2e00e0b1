package codec

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

// DeferLoading is the member that defers a tool, in both formats that have tool search.
const DeferLoading = "defer_loading"

// StatesDeferral reports whether the provider's own form of t says whether t is deferred.
func StatesDeferral(t *history.Tool) bool { return jsonx.Value(t.Raw).Get(DeferLoading).Exists() }

// NeedsSearch reports whether tools lack a way to find those that are deferred.
// Tools that were deferred in an imported request came with a way of their own.
func NeedsSearch(tools []history.Tool, isSearch func(*history.Tool) bool) bool {
	needed := false
	for i := range tools {
		t := &tools[i]
		if t.Builtin && isSearch(t) {
			return false
		}
		needed = needed || t.Deferred && !StatesDeferral(t)
	}
	return needed
}
