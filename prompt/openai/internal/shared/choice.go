package shared

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func (s *Settings) writeToolChoice(w *jsonx.Writer, r *wire.Request) {
	switch p := &r.Params; {
	case p.ToolChoice == wire.ToolsAuto:
	case p.ToolChoice != wire.ToolsRequired || p.ToolName == "":
		w.Key("tool_choice").Str(string(p.ToolChoice))
	default:
		s.writeToolReference(w.Key("tool_choice"), r, p.ToolName)
	}
}

// choiceProblem says why the provider would refuse a tool_choice, if it would.
func (r *review) choiceProblem(choice jsonx.Value) string {
	forced := choice != `"auto"` && choice != `"none"` && choice.Get("mode") != `"auto"`
	isWord := slices.Contains([]string{"auto", "none", "required"}, choice.Str()) || choice == `"any"` && !r.OpenAI
	switch {
	case !choice.IsObject() && !isWord:
		return `it is not "auto", "none", "required" or an object`
	case r.Get("prompt").Exists(): // a stored prompt brings its own tools
		return ""
	case (forced || r.IsChat) && !r.offers(""):
		return "there are no tools to choose from"
	case forced && r.NeverForced:
		return r.model + " cannot be made to call a tool"
	case forced && r.IsChat && r.NoForcedTools && r.Thinks(r.Body):
		return r.model + " cannot be made to call a tool while it thinks"
	}
	references := []jsonx.Value{choice}
	for _, list := range [...]jsonx.Value{choice.Get("tools"), choice.Get("allowed_tools", "tools")} {
		for _, tool := range list.Items() {
			references = append(references, tool)
		}
	}
	for _, tool := range references {
		if name := ToolName(tool); name != "" && tool.Get("type") != `"mcp"` && !r.offers(name) {
			return fmt.Sprintf("the tool %q is not offered", name)
		}
	}
	return ""
}

// declared returns the tool of that name in a request, or nil.
func declared(r *wire.Request, name string) *history.Tool {
	for _, tools := range [...][]history.Tool{r.Tools, r.Added} {
		for i := range tools {
			if tools[i].Name == name {
				return &tools[i]
			}
		}
	}
	return nil
}

// writeToolReference writes the object by which tool_choice names a tool.
func (s *Settings) writeToolReference(w *jsonx.Writer, r *wire.Request, name string) {
	kind, raw := "function", jsonx.Value("")
	if t := declared(r, name); t != nil && t.Builtin {
		raw = jsonx.Value(t.Raw)
		kind = raw.Get("type").Str()
	}
	w.Open(`{"type":`).Str(kind)
	switch {
	case raw.Get("server_label").Exists():
		w.Key("server_label").Raw(raw.Get("server_label"))
	case kind != "function" && kind != "custom" && kind != "namespace":
	case s.IsChat:
		w.Key(kind).Open(`{"name":`).Str(name).Lit("}")
	default:
		w.Key("name").Str(name)
	}
	w.Lit("}")
}

// barRemovedTools narrows tool_choice to the tools that may still be called.
func (s *Settings) barRemovedTools(v jsonx.Value, r *wire.Request) jsonx.Value {
	choice, mode, names := v.Get("tool_choice"), "auto", r.Callable
	switch {
	case choice.IsObject() || choice == `"none"`:
		return v // one that names a removed tool is gone by now
	case len(names) == 0:
		return v.With(`"none"`, "tool_choice")
	case choice == `"required"`:
		mode = "required"
	}
	var w jsonx.Writer
	w.Open(`{"type":"allowed_tools","mode":`).Str(mode).Open(`"tools":[`)
	for _, name := range names {
		s.writeToolReference(&w, r, name)
	}
	return v.With(w.Lit("]}").Value(), "tool_choice")
}

// offers reports whether a request lets the model call the named tool, or any if name is empty.
func offers(r *wire.Request, name string) bool {
	lists := func(names []string) bool { return name == "" && len(names) > 0 || slices.Contains(names, name) }
	switch {
	case r.Callable != nil:
		return lists(r.Callable)
	case name == "" && len(r.Tools)+len(r.Added) > 0 || declared(r, name) != nil:
		return true
	}
	// An imported conversation may name a namespace, or define tools in an item.
	for i := range r.Tools {
		raw := jsonx.Value(r.Tools[i].Raw)
		if raw.Get("name").Str() == name || raw.Get(GroupKey, "name").Str() == name {
			return true
		}
	}
	for i := range r.Messages {
		for j := range r.Messages[i].Blocks {
			if b := &r.Messages[i].Blocks[j]; b.Kind == history.KindOpaque && lists(Offered(jsonx.Value(b.Raw).Get("tools"))) {
				return true
			}
		}
	}
	return false
}

// Offered returns the name of each tool in a "tools" member, which is a list of
// definitions or a configuration_update's changes.
func Offered(tools jsonx.Value) (names []string) {
	for _, list := range [...]jsonx.Value{tools, tools.Get("add"), tools.Get("replace")} {
		for _, entry := range list.Items() {
			tool := cmp.Or(entry.Get("definition"), entry.Get("reference"), entry)
			names = append(names, ToolName(tool))
			for _, member := range tool.Get("tools").Items() { // of a namespace
				names = append(names, ToolName(member))
			}
		}
	}
	return names
}

// ToolName returns the name in a tool's definition or in a reference to it, in either format.
func ToolName(tool jsonx.Value) string {
	return tool.Get("name").Str() + tool.Get("function", "name").Str() + tool.Get("custom", "name").Str()
}

// A namespace is a group of ordinary tools. They are imported one by one, so that
// any format can offer them. The Raw of each has the group under groupKey, and
// the encoder puts the group together again.
const GroupKey = "namespace"
