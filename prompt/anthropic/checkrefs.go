package anthropic

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// The rules in this file tie a block to the rest of its request. Mend repairs each.

// earlier is what the blocks so far mean for later ones.
type earlier struct {
	// types has the type of each block in the messages.
	types map[string]bool
	// citable says whether the last document, and the last search result, had citations on.
	citable map[string]bool
}

// context checks any block of the messages, and then notes it.
func (c *checker) context(path string, v jsonx.Value, role history.Role) {
	typeName := v.Get("type").Str()
	switch typeName {
	case "text":
		c.citations(path+".citations", v.Get("citations"), role)
	case "document", "search_result":
		if c.earlier.types[typeName] && c.earlier.citable[typeName] != allowsCitations(v) {
			c.Add(path+".citations", "turn them on for all, or for none", "blocks of type %s differ in whether citations are on", typeName)
		}
		c.earlier.citable[typeName] = allowsCitations(v)
	case "compaction":
		c.summary(path, v, role)
	case "tool_search_tool_result":
		for i, reference := range v.Get("content", "tool_references").Items() {
			c.reference(codec.Index(path+".content.tool_references", i)+".tool_name", reference.Get("tool_name").Str())
		}
	case "server_tool_use":
		if id := v.Get("id").Str(); c.facts.IsClaude() && isOtherServersID(typeName, id) {
			c.Add(path+".id", "leave out the call and its result", "the id %q is not that of a tool which the provider ran", id)
		}
	}
	if _, ours := roleOfType[typeName]; c.facts.IsClaude() && (ours || typeName == "text") {
		for key := range v.Members() {
			if isStray(key, typeName == "tool_use") {
				c.Add(path+"."+key, "leave it out", "a block has no such field")
			}
		}
	}
	c.earlier.types[typeName] = true
}

func (c *checker) citations(path string, citations jsonx.Value, role history.Role) {
	if citations.IsArray() && role != history.RoleAssistant && isStrict(c.version) {
		c.Add(path, "leave them out", "this API version takes citations only in a reply")
		return
	}
	for i, citation := range citations.Items() {
		if source := sourceOfCitation[citation.Get("type").Str()]; source != "" && !c.earlier.types[source] {
			c.Add(codec.Index(path, i), "leave the citations out", "no block of type %s comes before it", source)
			return
		}
	}
}

func (c *checker) summary(path string, v jsonx.Value, role history.Role) {
	changes := v.Get("tool_changes")
	for _, change := range changes.Items() {
		c.declared[change.Get("tool", "definition", "name").Str()] = true
	}
	for i, change := range changes.Items() {
		if tool := change.Get("tool"); tool.Get("type").Str() == "tool_reference" {
			c.reference(codec.Index(path+".tool_changes", i)+".tool.name", tool.Get("name").Str())
		}
	}
	first := len(c.earlier.types) == 0 && len(c.outline) == 0 && role != history.RoleSystem
	if isSummary("compaction", v) && !first {
		c.Add(path, "send only the newest, first, and leave out the messages that it summarises", "a signed compaction block is not first")
	}
}

// resultMix checks that the parts of a result can stand together.
func (c *checker) resultMix(path string, result jsonx.Value) {
	content := result.Get("content")
	counts := map[string]int{}
	for _, part := range content.Items() {
		counts[part.Get("type").Str()]++
	}
	if result.Get("is_error").Bool() && counts["text"] < content.Len() {
		c.Add(path, "send the rest after the results", "an error result holds more than text")
		return
	}
	for _, alone := range []string{"tool_reference", "search_result"} {
		if counts[alone] > 0 && len(counts) > 1 {
			c.Add(path, "send the rest after the results", "a block of type %s shares its result with other content", alone)
		}
	}
}
