package layout

import (
	"fmt"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// slabBlocks is how many blocks are allocated at a time.
const slabBlocks = 64

// add appends a block to the request. Apart asks for a new message, with the
// given Raw; a change of role always starts one.
func (b *builder) add(role history.Role, apart bool, raw string, block *wire.Block) {
	apart = apart && (!b.traits.Alternate || role == history.RoleSystem)
	if n := len(b.Messages); apart || n == 0 || b.Messages[n-1].Role != role {
		b.Messages = append(b.Messages, wire.Message{Role: role, Raw: raw})
	}
	m := &b.Messages[len(b.Messages)-1]
	n := len(m.Blocks)
	if len(b.slab) == cap(b.slab) {
		b.slab = append(make([]wire.Block, 0, max(2*n, slabBlocks)), m.Blocks...)
	}
	b.slab = append(b.slab, *block)
	m.Blocks = b.slab[len(b.slab)-n-1 : len(b.slab) : len(b.slab)]

	sum, bytes := blockSum(digest.Sum(role[0]).Bool(apart), block), blockBytes(block)
	if raw != "" {
		sum = sum.Text(raw)
	}
	b.Bytes += bytes + len(raw)
	if block.Moving {
		b.Moving, b.MovingTokens = b.Moving.Int(b.count()).Sum(sum), b.MovingTokens+Tokens(block)
		return
	}
	last := b.Points[b.count()]
	b.Points = append(b.Points, Point{last.Sum.Sum(sum), last.Tokens + Tokens(block)})
	if role != history.RoleSystem {
		b.lastTurn = role
	}
}

// count returns the number of lasting blocks so far.
func (b *builder) count() int { return len(b.Points) - 1 }

func blockSum(sum digest.Sum, block *wire.Block) digest.Sum {
	kind := block.Kind
	if kind == history.KindFrame {
		kind = history.KindText // the provider sees no difference
	}
	sum = sum.Text(string(kind)).Bool(block.IsError)
	for field, text := range [...]string{block.Text, block.ID, block.Name, block.Args, block.Raw} {
		if text != "" {
			sum = (sum + digest.Sum(field)).Text(text)
		}
	}
	if m := block.Media; m != nil {
		sum = sum.Sum(digest.Of(m.Type, m.Name, m.Data, m.URL, m.FileID))
	}
	if block.Tool != nil {
		sum = sum.Sum(toolSum(block.Tool))
	}
	for i := range block.Content {
		sum = blockSum(sum, &block.Content[i])
	}
	return sum
}

func toolSum(t *history.Tool) digest.Sum {
	return digest.Of(t.Name, t.Description, t.Schema, t.Raw).Bool(t.Strict)
}

// basePoint describes the request before its first message.
func basePoint(base *receipt.Base) Point {
	var p Point
	for i := range base.Tools {
		p.Sum, p.Tokens = p.Sum.Sum(toolSum(&base.Tools[i].Tool)), p.Tokens+toolTokens(&base.Tools[i].Tool)
	}
	_, merged := System(base)
	for i := range merged {
		p.Sum, p.Tokens = p.Sum.Text(merged[i].Text), p.Tokens+Tokens(&merged[i])
	}
	return p
}

// System returns the system prompt, with a block for each section, and merged
// as formats get it. The text of a section starts with what joins it to the last.
func System(base *receipt.Base) (sections, merged []wire.Block) {
	for i, s := range base.Sections {
		block := wire.Block{Kind: history.KindFrame, Text: s.Text, Source: s.Label(), Foreign: !s.Host}
		if i == 0 || s.Apart {
			sections, merged = append(sections, block), append(merged, block)
			continue
		}
		if block.Text = "\n" + s.Text; s.Slot == receipt.Section {
			block.Text = "\n" + block.Text
		}
		whole := &merged[len(merged)-1]
		sections, whole.Text, whole.Foreign = append(sections, block), whole.Text+block.Text, whole.Foreign || block.Foreign
	}
	return sections, merged
}

// blockBytes estimates a block's encoded size, generously, so that the body is
// allocated once.
func blockBytes(block *wire.Block) int {
	const syntax = 80
	n := syntax + len(block.ID) + len(block.Name) + len(block.Raw) + (len(block.Text)+len(block.Args))*5/4
	if block.Media != nil {
		n += len(block.Media.Data) + len(block.Media.URL)
	}
	for i := range block.Content {
		n += blockBytes(&block.Content[i])
	}
	return n
}

// Tokens estimates what a block costs: four bytes of text to a token, and a
// flat rate for media. Real usage corrects the total.
func Tokens(block *wire.Block) int {
	const perBlock, perMedia = 4, 1500
	n := perBlock + (len(block.Text)+len(block.Name)+len(block.Args))/4
	switch {
	case block.Kind == history.KindOpaque:
		n += len(block.Raw) / 4
	case block.Media != nil && isText(block.Media):
		n += len(block.Media.Data) * 3 / 16
	case block.Media != nil:
		n += perMedia
	case block.Tool != nil:
		n += toolTokens(block.Tool)
	}
	for i := range block.Content {
		n += Tokens(&block.Content[i])
	}
	return n
}

// toolTokens estimates what a tool's definition costs.
func toolTokens(t *history.Tool) int { return 8 + (len(t.Name)+len(t.Description)+len(t.Schema))/4 }

// seal escapes foreign text from message i.
func (b *builder) seal(text, source string, i int) string {
	sealed := b.sealer.Free(text)
	if len(sealed) != len(text) {
		b.notice(wire.Info, wire.TagEscaped, source, i, "it spelled a reserved tag")
	}
	return sealed
}

// notice reports on message i, or on no message if i is negative.
func (b *builder) notice(level wire.Level, code wire.Code, source string, i int, format string, args ...any) {
	n := wire.Notice{Level: level, Code: code, Source: source, Detail: fmt.Sprintf(format, args...)}
	if i >= 0 {
		n.Place = inputerr.Message(i)
	}
	b.Notices = append(b.Notices, Notice{n, b.count()})
}

func (b *builder) noticeMend(i int, m *history.Message, mend replay.Mend) {
	detail := "broken characters in block %d became U+FFFD"
	if mend.Code == wire.ArgsRepaired {
		detail = "the arguments of block %d are not a JSON object, so they are sent as a string inside one"
	}
	b.notice(wire.Repair, mend.Code, string(m.Role), i, detail, mend.Block)
}
