package words

import (
	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

// What stands in a result, or for one.
const (
	// UnknownResult answers a call that has no result.
	UnknownResult = "No result was recorded for this call. It may have run in full, in part or not at all, " +
		"so check its effects before you repeat it."
	// RunningResult answers a call whose result will come later.
	RunningResult = `{"status":"running","note":"The real result will come in a later message. ` +
		`Do not wait for it or repeat the call; carry on and answer the user."}`
	// ParentsCall answers, for a forked agent, a call that its parent is still running.
	ParentsCall = "You are a sub-agent that was forked from this conversation here. This call is the parent agent's, " +
		"so do not wait for it or repeat it. Do only the task that follows."
	// SilentError is the text of an error result that has none.
	SilentError = "The tool failed and gave no reason."
	// ErrorLabel starts an error result where the provider has no flag for one.
	ErrorLabel = "Error: "
	// JoinedGap separates a result from a frame that is joined to it.
	JoinedGap = "\n\n"
)

// A LooseResult is a result that cannot follow its call.
type LooseResult struct {
	CallID string
	// Called says that the model can see the call.
	Called  bool
	IsError bool
	// Texts are the parts of the result, already escaped.
	Texts []string
}

// Frame returns the frame that shows r in a user turn.
func (r LooseResult) Frame() string {
	body := escape.Const("This is the result of a call that is no longer in view.")
	if r.Called {
		body = escape.Const("This is the real result of an earlier call. It replaces the one shown there.")
	}
	for _, text := range r.Texts {
		body = escape.Join("\n", body, escape.Trust(text))
	}
	status := escape.Attr{Name: "status"}
	if r.IsError {
		status.Value = "error"
	}
	return escape.Frame(escape.LateToolResult, body, escape.Attr{Name: "call_id", Value: r.CallID}, status).String()
}

// MovedOutput introduces the part of a tool's output that cannot share its result.
func MovedOutput(callID string, texts ...string) string {
	body := escape.Const("More output of this call, which could not be part of its result:")
	for _, text := range texts {
		body = escape.Join("\n", body, escape.Trust(text))
	}
	return escape.Frame(escape.ToolOutput, body, escape.Attr{Name: "call_id", Value: callID}).String()
}

// ToolGone replaces a search's reference to a tool that is no longer declared.
func ToolGone(name string) string {
	return escape.Format("[The tool %s was found here, but is not available now.]", escape.Line(name)).String()
}

// PlaceholderTool is declared where a provider refuses calls in a request with no tools.
func PlaceholderTool() history.Tool {
	return history.Tool{Name: "no_tools_available", Description: "There are no tools at present. Do not call this."}
}

// InvalidArgs returns a JSON object that holds arguments which are not one. It can
// never be reworded, because the history digests of receipts cover it.
func InvalidArgs(args string) string {
	return `{"invalid_arguments":` + string(jsonx.Quote(args)) + "}"
}
