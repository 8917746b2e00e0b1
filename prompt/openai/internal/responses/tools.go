package responses

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/shared"
)

type toolInGroup struct{ group, name string }

func groupOf(t *history.Tool) jsonx.Value { return jsonx.Value(t.Raw).Get(shared.GroupKey) }

func (im *importer) namespace(v jsonx.Value, path string) error {
	first := len(im.Tools)
	err := im.Objects(v.Get("tools"), path+".tools", im.tool)
	for i := first; i < len(im.Tools); i++ {
		t := &im.Tools[i]
		raw := cmp.Or(jsonx.Value(t.Raw), plainTool)
		if about := v.Get("description").Str(); i == first && about != "" && !t.Builtin { // other formats have no place for it
			raw = raw.With(jsonx.Quote(t.Description), "description")
			t.Description = strings.TrimSpace(t.Description + "\n\n" + about)
		}
		t.Raw = string(raw.With(v.With("null", "tools"), shared.GroupKey))
	}
	return err
}

// nameApart puts its group's name before the name of each tool that another has
// too. The tool's Raw keeps the name that this format knows it by.
func (im *importer) nameApart() {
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

// writeTools writes tools into an open list. A group stands where its first tool does.
func writeTools(w *jsonx.Writer, tools []history.Tool) {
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
			writeTool(w, &tools[i])
		case members[0] == &tools[i]:
			var list jsonx.Writer
			for _, member := range members {
				bare := *member
				bare.Raw = string(jsonx.Value(member.Raw).Without(shared.GroupKey))
				writeTool(&list, &bare)
			}
			w.Raw(group.With("["+list.Value()+"]", "tools"))
		}
	}
}

func writeTool(w *jsonx.Writer, t *history.Tool) {
	w.Open("{")
	switch {
	case t.Builtin:
		shared.WriteExtras(w, t.Raw)
	case t.Raw != "":
		shared.WriteFunction(w, t, jsonx.Value(t.Raw))
	default:
		shared.WriteFunction(w.Lit(`"type":"function"`), t, "")
		if !t.Strict { // left out, it means strict
			w.Open(`"strict":false`)
		}
	}
	if t.Deferred && !codec.StatesDeferral(t) {
		w.Key(codec.DeferLoading).Bool(true)
	}
	w.Lit("}")
}

// SearchTool implements [codec.Builtin].
func (format) SearchTool(tools []history.Tool) (history.Tool, bool) {
	search := history.Tool{Name: "tool_search", Builtin: true, Raw: `{"type":"tool_search","execution":"server"}`}
	return search, codec.NeedsSearch(tools, func(t *history.Tool) bool { return jsonx.Value(t.Raw).Get("type").Str() == "tool_search" })
}

// Async returns t with the field that lets the model go on while a call runs.
func Async(t history.Tool) history.Tool {
	t.Raw = string(cmp.Or(jsonx.Value(t.Raw), plainTool).With("true", "async"))
	t.Issuer = cmp.Or(t.Issuer, format{}.Name())
	return t
}
