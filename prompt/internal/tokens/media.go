package tokens

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// An imageCost grows with an image's area, until the provider scales the image down.
type imageCost struct{ pixelsPerToken, least, most int }

var usualImage = imageCost{784, 256, 2500}

const (
	usualPage = 2000

	// Guesses for media that is given by its address.
	unseenTokens = 1500
	unseenPages  = 8
	// recordedBytesPerToken is about right for compressed sound, and high for video.
	recordedBytesPerToken = 500
)

// Media returns the size of an image, a document or a recording. Its type may be unknown.
func (e Estimator) Media(m *history.Media) int {
	if width, height := codec.Dimensions(m.Data); width > 0 {
		tokens := int64(width) * int64(height) / int64(e.image.pixelsPerToken)
		return max(int(min(tokens, int64(e.image.most))), e.image.least)
	}
	switch {
	case m.Type == "application/pdf" || strings.HasPrefix(m.Data, "JVBER"):
		return (pages(decode(m.Data)) + 1) * e.page // the extra page covers a short, dense document
	case codec.IsTextType(m.Type) && m.Data != "":
		return e.Text(string(decode(m.Data)))
	case codec.IsImage(m):
		return min(unseenTokens, e.image.most)
	}
	return unseenTokens + len(m.Data)*3/4/recordedBytesPerToken
}

func decode(data string) []byte {
	file, _ := base64.StdEncoding.DecodeString(data) // what precedes a fault will do
	return file
}

var (
	pageObject = regexp.MustCompile(`/Type\s*/Page\b`)
	// notContent matches the dictionary of a stream that is a font, an image or an index.
	notContent = regexp.MustCompile(`/(Type|Subtype|Length1)\b`)
)

// pages counts the pages of a PDF, and errs high.
func pages(pdf []byte) int {
	if n := len(pageObject.FindAllIndex(pdf, -1)); n > 0 {
		return n
	}
	// The list of pages is compressed, but each page's content is a stream of its own.
	n := 0
	for object := range bytes.SplitSeq(pdf, []byte("endobj")) {
		if dictionary, _, isStream := bytes.Cut(object, []byte("stream")); isStream && !notContent.Match(dictionary) {
			n++
		}
	}
	if n == 0 {
		return unseenPages
	}
	return n
}
