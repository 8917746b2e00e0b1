package gemini

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func (format) Import(data []byte) (wire.Conversation, error) {
	body, err := codec.Parse(data)
	if err != nil {
		return wire.Conversation{}, err
	}
	if !body.Get("contents").Exists() {
		return wire.Conversation{}, pathError("contents", "missing; this is not a request of generateContent")
	}
	for _, path := range [][]string{maxTokensPath, budgetPath} {
		if limit := get(body, path...); limit.Exists() && codec.Unquoted(limit) == "" {
			return wire.Conversation{}, pathError(strings.Join(keysIn(body, path...), "."), "expected a number")
		}
	}
	im := importer{Conversation: wire.Conversation{
		Format: formatName,
		Model:  strings.TrimPrefix(body.Get("model").Str(), "models/"),
	}}
	im.settings(body)
	if im.Tools, err = importTools(body); err != nil {
		return wire.Conversation{}, err
	}
	for path, content := range elements("", body, "systemInstruction") {
		if err := im.system(path, content); err != nil {
			return wire.Conversation{}, err
		}
	}
	for path, content := range elements("", body, "contents") {
		if err := im.content(path, content); err != nil {
			return wire.Conversation{}, err
		}
	}
	im.Params.Prefill = im.lastRole() == history.RoleAssistant
	return im.Conversation, nil
}

// settings reads the fields other than the prompt.
func (im *importer) settings(body jsonx.Value) {
	p := wire.Params{
		MaxTokens:    max(integer(get(body, maxTokensPath...)), 0),
		Stream:       body.Get("stream").Bool(),
		Thinking:     thinkingOf(body),
		Output:       outputOf(body),
		ShowThinking: get(body, thoughtsPath...).Bool(),
	}
	switch modeOf(body) {
	case "NONE":
		p.ToolChoice = wire.ToolsNone
	case "ANY":
		p.ToolChoice = wire.ToolsRequired
		if allowed := get(body, allowedPath...); allowed.Len() == 1 {
			p.ToolName = allowed.Index(0).Str()
		}
	}
	extra := body.Without(append([]string{"system_instruction"}, ownFields...)...)
	if extra != "{}" {
		p.Extra = string(extra)
	}
	shared := [][]string{maxTokensPath, generation("thinkingConfig"), serverCallsPath}
	if modeOf(body) != "VALIDATED" {
		shared = append(shared, modePath)
	}
	if p.ToolName != "" {
		shared = append(shared, allowedPath)
	}
	if p.Output != "" {
		shared = append(shared, mimeTypePath, outputPath, openAPIOutputPath)
	}
	for path, usual := range usualSettings {
		if path := generation(path); strings.EqualFold(jsonx.Compact(get(extra, path...)), usual) {
			shared = append(shared, path)
		}
	}
	for _, path := range shared {
		extra = set(extra, "", path...)
	}
	im.Unshared = codec.Stated(places.Read(&p, camelKeys(extra)))
	im.Params = p
}

// usualSettings has the values in generationConfig that ask for what any model does.
var usualSettings = map[string]string{"candidateCount": "1", "responseModalities": `["TEXT"]`, "responseMimeType": `"text/plain"`}

type importer struct {
	wire.Conversation
	// open holds the unanswered calls of the latest step.
	open []history.Block
}

func (im *importer) lastRole() history.Role {
	if len(im.History) == 0 {
		return ""
	}
	return im.History[len(im.History)-1].Role
}

// asContent reads the short forms of a content that the SDKs take: a string, or one part.
func asContent(v jsonx.Value) jsonx.Value {
	if name, _ := dataOf(v); v.IsString() || isData(name) && v.Get("parts") == "" {
		return `{"parts":` + v + "}"
	}
	return v
}

func asPart(path string, v jsonx.Value) (jsonx.Value, error) {
	switch {
	case v.IsString():
		return `{"text":` + v + "}", nil
	case !v.IsObject():
		return "", pathError(path, "expected an object")
	case v.Get("text").Exists() && !v.Get("text").IsString():
		return "", pathError(path+".text", "expected a string")
	}
	if name, data := dataOf(v); isData(name) && name != "text" && !data.IsObject() {
		return "", pathError(path+"."+keysIn(v, name)[0], "expected an object")
	}
	return v, nil
}

// system reads instructions: the system prompt, or a later message of the host's.
func (im *importer) system(path string, content jsonx.Value) error {
	content = asContent(content)
	if !content.IsObject() {
		return pathError(path, "expected an object")
	}
	for path, part := range elements(path, content, "parts") {
		part, err := asPart(path, part)
		field, _ := dataOf(part)
		switch text := part.Get("text"); {
		case err != nil:
			return err
		case field == "":
			im.Notices = append(im.Notices, codec.Notice(wire.Repair, wire.BlankDropped, path, "the part holds nothing, so it is left out"))
		case !text.IsString():
			return pathError(path, "a system instruction can only hold text")
		case len(im.History) == 0:
			im.System = append(im.System, text.Str())
		default:
			im.History = append(im.History, history.System(history.Frame(escape.Trust(text.Str()))))
		}
	}
	return nil
}

func (im *importer) content(path string, content jsonx.Value) error {
	content = asContent(content)
	if !content.IsObject() {
		return pathError(path, "expected an object")
	}
	if content.Get("parts") == "" && content.Get("content") != "" {
		return pathError(path+".parts", "missing; this is not a request of generateContent")
	}
	role := roleOf(content)
	switch role {
	case history.RoleSystem:
		return im.system(path, content)
	case "":
		return pathError(path+".role", `expected "user" or "model"`)
	}
	m := history.Message{Role: role, Issuer: formatName, Raw: contentRaw(content)}
	newStep := im.lastRole() != history.RoleAssistant
	for path, part := range elements(path, content, "parts") {
		part, err := asPart(path, part)
		if err != nil {
			return err
		}
		if response := get(part, "functionResponse"); response.Exists() {
			m.Blocks = append(m.Blocks, readResult(part, im.answer(path, response)))
			continue
		}
		b := readPart(part)
		switch {
		case b.Kind == history.KindCall:
			if b.ID == "" {
				b.ID = madeID(path, 0, b)
			}
			if newStep {
				im.open = nil
				newStep = false
			}
			im.open = append(im.open, b)
		case b.Kind == history.KindOpaque && role == history.RoleUser:
			b.Text = cmp.Or(b.Text, get(part, "executableCode", "code").Str(), get(part, "codeExecutionResult", "output").Str())
		}
		m.Blocks = append(m.Blocks, b)
	}
	im.reportGrouping(path, m)
	im.History = append(im.History, m)
	return nil
}

// reportGrouping tells of a content whose parts a compile may group in another way.
func (im *importer) reportGrouping(path string, m history.Message) {
	isResult := func(b history.Block) bool { return b.Kind == history.KindResult }
	isOther := func(b history.Block) bool { return !isResult(b) }
	switch {
	case slices.ContainsFunc(m.Blocks, isResult) && slices.ContainsFunc(m.Blocks, isOther):
		im.Notices = append(im.Notices, codec.Notice(wire.Info, wire.Reordered, path, "the parts beside its responses are sent after them"))
	case m.Role == im.lastRole() && !slices.ContainsFunc(im.History[len(im.History)-1].Blocks, isResult):
		im.Notices = append(im.Notices, codec.Notice(wire.Info, wire.Reordered, path,
			"it may be joined to the content before it, of the same role"))
	}
}

// roleOf returns whose turn a content is, or "" if its role is unknown.
func roleOf(content jsonx.Value) history.Role {
	var calls, responses bool
	for _, part := range repeated(content.Get("parts")) {
		name, _ := dataOf(part)
		calls = calls || name == "functionCall"
		responses = responses || name == "functionResponse"
	}
	switch role := strings.ToLower(content.Get("role").Str()); {
	case role == "system":
		return history.RoleSystem
	case responses && !calls:
		return history.RoleUser
	case role == "model" || role == "assistant" || role == "" && calls:
		return history.RoleAssistant
	case role == "" || role == "user" || role == "function" || role == "tool":
		return history.RoleUser
	}
	return ""
}

// answer returns the call that a response answers, or a placeholder with its
// id.
func (im *importer) answer(path string, response jsonx.Value) history.Block {
	id, name := response.Get("id").Str(), response.Get("name").Str()
	i := slices.IndexFunc(im.open, func(call history.Block) bool { return call.ID == id })
	if i < 0 {
		i = slices.IndexFunc(im.open, func(call history.Block) bool { return call.Name == name && (id == "" || !sendsID(call.Raw)) })
	}
	if i < 0 && id == "" && name == "" && len(im.open) > 0 {
		i = 0 // responses come in the order of their calls
		im.Notices = append(im.Notices, codec.Notice(wire.Repair, wire.Renamed, path,
			"the response has no name, so it takes that of the first open call"))
	}
	if i < 0 {
		return history.Block{ID: cmp.Or(id, madeID(path, 0, history.Block{Name: name}))}
	}
	call := im.open[i]
	im.open = slices.Delete(im.open, i, i+1)
	return call
}
