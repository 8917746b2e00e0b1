package gemini

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// isData reports whether a part's field is its content rather than a note on it.
// Fields that this package does not know may be either.
func isData(name string) bool {
	switch name {
	case "text", "inlineData", "fileData", "functionCall", "functionResponse",
		"executableCode", "codeExecutionResult", "toolCall", "toolResponse":
		return true
	}
	return false
}

// dataOf returns the field that holds a part's content, by its camelCase name,
// or "" if the part has none.
func dataOf(part jsonx.Value) (name string, data jsonx.Value) {
	for key, member := range part.Members() {
		switch key = camel(key); {
		case !member.Exists() || key == "thought" || key == "thoughtSignature":
		case isData(key) && member != `""`:
			return key, member
		case name == "" || isData(key):
			name = key
			data = member
		}
	}
	return name, data
}

// readPart reads any part but a result. One with nothing in it gives empty text.
func readPart(part jsonx.Value) history.Block {
	name, data := dataOf(part)
	thought := part.Get("thought").Bool()
	switch {
	case name == "functionCall" && data.IsObject():
		return readCall(part)
	case name == "text" && strings.TrimSpace(data.Str()) == "" && signed(part) && !thought,
		name == "" && signed(part),
		name != "" && name != "text" && thought:
		// As text it would be dropped for being blank, and the signature with it.
		if part.Get("text") == hole {
			part = part.Without("text")
		}
		return history.Block{Kind: history.KindThinking, Raw: jsonx.Compact(part)}
	case name == "" || name == "text" && data == `""` && !signed(part):
		return history.Text("")
	case name == "text" && thought:
		return history.Block{Kind: history.KindThinking, Text: data.Str(), Raw: codec.Template(part, "", "text")}
	case name == "text":
		return history.Block{Kind: history.KindText, Text: data.Str(), Raw: codec.Template(part, plainText, "text")}
	case name == "inlineData" || name == "fileData":
		return readMedia(part, name)
	}
	return codec.Opaque(name, part)
}

func isEmpty(b history.Block) bool { return b.Kind == history.KindText && b.Text == "" }

func readCall(part jsonx.Value) history.Block {
	key, call := find(part, "functionCall")
	b := history.Call(call.Get("id").Str(), call.Get("name").Str(), "{}")
	args := call.Get("args")
	switch {
	case args.IsString():
		b.Args = args.Str()
	case args.Exists():
		b.Args = readable(jsonx.Value(jsonx.Compact(args)))
	}
	if args != "" {
		call = call.With(hole, "args")
	}
	if b.ID != "" {
		call = call.With(hole, "id")
	} else if call.Get("id") != `""` {
		call = call.Without("id")
	}
	b.Raw = codec.Template(part.With(call.With(hole, "name"), key), plainCall)
	return b
}

// madeID returns an id for a call that has none, from its place and content.
func madeID(scope string, index int, call history.Block) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %q %q %q", scope, index, call.Name, call.Args, call.Raw))
	return fmt.Sprintf("call_%x", sum[:8])
}

func readMedia(part jsonx.Value, field string) history.Block {
	key, inner := find(part, field)
	m := &history.Media{Type: get(inner, "mimeType").Str(), Name: get(inner, "displayName").Str()}
	if m.Type != "" {
		inner = set(inner, hole, "mimeType")
	} else {
		inner = set(inner, "", "mimeType")
	}
	plain, uri := plainInline, get(inner, "fileUri").Str()
	if field == "inlineData" {
		m.Data, inner = codec.StandardBase64(inner.Get("data").Str()), inner.With(hole, "data")
		return history.Block{Kind: history.KindMedia, Media: m, Raw: codec.Template(part.With(set(inner, hole, "mimeType"), key), plain)}
	}
	plain = plainFile
	inner = set(inner, hole, "fileUri")
	if strings.HasPrefix(uri, "https://generativelanguage.googleapis.com/") || strings.HasPrefix(uri, "files/") {
		m.FileID = uri
	} else {
		m.URL = uri
	}
	if m.Type == "" {
		m.Type = typeOfURL(uri)
	}
	if m.Type == "" && uri != "" { // such as a video's page, which only this provider can open
		b := codec.Opaque(field, part)
		b.Text = m.URL
		return b
	}
	return history.Block{Kind: history.KindMedia, Media: m, Raw: codec.Template(part.With(inner, key), plain)}
}
