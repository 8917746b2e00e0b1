package responses

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

type importer struct {
	shared.Importer
	stored bool // the provider keeps items
	// partial says that some of the conversation is at the provider only.
	partial bool
	// calls has the id of each call so far, and whether the call is a block of that kind.
	calls map[string]bool
	// qualified has the name of each tool that shares its own with another.
	qualified map[toolInGroup]string
}

// Import implements [wire.Importer].
func (f format) Import(data []byte) (wire.Conversation, error) {
	im := importer{calls: map[string]bool{}}
	body := im.Open(f.Name(), "Responses", data)
	if body.Get("store") == "" {
		// The body leaves it to the provider, and may rely on what is stored. Null keeps it so.
		body = body.With("null", "store")
	}
	im.stored = body.Get("store") != "false"
	im.partial = shared.ContinuesStored(body)
	im.ReadSettings(f, body, "input", "instructions")

	instructions := body.Get("instructions")
	im.Expect(!instructions.Exists() || instructions.IsString(), "instructions", "a string")
	if instructions.Str() != "" {
		im.System = append(im.System, instructions.Str())
		im.NoteEncoding("instructions", "true")
	}
	im.Objects(body.Get("tools"), "tools", im.tool)
	im.nameApart()
	switch input := body.Get("input"); {
	case input.IsString():
		im.Add(history.UserText(input.Str()))
	case input.IsArray():
		im.Objects(input, "input", im.item)
	default:
		im.Expect(!input.Exists() && (im.partial || body.Get("prompt").Exists()), "input", "a string or an array")
	}
	im.Marked = cacheread.SharedMarkers(f, body)
	return im.Finish()
}

func (im *importer) tool(v jsonx.Value, path string) {
	switch kind := v.Get("type").Str(); {
	case kind == "namespace" && v.Get("tools").Len() > 0:
		im.namespace(v, path)
	case kind == "function":
		im.function(v, path)
	default:
		im.Builtin(v, path)
	}
}

func (im *importer) function(v jsonx.Value, path string) {
	if function := v.Get("function"); function.IsObject() { // nested as in Chat Completions
		v = jsonx.Merge(v.Without("function"), function)
	}
	t, raw := im.Function(v, path)
	t.Deferred = v.Get(codec.DeferLoading).Bool()
	t.Raw = shared.UnlessPlain(raw, plainTool)
	im.Tools = append(im.Tools, t)
}

func (im *importer) item(v jsonx.Value, path string) {
	kind, role := itemType(v), v.Get("role").Str()
	id := v.Get("call_id").Str()
	isBlock, called := im.calls[id]
	switch {
	case kind == "":
		im.Expect(false, path+".type", `an item's type, such as "message"`)
	case kind == "message" && (role == "user" || role == "system" || role == "developer"):
		im.Input(v, path, "developer")
	case kind == "message":
		im.Expect(role == "assistant", path+".role", `"developer", "system", "user" or "assistant"`)
		im.reply(v)
		im.CheckContent(v.Get("content"), path+".content")
	case kind == "function_call" || kind == "custom_tool_call":
		im.Expect(v.Get("name").Str() != "", path+".name", "a name")
		im.calls[id] = true
		im.reply(v)
	case kind == "tool_search_call" && id != "":
		im.calls[id] = false
		im.reply(v)
	case (kind == "function_call_output" || kind == "custom_tool_call_output") && (isBlock || !called && !im.partial):
		im.Output(v, id, "output", path)
	case kind == "configuration_update" && changesOnlyEffort(v):
		im.Add(history.System(history.Effort(v.Get("reasoning", "effort").Str())))
	case kind == "configuration_update" || kind == "additional_tools":
		m := history.System(codec.Opaque(kind, v))
		m.Raw = `{"role":"developer"}`
		im.Add(m)
	case fromHost(kind, v):
		im.Add(history.User(hostItem(kind, v)))
	default:
		im.partial = im.partial || kind == "item_reference"
		im.reply(v)
	}
}

// reply adds an item to the assistant's turn.
func (im *importer) reply(item jsonx.Value) {
	if n := len(im.History); n == 0 || im.History[n-1].Role != history.RoleAssistant {
		im.Add(history.Assistant())
	}
	m := &im.History[len(im.History)-1]
	if n := len(m.Blocks); n > 0 && im.stored && !item.Get("id").Exists() && im.Source.OpenAI {
		// OpenAI refuses stored reasoning unless the next item is the one it led to.
		if last := &m.Blocks[n-1]; last.Kind == history.KindThinking && jsonx.Value(last.Raw).Get("id").Exists() {
			last.Raw = ""
		}
	}
	m.Blocks = appendOutput(m.Blocks, item, im.stored)
	if name := im.qualified[toolInGroup{item.Get("namespace").Str(), item.Get("name").Str()}]; name != "" && isCallItem(item) {
		call := &m.Blocks[len(m.Blocks)-1]
		call.Name = name
		call.Raw = string(jsonx.Value(call.Raw).With(item.Get("name"), "name"))
	}
}

func changesOnlyEffort(update jsonx.Value) bool {
	reasoning := update.Get("reasoning")
	return update.Without("type").Len() == 1 && reasoning.Len() == 1 && reasoning.Get("effort").IsString()
}

// fromHost reports whether the host, and not the model or the provider, wrote an item.
func fromHost(kind string, item jsonx.Value) bool {
	return strings.HasSuffix(kind, "_call_output") || kind == "mcp_approval_response" || kind == "compaction_trigger" ||
		kind == "tool_search_output" && item.Get("execution") == `"client"`
}

// hostItem keeps an item whole, with its output as text for other providers.
func hostItem(kind string, item jsonx.Value) history.Block {
	output := item.Get("output")
	if output.IsArray() {
		var w jsonx.Writer
		w.Open("[")
		for _, part := range output.Items() {
			if part.IsObject() {
				part = part.Without("prompt_cache_breakpoint")
			}
			w.Raw(part)
		}
		item = item.With(w.Lit("]").Value(), "output")
	}
	b := codec.Opaque(kind, item)
	b.Text = shared.Readable(output)
	for _, command := range output.Items() { // of a shell call
		b.Text += command.Get("stdout").Str() + command.Get("stderr").Str()
	}
	return b
}

type toolInGroup struct{ group, name string }

func groupOf(t *history.Tool) jsonx.Value { return jsonx.Value(t.Raw).Get(shared.GroupKey) }

func (im *importer) namespace(v jsonx.Value, path string) {
	first := len(im.Tools)
	im.Objects(v.Get("tools"), path+".tools", im.tool)
	for i := first; i < len(im.Tools); i++ {
		t := &im.Tools[i]
		raw := cmp.Or(jsonx.Value(t.Raw), plainTool)
		if about := v.Get("description").Str(); i == first && about != "" && !t.Builtin { // other formats have no place for it
			raw = raw.With(jsonx.Quote(t.Description), "description")
			t.Description = strings.TrimSpace(t.Description + "\n\n" + about)
		}
		t.Raw = string(raw.With(v.With("null", "tools"), shared.GroupKey))
	}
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
