package shared

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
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
	if role != "user" && len(blocks) == 1 && !w.lists && codec.IsText(&blocks[0]) && blocks[0].Raw == "" {
		w.Str(blocks[0].Text).Lit("}")
		return
	}
	w.Open("[")
	for i := range blocks {
		w.Part(&blocks[i], blocks[i].Mark)
	}
	w.Lit("]}")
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

// PDF is the MIME type of a PDF.
const PDF = "application/pdf"

// mediaTemplate returns the template of a media block: its own, if that still
// has a hole for the kind of source that the block has now, or else plain.
func mediaTemplate(b *wire.Block, plain jsonx.Value) jsonx.Value {
	if b.Raw == "" || strings.Contains(b.Raw, `"file_id":null`) != (b.Media.FileID != "") ||
		strings.Contains(b.Raw, `"file_url":null`) && b.Media.URL == "" {
		return plain
	}
	return jsonx.Value(b.Raw)
}

func (p Profile) chatMedia(m *history.Media) jsonx.Value {
	audio := strings.HasPrefix(m.Type, "audio/")
	switch {
	case m.FileID != "":
		return `{"type":"file","file":{"file_id":null}}`
	case codec.IsImage(m):
		return `{"type":"image_url","image_url":{"url":null}}`
	case audio && p.DocumentURLs:
		return `{"type":"input_audio","input_audio":null}`
	case audio:
		return `{"type":"input_audio","input_audio":{"data":null,"format":null}}`
	case p.DocumentURLs:
		return `{"type":"document_url","document_url":null,"document_name":null}`
	}
	return `{"type":"file","file":{"filename":null,"file_data":null}}`
}

func itemMedia(m *history.Media) jsonx.Value {
	switch image, audio := codec.IsImage(m), strings.HasPrefix(m.Type, "audio/"); {
	case audio && m.FileID != "":
		return `{"type":"input_audio","file_id":null}`
	case audio:
		return `{"type":"input_audio","audio_url":null}`
	case image && m.FileID != "":
		return `{"type":"input_image","file_id":null,"detail":"auto"}`
	case image:
		return `{"type":"input_image","image_url":null,"detail":"auto"}`
	case m.FileID != "":
		return `{"type":"input_file","file_id":null}`
	case m.URL != "":
		return `{"type":"input_file","file_url":null}`
	}
	return `{"type":"input_file","filename":null,"file_data":null}`
}

func fillMediaHole(w *jsonx.Writer, key string, m *history.Media) {
	switch key {
	case "file_id":
		w.Str(m.FileID)
	case "filename", "document_name":
		// The provider requires a name, and reads the type from its extension.
		if m.Name == "" {
			w.Str(words.UnnamedDocument, extensionOf(m.Type))
		} else {
			w.Str(m.Name)
		}
	case "format":
		w.Str(strings.TrimPrefix(extensionOf(m.Type), "."))
	case "data", "input_audio":
		w.Str(m.Data)
	default:
		if m.URL != "" {
			w.Str(m.URL)
		} else {
			w.Str("data:", m.Type, ";base64,", m.Data)
		}
	}
}

// sourceKeys are the members that hold a part's URL or data.
var sourceKeys = [...]string{"url", "image_url", "audio_url", "file_data", "file_url", "document_url", "data", "input_audio"}

// mediaFields returns the object that describes a part's media, and the media's URL or data.
func mediaFields(part jsonx.Value) (fields jsonx.Value, source string) {
	fields = part
	if inner := part.Get(part.Get("type").Str()); inner.IsObject() {
		fields = inner
	}
	for _, key := range sourceKeys {
		source = cmp.Or(source, fields.Get(key).Str())
	}
	return fields, source
}

// readMedia reads a content part of either format. It reports false for a part
// that is not media, or whose data is not in base64.
func readMedia(part jsonx.Value) (history.Block, bool) {
	kind := part.Get("type").Str()
	fields, source := mediaFields(part)
	m := &history.Media{Name: cmp.Or(fields.Get("filename").Str(), fields.Get("document_name").Str()), FileID: fields.Get("file_id").Str()}
	switch kind {
	case "image_url", "input_image":
		m.Type = "image/*"
	case "input_audio":
		m.Type = cmp.Or(typeOfName("."+fields.Get("format").Str()), "audio/*")
	case "file", "input_file", "document_url":
		m.Type = cmp.Or(typeOfName(m.Name), "application/*")
	default:
		return history.Block{}, false
	}
	if m.FileID == "" && !readSource(m, source) {
		return history.Block{}, false
	}
	raw := WithHoles(part, append(sourceKeys[:], "file_id", "filename", "document_name")...)
	return history.Block{Kind: history.KindMedia, Media: m, Raw: string(raw)}, true
}

// readSource sets m from a URL, a data URL or bare base64.
func readSource(m *history.Media, source string) bool {
	if rest, ok := strings.CutPrefix(source, "data:"); ok {
		header, data, _ := strings.Cut(rest, ",")
		if !strings.HasSuffix(header, ";base64") {
			return false
		}
		mimeType, _, _ := strings.Cut(header, ";")
		m.Type, source = cmp.Or(mimeType, m.Type), data
	} else if strings.Contains(source, "://") {
		m.URL = source
		if name, _, _ := strings.Cut(source, "?"); m.Type == "application/*" {
			m.Type = cmp.Or(typeOfName(name), m.Type)
		}
		return true
	}
	switch m.Type { // inline data needs a whole type
	case "application/*":
		m.Type = PDF
	case "audio/*":
		m.Type = "audio/mpeg"
	}
	m.Data = codec.StandardBase64(source)
	return true
}

// extensions replaces package mime, which reads the machine's own tables.
var extensions = [...]struct{ extension, mimeType string }{
	{".pdf", PDF}, {".txt", "text/plain"}, {".md", "text/markdown"}, {".csv", "text/csv"}, {".html", "text/html"},
	{".json", "application/json"}, {".rtf", "application/rtf"}, {".doc", "application/msword"}, {".xls", "application/vnd.ms-excel"},
	{".docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
	{".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
	{".pptx", "application/vnd.openxmlformats-officedocument.presentationml.presentation"},
	{".mp3", "audio/mpeg"}, {".mp3", "audio/mp3"}, {".wav", "audio/wav"}, {".wav", "audio/x-wav"},
}

func typeOfName(name string) string {
	for _, e := range extensions {
		if strings.EqualFold(path.Ext(name), e.extension) {
			return e.mimeType
		}
	}
	return ""
}

func extensionOf(mimeType string) string {
	for _, e := range extensions {
		if e.mimeType == mimeType {
			return e.extension
		}
	}
	if strings.HasPrefix(mimeType, "text/") {
		return ".txt"
	}
	return ".pdf"
}
