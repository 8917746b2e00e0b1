package anthropic

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

func (format) IsSummary(b *history.Block) bool { return isSummary(b.Name, jsonx.Value(b.Raw)) }

// isSummary tells a compaction that the host asked for from one at a threshold,
// which has no signature and stays in its place.
func isSummary(typeName string, block jsonx.Value) bool {
	return typeName == "compaction" && block.Get("signature").Str() != "" && block.Get("content").Str() != ""
}

func (f format) Repair(before codec.Prefix, b wire.Block) ([]wire.Block, string) {
	m := repairer{format: f, before: prefix(before)}
	var sent []wire.Block
	if b.Kind == history.KindResult {
		sent = m.result(b)
	} else if m.block(&b) {
		sent = []wire.Block{b}
	}
	return sent, strings.Join(m.reasons, "; ")
}

// A repairer makes one block valid after the blocks before it.
type repairer struct {
	format
	before  prefix
	reasons []string
}

func (m *repairer) because(format string, args ...any) {
	m.reasons = append(m.reasons, fmt.Sprintf(format, args...))
}

// block repairs anything but a result, and reports whether it is still sent.
func (m *repairer) block(b *wire.Block) bool {
	m.removeStrayKeys(b)
	switch raw := jsonx.Value(b.Raw); {
	case codec.IsText(b):
		m.citations(b)
	case b.Name == "search_result", b.Name == "document", b.Media != nil && !codec.IsImage(b.Media):
		m.citable(b)
	case b.Kind != history.KindOpaque:
	case isSummary(b.Name, raw):
		m.summary(b)
	case b.Name == "tool_addition", b.Name == "tool_removal":
		if name, gone := m.before.lacksToolOf(raw); gone {
			m.because("the tool %q is not declared, so its change is left out", name)
			return false
		}
	default:
		return m.serverBlock(b)
	}
	return true
}

// strayKeys are members that client libraries add to a block, and that the provider refuses.
var strayKeys = []string{"parsed_output", "partial_json", "index", "annotations", "_meta"}

func isStray(key string, inCall bool) bool {
	return slices.Contains(strayKeys, key) || inCall && key == "text"
}

func (m *repairer) removeStrayKeys(b *wire.Block) {
	if b.Raw == "" || b.Kind == history.KindOpaque || !m.facts.IsClaude() {
		return
	}
	for key := range jsonx.Value(b.Raw).Members() {
		if isStray(key, b.Kind == history.KindCall) {
			m.because("a block has no field %q, so it is left out", key)
			b.Raw = string(jsonx.Value(b.Raw).Without(key))
		}
	}
}

// sourceOfCitation has the type of block that must precede each type of citation.
var sourceOfCitation = map[string]string{
	"web_search_result_location": "web_search_tool_result",
	"search_result_location":     "search_result",
}

func (m *repairer) citations(b *wire.Block) {
	citations := jsonx.Value(b.Raw).Get("citations")
	why := ""
	if citations.IsArray() && b.Source != "assistant" && isStrict(m.version) {
		why = "this API version takes citations only in a reply"
	}
	for _, citation := range citations.Items() {
		if source := sourceOfCitation[citation.Get("type").Str()]; source != "" && m.before.newest(source) == nil {
			why = "the search results that it cites are not in the request"
		}
	}
	if why != "" {
		m.because("%s, so its citations are left out", why)
		b.Raw = string(jsonx.Value(b.Raw).Without("citations"))
	}
}

// citable gives a document or a search result the citation setting of the one before it.
func (m *repairer) citable(b *wire.Block) {
	last := m.before.newest(typeOf(b))
	if last == nil || allowsCitations(jsonx.Value(last.Raw)) == allowsCitations(jsonx.Value(b.Raw)) {
		return
	}
	m.because("citations must be on for all blocks of type %s or for none, so it takes the setting of the earlier ones", typeOf(b))
	raw := jsonx.Value(cmp.Or(b.Raw, "{}")).Without("citations")
	if allowsCitations(jsonx.Value(last.Raw)) {
		raw = raw.With(`{"enabled":true}`, "citations")
	}
	b.Raw = string(raw)
}

func allowsCitations(block jsonx.Value) bool { return block.Get("citations", "enabled").Bool() }

// summary sends a signed summary as plain text if the provider would not take it as it is.
func (m *repairer) summary(b *wire.Block) {
	raw := jsonx.Value(b.Raw)
	why := ""
	if len(m.before.Messages) > 0 {
		why = "it is not first"
	}
	for _, change := range raw.Get("tool_changes").Items() {
		if name, gone := m.before.lacksToolOf(change); gone && !defines(raw, name) {
			why = fmt.Sprintf("it names the tool %q, which is not declared", name)
		}
	}
	if why != "" {
		m.because("the provider's summary is sent as text, since %s", why)
		*b = wire.Block{Kind: history.KindText, Text: raw.Get("content").Str(), Source: b.Source, Foreign: true}
	}
}

// serverBlock repairs a call or a result of a tool that the server runs, and reports
// whether it is still sent.
func (m *repairer) serverBlock(b *wire.Block) bool {
	raw := jsonx.Value(b.Raw)
	part := serverPart(b.Name, raw)
	switch {
	case m.facts.IsClaude() && isOtherServersID(b.Name, part.ID):
		m.because("the id %q shows that the provider did not run this tool, so the block is left out", part.ID)
		return false
	case part.Kind == claude.ServerResult && !m.before.awaitsServer():
		m.because("the call of this %q block is not in the request, so the block is left out", b.Name)
		return false
	case b.Name == "tool_search_tool_result":
		m.searchedTools(b)
	}
	return true
}

// isOtherServersID reports whether a server tool's id is of a form that only other servers give.
func isOtherServersID(typeName, id string) bool {
	return !strings.HasPrefix(typeName, "mcp_") && (strings.HasPrefix(id, "toolu_") || strings.HasPrefix(id, "call_"))
}

// searchedTools takes the tools that have gone out of what the server's search found.
func (m *repairer) searchedTools(b *wire.Block) {
	path := []string{"content", "tool_references"}
	var kept jsonx.Writer
	reasons := len(m.reasons)
	for _, reference := range jsonx.Value(b.Raw).Get(path...).Items() {
		if name := reference.Get("tool_name").Str(); m.before.declares(name) {
			kept.Raw(reference)
		} else {
			m.because("the tool %q is not declared, so the reference to it is left out", name)
		}
	}
	if len(m.reasons) > reasons {
		b.Raw = string(jsonx.Value(b.Raw).With("["+kept.Value()+"]", path...))
	}
}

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
