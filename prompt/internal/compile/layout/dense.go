package layout

import (
	"strings"

	"github.com/stet/stet/prompt/wire"
)

// A tokenizer has no words for base64, hashes or keys, and starts a token about
// wherever such text changes between digits, lower case and upper case. Reading
// all text would slow every compile, so one short sample stands for each stretch.
const (
	stretchBytes = 512
	sampleBytes  = 64
	// tokensPer100Changes puts base64 at 0.9 tokens a byte, as reported for Claude.
	tokensPer100Changes = 145
)

// denseTokens estimates what a block's dense text costs beyond four bytes to a token.
func denseTokens(block *wire.Block) int {
	n := 0
	if len(block.Text)+len(block.Args) >= stretchBytes/2 {
		n = excessTokens(block.Text) + excessTokens(block.Args)
	}
	for i := range block.Content {
		n += denseTokens(&block.Content[i])
	}
	return n
}

func excessTokens(text string) int {
	excess := 0
	for len(text) >= stretchBytes/2 {
		stretch := text[:min(len(text), stretchBytes)]
		text = text[len(stretch):]
		sample := stretch[len(stretch)/2:][:sampleBytes]
		if strings.IndexByte(sample, ' ') < 0 {
			tokens := len(stretch) * changesOfClass(sample) * tokensPer100Changes / (100 * sampleBytes)
			excess += max(tokens-len(stretch)/4, 0)
		}
	}
	return excess
}

// changesOfClass counts the neighbouring letters and digits that differ in class.
func changesOfClass(sample string) int {
	const other, digit, lower, upper = 0, 1, 2, 3
	changes, last := 0, other
	for i := range len(sample) {
		class := other
		switch c := sample[i]; {
		case 'a' <= c && c <= 'z':
			class = lower
		case 'A' <= c && c <= 'Z':
			class = upper
		case '0' <= c && c <= '9':
			class = digit
		}
		if class != last && class != other && last != other {
			changes++
		}
		last = class
	}
	return changes
}
