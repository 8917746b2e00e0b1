package cache

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Guesses for what a token counter cannot see.
const (
	messageTokens          = 4
	unknownMediaTokens     = 1000
	encryptedBytesPerToken = 6
)

// mediaTokens guesses the cost of media from its base64, data URL or address.
func mediaTokens(source string) int {
	if _, data, ok := strings.Cut(source, ";base64,"); ok {
		source = data
	}
	// An image is scaled down to about 1,600 tokens, at one for each 750 pixels.
	if side := min(codec.LongerSide(source), 1460); side > 0 {
		return 1 + side*side*3/4/750
	}
	return unknownMediaTokens
}

// A meter counts the tokens of one model.
type meter struct {
	count func(string) int
	// toolPreamble is the size of the provider's own instructions for using tools.
	toolPreamble int
}

func newMeter(model wire.Model, count func(string) int) meter {
	m := meter{count: estimate}
	if model.Format.Name() == "anthropic" || strings.Contains(model.ID, "claude") || strings.Contains(model.ID, "amazon.nova") {
		m.toolPreamble = 500
		m.count = func(text string) int { return estimate(text) * 112 / 100 }
	}
	if count != nil {
		m.count = func(text string) int { return max(count(text), 0) }
	}
	return m
}

// estimate guesses tokens from how byte-pair encoders split text: a word with
// the space before it, up to three digits, or a short run of punctuation.
func estimate(text string) int {
	const (
		space = iota
		letter
		digit
		symbol
		foreign // a letter of another alphabet
		wide    // an ideograph or an emoji
	)
	perToken := [...]int{space: 16, letter: 10, digit: 3, symbol: 3, foreign: 3, wide: 1}
	tokens, last, run := 0, -1, 0
	for _, r := range text {
		class := symbol
		switch {
		case r == ' ' || r == '\n' || r == '\t' || r == '\r':
			class = space
		case 'a' <= r|0x20 && r|0x20 <= 'z':
			class = letter
		case '0' <= r && r <= '9':
			class = digit
		case r >= 0x2e80:
			class = wide
		case r >= utf8.RuneSelf && unicode.IsLetter(r):
			class = foreign
		}
		if class != last {
			if last == space && run == 1 && class != digit {
				tokens-- // a lone space joins what follows
			}
			last, run = class, 0
		}
		if run%perToken[class] == 0 {
			tokens++
		}
		run++
	}
	return tokens
}
