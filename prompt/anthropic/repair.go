package anthropic

import (
	"cmp"
	"iter"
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
	m := repairer{format: f, before: prefix{Prefix: before}}
	sent := m.repair(b)
	var reasons []string
	for _, fault := range m.faults {
		reasons = append(reasons, fault.Problem+", so stet has to "+fault.Remedy)
	}
	return sent, strings.Join(reasons, "; ")
}

// A repairer makes one block valid after the blocks before it. A compile reports its
// faults as repairs, and a check as findings.
type repairer struct {
	format
	before prefix
	// faults have paths within the block, and at is that of the part being repaired.
	faults codec.Findings
	at     string
}

func (m *repairer) repair(b wire.Block) []wire.Block {
	if b.Kind == history.KindResult {
		return m.result(b)
	}
	if !m.block(&b) {
		return nil
	}
	return []wire.Block{b}
}

func (m *repairer) fault(path, remedy, problem string, args ...any) {
	m.faults.Add(m.at+path, remedy, problem, args...)
}

const undeclared = "the tool %q is not declared"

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
			m.fault(".tool.name", "leave out the change", undeclared, name)
			return false
		}
	default:
		return m.serverBlock(b)
	}
	return true
}

// strayKeys are members that client libraries add to a block, and that the provider refuses.
var strayKeys = []string{"parsed_output", "partial_json", "index", "annotations", "_meta"}

func (m *repairer) removeStrayKeys(b *wire.Block) {
	if b.Raw == "" || b.Kind == history.KindOpaque || !m.facts.IsClaude() {
		return
	}
	for key := range jsonx.Value(b.Raw).Members() {
		if slices.Contains(strayKeys, key) || b.Kind == history.KindCall && key == "text" {
			m.fault("."+key, "leave it out", "a block has no field %q", key)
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
		if source := sourceOfCitation[citation.Get("type").Str()]; source != "" && why == "" && m.before.newest(source) == nil {
			why = "the search results that the text cites are not in the request"
		}
	}
	if why != "" {
		m.fault(".citations", "leave out the citations", "%s", why)
		b.Raw = string(jsonx.Value(b.Raw).Without("citations"))
	}
}

// citable gives a document or a search result the citation setting of the one before it.
func (m *repairer) citable(b *wire.Block) {
	last := m.before.newest(typeOf(b))
	if last == nil || allowsCitations(jsonx.Value(last.Raw)) == allowsCitations(jsonx.Value(b.Raw)) {
		return
	}
	m.fault(".citations", "give it the setting of the earlier ones", "citations must be on for all blocks of type %s or for none", typeOf(b))
	raw := jsonx.Value(cmp.Or(b.Raw, "{}")).Without("citations")
	if allowsCitations(jsonx.Value(last.Raw)) {
		raw = raw.With(`{"enabled":true}`, "citations")
	}
	b.Raw = string(raw)
}

func allowsCitations(block jsonx.Value) bool { return block.Get("citations", "enabled").Bool() }

// summary sends a signed summary as plain text if the provider would not take it as it is.
func (m *repairer) summary(b *wire.Block) {
	const remedy = "send the summary as text"
	raw, faults := jsonx.Value(b.Raw), len(m.faults)
	if len(m.before.Messages) > 0 {
		m.fault("", remedy, "the provider's signed summary is not first")
	}
	for path, change := range codec.Each(".tool_changes", raw.Get("tool_changes")) {
		if name, gone := m.before.lacksToolOf(change); gone && !defines(raw, name) {
			m.fault(path+".tool.name", remedy, undeclared, name)
		}
	}
	if len(m.faults) > faults {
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
		m.fault(".id", "leave out the block", "the id %q shows that the provider did not run this tool", part.ID)
		return false
	case part.Kind == claude.ServerResult && !m.before.awaitsServer():
		m.fault("", "leave out the block", "the call of this %q block is not in the request", b.Name)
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
	faults := len(m.faults)
	for at, reference := range codec.Each(".content.tool_references", jsonx.Value(b.Raw).Get(path...)) {
		if name := reference.Get("tool_name").Str(); m.before.declares(name) {
			kept.Raw(reference)
		} else {
			m.fault(at+".tool_name", "leave out the reference", undeclared, name)
		}
	}
	if len(m.faults) > faults {
		b.Raw = string(jsonx.Value(b.Raw).With("["+kept.Value()+"]", path...))
	}
}

func isReference(b wire.Block) bool    { return typeOf(&b) == "tool_reference" }
func isSearchResult(b wire.Block) bool { return typeOf(&b) == "search_result" }

// result repairs a result. It returns the result, and then what it cannot hold.
func (m *repairer) result(b wire.Block) []wire.Block {
	m.removeStrayKeys(&b)
	b.Content = slices.Clone(b.Content)
	first := len(claude.PartsOf(&b)) - len(b.Content)
	for i := range b.Content {
		m.at, m.before.siblings = codec.Index(".content", first+i), b.Content[:i]
		m.block(&b.Content[i])
	}
	m.at = ".content"
	m.references(&b)
	const remedy = "send the rest after the results"

	switch {
	case isMixed(b, isReference):
		m.fault("", remedy, "references to tools cannot share a result with other content")
		return m.keepReferences(b)
	case isMixed(b, isSearchResult):
		m.fault("", "send them after the results", "search results cannot share a result with other content")
		return claude.MoveOut(b, func(part wire.Block) bool { return isSearchResult(part) || b.IsError && !codec.IsText(&part) })
	}
	if sent := claude.RepairError(b); sent != nil {
		m.fault("", remedy, "an error result can hold only text")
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
			m.fault("", "leave out the reference", "an error result cannot refer to the tool %q", name)
			notes = append(notes, claude.Note(words.ToolGone(name)))
		case sentAs != name && m.before.declares(sentAs):
			m.fault("", "change the reference too", "the tool %q is declared as %q", name, sentAs)
			part.Raw = string(jsonx.Value(part.Raw).With(jsonx.Quote(sentAs), "tool_name"))
			kept = append(kept, part)
		case m.before.declares(name):
			kept = append(kept, part)
		default:
			m.fault("", "leave out the reference", undeclared, name)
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

// A prefix is the part of a request that precedes a block.
type prefix struct {
	codec.Prefix
	// siblings are the earlier parts of the block's result, if it is in one.
	siblings []wire.Block
}

// typeOf returns the type of a document or an opaque block, and otherwise "".
func typeOf(b *wire.Block) string {
	switch {
	case b.Kind == history.KindOpaque:
		return b.Name
	case b.Media != nil && !codec.IsImage(b.Media):
		return "document"
	}
	return ""
}

// backward yields the persistent blocks, including those inside results, newest
// first.
func (p prefix) backward() iter.Seq[*wire.Block] {
	return func(yield func(*wire.Block) bool) {
		more := yieldBackward(p.siblings, yield)
		for i := len(p.Messages) - 1; i >= 0 && more; i-- {
			more = yieldBackward(p.Messages[i].Blocks, yield)
		}
	}
}

func yieldBackward(blocks []wire.Block, yield func(*wire.Block) bool) bool {
	for i := len(blocks) - 1; i >= 0; i-- {
		if b := &blocks[i]; !b.Moving && (!yieldBackward(b.Content, yield) || !yield(b)) {
			return false
		}
	}
	return true
}

// newest returns the last block of a type, or nil.
func (p prefix) newest(typeName string) *wire.Block {
	for b := range p.backward() {
		if typeOf(b) == typeName {
			return b
		}
	}
	return nil
}

// awaitsServer reports whether some call of a tool that the server runs has no result yet.
func (p prefix) awaitsServer() bool {
	results := 0
	for b := range p.backward() {
		switch serverPart(typeOf(b), "").Kind {
		case claude.ServerResult:
			results++
		case claude.ServerCall:
			if results == 0 {
				return true
			}
			results--
		}
	}
	return false
}

// declares reports whether the provider may know a tool of the given name. It
// may know any name if there is a toolset, whose tools the request does not list.
func (p prefix) declares(name string) bool {
	for i := range p.Tools {
		t := &p.Tools[i]
		if t.Name == name || t.Builtin && cmp.Or(jsonx.Value(t.Raw).Get("name").Str(), name) == name {
			return true
		}
	}
	for b := range p.backward() {
		if b.Kind == history.KindOpaque && (b.Name == "tool_addition" || b.Name == "compaction") && defines(jsonx.Value(b.Raw), name) {
			return true
		}
	}
	return false
}

// defines reports whether a tool addition, or one of those in a summary, defines the named tool.
func defines(block jsonx.Value, name string) bool {
	for _, change := range block.Get("tool_changes").Items() {
		if defines(change, name) {
			return true
		}
	}
	return block.Get("tool", "definition", "name").Str() == name && name != ""
}

// lacksToolOf reports whether a change of tools refers to a tool that is not declared.
func (p prefix) lacksToolOf(change jsonx.Value) (name string, lacks bool) {
	name = change.Get("tool", "name").Str()
	return name, change.Get("tool", "type").Str() == "tool_reference" && !p.declares(name)
}
