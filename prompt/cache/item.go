package cache

import (
	"strings"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// An item is a tool or a message, worked out once for as long as it is resent.
type item struct {
	wire.CacheItem
	format   wire.CacheReader
	contents []content
	// full is the format's whole reading, which only a diagnosis needs.
	full []wire.CacheBlock
}

// content is what follows from a block's JSON alone.
type content struct {
	item    *item
	number  int // among the blocks of the item
	subpath string

	kind  history.Kind
	role  history.Role
	label string
	tool  string
	loads []string

	digest digest.Sum // of the canonical form
	sum    digest.Sum // of that and the speaker
	tokens int
	media  int
	// pieces cut a long block, for caches that match part of one.
	pieces []piece

	markerTTL  time.Duration
	hasMarker  bool
	onlyMarker bool
	opensItem  bool
	blank      bool
	uncached   bool
	deferred   bool
}

// A piece is a prefix of a block.
type piece struct {
	sum    digest.Sum
	tokens int
}

// newItem returns an item that has no JSON, and keeps no part of the body alive.
func newItem(format wire.CacheReader, from wire.CacheItem, count func(string) int) (*item, error) {
	blocks, err := format.CacheBlocks(from)
	if err != nil {
		return nil, err
	}
	from.Path = strings.Clone(from.Path)
	from.JSON = ""
	it := &item{CacheItem: from, format: format, contents: make([]content, len(blocks))}
	for i, b := range blocks {
		c := content{
			item: it, number: i, subpath: clone(b.Path),
			kind: clone(b.Kind), role: clone(b.Role), label: clone(b.Label), tool: clone(b.Tool),
			digest: digest.Of(b.Canonical), media: b.Media,
			markerTTL: b.TTL, hasMarker: b.Marked, onlyMarker: b.Canonical == "",
			opensItem: b.Opens, blank: b.Canonical == `""`, uncached: b.Uncached, deferred: b.Deferred,
		}
		for _, name := range b.Loads {
			c.loads = append(c.loads, clone(name))
		}
		if from.Section == wire.SectionTools {
			c.kind = kindTool
		}
		if !c.onlyMarker {
			c.tokens = count(b.Text) + max(b.OtherTokens, 0)
		}
		c.sum = c.digest.Text(string(c.role)).Text(c.label)
		c.pieces = piecesOf(b.Canonical, c.tokens)
		it.contents[i] = c
	}
	return it, nil
}

func clone[S ~string](s S) S { return S(strings.Clone(string(s))) }

// bytes returns about how much memory the item takes.
func (it *item) bytes() int {
	const pieceBytes = 16
	bytes := len(it.JSON) + blockBytes
	for i := range it.contents {
		bytes += blockBytes + pieceBytes*len(it.contents[i].pieces)
	}
	return bytes
}

// piecesOf cuts a block. Pieces grow with their offset, so a huge block has few of them.
func piecesOf(form string, tokens int) []piece {
	const shortest = 256
	var pieces []piece
	var sum digest.Sum
	start := 0
	for end := shortest; end < len(form); end += max(shortest, end/64) {
		sum = sum.Text(form[start:end])
		pieces = append(pieces, piece{sum, int(float64(tokens) * float64(end) / float64(len(form)))})
		start = end
	}
	return pieces
}

// full returns the format's whole reading of the block.
func (c *content) full() wire.CacheBlock {
	if c.item == nil {
		return wire.CacheBlock{}
	}
	if c.item.full == nil {
		c.item.full, _ = c.item.format.CacheBlocks(c.item.CacheItem) // it has succeeded before
	}
	if c.number >= len(c.item.full) {
		return wire.CacheBlock{}
	}
	return c.item.full[c.number]
}
