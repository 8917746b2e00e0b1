package cache

import (
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
)

// content is what follows from a block's JSON alone. It keeps no part of a body alive.
type content struct {
	digest digest.Sum
	tokens int
	media  int
	// pieces cut a long block, for caches that match part of one.
	pieces []piece
	// references names the deferred tools that the block brings into the prompt.
	references []string

	markerTTL time.Duration
	hasMarker bool
	blank     bool
}

// A piece is a prefix of a block.
type piece struct {
	sum    digest.Sum
	tokens int
}

func newContent(raw jsonx.Value, m meter) *content {
	var s speller
	form := string(s.spell(raw, "", false))
	c := &content{
		digest: digest.Of(form), tokens: m.count(s.text.String()) + s.unread, media: s.media, references: s.references,
		hasMarker: s.marker.Exists(), markerTTL: ttlOf(s.marker), blank: form == `""`,
	}
	// Pieces grow with their offset, so a huge block has few of them.
	const shortest = 256
	var sum digest.Sum
	for start, end := 0, shortest; end < len(form); start, end = end, end+max(shortest, end/64) {
		sum = sum.Text(form[start:end])
		c.pieces = append(c.pieces, piece{sum, int(float64(c.tokens) * float64(end) / float64(len(form)))})
	}
	return c
}

// canonical returns the one spelling of all that a provider reads as v. Markers
// and defaults go, plain text becomes a string, and keys are sorted, except in
// JSON that the model reads as it is written.
func canonical(v jsonx.Value) jsonx.Value { return new(speller).spell(v, "", false) }

// A speller makes canonical forms, and notes what it meets on the way.
type speller struct {
	text       strings.Builder // what the model reads
	unread     int             // tokens guessed for media and encrypted data
	media      int
	marker     jsonx.Value
	references []string
}

// unset lists the values that mean the same as leaving a member out.
var unset = []jsonx.Value{"", "null", "false", "[]", `""`}

func (s *speller) spell(v jsonx.Value, key string, inMedia bool) jsonx.Value {
	switch {
	case v.IsString():
		text := v.Str()
		s.weigh(key, text, inMedia)
		return jsonx.Quote(text)
	case isVerbatim(key):
		var w jsonx.Writer
		respell(&w, v)
		s.text.Write(w.Buf)
		return w.Value()
	case v.IsObject():
		return s.object(v, inMedia || kinds[key] == kindMedia)
	case !v.IsArray():
		return v
	}
	var items []string
	for _, item := range v.Items() {
		items = append(items, string(s.spell(item, "", inMedia)))
	}
	if len(items) == 1 && items[0][0] == '"' && (key == "content" || key == "output") {
		return jsonx.Value(items[0])
	}
	return jsonx.Value("[" + strings.Join(items, ",") + "]")
}

func (s *speller) object(v jsonx.Value, inMedia bool) jsonx.Value {
	m := members{}
	for key, member := range v.Members() {
		m[camel(key)] = member
	}
	typeName := m["type"].Str()
	inMedia = kinds[typeName] != kindText && (inMedia || kinds[typeName] == kindMedia)
	if typeName == "tool_reference" {
		s.references = append(s.references, strings.Clone(m["name"].Str()+m["toolName"].Str()))
	}
	var keys []string
	for key, member := range m {
		if key == "cacheControl" || key == "promptCacheBreakpoint" {
			if member.Exists() {
				s.marker = member
			}
		} else if !isImplied(key, m) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	switch {
	case len(keys) == 0 && kinds[typeName] == kindText:
		return `""`
	case len(keys) == 1 && keys[0] == "text":
		return s.spell(m["text"], "text", false)
	}
	var w jsonx.Writer
	w.Open("{")
	for _, key := range keys {
		w.Key(key).Lit(string(s.spell(m[key], key, inMedia)))
	}
	return w.Lit("}").Value()
}

// isImplied reports whether a member adds nothing to what the model sees.
func isImplied(key string, m members) bool {
	v := m[key]
	switch key {
	case "type":
		return kinds[v.Str()] == kindText || v == `"custom"` && m["inputSchema"].Exists() || !v.Exists()
	case "status":
		return v == `"completed"` || v == `"success"` || !v.Exists()
	case "id":
		return m["callId"].Exists() || m["encryptedContent"].Exists() || !v.Exists()
	case "detail":
		return v == `"auto"` || !v.Exists()
	case "caller":
		return v.Get("type") == `"direct"` || !v.Exists()
	case "index", "logprobs":
		return true
	}
	return slices.Contains(unset, v)
}

// isVerbatim reports whether a member holds JSON that the model reads as written.
func isVerbatim(key string) bool {
	switch key {
	case "input", "args", "arguments", "response", "json",
		"inputSchema", "inputExamples", "parameters", "parametersJsonSchema", "schema":
		return true
	}
	return false
}

// respell writes v with its order and digits, but in one spacing and escaping.
func respell(w *jsonx.Writer, v jsonx.Value) {
	switch {
	case v.IsString():
		w.Str(v.Str())
	case v.IsObject():
		w.Open("{")
		for key, member := range v.Members() {
			respell(w.Key(key), member)
		}
		w.Lit("}")
	case v.IsArray():
		w.Open("[")
		for _, item := range v.Items() {
			respell(w, item)
		}
		w.Lit("]")
	default:
		w.Open(string(v))
	}
}

// weigh accounts for one string of a block.
func (s *speller) weigh(key, text string, inMedia bool) {
	switch key {
	case "type", "role", "id", "callId", "toolUseId", "toolCallId", "signature", "thoughtSignature", "encryptedIndex":
		return
	case "encryptedContent", "redactedContent":
		s.unread += len(text) / encryptedBytesPerToken
		return
	case "data", "bytes", "fileData", "url", "imageUrl", "fileUrl", "fileId", "fileUri", "uri":
		if inMedia {
			s.media++
			s.unread += mediaTokens(text)
			return
		}
	}
	if s.text.Len() > 0 {
		s.text.WriteByte('\n')
	}
	s.text.WriteString(text)
}

// camel respells a snake_case key, since Gemini takes both.
func camel(key string) string {
	if !strings.Contains(key, "_") {
		return key
	}
	words := strings.Split(key, "_")
	for i, word := range words[1:] {
		if word != "" && 'a' <= word[0] && word[0] <= 'z' {
			words[i+1] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
