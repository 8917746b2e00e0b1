package gemini

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// The "response" of a result's template says how its Text is sent:
//
//	{"key":null}  as the string under that key
//	{}            not at all, while it is empty
//	null          as the object that it encodes
const (
	plainResult   = `{"functionResponse":{"id":null,"name":null,"response":{"output":null}}}`
	plainIDless   = `{"functionResponse":{"name":null,"response":{"output":null}}}`
	plainResponse = `{"output":null}`
)

// absorbs reports whether the blocks that follow the last result can join its
// text. Frames beside a user's words belong with those words. Per-request
// blocks stay out, so that the result is the same in the next request.
func absorbs(result *wire.Block, rest []wire.Block) bool {
	return len(rest) > 0 &&
		!slices.ContainsFunc(rest, func(b wire.Block) bool { return !b.Moving && b.Kind != history.KindFrame }) &&
		get(jsonx.Value(result.Raw), "functionResponse").Get("response") != hole
}

func writeResult(w *jsonx.Writer, b *wire.Block, frames []wire.Block) {
	part := jsonx.Value(b.Raw)
	key, inner := find(part, "functionResponse")
	parts := codec.JSON("parts", inner.Get("parts")).If(inner.Get("parts") != hole)
	if slices.ContainsFunc(b.Content, func(c wire.Block) bool { return !codec.IsText(&c) }) {
		parts = codec.Nested("parts", func() { writeResultParts(w, b) })
	}
	id := idField(inner, b.ID, inner.Get("id") == hole || inner == "" && sendsID(b.CallRaw))
	codec.Object(w, part, codec.Nested(key, func() {
		codec.Object(w, inner, id, codec.Text("name", b.Name),
			codec.Nested("response", func() { writeResponse(w, inner.Get("response"), b, frames) }), parts)
	}))
}

func writeResultParts(w *jsonx.Writer, b *wire.Block) {
	w.Open("[")
	for i := range b.Content {
		if c := &b.Content[i]; !codec.IsText(c) {
			writePart(w, c, false)
		}
	}
	w.Lit("]")
}

func writeResponse(w *jsonx.Writer, shape jsonx.Value, b *wire.Block, frames []wire.Block) {
	alone := len(frames) == 0 && !slices.ContainsFunc(b.Content, func(c wire.Block) bool { return codec.IsText(&c) })
	if alone && shape == "{}" && b.Text == "" && !b.IsError {
		w.Open("{}")
		return
	}
	if alone && shape == hole {
		if object, ok := structured(b.Text); ok && !refersToNothing(b) {
			if b.IsError && !object.Get("error").Exists() {
				object = jsonx.Value("").With(object, "error")
			}
			w.Raw(object)
			return
		}
	}
	key := "output"
	for key = range shape.Members() {
		break
	}
	writeOutput(w, key, b, frames)
}

// writeOutput writes all the text of a result as one string under key.
func writeOutput(w *jsonx.Writer, key string, b *wire.Block, frames []wire.Block) {
	if b.IsError {
		key = "error"
	}
	w.Open("{").Key(key).Lit(`"`)
	start := len(w.Buf)
	w.Chars(b.Text)
	for _, blocks := range [...][]wire.Block{b.Content, frames} {
		for i := range blocks {
			if c := &blocks[i]; codec.IsText(c) && !c.Moving {
				if len(w.Buf) > start {
					w.Chars("\n\n")
				}
				w.Chars(c.Text)
			}
		}
	}
	w.Lit(`"}`)
}

// structured returns the object that a result's text encodes, unless reading
// the text as JSON would undo the escaping of a reserved tag or reveal a new
// tag.
func structured(text string) (jsonx.Value, bool) {
	object, err := jsonx.ParseObject(text)
	if err != nil || readable(object) != string(object) {
		return "", false
	}
	return object, jsonx.MapStrings(object, func(s string) string { return escape.Free(s).String() }) == object
}

var jsonEscape = regexp.MustCompile(`(?:\\u[[:xdigit:]]{4})+|\\.`)

// readable returns v with only the escapes that JSON requires, so that the
// compiler sees the characters that the model will.
func readable(v jsonx.Value) string {
	if !strings.Contains(string(v), `\u`) && !strings.Contains(string(v), `\/`) {
		return string(v) // the usual case, for which the pattern is slow
	}
	return jsonEscape.ReplaceAllStringFunc(string(v), func(sequence string) string {
		var w jsonx.Writer
		for _, r := range jsonx.Value(`"` + sequence + `"`).Str() {
			if r < ' ' || r == '"' || r == '\\' {
				w.Chars(string(r))
			} else {
				w.Lit(string(r))
			}
		}
		return string(w.Buf)
	})
}

// readResult reads a functionResponse part that answers the given call.
func readResult(part jsonx.Value, call history.Block) history.Block {
	key, inner := find(part, "functionResponse")
	b := history.Result(call.ID, "")
	response, shape := inner.Get("response"), hole
	switch {
	case !response.Exists() || response.IsObject() && response.Len() == 0:
		shape = "{}"
	case response.IsString():
		b.Text, shape = response.Str(), plainResponse
	case !response.IsObject():
		b.Text, shape = readable(jsonx.Value(jsonx.Compact(response))), plainResponse
	default:
		b.Text, b.IsError = readable(jsonx.Value(jsonx.Compact(response))), response.Len() == 1 && response.Get("error").Exists()
		for name, member := range response.Members() {
			if member.IsString() && response.Len() == 1 && toolName.Allows(name) { // a key in Raw is never escaped
				if b.IsError {
					name = "output"
				}
				b.Text, shape = member.Str(), jsonx.Value("").With(hole, name)
			}
			break
		}
	}
	for _, p := range repeated(inner.Get("parts")) {
		b.Content = append(b.Content, readPart(p))
	}

	plain := plainResult
	if !sendsID(call.Raw) {
		plain = plainIDless // and an id that the response has is its own
	}
	if b.Content != nil {
		inner = inner.With(hole, "parts")
	}
	if id := inner.Get("id"); id == hole {
		inner = inner.Without("id")
	} else if id.Str() != "" && plain == plainResult {
		inner = inner.With(hole, "id")
	}
	b.Raw = codec.Template(part.With(inner.With(hole, "name").With(shape, "response"), key), plain)
	return b
}

// referenceKey is reserved in a response object, where it names one of the
// response's own media. A tool that returns a JSON Schema uses it otherwise.
const referenceKey = "$ref"

// strayReference returns the first reference in v that is not one of names.
func strayReference(v jsonx.Value, names []string) (name string, found bool) {
	for key, member := range v.Members() {
		if key == referenceKey && member.IsString() && !slices.Contains(names, member.Str()) {
			return member.Str(), true
		}
		if name, found := strayReference(member, names); found {
			return name, true
		}
	}
	for _, item := range v.Items() {
		if name, found := strayReference(item, names); found {
			return name, true
		}
	}
	return "", false
}

// appendDisplayName adds the name by which a response can refer to a part, if it has one.
func appendDisplayName(names []string, part jsonx.Value) []string {
	_, media := dataOf(part)
	if name := get(media, "displayName").Str(); name != "" {
		return append(names, name)
	}
	return names
}

// refersToNothing reports whether b is a result that came as an object, and that
// the provider would refuse as one.
func refersToNothing(b *wire.Block) bool {
	if b.Kind != history.KindResult || b.Raw == "" || !strings.Contains(b.Text, referenceKey) {
		return false
	}
	object, err := jsonx.ParseObject(b.Text)
	if err != nil || get(jsonx.Value(b.Raw), "functionResponse").Get("response") != hole {
		return false
	}
	var names []string
	for i := range b.Content {
		names = appendDisplayName(names, jsonx.Value(b.Content[i].Raw))
	}
	_, found := strayReference(object, names)
	return found
}

func (format) NoteMessage(m *wire.Message, _ int) (notices []wire.Notice) {
	for i := range m.Blocks {
		if b := &m.Blocks[i]; refersToNothing(b) {
			notices = append(notices, codec.Notice(wire.Info, wire.Fallback, "contents",
				"the result of call %q is sent as text, since the provider reserves the key %s", b.ID, referenceKey))
		}
	}
	return notices
}
