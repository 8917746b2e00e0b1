package openai

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
)

type toolInGroup struct{ group, name string }

func groupOf(t *history.Tool) jsonx.Value { return jsonx.Value(t.Raw).Get(groupKey) }

func (im *responsesImporter) namespace(v jsonx.Value, path string) error {
	first := len(im.Tools)
	err := im.objects(v.Get("tools"), path+".tools", im.tool)
	for i := first; i < len(im.Tools); i++ {
		t := &im.Tools[i]
		raw := cmp.Or(jsonx.Value(t.Raw), plainResponsesTool)
		if about := v.Get("description").Str(); i == first && about != "" && !t.Builtin { // other formats have no place for it
			raw = raw.With(jsonx.Quote(t.Description), "description")
			t.Description = strings.TrimSpace(t.Description + "\n\n" + about)
		}
		t.Raw = string(raw.With(v.With("null", "tools"), groupKey))
	}
	return err
}

// nameApart puts its group's name before the name of each tool that another has
// too. The tool's Raw keeps the name that this format knows it by.
func (im *responsesImporter) nameApart() {
	count := map[string]int{}
	for _, t := range im.Tools {
		count[t.Name]++
	}
	im.qualified = map[toolInGroup]string{}
	for i := range im.Tools {
		t := &im.Tools[i]
		if group := groupOf(t).Get("name").Str(); group != "" && count[t.Name] > 1 {
			name := strings.TrimRight(group, "_") + "__" + t.Name
			im.qualified[toolInGroup{group, t.Name}] = name
			t.Raw = string(jsonx.Value(t.Raw).With(jsonx.Quote(t.Name), "name"))
			t.Name = name
		}
	}
}

// writeResponsesTools writes tools into an open list. A group stands where its first tool does.
func writeResponsesTools(w *jsonx.Writer, tools []history.Tool) {
	groups := map[jsonx.Value][]*history.Tool{}
	for i := range tools {
		if group := groupOf(&tools[i]); group.IsObject() {
			groups[group] = append(groups[group], &tools[i])
		}
	}
	for i := range tools {
		group := groupOf(&tools[i])
		switch members := groups[group]; {
		case members == nil:
			writeResponsesTool(w, &tools[i])
		case members[0] == &tools[i]:
			var list jsonx.Writer
			for _, member := range members {
				bare := *member
				bare.Raw = string(jsonx.Value(member.Raw).Without(groupKey))
				writeResponsesTool(&list, &bare)
			}
			w.Raw(group.With("["+list.Value()+"]", "tools"))
		}
	}
}

func writeResponsesTool(w *jsonx.Writer, t *history.Tool) {
	w.Open("{")
	switch {
	case t.Builtin:
		writeExtras(w, t.Raw)
	case t.Raw != "":
		writeFunction(w, t, jsonx.Value(t.Raw))
	default:
		writeFunction(w.Lit(`"type":"function"`), t, "")
		if !t.Strict { // left out, it means strict
			w.Open(`"strict":false`)
		}
	}
	if t.Deferred && !codec.StatesDeferral(t) {
		w.Key(codec.DeferLoading).Bool(true)
	}
	w.Lit("}")
}

// SearchTool implements [wire.ToolSearcher].
func (responses) SearchTool(tools []history.Tool) (history.Tool, bool) {
	search := history.Tool{Name: "tool_search", Builtin: true, Raw: `{"type":"tool_search","execution":"server"}`}
	return search, codec.NeedsSearch(tools, func(t *history.Tool) bool { return jsonx.Value(t.Raw).Get("type").Str() == "tool_search" })
}
