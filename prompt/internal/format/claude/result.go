package claude

import (
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// IsClaude reports whether the model's id names some Claude, known or not.
func (m Model) IsClaude() bool { return m.key != "" }

// RepairError repairs a result under the rule that an error result holds only text.
// Anything else follows the results, labelled.
func RepairError(result wire.Block) (sent []wire.Block, why string) {
	notText := func(part wire.Block) bool { return !codec.IsText(&part) }
	if !result.IsError || !slices.ContainsFunc(result.Content, notText) {
		return nil, ""
	}
	return MoveOut(result, notText), "an error result can hold only text, so the rest follows the results"
}

// MoveOut returns a result with a placeholder for each part that moves, and
// then those parts, labelled.
func MoveOut(result wire.Block, moves func(wire.Block) bool) []wire.Block {
	result.Content = slices.Clone(result.Content)
	sent := []wire.Block{result}
	for i, part := range result.Content {
		if !moves(part) {
			continue
		}
		what := part.Name
		if part.Media != nil {
			what = part.Media.Type
		}
		note, label := words.DisplacedMedia(what, result.ID)
		result.Content[i] = Note(note)
		sent = append(sent, wire.Block{Kind: history.KindFrame, Text: label, Source: "stet", Foreign: true}, part)
	}
	return sent
}

// Note returns a block of stet's own words that may quote untrusted text.
func Note(text string) wire.Block {
	return wire.Block{Kind: history.KindText, Text: text, Source: "stet", Foreign: true}
}

// PartsOf returns the content of a result as a list, with its text first.
func PartsOf(result *wire.Block) []wire.Block {
	if strings.TrimSpace(result.Text) == "" {
		return result.Content
	}
	return append([]wire.Block{{Kind: history.KindText, Text: result.Text}}, result.Content...)
}
