package bedrock

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/wire"
)

func (f format) AdaptTools(_ *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
	return f.schemas().Adapt(tools)
}

// schemas holds a model that may be Claude to Claude's rules.
func (f format) schemas() claude.Schemas {
	return claude.Schemas{
		NoStrict: f.nova || f.facts.Lacks(claude.Modern),
		Standard: f.facts.Has(claude.StandardSchemas),
		Lenient:  f.vendor != "" && f.vendor != vendorClaude,
	}
}
