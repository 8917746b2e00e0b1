package openai

import (
	"strings"
	"unicode"

	"github.com/stet/stet/internal/jsonx"
)

// participantName returns the name of a message's author as OpenAI takes it in
// Chat Completions, and whether that differs from name.
func participantName(name jsonx.Value) (valid jsonx.Value, changed bool) {
	replaced := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune(`<|\/>`, r) {
			return '_'
		}
		return r
	}, name.Str())
	if replaced == name.Str() {
		return name, false
	}
	return jsonx.Quote(replaced), true
}
