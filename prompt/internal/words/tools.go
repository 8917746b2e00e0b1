package words

import (
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/history"
)

// The names of the tools that give deferred tools to a model with no tool search.
// Stored calls have them, so they never change.
const (
	LoadTools = "load_deferred_tools"
	CallTool  = "call_deferred_tool"
)

const (
	indexLead = "## More tools\n\nThese tools are not loaded yet. Read a tool's definition with `" + LoadTools +
		"`, then run it with `" + CallTool + "`."
	emptyIndex = "## More tools\n\nNo further tools are available at present."

	loadDescription = `Returns the full description and the input schema of tools listed under "More tools".`
	loadSchema      = `{"type":"object","properties":{"names":{"type":"array","items":{"type":"string"}}},"required":["names"]}`
	callDescription = `Runs a tool listed under "More tools". Load its definition first.`
	callSchema      = `{"type":"object","properties":{"name":{"type":"string"},` +
		`"arguments":{"type":"object","additionalProperties":true,"description":"The input, which must fit that tool's schema."}},` +
		`"required":["name","arguments"]}`
)

// Answers to a model that misuses those tools. A host stores them as results.
const (
	NotOffered   = "No tool has this name now."
	NoSuchTool   = NotOffered + ` See the list under "More tools".`
	NoToolNames  = `Give the names of the tools to load, as in {"names":["a_tool"]}.`
	NotArguments = `"arguments" must be a JSON object that fits the tool's schema.`
)

// DeferralTools returns the two tools by which a model reaches those of the index.
func DeferralTools() []history.Tool {
	return []history.Tool{
		{Name: CallTool, Description: callDescription, Schema: callSchema},
		{Name: LoadTools, Description: loadDescription, Schema: loadSchema},
	}
}

// ToolIndex lists deferred tools by name, each with the start of its description.
func ToolIndex(tools []history.Tool) escape.Text {
	if len(tools) == 0 {
		return escape.Const(emptyIndex)
	}
	// The descriptions share a budget, so that a long index stays cheap.
	const budget, shortest, longest = 6000, 30, 120
	room := min(max(budget/len(tools), shortest), longest)
	lines := make([]escape.Text, len(tools))
	for i, t := range tools {
		sentence, _, _ := strings.Cut(show.OneLine(clip.Bytes(t.Description, 4*longest)), ". ")
		lines[i] = escape.Join(": ", escape.Line(t.Name), escape.Line(clip.Ellipsis(sentence, room)))
	}
	return escape.Join("\n\n", escape.Const(indexLead), escape.Join("\n", lines...))
}

// Constraints words the keywords that a provider does not take in a schema, for
// the description that replaces them.
func Constraints(keywords jsonx.Value) string { return "Must also satisfy: " + string(keywords) }

// OutputRequest asks for typed output from a model that cannot be held to a schema.
func OutputRequest(schema string) escape.Text {
	return escape.Format("Give your final answer as one JSON value, with no other text and no code fence. "+
		"It must fit this JSON Schema:\n%s", escape.JSON(schema))
}
