package anthropic

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func (f format) AdaptTools(_ *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
	return f.facts.Schemas().Adapt(tools)
}
