package shared

import (
	"cmp"
	"strconv"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
)

// An Importer builds a conversation from a body of either format.
type Importer struct {
	codec.Importer
	// Source is the model that the body names.
	Source   Profile
	textType string // of a plain part of the input
}

// ReadSettings reads the settings of a body that has been opened. Taken names the members that are not settings.
func (im *Importer) ReadSettings(format wire.Format, body jsonx.Value, taken ...string) {
	im.textType = "input_text"
	im.Model = body.Get("model").Str()
	im.Source, _ = ProfileOf(format)
	im.Source.Target = servers.Lookup(im.Model, nil)
	if im.Source.IsChat {
		im.textType = "text"
	}
	p := &im.Params
	p.Extra = UnlessPlain(body.Without(append(taken, "model", "stream", "tools")...), "{}")
	p.Stream = body.Get("stream").Bool()
	p.CacheKey = body.Get("prompt_cache_key").Str()
	for _, key := range [...]string{"max_output_tokens", "max_completion_tokens", "max_tokens"} {
		p.MaxTokens = max(p.MaxTokens, im.count(body.Get(key), key))
	}
	switch stream := body.Get("stream"); {
	case stream == `"true"`:
		p.Stream = true
		im.Report(wire.Repair, wire.ParamChanged, "stream", "it is a string, and is read as true")
	case stream.Exists() && stream != "true" && stream != "false":
		im.Report(wire.Repair, wire.ParamChanged, "stream", "it is not a boolean, and is read as false")
	}
	p.Thinking.Effort = cmp.Or(body.Get("reasoning_effort").Str(), body.Get("reasoning", "effort").Str())
	p.Thinking.Budget = im.count(body.Get("reasoning", "max_tokens"), "reasoning.max_tokens")
	if body.Get("thinking", "type") == `"disabled"` || body.Get("enable_thinking") == "false" {
		p.Thinking.Effort = "none"
	}
	p.ShowThinking = body.Get("reasoning", "summary").Exists()
	p.SerialCalls = body.Get("parallel_tool_calls") == "false"
	p.Output = outputOf(body)
	switch choice := body.Get("tool_choice"); {
	case choice == `"none"`:
		p.ToolChoice = wire.ToolsNone
	case choice == `"required"` || choice == `"any"` || choice.Get("mode") == `"required"` || ToolName(choice) != "":
		p.ToolChoice = wire.ToolsRequired
		p.ToolName = ToolName(choice)
	}
	im.noteTTL(body.Get("prompt_cache_options", "ttl"))
	places := im.Source.places()
	im.Unshared = unshared(places.Read(p, jsonx.Value(p.Extra)), p)
}

// unshared returns the paths of the settings that p does not repeat, and whose loss would matter.
func unshared(settings jsonx.Value, p *wire.Params) []string {
	skip := []string{
		"max_output_tokens", "max_completion_tokens", "max_tokens", "parallel_tool_calls",
		"reasoning_effort", "reasoning.effort", "reasoning.max_tokens", "reasoning.summary",
		"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "cache_control", "stream_options", "usage",
	}
	carried := map[string]bool{
		"n":               settings.Get("n") == "1",
		"include":         jsonx.Equal(settings.Get("include"), `["reasoning.encrypted_content"]`),
		"thinking":        p.Thinking.Effort != "",
		"enable_thinking": p.Thinking.Effort != "",
		"tool_choice":     p.ToolName != "" || settings.Get("tool_choice").IsString(),
		"response_format": p.Output != "" || settings.Get("response_format", "type") == `"text"`,
		"text.format":     p.Output != "" || settings.Get("text", "format", "type") == `"text"`,
	}
	for path, ok := range carried {
		if ok {
			skip = append(skip, path)
		}
	}
	return codec.Stated(settings, skip...)
}

// count reads a number of tokens, which some hosts send as a string.
func (im *Importer) count(v jsonx.Value, path string) int {
	number := codec.Unquoted(v)
	if number == "" && v.Exists() {
		im.Report(wire.Repair, wire.ParamChanged, path, "it is not a number, so it is not carried over")
	}
	return max(number.Int(), 0)
}

// NoteEncoding records in Raw how the body encoded something.
func (im *Importer) NoteEncoding(key string, v jsonx.Value) {
	im.Raw = string(jsonx.Value(im.Raw).With(v, key))
}

// noteSystem records the role and the other members of a message that is part of the system prompt.
func (im *Importer) noteSystem(v jsonx.Value, path string) {
	members := jsonx.Value(Extras(v, "type", "content"))
	switch first := jsonx.Value(im.Raw).Get("system"); {
	case first == "":
		im.NoteEncoding("system", members)
	case jsonx.Equal(first.Without("role"), members.Without("role")):
		im.Report(wire.Info, wire.Reordered, path, "it is joined to the system message before it")
	default:
		im.Report(wire.Repair, wire.Reordered, path, "it is joined to the system message before it, and takes that message's role and name")
	}
}

func (im *Importer) noteTTL(v jsonx.Value) {
	if ttl, err := time.ParseDuration(v.Str()); err == nil {
		im.Params.CacheTTL = max(im.Params.CacheTTL, ttl)
	}
}

// Objects calls read for each element of a list, which may be absent.
func (im *Importer) Objects(list jsonx.Value, path string, read func(v jsonx.Value, path string)) {
	for at, v := range im.Each(path, list) {
		if im.Expect(v.IsObject(), at, "an object") {
			im.noteTTL(v.Get("cache_control", "ttl"))
			im.noteTTL(v.Get("prompt_cache_breakpoint", "ttl"))
			read(v, at)
		}
	}
}

// CheckContent refuses content that is neither text nor a list of this format's parts.
func (im *Importer) CheckContent(content jsonx.Value, path string) {
	if content.IsString() {
		return
	}
	im.Objects(content, path, func(part jsonx.Value, path string) {
		kind := part.Get("type").Str()
		isForeign := kind == "" || kind == "tool_use" || kind == "tool_result" // Bedrock's or Anthropic's
		im.Expect(!isForeign, path+".type", `the type of a content part, such as "`+im.textType+`"`)
	})
}

// content reads the content of a user or system message, or of a result.
func (im *Importer) content(content jsonx.Value, path string) []history.Block {
	im.CheckContent(content, path)
	if content.IsString() {
		return []history.Block{history.Text(content.Str())}
	}
	var blocks []history.Block
	for _, part := range content.Items() {
		b := ReadPart(part, im.textType)
		if b.Kind == history.KindOpaque {
			b.Text = part.Get("text").Str()
			if im.Source.ClosedMedia { // the server has no other kinds of part
				b.Raw = ""
			}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// Add appends a message to the history.
func (im *Importer) Add(m history.Message) {
	if name := jsonx.Value(m.Raw).Get("name").Str(); name != "" {
		if im.Speakers == nil {
			im.Speakers = map[int]string{}
		}
		im.Speakers[len(im.History)] = name
	}
	m.Issuer = im.Format
	im.History = append(im.History, m)
}

// Input reads a user, system or developer message. HostRole is the role that
// the encoder gives to a system message anyway.
func (im *Importer) Input(v jsonx.Value, path, hostRole string) {
	blocks := im.content(v.Get("content"), path+".content")
	m, role := history.User(blocks...), v.Get("role").Str()
	if role == "user" || role == hostRole {
		m.Raw = Extras(v, "type", "role", "content")
	} else {
		m.Raw = Extras(v, "type", "content")
	}
	if role == "user" {
		im.Add(m)
		return
	}
	if len(im.History) == 0 {
		im.noteSystem(v, path)
	}
	var frames, others []history.Block
	for _, b := range blocks {
		switch {
		case b.Kind != history.KindText:
			others = append(others, b)
		case len(im.History) == 0:
			im.System = append(im.System, b.Text)
		default:
			frames = append(frames, history.Frame(escape.Trust(b.Text)))
		}
	}
	if len(frames) > 0 {
		system := history.System(frames...)
		system.Raw = m.Raw
		im.Add(system)
	}
	if len(others) > 0 {
		im.Report(wire.Info, wire.MediaMoved, path, "only text can speak for the host, so the rest is a user message")
		im.Add(history.User(others...))
	}
}

// Output adds a tool's output, which is the named member of v.
func (im *Importer) Output(v jsonx.Value, id, key, path string) {
	content := v.Get(key)
	if content.Exists() && !content.IsString() && content.Index(0).Get("type") == "" && content != "[]" {
		im.Report(wire.Info, wire.Fallback, path, "the result is not text, so its JSON is sent as text")
		content = jsonx.Quote(TextOf(content)) // data that the host forgot to make a string
	}
	b := codec.Result(id, im.content(content, path+"."+key))
	b.Raw = Extras(v, "type", "role", "call_id", "tool_call_id", key)
	im.Add(history.User(b))
}

// Function reads the definition of a function, and returns its template too.
func (im *Importer) Function(v jsonx.Value, path string) (history.Tool, jsonx.Value) {
	t := history.Tool{Name: v.Get("name").Str(), Description: v.Get("description").Str(), Strict: v.Get("strict").Bool(), Issuer: im.Format}
	im.Expect(t.Name != "", path+".name", "a name")
	if parameters := v.Get("parameters"); parameters.Exists() {
		t.Schema = jsonx.Compact(parameters)
	}
	return t, WithHoles(v, functionHoles...)
}

// Builtin adds a tool that is not a function.
func (im *Importer) Builtin(v jsonx.Value, path string) {
	im.Expect(v.Get("type").Str() != "", path+".type", `a tool's type, such as "function"`)
	im.Tools = append(im.Tools, history.Tool{Name: ToolName(v), Builtin: true, Issuer: im.Format, Raw: string(v.Without("cache_control"))})
}

// Finish names each tool that has only a type, and returns the conversation.
func (im *Importer) Finish() (wire.Conversation, error) {
	taken := map[string]bool{}
	for _, t := range im.Tools {
		taken[t.Name] = true
	}
	count := map[string]int{}
	for i := range im.Tools {
		t := &im.Tools[i]
		if t.Name != "" {
			continue
		}
		kind := notInName.ReplaceAllString(jsonx.Value(t.Raw).Get("type").Str(), "_")
		for t.Name = kind; taken[t.Name]; t.Name = kind + "_" + strconv.Itoa(count[kind]+1) {
			count[kind]++
		}
		taken[t.Name] = true
	}
	n := len(im.History)
	im.Params.Prefill = n > 0 && im.History[n-1].Role == history.RoleAssistant
	return im.Result()
}
