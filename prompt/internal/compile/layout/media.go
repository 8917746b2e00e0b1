package layout

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A mediaUse is one item that the model would take if it were alone.
type mediaUse struct {
	rule, bytes int
	large       bool
	name        string // of a lasting item, marked so that it is never empty
	repeat      int
	// turn counts the replies before it.
	turn int
}

// fitMedia makes out, a media block from message i, sendable, or replaces it
// with a note. A reply gets no note, which the model would take for its own
// words: the result is then false.
func (b *builder) fitMedia(out *wire.Block, i int, issuer string, inReply bool) bool {
	m, level := *out.Media, wire.Repair
	m.Type = plainType(m.Type)
	use := mediaUse{rule: mediaRule(b.traits, m.Type), bytes: len(m.Data), turn: b.replies}
	why := b.refusal(&m, &use, issuer, inReply)
	if i >= 0 && i < b.in.Ledger.Folds.ClearMedia {
		why, level = "it was cleared to save space", wire.Info
	}
	if why == "" {
		b.sealMedia(&m, out, i)
		if !out.Moving {
			use.name = "\x00" + m.Name
			for _, earlier := range b.media[max(len(b.media)-maxRepeatSearch, 0):] {
				if earlier.name == use.name {
					out.Repeat = earlier.repeat + 1
				}
			}
		}
		use.repeat = out.Repeat
		if b.media = append(b.media, use); len(b.media) > len(b.dropped) || !b.dropped[len(b.media)-1] {
			out.Media = &m
			return true
		}
		why = "the request has more media than the provider takes"
	}
	what := escape.Line(clip.Ellipsis(strings.TrimSpace(m.Type+" "+m.Name), 200))
	b.notice(level, wire.MediaReplaced, out.Source, i, "%s is left out: %s", what, why)
	note := escape.Format("[%s left out: %s]", what, escape.Trust(why))
	*out = wire.Block{Kind: history.KindText, Text: note.String(), Source: "stet", Foreign: true, Moving: out.Moving}
	return !inReply
}

// maxRepeatSearch is far more items than a provider that compares names takes.
const maxRepeatSearch = 256

func (b *builder) refusal(m *history.Media, use *mediaUse, issuer string, inReply bool) string {
	if use.rule < 0 {
		return "this model does not take that type"
	}
	rule := &b.traits.Media[use.rule]
	scheme, _, _ := strings.Cut(m.URL, ":")
	switch {
	case inReply && !rule.InReplies:
		return "this model does not take it in a reply"
	case m.Data == "" && m.URL != "" && !slices.Contains(rule.Schemes, strings.ToLower(scheme)):
		return "this provider does not fetch that kind of URL"
	case m.Data == "" && m.URL == "" && m.FileID == "":
		return "it is empty"
	case m.Data == "" && m.URL == "" && issuer != "" && issuer != b.in.Issuer:
		return "it was uploaded to another provider"
	case m.Data == "":
		return ""
	case rule.MaxBytes > 0 && len(m.Data) > rule.MaxBytes, b.traits.MaxMediaBytes > 0 && len(m.Data) > b.traits.MaxMediaBytes:
		return "it is larger than the provider takes"
	case strings.HasSuffix(m.Type, "/*") || !codec.IsBase64(m.Data) || strings.ContainsAny(m.Data, "\r\n"):
		return "its type is not exact or its data is not base64"
	}
	side := codec.LongerSide(m.Data)
	if use.large = rule.LargePixels > 0 && side > rule.LargePixels; rule.MaxPixels > 0 && side > rule.MaxPixels {
		return fmt.Sprintf("it is more than %d pixels long", rule.MaxPixels)
	}
	return ""
}

// sealMedia escapes what the model will read as text: the name, and a text document.
func (b *builder) sealMedia(m *history.Media, out *wire.Block, i int) {
	before := b.sealer
	b.sealer = b.freshSealer
	if m.Name = b.seal(m.Name, out.Source, i); isText(m) {
		data, _ := base64.StdEncoding.DecodeString(m.Data) // refusal has checked it
		if sealed := b.seal(string(data), out.Source, i); len(sealed) != len(data) {
			m.Data = base64.StdEncoding.EncodeToString([]byte(sealed))
		}
	}
	b.sealer = before
}

func isText(m *history.Media) bool {
	for _, suffix := range [...]string{"json", "/xml", "+xml", "yaml", "javascript", "python", "rtf"} {
		if strings.HasSuffix(m.Type, suffix) {
			return true
		}
	}
	return strings.HasPrefix(m.Type, "text/")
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

// overLimit chooses the items to drop so that the rest fit the limits on a
// request. Each drop breaks the cache, so when a limit is passed the oldest
// items go until half of it is free; those of the newest turn go only as needed.
// The result does not end in false.
func overLimit(media []mediaUse, traits *wire.Traits) []bool {
	var (
		dropped []bool
		kept    []int
		bytes   int
		count   = make([]struct{ all, large int }, len(traits.Media))
	)
	tally := func(use mediaUse, sign int) {
		bytes, count[use.rule].all = bytes+sign*use.bytes, count[use.rule].all+sign
		if use.large {
			count[use.rule].large += sign
		}
	}
	for n, use := range media {
		rule := &traits.Media[use.rule]
		if rule.MaxCount == 0 && rule.MaxWithLarge == 0 && traits.MaxMediaBytes == 0 {
			continue
		}
		kept = append(kept, n)
		tally(use, +1)
		tooMany := func(share int) bool {
			c := count[use.rule]
			return rule.MaxCount > 0 && c.all > rule.MaxCount/share || c.large > 0 && rule.MaxWithLarge > 0 && c.all > rule.MaxWithLarge/share
		}
		tooBig := func(share int) bool { return traits.MaxMediaBytes > 0 && bytes > traits.MaxMediaBytes/share }
		byCount, bySize := tooMany(1), tooBig(1)
		if !byCount && !bySize {
			continue
		}
		kept = slices.DeleteFunc(kept, func(old int) bool {
			share := 2
			if media[old].turn == use.turn {
				share = 1
			}
			drop := byCount && media[old].rule == use.rule && tooMany(share) || bySize && media[old].bytes > 0 && tooBig(share)
			if drop {
				dropped = append(dropped, make([]bool, max(old+1-len(dropped), 0))...)
				dropped[old] = true
				tally(media[old], -1)
			}
			return drop
		})
	}
	return dropped
}
