// Package schema fits the JSON Schemas of tools and of typed output to what providers take.
package schema

import (
	"strconv"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// Adapt runs adapt on each tool that is not built in, and reports the outcome.
// Adapt's function returns the tool to send and a phrase for each thing lost, or
// an error to leave the tool out.
func Adapt(tools []history.Tool, adapt func(history.Tool) (history.Tool, []string, error)) ([]history.Tool, []wire.Notice) {
	out := make([]history.Tool, 0, len(tools))
	var notices []wire.Notice
	for _, tool := range tools {
		if tool.Builtin {
			out = append(out, tool)
			continue
		}
		report := func(level wire.Level, code wire.Code, detail string) {
			notices = append(notices, wire.Notice{
				Level: level, Code: code, Source: "tool:" + tool.Name, Place: "tools",
				Detail: "tool " + strconv.Quote(tool.Name) + detail,
			})
		}
		adapted, lost, err := adapt(tool)
		switch {
		case err != nil:
			report(wire.Repair, wire.ToolDropped, " is left out: "+err.Error())
			continue
		case len(lost) > 0:
			report(wire.Repair, wire.SchemaChanged, ": "+strings.Join(lost, "; "))
		case tool.Schema != "" && adapted.Schema != tool.Schema:
			report(wire.Info, wire.SchemaChanged, ": its schema is rewritten for the provider, with the same meaning")
		}
		out = append(out, adapted)
	}
	return out, notices
}
