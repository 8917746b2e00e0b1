package render

import (
	"fmt"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

// UnknownResult answers a call that has no result.
func (Version) UnknownResult() string { return unknownResult }

// RunningResult answers a call whose result will come later.
func (Version) RunningResult() string { return runningResult }

// SilentError is the text of an error result that has none.
func (Version) SilentError() string { return silentError }

// ClearedResult replaces a result that a fold has cleared.
func (Version) ClearedResult() string { return clearedResult }

// ErrorLabel starts an error result where the provider has no flag for one.
func (Version) ErrorLabel() string { return errorLabel }

// CutNotice follows a result that was cut. Advice is the host's, and may be empty.
func (Version) CutNotice(shown, total int, advice string) string {
	return fmt.Sprintf(cutNotice, shown, total, strings.TrimRight(" "+advice, " "))
}

// GapNotice stands between the first and the last bytes of a result that was cut.
// From version 2 it takes the place of CutNotice.
func (Version) GapNotice(first, last, total int, advice string) string {
	return fmt.Sprintf(gapNotice, first, last, total, strings.TrimRight(" "+advice, " "))
}

// A LooseResult is a result that cannot follow its call.
type LooseResult struct {
	CallID string
	// Called says that the model can see the call.
	Called  bool
	IsError bool
	// Texts are the parts of the result, already escaped.
	Texts []string
}

// LooseResult returns the frame that shows r in a user turn.
func (Version) LooseResult(r LooseResult) string {
	body := escape.Const(orphanResult)
	if r.Called {
		body = escape.Const(lateResult)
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

// PlaceholderTool is declared where a provider refuses calls in a request with no tools.
func (Version) PlaceholderTool() history.Tool {
	return history.Tool{Name: placeholderName, Description: placeholderDescription}
}

// InvalidArgs returns a JSON object that holds arguments which are not one. It is
// the same in every version, because the history digests of receipts cover it.
func InvalidArgs(args string) string {
	return `{"` + invalidArgs + `":` + string(jsonx.Quote(args)) + "}"
}
