package codec

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"testing"
)

func TestLongerSide(t *testing.T) {
	picture := image.NewGray(image.Rect(0, 0, 3, 300))
	var p, j, g bytes.Buffer
	if err := errors.Join(png.Encode(&p, picture), jpeg.Encode(&j, picture, nil), gif.Encode(&g, picture, nil)); err != nil {
		t.Fatal(err)
	}
	const riff = "RIFF\x00\x00\x00\x00WEBP"
	for name, data := range map[string]string{
		"png": p.String(), "jpeg": j.String(), "gif": g.String(),
		"lossy":    riff + "VP8 ....\x00\x00\x00\x9d\x01\x2a\x03\x00\x2c\x01",
		"lossless": riff + "VP8L....\x2f\x02\xc0\x4a\x00.....",
		"extended": riff + "VP8X........\x02\x00\x00\x2b\x01\x00",
	} {
		encoded := base64.StdEncoding.EncodeToString([]byte(data))
		if whole, cut := LongerSide(encoded), LongerSide(encoded[:8]); whole != 300 || cut != 0 {
			t.Errorf("%s: got %d, and %d when cut short", name, whole, cut)
		}
	}
}

func TestStandardBase64(t *testing.T) {
	const given = "-_-_\r\nQQ"
	if got := StandardBase64(given); got != "+/+/QQ==" || !IsBase64(got) || IsBase64(given) || IsBase64("") {
		t.Errorf("got %q", got)
	}
}
