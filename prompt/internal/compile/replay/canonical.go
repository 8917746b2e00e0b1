package replay

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
)

// A hasher digests what a message says, ignoring what hosts' own message types
// tend to lose: how text is split into blocks and where it stands among calls,
// the formatting of arguments, thinking, and provider data.
type hasher struct {
	// flawed is set by anything that needs a repair.
	flawed bool
}

// Content returns the canonical digest of a message's blocks.
func Content(blocks []history.Block) digest.Sum { return new(hasher).content("", blocks) }

// messageSum returns the digest of m, given that of its blocks.
func messageSum(m *history.Message, content digest.Sum) digest.Sum {
	sum := content.Int(int(m.Role[0])).Text(clip.Mend(m.Agent))
	f := m.Fold
	if f == nil {
		return sum
	}
	sum = sum.Int(f.Keep).Text(clip.Mend(f.Summary)).Bool(f.ClearResults).Bool(f.ClearMedia)
	if f.ClearArgs || f.MaxResultBytes != 0 {
		sum = sum.Bool(f.ClearArgs).Int(f.MaxResultBytes)
	}
	if f.Spare != "" {
		sum = sum.Text(clip.Mend(f.Spare))
	}
	return sum
}

// content digests blocks, whose text follows the given text.
func (h *hasher) content(text string, blocks []history.Block) digest.Sum {
	var (
		sum    digest.Sum
		merged strings.Builder
	)
	text = h.repair(text)
	for i := range blocks {
		switch b := &blocks[i]; b.Kind {
		case history.KindText:
			if text == "" {
				text = h.repair(b.Text)
				continue
			}
			if merged.Len() == 0 {
				merged.WriteString(text)
			}
			merged.WriteString(h.repair(b.Text))
			text = merged.String()
		case history.KindFrame:
			sum = sum.Int('f').Text(h.repair(b.Frame.String()))
		case history.KindEffort:
			sum = sum.Int('e').Text(h.repair(b.Text))
		case history.KindMedia:
			m := cmp.Or(b.Media, &history.Media{})
			sum = sum.Int('m').Text(h.repair(m.Type)).Text(h.repair(m.Data)).Text(h.repair(m.URL)).Text(h.repair(m.FileID))
			h.repair(m.Name)
		case history.KindCall:
			sum = sum.Int('c').Text(h.repair(b.ID)).Text(h.repair(b.Name)).Sum(h.args(b.Args))
		case history.KindResult:
			sum = sum.Int('r').Text(h.repair(b.ID)).Bool(b.IsError).Sum(h.content(b.Text, b.Content))
		default:
			h.repair(b.Text)
		}
	}
	return sum.Text(strings.TrimSpace(text))
}

func (h *hasher) repair(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	h.flawed = true
	return clip.Mend(s)
}

func (h *hasher) args(args string) digest.Sum {
	v, sum, broken, err := jsonx.Digest(args)
	if err != nil || broken || !v.IsObject() {
		h.flawed = true
		object, _ := repairArgs(args)
		_, sum, _, _ = jsonx.Digest(object)
	}
	return sum
}

// DigestReply sets the digests of a reply in its receipt.
func DigestReply(sums *receipt.Sums, m *history.Message) {
	var h hasher
	if h.check(0, m) != nil {
		return // compiling it will say what is wrong
	}
	sums.Reply = h.content("", m.Blocks)
	sums.Thought = thought(m.Blocks)
	if !h.flawed {
		sums.Exact = exact(m)
	}
}

// exact digests every byte of a reply that checking and hashing it would read.
// While that stays the same they need not be done again, which matters because
// parsing arguments is the dearest part of a compile. It returns 0 for a reply
// with a kind of block that models seldom write.
func exact(m *history.Message) digest.Sum {
	sum := digest.Of(m.Raw)
	for i := range m.Blocks {
		switch b := &m.Blocks[i]; b.Kind {
		case history.KindCall:
			sum = (sum + 'c').Text(b.ID).Text(b.Name).Text(b.Args).Text(b.Raw)
		case history.KindText, history.KindThinking, history.KindOpaque:
			sum = sum.Text(string(b.Kind)).Text(b.Text).Text(b.Raw)
		default:
			return 0
		}
	}
	return sum
}

// thought returns a digest of a reply's thinking and of its place among the
// other blocks, or 0 if there is none.
func thought(blocks []history.Block) digest.Sum {
	var sum digest.Sum
	for i := range blocks {
		if b := &blocks[i]; b.Kind == history.KindThinking {
			sum = sum.Int(i).Text(clip.Mend(b.Text)).Text(clip.Mend(b.Raw))
		}
	}
	return sum
}
