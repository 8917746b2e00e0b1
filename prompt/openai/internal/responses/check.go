package responses

import (
	"unicode/utf8"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

const maxOutputChars = 10 << 20

type checker struct {
	*shared.Checker
	// stateless says that the body has the server store nothing.
	stateless bool
	itemIDs   map[string]bool
	// reasoning is the path of a reasoning item that still needs the item after it.
	reasoning string
	tied      bool   // and needs it by id
	previous  string // the type of the last item
}

// Check implements [wire.Checker].
func (f format) Check(body []byte, model wire.Model) ([]wire.Finding, error) {
	base, err := shared.NewChecker(body, model, f)
	if err != nil {
		return nil, err
	}
	c := checker{Checker: base, stateless: base.Body.Get("store") == "false", itemIDs: map[string]bool{}}
	c.Objects(c.Body.Get("tools"), "tools", c.tool)
	if v := c.Body.Get("instructions"); v.Exists() && !v.IsString() {
		c.Add("instructions", "send a string, or use a developer message", "it is not a string")
	}
	if c.Body.Get("messages").Exists() {
		c.Add("messages", "use input", "it belongs to Chat Completions")
	}
	input := c.Body.Get("input")
	if (!input.Exists() || input.IsArray() && input.Index(0) == "") && !shared.ContinuesStored(c.Body) && !c.Body.Get("prompt").Exists() {
		c.Add("input", "send a string or at least one item", "it is missing or empty")
	}
	if !input.IsString() {
		c.Objects(input, "input", c.item)
	}
	c.closeReasoning()
	cacheread.CheckPairs(&c.Findings, format{c.Profile}, c.Body)
	return c.CheckSettings(), nil
}

func (c *checker) tool(v jsonx.Value, path string) {
	c.Tools[""] = true
	c.Marker(v, path, "a tool")
	switch kind, _ := c.Str(v, path, "type"); kind {
	case "function":
		c.Function(v, path)
	case "custom":
		c.Tools[c.Name(v, path)] = true
	case "namespace":
		c.Tools[v.Get("name").Str()] = true
		c.Objects(v.Get("tools"), path+".tools", c.tool)
	}
}

func (c *checker) item(v jsonx.Value, path string) {
	kind, role := itemType(v), v.Get("role").Str()
	c.Marker(v, path, "a whole item")
	if role != "" && role != "assistant" || fromHost(kind, v) || kind == "configuration_update" || c.tied && !v.Get("id").Exists() {
		c.closeReasoning()
	}
	c.reasoning = ""
	if id := v.Get("id").Str(); id != "" && c.OpenAI {
		if c.itemIDs[id] {
			c.Add(path+".id", "send each item once", "%q is the id of an earlier item", id)
		}
		c.itemIDs[id] = true
	}
	if prefix := idPrefixes[kind]; prefix != "" && c.OpenAI && isForeignID(v.With(jsonx.Quote(kind), "type")) {
		c.Add(path+".id", "leave it out",
			"it must begin with %q and be at most %d letters, digits, underscores and hyphens", prefix, itemIDs.Max)
	}
	switch kind {
	case "":
		c.Add(path+".type", `give the item a type, such as "message"`, "it is missing or not a string")
	case "message":
		c.message(v, path, role)
	case "reasoning":
		c.reasoningItem(v, path)
	case "function_call", "custom_tool_call":
		c.CallID(v, path, "call_id")
		c.Name(v, path)
		c.Str(v, path, payloads[kind])
	case "function_call_output", "custom_tool_call_output":
		c.output(v, path)
	case "additional_tools", "tool_search_output":
		if kind == "additional_tools" && role != "developer" {
			c.Add(path+".role", `use "developer"`, "only the developer adds tools")
		}
		c.Objects(v.Get("tools"), path+".tools", c.tool)
	case "configuration_update":
		c.update(path)
		for _, name := range shared.Offered(v.Get("tools")) {
			c.Tools[""] = true
			c.Tools[name] = true
		}
	}
	c.previous = kind
}

func (c *checker) message(v jsonx.Value, path, role string) {
	if (role == "system" || role == "developer") && c.previous != "" && c.TakesSystemFirstOnly() {
		c.Add(path+".role", "send the text in a user message", "some chat templates take a system message only first")
	}
	switch role {
	case "user", "system", "developer":
		c.Content(v.Get("content"), path+".content", "input_text", "input_image", "input_file", "input_audio", "input_video_reference")
	case "assistant":
		c.Content(v.Get("content"), path+".content", "output_text", "refusal")
		if v.Get("tool_calls").Exists() {
			c.Add(path+".tool_calls", "send each call as a function_call item", "it belongs to Chat Completions")
		}
	default:
		c.Add(path+".role", `use "developer", "system", "user" or "assistant"`, "it is missing or unknown")
	}
}

func (c *checker) reasoningItem(v jsonx.Value, path string) {
	if !c.LikeOpenAI {
		return
	}
	c.reasoning = path
	c.tied = c.OpenAI && !c.stateless && v.Get("id").Exists()
	if !v.Get("summary").IsArray() {
		c.Add(path+".summary", "send an array, which may be empty", "it is missing or not an array")
	}
	if c.OpenAI && !shared.Hollow(v.Get("content")) {
		c.Add(path+".content", "leave it out, and the whole item if it has no encrypted_content", "OpenAI takes no reasoning as text")
	}
	if c.stateless && v.Get("encrypted_content").Str() == "" && shared.Hollow(v.Get("content")) {
		c.Add(path, "send its encrypted_content, or leave it out along with the ids of the items after it",
			"with store set to false, the provider cannot look up reasoning by its id")
	}
}

func (c *checker) closeReasoning() {
	if c.reasoning != "" {
		c.Add(c.reasoning, "send the item that followed it, with its id, or leave it out", "the reasoning lacks the item that it led to")
	}
}

func (c *checker) output(v jsonx.Value, path string) {
	c.CallID(v, path, "call_id")
	output := v.Get("output")
	c.Content(output, path+".output", "input_text", "input_image", "input_file", "input_audio")
	if len(output) > maxOutputChars && utf8.RuneCountInString(output.Str()) > maxOutputChars {
		c.Add(path+".output", "cut it", "it has more than %d characters", maxOutputChars)
	}
}

func (c *checker) update(path string) {
	switch {
	case c.OpenAI && !c.Model.Traits.ChangesEffort:
		c.Add(path, "set the request's own reasoning.effort", "%s takes no configuration_update", c.Model.ID)
	case c.previous == "configuration_update":
		c.Add(path, "merge the two", "it directly follows another configuration_update")
	case c.Body.Get("truncation") == `"auto"`:
		c.Add(path, "leave out truncation", `it cannot be used with a truncation of "auto"`)
	}
}
