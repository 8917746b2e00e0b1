package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"slices"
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

// signatures lists what the files of each type begin with. A "?" is any byte.
var signatures = []struct{ start, mimeType string }{
	{"\x89PNG", "image/png"},
	{"\xff\xd8\xff", "image/jpeg"},
	{"GIF", "image/gif"},
	{"RIFF????WEBP", "image/webp"},
	{"%PDF", "application/pdf"},
	{"????ftypavi", "image/avif"},
	{"????ftyphei", "image/heic"},
	{"????ftypmif1", "image/heif"},
	{"BM????\x00\x00\x00\x00", "image/bmp"},
	{"II*\x00", "image/tiff"},
	{"MM\x00*", "image/tiff"},
}

// sniffedTypes are the types whose files always have their signature.
var sniffedTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"}

// sniffBytes is as far into a file as a PDF's signature may be.
const sniffBytes = 1024

// Sniff returns the type that an image or a PDF in base64 really has, or "" if
// its first bytes do not tell. It also knows what a failed download leaves in
// place of one: markup or JSON.
func Sniff(data string) string {
	head := bytesAt(data, 0, 12)
	for _, s := range signatures {
		if hasSignature(head, s.start) {
			return s.mimeType
		}
	}
	head = bytes.TrimLeft(bytesAt(data, 0, sniffBytes), "\ufeff \t\r\n")
	isMarkup := bytes.HasPrefix(head, []byte("<"))
	switch {
	case bytes.Contains(head, []byte("%PDF-")):
		return "application/pdf"
	case isMarkup && bytes.Contains(head, []byte("<svg")) && !bytes.Contains(head, []byte("<html")):
		return "image/svg+xml"
	case isMarkup:
		return "text/html"
	case bytes.HasPrefix(head, []byte("{")):
		return "application/json"
	}
	return ""
}

func hasSignature(head []byte, signature string) bool {
	if len(head) < len(signature) {
		return false
	}
	for i := range len(signature) {
		if signature[i] != '?' && signature[i] != head[i] {
			return false
		}
	}
	return true
}

// bytesAt decodes up to count bytes of base64 data, from an offset in the file.
func bytesAt(data string, offset, count int) []byte {
	start := min(offset/3*4, len(data))
	end := min((offset+count+2)/3*4, len(data))
	out, _ := base64.StdEncoding.DecodeString(data[start:end]) // what precedes a fault will do
	out = out[min(offset%3, len(out)):]
	return out[:min(count, len(out))]
}

// HasSignature reports whether [Sniff] knows every file of a type.
func HasSignature(mimeType string) bool { return slices.Contains(sniffedTypes, mimeType) }

// IsRaster reports whether a type is that of an image made of pixels.
func IsRaster(mimeType string) bool {
	return strings.HasPrefix(mimeType, "image/") && mimeType != "image/svg+xml"
}

// IsCutShort reports whether a PNG or WebP image in base64 has a sound header,
// and ends before its own structure says that it does.
func IsCutShort(data string) bool {
	isPNG := strings.HasPrefix(data, "iVBOR")
	if !isPNG && !strings.HasPrefix(data, "UklGR") || LongerSide(data) == 0 {
		return false
	}
	size := int64(len(strings.TrimRight(data, "="))) * 3 / 4
	if !isPNG {
		return int64(binary.LittleEndian.Uint32(bytesAt(data, 4, 4)))+8 > size
	}
	// A chunk is a length, a name, that many bytes and a checksum, and IEND is the last.
	for offset := int64(8); offset+8 <= size; {
		header := bytesAt(data, int(offset), 8)
		if len(header) < 8 || string(header[4:]) == "IEND" {
			return false
		}
		offset += 12 + int64(binary.BigEndian.Uint32(header))
	}
	return true
}

// CheckMedia records what is wrong with the base64 data of an image or a PDF.
// Exact says that the provider also refuses a sound image of another type than
// the declared one.
func (f *Findings) CheckMedia(path, declared, data string, exact bool) {
	if !HasSignature(declared) || !IsBase64(data) || strings.ContainsAny(data, "\r\n") {
		return
	}
	actual := Sniff(data)
	bothImages := IsRaster(actual) && IsRaster(declared)
	switch {
	case actual == "":
		f.Add(path, "send the file's own bytes, in base64 once", "the data is not %s, nor any other known type", declared)
	case actual != declared && (exact || !bothImages):
		f.Add(path, "declare the type that the data has, or leave it out", "the data is %s, but is declared as %s", actual, declared)
	case IsCutShort(data):
		f.Add(path, "send the whole file", "the image is cut short")
	}
}
