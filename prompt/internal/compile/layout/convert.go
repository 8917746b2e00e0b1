package layout

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/segment"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// A converter makes stored blocks sendable: escaped, within limits, and free of
// other providers' data. Its methods take the block's message and that message's index.
type converter struct {
	base   *receipt.Base
	traits *wire.Traits
	issuer string
	folds  replay.Folds
	out    *output // for notices

	escaper    seal.Sealer // has read the text since the last reply
	newEscaper seal.Sealer // has read nothing
	media      mediaTally
	verbatim   []string // tools whose results are not escaped
	readsBack  bool     // the model has the tool that reads omitted text
	labels     []string // see toolSource
}

func newConverter(in *Input, out *output, dropped []bool) converter {
	base := in.Plan.Base
	escaper := in.Plan.Escaper
	c := converter{
		base: base, traits: &in.Plan.Model.Traits, issuer: in.Plan.Model.Issuer(), folds: in.Ledger.Folds, out: out,
		escaper: escaper, newEscaper: escaper, media: mediaTally{dropped: dropped},
	}
	for i := range base.Tools {
		c.learnTool(&base.Tools[i])
		c.readsBack = c.readsBack || base.Tools[i].Name == words.ReadBack
	}
	return c
}

// content converts a block that is not part of a reply: text, a frame, media or
// an opaque block. It reports false for one that is left out.
func (c *converter) content(i int, m *history.Message, block *history.Block, source string, inResult bool) (wire.Block, bool) {
	out := wire.Block{Kind: block.Kind, Source: source, Foreign: true, Raw: c.escapedRaw(i, m, block.Raw, source)}
	switch {
	case segment.IsBlank(block):
		c.out.change(wire.Repair, wire.BlankDropped, source, i, "a blank block is left out")
		return out, false
	case block.Kind == history.KindText && (block.Verbatim || inResult): // a result is escaped once it is cut
		out.Text = block.Text
	case block.Kind == history.KindText:
		out.Text = c.escape(block.Text, source, i)
	case block.Kind == history.KindFrame:
		out.Text = clip.Mend(c.escaper.Text(seal.Text(block.Frame)))
		out.Source = "host"
		out.Foreign = block.Frame.HasForeign()
	case block.Kind == history.KindMedia:
		out.Media = block.Media
		c.fitMedia(&out, i, m.Issuer, false)
	case block.Kind == history.KindOpaque && out.Raw != "":
		out.Name = block.Name
	case block.Kind == history.KindOpaque:
		c.out.change(wire.Repair, wire.BlockDropped, source, i, "only %s can read a %q block, so text stands for it", m.Issuer, block.Name)
		out.Kind = history.KindText
		out.Text = c.escape(block.Text, source, i)
		if strings.TrimSpace(block.Text) == "" {
			out.Text = words.LeftOut(block.Name, words.Unreadable).String()
		}
	default:
		c.out.change(wire.Repair, wire.BlockDropped, source, i, "a %s block cannot stand here", block.Kind)
		return out, false
	}
	return out, true
}

// escape escapes untrusted text that continues the text before it.
func (c *converter) escape(text, source string, i int) string {
	escaped := c.escaper.Free(text)
	if len(escaped) != len(text) {
		c.out.change(wire.Info, wire.TagEscaped, source, i, "it imitated a reserved tag, which is escaped")
	}
	return escaped
}

// escapeTokens escapes the control tokens in a block that another provider's model
// wrote. They were plain text to that model, which may have copied them from a page.
func (c *converter) escapeTokens(b *wire.Block) {
	z, ok := c.newEscaper.OnlyTokens()
	if !ok {
		return
	}
	b.Text = z.Free(b.Text)
	if b.Args != "" {
		b.Args = string(jsonx.MapStrings(jsonx.Value(b.Args), func(s string) string { return z.Again(s, nil) }))
	}
}

// endText says that no tag can run on from the text so far into the next.
func (c *converter) endText() { c.escaper = c.newEscaper }

// escapedRaw returns provider data from outside a reply, where its strings are
// untrusted text like any other: a document's title, say, or a tool's output.
func (c *converter) escapedRaw(i int, m *history.Message, raw, source string) string {
	if c.ownRaw(m, raw) == "" {
		return ""
	}
	before := c.escaper
	escaped := jsonx.MapStrings(jsonx.Value(raw), func(s string) string {
		c.endText()
		return c.escape(s, source, i)
	})
	c.escaper = before
	return string(escaped)
}

// ownRaw returns provider data of m if the model's provider can read it.
func (c *converter) ownRaw(m *history.Message, raw string) string {
	if raw == "" || m.Issuer != c.issuer {
		return ""
	}
	return raw
}

// toolSource returns a tool's label. Few tools make many calls, so labels are kept.
func (c *converter) toolSource(name string) string {
	for _, label := range c.labels {
		if label[len("tool:"):] == name {
			return label
		}
	}
	label := "tool:" + name
	if len(c.labels) < 64 {
		c.labels = append(slices.Clip(c.labels), label)
	}
	return label
}

// learnTool notes whether the results of t are escaped from here on.
func (c *converter) learnTool(t *receipt.PinnedTool) {
	if t.Verbatim == slices.Contains(c.verbatim, t.Given) {
		return
	}
	c.verbatim = slices.DeleteFunc(slices.Clone(c.verbatim), func(name string) bool { return name == t.Given })
	if t.Verbatim {
		c.verbatim = append(c.verbatim, t.Given)
	}
}
