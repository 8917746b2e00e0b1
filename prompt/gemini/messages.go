package gemini

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

// The templates of the parts that need no Raw. A null is a hole that the
// block's own fields fill.
const (
	plainText   = `{"text":null}`
	plainCall   = `{"functionCall":{"id":null,"name":null,"args":null}}`
	plainInline = `{"inlineData":{"mimeType":null,"data":null}}`
	plainFile   = `{"fileData":{"mimeType":null,"fileUri":null}}`

	hole jsonx.Value = "null"
)

// fallbackSignature is "skip_thought_signature_validator". The field holds bytes,
// and Vertex AI takes them only in base64.
const fallbackSignature = `"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="`

func (f format) AppendMessage(dst []byte, _ *wire.Model, m *wire.Message) []byte {
	if last := len(m.Blocks) - 1; last >= 0 && codec.IsToken(&m.Blocks[last], tokenField) {
		return dst // the envelope has the token, which stands for the output so far
	}
	w := jsonx.Writer{Buf: dst}
	results := 0
	for results < len(m.Blocks) && m.Blocks[results].Kind == history.KindResult {
		results++
	}
	rest := m.Blocks[results:]
	var absorbed []wire.Block
	if results > 0 {
		if f.row.Version >= google.V35 && absorbs(&m.Blocks[results-1], rest) {
			absorbed = rest
		}
		w.Open(`{"role":"user","parts":[`)
		for i := range results - 1 {
			writeResult(&w, &m.Blocks[i], nil)
		}
		writeResult(&w, &m.Blocks[results-1], absorbed)
		closeContent(&w, m)
	}

	start, unsigned := len(w.Buf), f.unsignedCall(m)
	if m.Role == history.RoleAssistant {
		w.Open(`{"role":"model","parts":[`)
	} else {
		w.Open(`{"role":"user","parts":[`)
	}
	empty := len(w.Buf)
	for i := range rest {
		if absorbed == nil || rest[i].Moving {
			writePart(&w, &rest[i], &rest[i] == unsigned)
		}
	}
	if len(w.Buf) == empty {
		return w.Buf[:start]
	}
	closeContent(&w, m)
	return w.Buf
}

func closeContent(w *jsonx.Writer, m *wire.Message) {
	w.Lit("]")
	if m.Raw != "" {
		codec.Fill(w, jsonx.Value(m.Raw).Without("role", "parts"))
	}
	w.Lit("}")
}

// unsignedCall returns the call of m that needs the fallback signature, if any.
// Of parallel calls only the first is signed.
func (f format) unsignedCall(m *wire.Message) *wire.Block {
	if f.row.Version.Before(google.V3) {
		return nil
	}
	i := slices.IndexFunc(m.Blocks, func(b wire.Block) bool { return b.Kind == history.KindCall })
	if i < 0 || signed(jsonx.Value(m.Blocks[i].Raw)) {
		return nil
	}
	return &m.Blocks[i]
}

func signed(part jsonx.Value) bool { return get(part, "thoughtSignature").Str() != "" }

func writePart(w *jsonx.Writer, b *wire.Block, sign bool) {
	raw := jsonx.Value(b.Raw)
	switch {
	case codec.IsToken(b, tokenField):
	case b.Kind == history.KindCall:
		writeCall(w, b, sign)
	case b.Kind == history.KindMedia && b.Media != nil:
		writeMedia(w, b)
	case codec.IsText(b) && raw.Get("text") == "":
		w.Open(`{"text":`).Str(b.Text).Lit("}")
	case codec.IsText(b) || b.Kind == history.KindThinking && b.Text != "" && raw.IsObject():
		codec.Object(w, raw, codec.Text("text", b.Text).If(raw.Get("text") != ""))
	case b.Kind == history.KindThinking && raw.Get("text") == hole:
		w.Raw(raw.With(`""`, "text"))
	case raw.IsObject():
		w.Raw(raw)
	}
}

func writeCall(w *jsonx.Writer, b *wire.Block, sign bool) {
	part := jsonx.Value(b.Raw)
	key, call := find(part, "functionCall")
	signatureKey, _ := find(part, "thoughtSignature")
	signature := part.Get(signatureKey)
	if sign {
		signature = fallbackSignature
	}
	codec.Object(w, part, codec.Nested(key, func() {
		codec.Object(w, call, idField(call, b.ID, sendsID(b.Raw)), codec.Text("name", b.Name),
			codec.JSON("args", jsonx.Value(b.Args)).If(call == "" || call.Get("args") != "" || b.Args != "{}"))
	}), codec.JSON(signatureKey, signature))
}

// idField returns the id of a call or a response: the block's if that is sent, and else the template's own.
func idField(template jsonx.Value, id string, sent bool) codec.Field {
	if sent {
		return codec.Text("id", id)
	}
	return codec.JSON("id", template.Get("id"))
}

// sendsID reports whether the call with the given template is sent with its id.
func sendsID(template string) bool {
	call := get(jsonx.Value(template), "functionCall")
	return call.Get("name") == "" || call.Get("id") == hole
}

func writeMedia(w *jsonx.Writer, b *wire.Block) {
	m, part := b.Media, jsonx.Value(b.Raw)
	field, sourceField := "inlineData", "data"
	if m.Data == "" {
		field, sourceField = "fileData", "fileUri"
	}
	key, media := find(part, field)
	if !media.IsObject() {
		part, media = "", ""
	}
	typeKey, _ := find(media, "mimeType")
	sourceKey, _ := find(media, sourceField)
	codec.Object(w, part, codec.Nested(key, func() {
		codec.Object(w, media, codec.Text(typeKey, exactType(m)).If(media == "" || media.Get(typeKey) != ""),
			codec.Text(sourceKey, cmp.Or(m.Data, m.FileID, m.URL)))
	}))
}

// exactType returns a MIME type for media that may have only a family, since the
// provider requires one.
func exactType(m *history.Media) string {
	kind, vague := strings.CutSuffix(m.Type, "*")
	if !vague {
		return m.Type
	}
	if t := typeOfURL(m.URL); t != "" && strings.HasPrefix(t, kind) {
		return t
	}
	for _, t := range fileTypes {
		if strings.HasPrefix(t.mime, kind) {
			return t.mime
		}
	}
	return m.Type
}

// fileTypes has the commonest type of each family first. Package mime would do,
// but its answers depend on the machine.
var fileTypes = []struct{ ext, mime string }{
	{".jpg", "image/jpeg"}, {".jpeg", "image/jpeg"}, {".png", "image/png"}, {".webp", "image/webp"},
	{".heic", "image/heic"}, {".heif", "image/heif"},
	{".mp3", "audio/mpeg"}, {".wav", "audio/wav"}, {".flac", "audio/flac"}, {".ogg", "audio/ogg"},
	{".mp4", "video/mp4"}, {".webm", "video/webm"}, {".mov", "video/quicktime"},
	{".pdf", "application/pdf"}, {".txt", "text/plain"}, {".csv", "text/csv"}, {".html", "text/html"},
}

func typeOfURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	for _, t := range fileTypes {
		if strings.EqualFold(path.Ext(u.Path), t.ext) {
			return t.mime
		}
	}
	return ""
}
