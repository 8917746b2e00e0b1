package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// Traces have billions of tokens, so their text is scaled down. Each text begins
// with a label that gives its size, and the simulator bills what the label says.
const sizeLabel = "tokens="

// A filler writes the text of a trace.
type filler struct {
	serial int
}

func (f *filler) text(tokens int) string {
	// A fold clears only a result that is longer than its placeholder.
	const bytesPerToken, mostBytes = 4, 100
	f.serial++
	label := fmt.Sprintf("%s%d #%d", sizeLabel, max(tokens, 0), f.serial)
	return label + strings.Repeat("x", max(min(tokens*bytesPerToken, mostBytes)-len(label), 0))
}

// countTokens returns the size that a text stands for. The compiler's own words have their real size.
func countTokens(text string) int {
	before, rest, labelled := strings.Cut(text, sizeLabel)
	tokens := len(before) / 4
	if labelled {
		digits, _, _ := strings.Cut(rest, " ")
		n, _ := strconv.Atoi(digits) // filler wrote them
		tokens += n
	}
	return tokens
}

// thinking returns a block of thinking as the model's provider would send it.
func thinking(model wire.Model, serial int, text string) history.Block {
	raw := fmt.Sprintf(`{"type":"thinking","thinking":null,"signature":"sig%d"}`, serial)
	if model.Format.Name() != "anthropic" {
		raw = fmt.Sprintf(`{"type":"reasoning","id":"rs_%d","summary":[{"type":"summary_text","text":%q}],"encrypted_content":"e"}`, serial, text)
	}
	return history.Block{Kind: history.KindThinking, Text: text, Raw: raw}
}
