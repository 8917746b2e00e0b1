package diff

import (
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// adaptOutput says how to ask the model for typed output beside tools, if the host wants any.
func adaptOutput(in *given.Input, tools []receipt.PinnedTool) codec.Output {
	if in.Params.Output == "" {
		return codec.Output{}
	}
	declared := make([]history.Tool, len(tools))
	for i := range tools {
		declared[i] = tools[i].Tool
	}
	out := codec.BuiltinOf(in.Model.Format).AdaptOutput(in.Model, in.Params, declared)
	if out.Unsupported != "" {
		out.Notices = append(slices.Clip(out.Notices), wire.Notice{
			Level: wire.Advice, Code: wire.Fallback, Place: "output",
			Detail: out.Unsupported + ", so only the system prompt gives the schema; validate the reply with package typed",
		})
	}
	return out
}

// outputSection returns the section that gives the schema of typed output to a model
// that cannot be held to it. It is blank for any other.
func (p *planner) outputSection() system.Section {
	if p.Output.Unsupported == "" {
		return system.Section{}
	}
	return system.Section{Name: "stet-output", Text: words.OutputRequest(p.in.Params.Output), Live: true}
}
