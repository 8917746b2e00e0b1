package words

import (
	"fmt"
	"strings"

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

// ReadBack is the name of the tool that shows what was cut or cleared. Stored calls have it.
const ReadBack = "read_omitted_text"

// ReadBackTool returns that tool's definition.
func ReadBackTool() history.Tool {
	return history.Tool{
		Name: ReadBack,
		Description: "Shows a part of an earlier tool result, or of an earlier call's arguments, that was truncated or cleared " +
			"in this conversation. It reads a stored copy, and runs nothing.",
		Schema: `{"type":"object","properties":{"id":{"type":"string","description":"The id that the placeholder gives."},` +
			`"offset":{"type":"integer","description":"The first byte to show. The default is 0."},` +
			`"length":{"type":"integer","description":"How many bytes to show."}},"required":["id"]}`,
	}
}

// Answers of that tool. A host stores them as results.
const (
	NothingStored = "Nothing that you can read has this id. Give the id exactly as its placeholder does."
	BadRange      = `"offset" and "length" must be whole numbers, and the text has %d bytes.`
)

// PageHead goes before the bytes from start to end of a text of total bytes.
func PageHead(start, end, total int) string {
	if end == total {
		return fmt.Sprintf("[Bytes %d to %d, the end.]\n", start, end)
	}
	return fmt.Sprintf("[Bytes %d to %d of %d. The next offset is %[2]d.]\n", start, end, total)
}

// In the placeholders, id is what [ReadBack] takes, or "" if the model has no such tool.
// None suggests repeating the call, which may have been a command or an edit.

// ClearedResult replaces a result that a fold has cleared.
func ClearedResult(id string) string {
	return "[This old result was cleared to save space." + pointer(id, "") + "]"
}

// ClearedArgument replaces a long argument of a call that a fold has cleared.
func ClearedArgument(id string) string {
	return "[The call had the real value here. It was cleared later, to save space." + pointer(id, "") + "]"
}

// A Gap is the middle of a result, which was cut out.
type Gap struct {
	ID string
	// First and Last count the bytes that are shown, of Total.
	First, Last, Total int
	// Page is how many bytes the model should read at a time.
	Page int
	// Advice is the host's, and may be empty.
	Advice string
}

// Notice stands in the gap.
func (g Gap) Notice() string {
	next := pointer(g.ID, fmt.Sprintf(", offset %d, length %d", g.First, g.Page))
	if next == "" {
		next = " The same call would be cut the same way."
	}
	const notice = "\n\n[RESULT TRUNCATED: the first %d and the last %d of %d bytes are shown.%s]\n\n"
	return fmt.Sprintf(notice, g.First, g.Last, g.Total, strings.TrimRight(next+" "+g.Advice, " "))
}

func pointer(id, more string) string {
	if id == "" {
		return ""
	}
	return " To read it, use " + ReadBack + " with id " + id + more + "."
}
