// Package tokens estimates how many tokens a model counts for each part of a
// prompt. The compiler and the cache simulator both use it. docs/performance.md
// says how it was fitted, and how far off it is.
package tokens

import (
	"regexp"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// What providers add around each part of a prompt.
const (
	PerMessage = 4
	perCall    = 12
	perTool    = 8
)

// encryptedBytesPerToken is the size of a token of thinking, once it is encrypted and in base64.
const encryptedBytesPerToken = 6

// An Estimator counts tokens as one family of models does. Take it from [For].
type Estimator struct {
	*family
	// Count is the host's tokenizer for text, or nil.
	Count func(text string) int
}

// A family is the models that share a tokenizer and a way of reading media.
type family struct {
	weights *weights
	// ToolUse is the size of the provider's own instructions for using tools.
	ToolUse int
	image   imageCost
	// page is the cost of a full page of a PDF.
	page int
}

// families is searched in order for a pattern that the model's id matches.
var families = []struct {
	id *regexp.Regexp
	family
}{
	// Claude changed its tokenizer with generation 4.7.
	{regexp.MustCompile(`claude-(v?[123]|instant|\w+-4([-.][0156]\b|-20|$|@)|4[-.]([0156]\b|[a-z]))`),
		family{newWeights(100, 130, 22), 500, imageCost{750, 1, 1600}, 2800}},
	{regexp.MustCompile(`claude`), family{newWeights(135, 145, 26), 430, imageCost{750, 1, 4800}, 3400}},
	{regexp.MustCompile(`gpt|\bo[134]\b|codex`), family{newWeights(100, 100, 26), 10, imageCost{850, 255, 1500}, 1800}},
	{regexp.MustCompile(`gemini-[12]\b|gemma`), family{newWeights(97, 115, 100), 0, imageCost{2300, 258, 2600}, 260}},
	{regexp.MustCompile(`gemini`), family{newWeights(97, 115, 100), 0, imageCost{2300, 1120, 1120}, 560}},
	{regexp.MustCompile(`deepseek`), family{newWeights(112, 120, 26), 240, usualImage, usualPage}},
	{regexp.MustCompile(`grok|glm|kimi|llama`), family{newWeights(100, 105, 26), 110, usualImage, usualPage}},
	{regexp.MustCompile(`nova`), family{newWeights(102, 110, 100), 360, usualImage, usualPage}},
}

// otherFamily errs high. Like Qwen and Mistral, it makes a token of each digit.
var otherFamily = family{newWeights(105, 112, 100), 50, usualImage, usualPage}

// For returns the estimator of the model with the given id, on any server.
func For(model string) Estimator {
	model = strings.ToLower(model)
	for i := range families {
		if families[i].id.MatchString(model) {
			return Estimator{family: &families[i].family}
		}
	}
	return Estimator{family: &otherFamily}
}

// A Size is an estimate.
type Size struct {
	Tokens int
	// Guessed is the part of Tokens for media and thinking. What they really cost
	// says nothing about the cost of text.
	Guessed int
}

// Plus returns the sum of two sizes.
func (s Size) Plus(t Size) Size { return Size{s.Tokens + t.Tokens, s.Guessed + t.Guessed} }

// Minus returns the size of what s has beyond t.
func (s Size) Minus(t Size) Size { return Size{s.Tokens - t.Tokens, s.Guessed - t.Guessed} }

// Block returns the size of a block, with what the provider adds around it.
func (e Estimator) Block(b *wire.Block) Size {
	size := Size{Tokens: PerMessage + e.Text(b.Text)}
	switch {
	case b.Kind == history.KindCall:
		size.Tokens += perCall + e.Text(b.Name) + e.Text(b.Args)
	case b.Kind == history.KindThinking: // its text may be a mere summary
		size.Tokens = max(size.Tokens, Encrypted(len(b.Raw)-len(b.Text)))
		size.Guessed = size.Tokens
	case b.Kind == history.KindOpaque:
		size.Tokens += Encrypted(len(b.Raw))
		size.Guessed = size.Tokens
	case b.Media != nil:
		size.Guessed = e.Media(b.Media)
		size.Tokens += size.Guessed
	case b.Tool != nil:
		size.Tokens += e.Tool(b.Tool)
	}
	for i := range b.Content {
		size = size.Plus(e.Block(&b.Content[i]))
	}
	return size
}

// Tool returns the size of a tool's definition. A deferred tool is outside the prompt.
func (e Estimator) Tool(t *history.Tool) int {
	if t.Deferred {
		return 0
	}
	return perTool + e.Text(t.Name) + e.Text(t.Description) + e.Text(t.Schema)
}

// Encrypted returns the size of data that the provider turns back into tokens.
func Encrypted(bytes int) int { return bytes / encryptedBytesPerToken }
