package anthropic

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// A streamedBlock is one block of a reply, as far as it has arrived.
type streamedBlock struct {
	index int
	// call counts the calls before this one.
	call int

	start                  jsonx.Value
	text, signature, input claude.Pieces
	citations              jsonx.Writer
	unshownInput           codec.Pending

	// mayRepeat says that an earlier block had the same index.
	mayRepeat bool
	closed    bool
	// incomplete says that the provider closed the block before it was finished.
	incomplete bool
}

func (b *streamedBlock) kind() string { return b.start.Get("type").Str() }

func (b *streamedBlock) isCall() bool { return b.kind() == "tool_use" }

func (b *streamedBlock) isEmpty() bool {
	return len(b.text)+len(b.signature)+len(b.input)+len(b.citations.Buf) == 0
}

func (b *streamedBlock) add(delta jsonx.Value) error {
	switch delta.Get("type").Str() {
	case "text_delta":
		return b.extend(&b.text, delta.Get("text"), "text")
	case "thinking_delta":
		return b.extend(&b.text, delta.Get("thinking"), "thinking")
	case "input_json_delta":
		return b.extend(&b.input, delta.Get("partial_json"), "tool_use")
	case "signature_delta":
		if signature := delta.Get("signature"); signature != b.signature.Value() && signature != b.start.Get("signature") {
			return b.extend(&b.signature, signature, "thinking")
		}
	case "citations_delta":
		if citation := delta.Get("citation"); citation.Exists() {
			b.citations.Raw(citation)
		}
	case "compaction_delta":
		b.start = jsonx.Merge(b.start, delta.Without("type"))
	}
	return nil
}

// extend adds a piece that belongs to a block of the given kind. A block of a
// kind that this package does not read takes any piece.
func (b *streamedBlock) extend(to *claude.Pieces, piece jsonx.Value, kind string) error {
	actual := b.kind()
	if actual == kind || !slices.Contains([]string{"text", "thinking", "tool_use"}, actual) {
		to.Add(piece)
	} else if strings.TrimSpace(piece.Str()) != "" {
		return fmt.Errorf("block %d is of type %s, but gets a piece of %s; the server numbers its events wrongly", b.index, actual, kind)
	}
	return nil
}

func (b *streamedBlock) hasWholeInput() bool {
	_, broken := b.input.Input()
	return len(b.input) > 0 && broken == "" || len(b.input) == 0 && b.start.Get("input").Len() > 0
}

// settleInput repairs arguments that came twice, or after a placeholder.
func (b *streamedBlock) settleInput() error {
	_, broken := b.input.Input()
	if broken == "" {
		return nil
	}
	input := bytes.TrimPrefix(b.input, []byte("{}"))
	if half := len(input) / 2; bytes.Equal(input[:half], input[half:]) {
		input = input[:half]
	}
	if _, stillBroken := claude.Pieces(input).Input(); stillBroken == "" {
		b.input = input
		return nil
	}
	var syntax *jsonx.SyntaxError
	if _, err := jsonx.Parse(broken); errors.As(err, &syntax) && syntax.Trailing() && strings.Contains(broken, `}{`) {
		return fmt.Errorf("block %d gets the arguments of more than one call; the server numbers its events wrongly", b.index)
	}
	return nil
}

// identity is the same for two blocks only if one repeats the other.
func (b *streamedBlock) identity() string {
	block, broken := b.whole()
	return jsonx.Compact(block) + broken
}

// whole returns the block as a whole reply would have it, and any arguments that
// are not JSON.
func (b *streamedBlock) whole() (block jsonx.Value, broken string) {
	block = withPieces(b.start, choose(b.kind() == "thinking", "thinking", "text"), b.text)
	block = withPieces(block, "signature", b.signature)
	if len(b.citations.Buf) > 0 {
		block = block.With("["+b.citations.Value()+"]", "citations")
	}
	if len(b.input) > 0 || b.isCall() && !block.Get("input").Exists() {
		var input jsonx.Value
		input, broken = b.input.Input()
		block = block.With(input, "input")
	}
	return block, broken
}

// withPieces returns block with more text at the end of one member.
func withPieces(block jsonx.Value, key string, more claude.Pieces) jsonx.Value {
	if len(more) == 0 {
		return block
	}
	var all claude.Pieces
	all.Add(block.Get(key))
	return block.With(append(all, more...).Value(), key)
}
