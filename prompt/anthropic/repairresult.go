package anthropic

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

func isReference(b wire.Block) bool    { return typeOf(&b) == "tool_reference" }
func isSearchResult(b wire.Block) bool { return typeOf(&b) == "search_result" }

// result repairs a result. It returns the result, and then what it cannot hold.
func (m *repairer) result(b wire.Block) []wire.Block {
	m.removeStrayKeys(&b)
	b.Content = slices.Clone(b.Content)
	for i := range b.Content {
		m.block(&b.Content[i])
	}
	m.references(&b)

	switch {
	case isMixed(b, isReference):
		m.because("references to tools cannot share a result with other content, so that content follows the results")
		return m.keepReferences(b)
	case isMixed(b, isSearchResult):
		m.because("search results cannot share a result with other content, so they follow the results")
		return claude.MoveOut(b, func(part wire.Block) bool { return isSearchResult(part) || b.IsError && !codec.IsText(&part) })
	}
	if sent, why := claude.RepairError(b); why != "" {
		m.because("%s", why)
		return sent
	}
	return []wire.Block{b}
}

// isMixed reports whether a result has parts of a kind beside something else.
func isMixed(result wire.Block, ofKind func(wire.Block) bool) bool {
	other := func(part wire.Block) bool { return !ofKind(part) }
	return slices.ContainsFunc(result.Content, ofKind) && (result.Text != "" || slices.ContainsFunc(result.Content, other))
}

// references keeps the references of a result that can load a tool. If none can,
// notes take their places.
func (m *repairer) references(result *wire.Block) {
	var kept, notes []wire.Block
	for _, part := range result.Content {
		if !isReference(part) {
			kept = append(kept, part)
			continue
		}
		name := jsonx.Value(part.Raw).Get("tool_name").Str()
		sentAs := legal.Name(name, m.before.Model.Traits.ToolName)
		switch {
		case result.IsError:
			m.because("an error result cannot refer to the tool %q, so the reference is left out", name)
			notes = append(notes, claude.Note(words.ToolGone(name)))
		case sentAs != name && m.before.declares(sentAs):
			m.because("the tool %q is declared as %q, so the reference is changed too", name, sentAs)
			part.Raw = string(jsonx.Value(part.Raw).With(jsonx.Quote(sentAs), "tool_name"))
			kept = append(kept, part)
		case m.before.declares(name):
			kept = append(kept, part)
		default:
			m.because("the tool %q is not declared, so the reference to it is left out", name)
			notes = append(notes, claude.Note(words.ToolGone(name)))
		}
	}
	if !slices.ContainsFunc(kept, isReference) {
		kept = append(kept, notes...)
	}
	result.Content = kept
}

// keepReferences returns a result with only its references, and then the rest of it.
func (m *repairer) keepReferences(result wire.Block) []wire.Block {
	var texts []string
	if result.Text != "" {
		texts = append(texts, result.Text)
	}
	var references, others []wire.Block
	for _, part := range result.Content {
		switch {
		case isReference(part):
			references = append(references, part)
		case codec.IsText(&part):
			texts = append(texts, part.Text)
		default:
			others = append(others, part)
		}
	}
	moved := wire.Block{Kind: history.KindFrame, Text: words.MovedOutput(result.ID, texts...), Source: result.Source, Foreign: true}
	result.Text = ""
	result.Content = references
	return append([]wire.Block{result, moved}, others...)
}
