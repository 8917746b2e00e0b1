package mcpl

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"net/url"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/clip"
)

const maxStubURIBytes = 2 << 10

// convert returns the text blocks joined by line breaks, and the media. A block
// that cannot be shown leaves a line that says so.
func (c Content) convert() (string, []inject.Media) {
	var lines []string
	var media []inject.Media
	for _, block := range c {
		if block.Type == "text" {
			if strings.TrimSpace(block.Text) != "" {
				lines = append(lines, block.Text)
			}
		} else if m, ok := block.media(); ok {
			media = append(media, m)
		} else {
			lines = append(lines, block.stub())
		}
	}
	return strings.Join(lines, "\n"), media
}

// media returns an image or recording given by its data, or an image on the web.
func (b Block) media() (inject.Media, bool) {
	if b.Disposition != "" || b.Type != "image" && b.Type != "audio" {
		return inject.Media{}, false
	}
	mimeType, _, err := mime.ParseMediaType(b.MIMEType)
	typed := err == nil && strings.HasPrefix(mimeType, b.Type+"/")
	if b.Data != "" {
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(b.Data, "=\r\n"))
		return inject.Media{Type: mimeType, Data: data}, typed && err == nil && len(data) > 0
	}
	if !typed {
		mimeType = "image/*"
	}
	u, err := url.Parse(b.URI)
	onWeb := err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
	return inject.Media{Type: mimeType, URL: b.URI}, b.Type == "image" && onWeb
}

func (b Block) stub() string {
	kind := clip.Ellipsis(cmp.Or(b.Type, "untyped"), 40)
	switch {
	case b.Disposition != "": // a signed URI is a credential
		return fmt.Sprintf("[%s not shown: its server withholds it]", kind)
	case b.URI != "":
		return fmt.Sprintf("[%s not shown: %s]", kind, clip.Ellipsis(b.URI, maxStubURIBytes))
	case b.Type == "image" || b.Type == "audio":
		return fmt.Sprintf("[%s not shown: its data or MIME type is missing or invalid]", kind)
	}
	return fmt.Sprintf("[%s block not shown]", kind)
}
