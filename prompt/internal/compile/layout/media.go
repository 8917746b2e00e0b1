package layout

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// notInReply is reported, and never shown to the model.
const notInReply words.Reason = "this model does not take it in a reply"

// fitMedia makes out, a media block from message i, sendable. If it cannot, it
// replaces out with a note and reports false.
func (c *converter) fitMedia(out *wire.Block, i int, issuer string, inReply bool) bool {
	m := *out.Media
	m.Type = plainType(m.Type)
	given, damaged := m, false
	if !inReply {
		damaged = !c.correct(&m)
	}
	use := mediaUse{rule: mediaRule(c.traits, m.Type), bytes: len(m.Data)}
	level := wire.Repair
	why := c.refusal(&m, &use, issuer, inReply)
	if why == "" && damaged {
		why = words.Damaged
	}
	if i >= 0 && i < c.folds.ClearMedia {
		why = words.Cleared
		level = wire.Info
	}
	if why == "" {
		if m != given {
			c.out.change(wire.Info, wire.MediaCorrected, out.Source, i, "media given as %.80q is sent as %s, in standard base64", given.Type, m.Type)
		}
		c.escapeMedia(&m, out.Source, i)
		if c.media.admit(use, m.Name, out) {
			out.Media = &m
			return true
		}
		why = words.TooMuchMedia
	}
	what := clip.Ellipsis(strings.TrimSpace(m.Type+" "+m.Name), 200)
	c.out.change(level, wire.MediaReplaced, out.Source, i, "%s is left out: %s", escape.Line(what), why)
	note := words.LeftOut(what, why)
	*out = wire.Block{Kind: history.KindText, Text: note.String(), Source: "stet", Foreign: true, Moving: out.Moving}
	return false
}

// refusal says why the model would not take m even if it were alone, or is empty.
func (c *converter) refusal(m *history.Media, use *mediaUse, issuer string, inReply bool) words.Reason {
	if use.rule < 0 {
		return words.UnknownType
	}
	rule := &c.traits.Media[use.rule]
	scheme, _, _ := strings.Cut(m.URL, ":")
	switch {
	case inReply && !rule.InReplies:
		return notInReply
	case m.Data == "" && m.URL != "" && !slices.Contains(rule.Schemes, strings.ToLower(scheme)):
		return words.UnfetchedURL
	case m.Data == "" && m.URL == "" && m.FileID == "":
		return words.Empty
	case m.Data == "" && m.URL == "" && (issuer != "" && issuer != c.issuer || c.out.format.LacksUploads()):
		return words.ForeignUpload
	case m.Data == "":
		return ""
	case exceeds(len(m.Data), rule.MaxBytes) || exceeds(len(m.Data), c.traits.MaxMediaBytes):
		return words.TooLarge
	case strings.HasSuffix(m.Type, "/*") || !codec.IsBase64(m.Data) || strings.ContainsAny(m.Data, "\r\n"):
		return words.Malformed
	}
	side := codec.LongerSide(m.Data)
	use.large = exceeds(side, rule.LargePixels)
	if exceeds(side, rule.MaxPixels) {
		return words.TooManyPixels(rule.MaxPixels)
	}
	return ""
}

// exceeds reports whether n is over a limit. A limit of 0 is none.
func exceeds(n, limit int) bool { return limit > 0 && n > limit }

// escapeMedia escapes what the model will read as text: the name, and a text document.
func (c *converter) escapeMedia(m *history.Media, source string, i int) {
	before := c.escaper
	c.endText()
	m.Name = c.escape(m.Name, source, i)
	if codec.IsTextType(m.Type) {
		data, _ := base64.StdEncoding.DecodeString(m.Data) // refusal has checked it
		if escaped := c.escape(string(data), source, i); len(escaped) != len(data) {
			m.Data = base64.StdEncoding.EncodeToString([]byte(escaped))
		}
	}
	c.escaper = before
}

// plainType returns a MIME type in lower case and without parameters, except
// those of a recording, which may be needed to decode it.
func plainType(mimeType string) string {
	if strings.HasPrefix(mimeType, "audio/") || strings.HasPrefix(mimeType, "video/") {
		return mimeType
	}
	bare, _, _ := strings.Cut(mimeType, ";")
	return strings.ToLower(strings.TrimSpace(bare))
}

// mediaRule returns the index of the first rule for a type, or -1.
func mediaRule(traits *wire.Traits, mimeType string) int {
	family, subtype, _ := strings.Cut(mimeType, "/")
	return slices.IndexFunc(traits.Media, func(rule wire.MediaRule) bool {
		return slices.ContainsFunc(rule.Types, func(allowed string) bool {
			f, s, _ := strings.Cut(allowed, "/")
			return (f == family || f == "*") && (s == subtype || s == "*" || subtype == "*")
		})
	})
}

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
