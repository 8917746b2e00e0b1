package shared

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A ContentWriter writes the content of input messages, which the two formats
// encode alike but for the names of the parts.
type ContentWriter struct {
	jsonx.Writer
	Profile
	// lists keeps lone text in list form, so that it can gain or lose a marker.
	lists bool
	ttl   time.Duration
}

// NewWriter returns a writer that appends to dst, and gives its markers the lifetime ttl.
func (p Profile) NewWriter(dst []byte, model *wire.Model, ttl time.Duration) ContentWriter {
	return ContentWriter{Writer: jsonx.Writer{Buf: dst}, Profile: p, lists: model.Cache.Markers > 0, ttl: ttl}
}

// content writes blocks as a string if it can, and otherwise as a list.
func (w *ContentWriter) content(blocks []wire.Block) {
	if len(blocks) == 1 && !w.lists && codec.IsText(&blocks[0]) && blocks[0].Raw == "" {
		w.Str(blocks[0].Text)
		return
	}
	w.list(blocks)
}

func (w *ContentWriter) list(blocks []wire.Block) {
	w.Open("[")
	for i := range blocks {
		w.Part(&blocks[i], blocks[i].Mark)
	}
	w.Lit("]")
}

// Result writes the content of a tool result.
func (w *ContentWriter) Result(b *wire.Block) {
	if len(b.Content) == 0 && (!w.lists || b.Text == "") {
		w.Str(b.Text)
		return
	}
	w.Open("[")
	if b.Text != "" {
		w.openText(b.Text)
		w.closePart(b.Mark && len(b.Content) == 0)
	}
	for i := range b.Content {
		w.Part(&b.Content[i], b.Mark && i == len(b.Content)-1)
	}
	w.Lit("]")
}

// Part writes a block as an element of a list of parts.
func (w *ContentWriter) Part(b *wire.Block, mark bool) {
	switch {
	case b.Kind == history.KindMedia && b.Media != nil:
		plain := itemMedia(b.Media)
		if w.IsChat {
			plain = w.chatMedia(b.Media)
		}
		Fill(w.Open("{"), mediaTemplate(b, plain), b, "")
	case b.Raw == "":
		w.openText(b.Text)
	case codec.IsText(b):
		Fill(w.Open("{"), jsonx.Value(b.Raw), b, "")
	default:
		WriteExtras(w.Open("{"), b.Raw)
	}
	w.closePart(mark)
}

func (w *ContentWriter) openText(text string) {
	if w.IsChat {
		w.Open(`{"type":"text","text":`).Str(text)
	} else {
		w.Open(`{"type":"input_text","text":`).Str(text)
	}
}

func (w *ContentWriter) closePart(mark bool) {
	if mark {
		w.WriteMarker(&w.Writer, w.ttl)
	}
	w.Lit("}")
}

// Input writes a user or system message. User content is always a list: it may
// gain and lose blocks at its end, and the earlier ones must keep their bytes.
func (w *ContentWriter) Input(role, raw string, blocks []wire.Block) {
	if own := jsonx.Value(raw).Get("role").Str(); role != "user" && (own == "system" || own == "developer" && !w.HostIsSystem) {
		role = own
	}
	w.Open(`{"role":`).Str(role)
	w.MessageExtras(raw, "role", "content")
	w.Open(`"content":`)
	if role == "user" {
		w.list(blocks)
	} else {
		w.content(blocks)
	}
	w.Lit("}")
}

// MessageExtras writes a message's own members, less those named and those that the server refuses.
func (w *ContentWriter) MessageExtras(raw string, skip ...string) {
	for key, v := range jsonx.Value(raw).Members() {
		if key == "name" && w.OpenAI && w.IsChat {
			v, _ = ParticipantName(v)
		}
		if !slices.Contains(skip, key) && !w.RefusedInMessage(key) {
			w.Key(key).Raw(v)
		}
	}
}

// RefusedInMessage reports whether the server refuses a member of a message.
func (p Profile) RefusedInMessage(key string) bool {
	return p.IsChat && slices.Contains(p.RefusedInMessages, key)
}

// ImportedSystem returns the role and other members that an imported body gave its system prompt.
func (p Profile) ImportedSystem(r *wire.Request) string {
	if !p.KeepsImport(r) {
		return ""
	}
	return string(jsonx.Value(r.Params.Raw).Get("system"))
}

// ParticipantName returns the name of a message's author as OpenAI takes it in
// Chat Completions, and whether that differs from name.
func ParticipantName(name jsonx.Value) (valid jsonx.Value, changed bool) {
	replaced := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune(`<|\/>`, r) {
			return '_'
		}
		return r
	}, name.Str())
	if replaced == name.Str() {
		return name, false
	}
	return jsonx.Quote(replaced), true
}

// ReadPart reads a content part of either format. TextType is the type under
// which the encoder writes plain text at that place.
func ReadPart(part jsonx.Value, textType string) history.Block {
	switch kind := part.Get("type").Str(); {
	case part.IsString():
		return history.Text(part.Str())
	case kind == "text" || kind == "input_text" || kind == "output_text":
		b := history.Text(part.Get("text").Str())
		if raw := WithHoles(part, "text"); kind == textType && raw.Len() > 2 {
			b.Raw = string(raw)
		}
		return b
	case kind == "refusal":
		return history.Block{Kind: history.KindText, Text: part.Get("refusal").Str(), Raw: string(WithHoles(part, "refusal"))}
	case kind == "thinking" || kind == "reasoning":
		text := Readable(cmp.Or(part.Get("thinking"), part.Get("summary")))
		return history.Block{Kind: history.KindThinking, Text: text, Raw: string(part.Without("cache_control"))}
	}
	if b, ok := readMedia(part); ok {
		return b
	}
	return codec.Opaque(PartPrefix+part.Get("type").Str(), part.Without("cache_control", "prompt_cache_breakpoint"))
}

// PartPrefix begins the Name of an opaque block that is a part of a message's
// content, and not an item of its own.
const PartPrefix = "content."

// Readable returns the text of a string, or of a list of parts.
func Readable(v jsonx.Value) string {
	var texts []string
	for _, part := range v.Items() {
		if text := part.Get("text").Str(); text != "" {
			texts = append(texts, text)
		}
	}
	return v.Str() + strings.Join(texts, "\n\n")
}

// IsCall reports whether b is a call.
func IsCall(b wire.Block) bool { return b.Kind == history.KindCall }

// IsLegacyCall reports whether a call's Raw is of a function_call member, which came before tool_calls.
func IsLegacyCall(raw string) bool { return strings.HasPrefix(raw, `{"function_call":`) }
