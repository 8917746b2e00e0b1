package render

import "github.com/stet/stet/escape"

// The words below stand only in requests that a provider refused without them,
// so they are the same in every version.

// ToolGone replaces a search's reference to a tool that is no longer declared.
func (Version) ToolGone(name string) string {
	return escape.Format("[The tool %s was found here, but is not available now.]", escape.Line(name)).String()
}

// MovedOutput introduces the part of a tool's output that cannot share its result.
func (Version) MovedOutput(callID string, texts ...string) string {
	body := escape.Const("More output of this call, which could not be part of its result:")
	for _, text := range texts {
		body = escape.Join("\n", body, escape.Trust(text))
	}
	return escape.Frame(escape.ToolOutput, body, escape.Attr{Name: "call_id", Value: callID}).String()
}
