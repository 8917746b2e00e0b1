package layout

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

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

// Tokens estimates what a block costs. Real usage corrects the total.
func Tokens(block *wire.Block) int { return plainTokens(block) + denseTokens(block) }

// plainTokens counts four bytes of text to a token, and a flat rate for media.
func plainTokens(block *wire.Block) int {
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
		n += plainTokens(&block.Content[i])
	}
	return n
}

// toolTokens estimates what a tool's definition costs. A deferred one is outside the prompt.
func toolTokens(t *history.Tool) int {
	if t.Deferred {
		return 0
	}
	return 8 + (len(t.Name)+len(t.Description)+len(t.Schema))/4
}
