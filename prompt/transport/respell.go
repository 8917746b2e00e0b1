package transport

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/internal/format/schema"
)

// respell gives calls and results legal ids, and tools their new names wherever they are named.
func (p *repairer) respell([]fault) {
	if len(p.badIDs) == 0 && p.renames.isEmpty() {
		return
	}
	sentNames, sentParams := inverse(p.renames.tools), inverse(p.renames.params)
	sentIDs := map[string][]string{} // of the calls that await a result
	seen := map[string]int{}
	for b := range p.blocks {
		if sent, ok := sentNames[b.Name]; ok {
			p.replace(dataOf(b).Field("name"), string(jsonx.Quote(sent)))
		}
		if b.Kind == history.KindCall && len(sentParams) > 0 {
			p.renameArguments(argumentsOf(b), sentParams)
		}
		if !p.badIDs[b.ID] || b.Kind != history.KindCall && b.Kind != history.KindResult {
			continue
		}
		id := legal.Name(b.ID, p.model.Traits.CallID)
		if waiting := sentIDs[b.ID]; b.Kind == history.KindResult && len(waiting) > 0 {
			id, sentIDs[b.ID] = waiting[0], waiting[1:]
		} else if b.Kind == history.KindCall {
			if seen[b.ID]++; seen[b.ID] > 1 {
				id = legal.Respell(b.ID, p.model.Traits.CallID, seen[b.ID])
			}
			sentIDs[b.ID] = append(waiting, id)
		}
		p.replace(idOf(b), string(jsonx.Quote(id)))
	}
	for _, path := range []string{"tool_choice", "function_call", "toolConfig.toolChoice", "toolConfig.functionCallingConfig", "tool_config"} {
		choice := spanAt(p.root.Span, strings.Split(path, "."))
		p.replace(choice, string(jsonx.MapStrings(choice.Value, func(name string) string { return cmp.Or(sentNames[name], name) })))
	}
}

func (p *repairer) renameArguments(args jsonx.Span, names map[string]string) {
	switch renamed, undo := schema.RenameArgs(textIn(args), names); {
	case undo == nil:
	case args.IsString():
		p.replace(args, string(jsonx.Quote(renamed)))
	default:
		p.replace(args, renamed)
	}
}

// idOf returns the string that pairs a call or a result.
func idOf(b *block) jsonx.Span {
	for _, key := range idKeys {
		if id := cmp.Or(b.Field(key), dataOf(b).Field(key)); id.IsString() {
			return id
		}
	}
	return jsonx.Span{}
}

func inverse(names map[string]string) map[string]string {
	out := map[string]string{}
	for from, to := range names {
		out[to] = from
	}
	return out
}
