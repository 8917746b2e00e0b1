package cache

import (
	"unicode"
	"unicode/utf8"
)

// messageTokens is a guess at what a provider adds around each message.
const messageTokens = 4

// scaled applies a [wire.CacheOutline]'s TokenScale.
func scaled(tokens int, scale float64) int {
	if scale <= 0 {
		return tokens
	}
	return int(float64(tokens) * scale)
}

// estimate guesses tokens from how byte-pair encoders split text: a word with
// the space before it, up to three digits, or a short run of punctuation.
func estimate(text string) int {
	const (
		space = iota
		letter
		digit
		symbol
		nonLatin // a letter of another alphabet
		wide     // an ideograph or an emoji
	)
	perToken := [...]int{space: 16, letter: 10, digit: 3, symbol: 3, nonLatin: 3, wide: 1}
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
			class = nonLatin
		}
		if class != last {
			if last == space && run == 1 && class != digit {
				tokens-- // a lone space joins what follows
			}
			last = class
			run = 0
		}
		if run%perToken[class] == 0 {
			tokens++
		}
		run++
	}
	return tokens
}
