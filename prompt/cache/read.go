package cache

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/aging"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/tokens"
	"github.com/stet/stet/prompt/wire"
)

const (
	maxBodyBytes = 516 << 20
	// rememberedBytes is how much of the blocks of earlier requests a reader keeps.
	rememberedBytes = 4 << 20
	// blockBytes is about what a block costs in memory beside its JSON.
	blockBytes = 256
)

// A reader turns bodies into requests, and remembers the blocks that it has seen.
type reader struct {
	// count returns the tokens in a text. If it is nil, they are estimated.
	count    func(string) int
	contents aging.Map[*content]
	counts   aging.Map[int]
	// estimator is that of the last body's model, whose id is estimated.
	estimator tokens.Estimator
	estimated string
}

// read outlines a body. If model has no ID, the one that the body names is looked up.
func (rd *reader) read(model wire.Model, body []byte) (*request, error) {
	if model.Format == nil {
		return nil, fmt.Errorf("the model %q has no format; take the model from a provider's package", model.ID)
	}
	if len(body) > maxBodyBytes {
		return nil, fmt.Errorf("the body has %d bytes; the limit is %d", len(body), maxBodyBytes)
	}
	root, err := jsonx.ParseTree(string(body))
	if err != nil {
		return nil, err
	}
	if !root.IsObject() {
		return nil, fmt.Errorf("not a request in the %s format: expected an object", model.Format.Name())
	}
	id := cacheread.ModelID(root)
	if catalog, ok := model.Format.(wire.Catalog); ok && model.ID == "" && id != "" {
		model = catalog.Model(id)
	}
	if id := cmp.Or(model.ID, id); id != rd.estimated || id == "" {
		rd.estimator = tokens.For(id)
		rd.estimated = id
	}
	o := cacheread.Read(&model, root)
	if o.Foreign != nil {
		return nil, fmt.Errorf("not a request in the %s format: %w", model.Format.Name(), o.Foreign)
	}
	r := &request{model: model, outline: detach(o.Terms, cmp.Or(id, model.ID))}
	rd.fill(r, o)
	r.measure(rd.estimator.ToolUse)
	return r, nil
}

// detach makes terms independent of their body, and puts the model among the settings.
func detach(t cacheread.Terms, model string) cacheread.Terms {
	t.Held = strings.Clone(t.Held)
	t.Settings = slices.Concat([]wire.CacheSetting{{Path: "model", Value: string(jsonx.Quote(model))}}, t.Settings)
	for i := range t.Settings {
		t.Settings[i].Value = strings.Clone(t.Settings[i].Value)
	}
	return t
}

// fill gives r the blocks of its outline.
func (rd *reader) fill(r *request, o *cacheread.Outline) {
	rd.contents.Age(rememberedBytes)
	rd.counts.Age(rememberedBytes)
	model := digest.Of(r.model.Issuer(), r.model.ID).Bool(matchesTokens(r.model.Cache))
	contentOf := func(b *cacheread.Block) *content {
		id := model.Sum(b.Sum).Sum(b.Written).Text(b.Place.Member).Text(b.Within.Member).Int(b.Within.Index)
		c, known := rd.contents.Get(id)
		if !known {
			c = rd.newContent(b, o.Vocabulary, matchesTokens(r.model.Cache))
		}
		rd.contents.Put(id, c, c.bytes())
		return c
	}

	r.blocks = make([]block, len(o.Blocks))
	for i := range o.Blocks {
		b := &o.Blocks[i]
		r.blocks[i] = block{content: contentOf(b), index: b.Place.Index, section: b.Section, opens: b.Opens, marked: b.Marker != "", ttl: b.TTL}
	}
	for i := range o.Aside {
		b := &o.Aside[i]
		if b.Marker != "" {
			r.stray = append(r.stray, strings.Clone(b.Path()))
		}
		if b.Uncached {
			r.tail += contentOf(b).tokens
		}
	}
}

// size returns the tokens in a block.
func (rd *reader) size(weight cacheread.Weight) int {
	size := rd.text(weight.Text) + tokens.Encrypted(weight.Encrypted)
	for _, source := range weight.Media {
		if _, data, ok := strings.Cut(source, ";base64,"); ok {
			source = data
		}
		size += rd.estimator.Media(&history.Media{Data: source})
	}
	return size
}

func (rd *reader) text(text string) int {
	if rd.count == nil {
		return rd.estimator.Text(text)
	}
	// A block is read again when its marker moves, and the host's count may be slow.
	id := digest.Of(text)
	n, known := rd.counts.Get(id)
	if !known {
		n = max(rd.count(text), 0)
	}
	rd.counts.Put(id, n, blockBytes)
	return n
}

// measure gives each block its key and its position in tokens. The provider adds
// toolTokens to a request that has tools.
func (r *request) measure(toolTokens int) {
	for i := len(r.blocks) - 1; i >= 0 && r.outline.MarksEnd; i-- {
		if b := &r.blocks[i]; b.kind != cacheread.KindSettings && markable(b) {
			b.marked = true
			b.ttl = max(b.ttl, r.outline.TTL)
			break
		}
	}
	r.blocks = withoutThinking(r.blocks, r.strippedUpTo())

	var key digest.Sum
	var role history.Role
	for i := range r.blocks {
		b := &r.blocks[i]
		key = key.Sum(b.sum).Bool(b.opens)
		r.tokens += b.tokens
		if b.kind == cacheread.KindTool {
			r.tokens += toolTokens
			toolTokens = 0
		}
		opens := b.opens && r.blocks[i-1].kind != history.KindThinking // thinking is part of the message after it
		if b.kind != cacheread.KindSettings && (opens || b.role != role) {
			role = b.role
			r.tokens += tokens.PerMessage
		}
		b.key = key
		b.end = r.tokens
	}
	r.tokens += r.tail
	r.replies = countReplies(r.blocks)
}

// content is what a block has wherever it stands, worked out once for as long as
// it is resent. It keeps no part of a body alive.
type content struct {
	json       jsonx.Value
	vocabulary *cacheread.Vocabulary
	member     string
	within     cacheread.Place

	kind  history.Kind
	role  history.Role
	label string
	tool  string

	digest digest.Sum // of the canonical form
	sum    digest.Sum // of that and the speaker
	tokens int
	media  int
	blank  bool
	// pieces cut a long block, for caches that match part of one.
	pieces []piece
}

func (rd *reader) newContent(b *cacheread.Block, v *cacheread.Vocabulary, inPieces bool) *content {
	c := &content{
		json: clone(b.Read), vocabulary: v, member: clone(b.Place.Member), within: b.Within,
		kind: b.Kind, role: clone(b.Role), label: clone(b.Label), tool: clone(b.Name),
		digest: b.Content, sum: b.Sum, blank: b.Blank,
	}
	c.within.Member = clone(b.Within.Member)
	if b.Kind != cacheread.KindSettings {
		weight := v.Weigh(b.Read)
		c.tokens = rd.size(weight)
		c.media = len(weight.Media)
		if inPieces && c.media == 0 && weight.Encrypted == 0 {
			c.pieces = piecesOf(weight.Text, c.tokens)
		}
	}
	return c
}

func clone[S ~string](s S) S { return S(strings.Clone(string(s))) }

// bytes returns about how much memory c takes.
func (c *content) bytes() int {
	const pieceBytes = 16
	return len(c.json) + blockBytes + pieceBytes*len(c.pieces)
}

// A piece is a prefix of a block.
type piece struct {
	sum    digest.Sum
	tokens int
}

// piecesOf cuts a block. Pieces grow with their offset, so a huge block has few of them.
func piecesOf(text string, size int) []piece {
	const shortest = 256
	var pieces []piece
	var sum digest.Sum
	start := 0
	for end := shortest; end < len(text); end += max(shortest, end/64) {
		sum = sum.Text(text[start:end])
		pieces = append(pieces, piece{sum, int(float64(size) * float64(end) / float64(len(text)))})
		start = end
	}
	return pieces
}
