package gemini

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
)

// A turn is what the rules between contents need to know of one.
type turn struct {
	path  string
	model bool
	calls []step
	// responds says that it has a response.
	responds bool
	// other is the path of the last part that is neither, or "".
	other string
}

// A step is a call in a turn.
type step struct {
	path   string
	signed bool
}

func (c *checker) contents() {
	var turns []turn
	for path, content := range elements("", c.body, "contents") {
		if !c.object(path, content) {
			return
		}
		t := c.content(path, content)
		// The provider reads neighbouring model contents as one step.
		if last := len(turns) - 1; t.model && last >= 0 && turns[last].model {
			turns[last].path = t.path
			turns[last].calls = append(turns[last].calls, t.calls...)
		} else {
			turns = append(turns, t)
		}
	}
	if len(turns) == 0 {
		c.Add("contents", "give at least one content", "it is missing or empty")
		return
	}
	if calls := turns[0].calls; len(calls) > 0 && !c.settings.isCached() {
		c.Add(calls[0].path, "put a user content first", "a call has to follow a user content")
	}
	cacheread.CheckPairs(&c.Findings, format{row: c.row}, c.body)
	c.signatures(turns)
	if last := turns[len(turns)-1]; last.model && c.row.Version >= google.V36 {
		c.Add(last.path, "end with a user content", "the model does not continue its own turn")
	}
}

func (c *checker) content(path string, content jsonx.Value) turn {
	role := content.Get("role")
	known := slices.Contains([]string{"", "user", "model", "function", "tool"}, strings.ToLower(role.Str()))
	if role.Exists() && (!role.IsString() || !known) {
		c.Add(path+".role", `use "user" or "model"; system text goes in systemInstruction`, "%.40s is not a role", role)
	}
	t := turn{path: path, model: roleOf(content) == history.RoleAssistant}
	parts := 0
	for path, part := range elements(path, content, "parts") {
		parts++
		if !c.object(path, part) {
			continue
		}
		switch name := c.part(path, part); {
		case name == "functionCall" && !t.model:
			c.Add(path, `move it to a content with the role "model"`, "only the model can call a function")
		case name == "functionResponse" && t.model:
			c.Add(path, `move it to a following content with the role "user"`, "a response cannot share a content with calls")
		case name == "functionCall":
			t.calls = append(t.calls, step{path, signed(part)})
		case name == "functionResponse":
			t.responds = true
		default:
			t.other = path
		}
	}
	if parts == 0 {
		c.Add(path+".parts", "give a part, or drop the content", "it is missing or empty")
	}
	if t.other != "" && t.responds && c.row.Version >= google.V36 {
		c.Add(t.other, "nest media in the response's parts, and add text to its output",
			"no other part may stand beside a functionResponse")
	}
	return t
}

// part checks one part by itself and returns the name of its content.
func (c *checker) part(path string, part jsonx.Value) string {
	name, data := dataOf(part)
	for key, member := range part.Members() {
		switch other := camel(key); {
		case !member.Exists():
		case isData(other) && other != name && member != `""`:
			c.Add(path, "give each its own part", "the part has both %s and %s", name, other)
		case other == "thoughtSignature" && !isBase64(member):
			c.Add(path+"."+key, "send it exactly as it was received", "it is not base64")
		case other == "type":
			c.Add(path+".type", "drop it", "a part has no such field")
		}
	}
	if name == "" {
		if !signed(part) {
			c.Add(path, "drop it", "the part holds nothing")
		}
		return name
	}
	path += "." + keysIn(part, name)[0]
	switch {
	case name == "text":
		if !data.IsString() {
			c.Add(path, "give a string", "it is not a string")
		}
	case !isData(name) || !c.object(path, data):
	case name == "inlineData":
		c.text(path, data, "mimeType")
		if c.text(path, data, "data") != "" && !isBase64(data.Get("data")) {
			c.Add(path+".data", "send bare base64, with no data: prefix", "it is not base64")
		}
		c.CheckMedia(path, get(data, "mimeType").Str(), codec.StandardBase64(data.Get("data").Str()), false)
	case name == "fileData":
		c.text(path, data, "fileUri")
	case name == "functionCall":
		c.text(path, data, "name")
		if args := data.Get("args"); args.Exists() {
			c.object(path+".args", args)
		}
	case name == "functionResponse":
		c.response(path, data)
	}
	return name
}

func (c *checker) response(path string, response jsonx.Value) {
	c.text(path, response, "name")
	if v := response.Get("response"); !v.IsObject() && c.row.Version.Before(google.V35) {
		c.Add(path+".response", `wrap the result, as in {"output":"..."}`, "it is missing or not an object")
	}
	var names []string
	for _, part := range repeated(response.Get("parts")) {
		names = appendDisplayName(names, part)
	}
	if name, found := strayReference(response.Get("response"), names); found {
		c.Add(path+".response", `send the result as text, as in {"output":"..."}`,
			"%s is reserved for naming one of the response's parts, and none is named %.140q", referenceKey, name)
	}
	for path, part := range elements(path, response, "parts") {
		name, media := dataOf(part)
		switch {
		case c.row.Version.Before(google.V3):
			c.Add(path, "move it to a following user content", "models before Gemini 3 take no media in a response")
		case name == "text" || name == "functionCall" || name == "functionResponse":
			c.Add(path, "put text in the response object", "a response's parts can only hold media")
		case isRecording(get(media, "mimeType").Str()):
			c.Add(path, "move it to a following user content", "a response's parts can hold images and documents, but no audio or video")
		default:
			c.part(path, part)
		}
	}
}

func isRecording(mimeType string) bool {
	return strings.HasPrefix(mimeType, "audio/") || strings.HasPrefix(mimeType, "video/")
}

// isBase64 allows either alphabet, as the provider does.
func isBase64(v jsonx.Value) bool {
	return v.IsString() && !strings.ContainsFunc(strings.TrimRight(v.Str(), "=\r\n"), func(r rune) bool {
		return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') && !strings.ContainsRune("+/-_\r\n", r)
	})
}

// signatures checks the steps of the current turn, which starts at the last user
// content with ordinary parts.
func (c *checker) signatures(turns []turn) {
	if c.row.Version < google.V3 {
		return
	}
	start := len(turns)
	for start > 0 && (turns[start-1].model || turns[start-1].other == "") {
		start--
	}
	for _, t := range turns[start:] {
		if len(t.calls) > 0 && !t.calls[0].signed {
			c.Add(t.calls[0].path, "return the signature that came with it or, for another model's call, send "+fallbackSignature,
				"the first call of a step in the current turn has no thoughtSignature")
		}
	}
}
