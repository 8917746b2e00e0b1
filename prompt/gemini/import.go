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
	var im importer
	body := im.Open(formatName, "generateContent", data)
	im.Model = strings.TrimPrefix(body.Get("model").Str(), "models/")
	im.Expect(body.Get("contents").Exists(), "contents", "a list")
	for _, path := range [][]string{maxTokensPath, budgetPath} {
		limit := get(body, path...)
		im.Expect(!limit.Exists() || codec.Unquoted(limit) != "", strings.Join(keysIn(body, path...), "."), "a number")
	}
	im.settings(body)
	im.tools(body)
	for path, content := range elements("", body, "systemInstruction") {
		im.system(path, im.asContent(path, content))
	}
	for path, content := range elements("", body, "contents") {
		im.content(path, im.asContent(path, content))
	}
	im.Params.Prefill = im.lastRole() == history.RoleAssistant
	return im.Result()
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
	codec.Importer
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
func (im *importer) asContent(path string, v jsonx.Value) jsonx.Value {
	if name, _ := dataOf(v); v.IsString() || isData(name) && v.Get("parts") == "" {
		return `{"parts":` + v + "}"
	}
	im.Expect(v.IsObject(), path, "an object")
	return v
}

func (im *importer) asPart(path string, v jsonx.Value) jsonx.Value {
	if v.IsString() {
		return `{"text":` + v + "}"
	}
	im.Expect(v.IsObject(), path, "an object")
	im.Expect(v.Get("text").IsString() || !v.Get("text").Exists(), path+".text", "a string")
	if name, data := dataOf(v); isData(name) && name != "text" {
		im.Expect(data.IsObject(), path+"."+keysIn(v, name)[0], "an object")
	}
	return v
}

// system reads instructions: the system prompt, or a later message of the host's.
func (im *importer) system(path string, content jsonx.Value) {
	for path, part := range elements(path, content, "parts") {
		switch field, text := dataOf(im.asPart(path, part)); {
		case field == "":
			im.Report(wire.Repair, wire.BlankDropped, path, "the part holds nothing, so it is left out")
		case !im.Expect(field == "text", path, "text in a system instruction"):
		case len(im.History) == 0:
			im.System = append(im.System, text.Str())
		default:
			im.History = append(im.History, history.System(history.Frame(escape.Trust(text.Str()))))
		}
	}
}

func (im *importer) content(path string, content jsonx.Value) {
	role := roleOf(content)
	im.Expect(content.Get("parts") != "" || content.Get("content") == "", path+".parts", "a list")
	if !im.Expect(role != "", path+".role", `"user" or "model"`) {
		return
	}
	if role == history.RoleSystem {
		im.system(path, content)
		return
	}
	m := history.Message{Role: role, Issuer: formatName, Raw: contentRaw(content)}
	newStep := im.lastRole() != history.RoleAssistant
	for path, part := range elements(path, content, "parts") {
		part = im.asPart(path, part)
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
}

// reportGrouping tells of a content whose parts a compile may group in another way.
func (im *importer) reportGrouping(path string, m history.Message) {
	isResult := func(b history.Block) bool { return b.Kind == history.KindResult }
	isOther := func(b history.Block) bool { return !isResult(b) }
	switch {
	case slices.ContainsFunc(m.Blocks, isResult) && slices.ContainsFunc(m.Blocks, isOther):
		im.Report(wire.Info, wire.Reordered, path, "the parts beside its responses are sent after them")
	case m.Role == im.lastRole() && !slices.ContainsFunc(im.History[len(im.History)-1].Blocks, isResult):
		im.Report(wire.Info, wire.Reordered, path,
			"it may be joined to the content before it, of the same role")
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
		im.Report(wire.Repair, wire.Renamed, path,
			"the response has no name, so it takes that of the first open call")
	}
	if i < 0 {
		return history.Block{ID: cmp.Or(id, madeID(path, 0, history.Block{Name: name}))}
	}
	call := im.open[i]
	im.open = slices.Delete(im.open, i, i+1)
	return call
}
