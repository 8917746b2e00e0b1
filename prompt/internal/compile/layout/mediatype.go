package layout

import (
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// typeAliases maps the common misspellings of a type to the registered one.
var typeAliases = map[string]string{
	"image/jpg":         "image/jpeg",
	"image/pjpeg":       "image/jpeg",
	"image/x-png":       "image/png",
	"application/x-pdf": "application/pdf",
}

// correct gives an image or a PDF the type that its bytes have. It reports false
// if the bytes are not a whole file that could stand for it.
func (c *converter) correct(m *history.Media) (sound bool) {
	if registered, ok := typeAliases[m.Type]; ok {
		m.Type = registered
	}
	vague := m.Type == "" || m.Type == "application/octet-stream" || m.Type == "application/*"
	if m.Data == "" || !vague && !codec.IsImage(m) && m.Type != "application/pdf" {
		return true
	}
	m.Data = bareBase64(m.Data)
	actual := codec.Sniff(m.Data)
	if actual != m.Type && canStandIn(actual, m.Data) {
		m.Type = actual
	}
	return !codec.HasSignature(m.Type) || actual == m.Type && !codec.IsCutShort(m.Data)
}

// canStandIn reports whether data, which begins as the given type does, is surely
// an image or a PDF.
func canStandIn(sniffed, data string) bool {
	if codec.IsRaster(sniffed) && codec.HasSignature(sniffed) {
		return codec.LongerSide(data) > 0
	}
	return codec.IsRaster(sniffed) || sniffed == "application/pdf"
}

// bareBase64 returns data without the head of a data URL, in standard base64.
func bareBase64(data string) string {
	if strings.HasPrefix(data, "data:") {
		if _, rest, found := strings.Cut(data, ";base64,"); found {
			data = rest
		}
	}
	if len(data)%4 != 0 || strings.Contains(data, "\n") || strings.Contains(data, "-") || strings.Contains(data, "_") {
		return codec.StandardBase64(data)
	}
	return data
}
