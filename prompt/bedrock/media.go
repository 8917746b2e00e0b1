package bedrock

import (
	"encoding/base64"
	"path"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

const maxNameBytes = 200

var (
	imageLimits    = wire.MediaRule{MaxBytes: 5 << 20, MaxPixels: 8000, MaxCount: 20}
	documentLimits = wire.MediaRule{MaxBytes: 6 << 20, MaxCount: 5}
)

// A mediaType pairs a MIME type with Bedrock's block and format for it.
type mediaType struct{ block, format, mime string }

var mediaTypes = []mediaType{
	{"image", "png", "image/png"},
	{"image", "jpeg", "image/jpeg"},
	{"image", "gif", "image/gif"},
	{"image", "webp", "image/webp"},
	{"document", "pdf", "application/pdf"},
	{"document", "txt", "text/plain"},
	{"document", "md", "text/markdown"},
	{"document", "csv", "text/csv"},
	{"document", "html", "text/html"},
	{"document", "doc", "application/msword"},
	{"document", "docx", "application/vnd.openxmlformats-officedocument.wordprocessingml.document"},
	{"document", "xls", "application/vnd.ms-excel"},
	{"document", "xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"},
	{"video", "mp4", "video/mp4"},
	{"video", "mkv", "video/x-matroska"},
	{"video", "mov", "video/quicktime"},
	{"video", "webm", "video/webm"},
	{"video", "flv", "video/x-flv"},
	{"video", "mpeg", "video/mpeg"},
	{"video", "wmv", "video/x-ms-wmv"},
	{"video", "three_gp", "video/3gpp"},
	{"audio", "mp3", "audio/mpeg"},
	{"audio", "wav", "audio/wav"},
	{"audio", "flac", "audio/flac"},
	{"audio", "ogg", "audio/ogg"},
	{"audio", "aac", "audio/aac"},
}

// typeOf returns the entry for m's type. For a type that is not listed, it is the
// one of that family which the URL's extension names, or else the family's first.
func typeOf(m *history.Media) mediaType {
	family := m.Type[:strings.IndexByte(m.Type, '/')+1]
	extension := strings.TrimPrefix(path.Ext(m.URL), ".")
	if extension == "jpg" {
		extension = "jpeg"
	}
	nearest, found := mediaType{block: "document", format: "txt"}, false
	for _, t := range mediaTypes {
		if t.mime == m.Type {
			return t
		}
		if strings.HasPrefix(t.mime, family) && (!found || t.format == extension) {
			nearest = t
			found = true
		}
	}
	return nearest
}

// isRefusedFormat reports whether Bedrock refuses a format that is not listed, in a block of the given kind.
func isRefusedFormat(kind, format string) bool {
	return kind == "image" || kind == "document" && format != ""
}

func mimesOf(block string) []string {
	var mimes []string
	for _, t := range mediaTypes {
		if t.block == block {
			mimes = append(mimes, t.mime)
		}
	}
	return mimes
}

func (f format) mediaRules() []wire.MediaRule {
	isClaude := f.vendor == vendorClaude
	documents, images := documentLimits, imageLimits
	documents.Types, documents.InResults = append(mimesOf("document"), "text/*"), isClaude || f.documentResults
	images.Types, images.InResults = mimesOf("image"), isClaude || f.nova
	if isClaude || f.nova {
		documents.Schemes = []string{"s3"}
	}
	switch {
	case f.noImages:
		return []wire.MediaRule{documents}
	case f.nova:
		images.Schemes = []string{"s3"}
		return []wire.MediaRule{documents, images, {Types: mimesOf("video"), Schemes: []string{"s3"}, InResults: true}}
	}
	return []wire.MediaRule{documents, images}
}

func isDocument(b *wire.Block) bool {
	return b.Kind == history.KindMedia && b.Media != nil && typeOf(b.Media).block == "document"
}

func writeMedia(w *jsonx.Writer, b *wire.Block) {
	t, raw := typeOf(b.Media), jsonx.Value(b.Raw)
	if t.block == "video" && raw.Get(t.block, "format").Str() == t.mime { // Nova takes that form too
		t.format = t.mime
	}
	writeUnion(w, t.block, raw, codec.Text("format", t.format),
		codec.Nested("name", func() { w.Str(documentName(b)) }).If(t.block == "document"),
		codec.Nested("source", func() { writeSource(w, b.Media, raw.Get(t.block, "source")) }))
}

func writeSource(w *jsonx.Writer, m *history.Media, template jsonx.Value) {
	switch {
	case m.Data == "":
		w.Lit(`{"s3Location":`).Raw(template.Get("s3Location").With(jsonx.Quote(m.URL), "uri"))
	case template.Get("text") != "":
		text, _ := base64.StdEncoding.DecodeString(m.Data) // the compiler has checked it
		w.Lit(`{"text":`).Str(string(text))
	default:
		w.Lit(`{"bytes":`).Str(m.Data)
	}
	w.Lit("}")
}

// documentName returns a valid name that no other document of the request has.
func documentName(b *wire.Block) string {
	name := b.Media.Name
	if isValidName(name) && b.Repeat == 0 && !b.Moving {
		return name
	}
	parts := strings.FieldsFunc(clip.Bytes(name, maxNameBytes/2), func(r rune) bool { return r == ' ' || !isNameChar(r) })
	if len(parts) == 0 {
		parts = []string{words.UnnamedDocument}
	}
	sum := digest.Of(name).Int(b.Repeat)
	if b.Moving { // Repeat leaves those out
		sum = sum.Text(b.Source).Text(b.Media.Data).Text(b.Media.URL)
	}
	return strings.Join(parts, " ") + " [" + sum.Hex()[:8] + "]"
}

func isValidName(name string) bool {
	return strings.TrimSpace(name) != "" && len(name) <= maxNameBytes && !strings.Contains(name, "  ") &&
		!strings.ContainsFunc(name, func(r rune) bool { return !isNameChar(r) })
}

// isNameChar also allows the underscore, which Bedrock takes though it does not say so.
func isNameChar(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" -_()[]", r)
}
