package codec

import (
	"encoding/base64"
	"encoding/binary"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"strings"
)

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "\n", "", "\r", "")

// StandardBase64 rewrites base64 of either alphabet as standard and padded.
func StandardBase64(data string) string {
	data = toStandardBase64.Replace(data)
	return data + "==="[:(4-len(data)%4)%4]
}

func decoded(data string) io.Reader {
	return base64.NewDecoder(base64.StdEncoding, strings.NewReader(data))
}

// IsBase64 reports whether data is standard, padded base64 of at least one byte.
func IsBase64(data string) bool {
	n, err := io.Copy(io.Discard, decoded(data))
	return err == nil && n > 0
}

// LongerSide returns the larger of an image's [Dimensions].
func LongerSide(data string) int {
	width, height := Dimensions(data)
	return max(width, height)
}

// Dimensions returns the size in pixels of a PNG, JPEG, GIF or WebP image given
// in base64, or zeros if its header cannot be read.
func Dimensions(data string) (width, height int) {
	var config image.Config
	switch {
	case strings.HasPrefix(data, "iVBOR"):
		config, _ = png.DecodeConfig(decoded(data))
	case strings.HasPrefix(data, "/9j/"):
		config, _ = jpeg.DecodeConfig(decoded(data))
	case strings.HasPrefix(data, "R0lG"):
		config, _ = gif.DecodeConfig(decoded(data))
	case strings.HasPrefix(data, "UklGR"):
		return webpDimensions(decoded(data))
	}
	return config.Width, config.Height
}

func webpDimensions(r io.Reader) (width, height int) {
	var header [32]byte
	if _, err := io.ReadFull(r, header[:30]); err != nil {
		return 0, 0
	}
	bits := func(at, shift, count int) int {
		return int(binary.LittleEndian.Uint32(header[at:]) >> shift & (1<<count - 1))
	}
	switch string(header[8:16]) {
	case "WEBPVP8 ":
		return bits(26, 0, 14), bits(26, 16, 14)
	case "WEBPVP8L":
		return 1 + bits(21, 0, 14), 1 + bits(21, 14, 14)
	case "WEBPVP8X":
		return 1 + bits(24, 0, 24), 1 + bits(27, 0, 24)
	}
	return 0, 0
}

// IsTextType reports whether files of a type hold plain text.
func IsTextType(mimeType string) bool {
	for _, suffix := range [...]string{"json", "/xml", "+xml", "yaml", "javascript", "python", "rtf"} {
		if strings.HasSuffix(mimeType, suffix) {
			return true
		}
	}
	return strings.HasPrefix(mimeType, "text/")
}
