package shared

import (
	"cmp"
	"path"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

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
