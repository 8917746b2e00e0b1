package delegate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/toolreg"
)

// A Status says how a child ended.
type Status string

// The statuses.
const (
	// Succeeded means that the child delivered its output.
	Succeeded Status = "succeeded"
	// Failed means that the child ended in an error.
	Failed Status = "failed"
	// Canceled means that the child was stopped before it ended.
	Canceled Status = "canceled"
	// Detached means that the child has started and will not report back.
	Detached Status = "detached"
)

// CodeOutputSchema is the [Outcome.Code] of a typed child that gave no valid result.
const CodeOutputSchema = "output-schema"

// An Outcome is what a parent learns of its child.
type Outcome struct {
	// Status says how the child ended.
	Status Status
	// RunID is the host's id for the child's run, if it has one.
	RunID string
	// SessionID is the host's id for the child's conversation, if it has one.
	SessionID string
	// Output is the JSON text of a child that succeeded. Text that is not JSON is
	// sent as {"text": …}.
	Output string
	// Code classifies a failure or cancellation, as [CodeOutputSchema] does.
	Code string
	// Message says why the child failed or was canceled.
	Message string
}

// Result returns the result of the parent's call:
// {status, runId, sessionId, output} or {status, runId, sessionId, error: {code, message}}.
// It is an error result if the child failed or was canceled.
func (o Outcome) Result(callID string) history.Block {
	type failure struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	result := struct {
		Status    Status          `json:"status"`
		RunID     string          `json:"runId,omitempty"`
		SessionID string          `json:"sessionId,omitempty"`
		Output    json.RawMessage `json:"output,omitempty"`
		Error     *failure        `json:"error,omitempty"`
	}{Status: o.Status, RunID: o.RunID, SessionID: o.SessionID}
	switch o.Status {
	case Detached:
	case Succeeded:
		output, err := jsonx.Parse(o.Output)
		if err != nil {
			output = textOutput(o.Output)
		}
		result.Output = json.RawMessage(jsonx.Repair(output))
	default:
		result.Error = &failure{cmp.Or(o.Code, string(o.Status)), o.Message}
		return history.ErrorResult(callID, show.JSON(result, ""))
	}
	return history.Result(callID, show.JSON(result, ""))
}

func textOutput(text string) jsonx.Value { return jsonx.Value(`{"text":` + show.JSON(text, "") + "}") }

// Review judges a child's history, which ends with its newest reply.
//
// The results answer that reply's calls of the result tool; the host answers its
// other calls. The outcome is nil while the child should go on. A typed child
// ends at its first valid result, or fails at its last allowed attempt; if it
// stops without calling, the host reminds it. An untyped child ends at a reply
// with no calls, whose text is its output. Any child fails at a reply that was
// cut or refused, with its [history.Message.Unfinished] as the code.
func (c Config) Review(req Request, msgs []history.Message) (results []history.Block, outcome *Outcome) {
	if last := len(msgs) - 1; last >= 0 && msgs[last].Role == history.RoleAssistant && !msgs[last].Paused && msgs[last].Calls() == nil {
		switch reply := msgs[last]; {
		case reply.Unfinished != "":
			message := fmt.Sprintf("The child stopped before its answer was complete. It had written: %q", clip.Ellipsis(reply.Text(), 2000))
			return nil, &Outcome{Status: Failed, Code: reply.Unfinished, Message: message}
		case req.Output == nil && strings.TrimSpace(reply.Text()) == "":
			return nil, &Outcome{Status: Failed, Code: "no-answer", Message: "The child ended without an answer."}
		case req.Output == nil:
			return nil, &Outcome{Status: Succeeded, Output: string(textOutput(reply.Text()))}
		}
	}
	if req.Output == nil {
		return nil, nil
	}
	attemptsLeft := fallback.Limit(c.MaxAttempts, 3)
	for i, m := range msgs {
		for _, call := range m.Calls() {
			if m.Role != history.RoleAssistant || call.Name != c.resultTool() {
				continue
			}
			result := history.ErrorResult(call.ID, "The task has already ended. This call was ignored.")
			if outcome == nil {
				attemptsLeft--
				result, outcome = attempt(req.Output, call, attemptsLeft)
			}
			if i == len(msgs)-1 {
				results = append(results, result)
			}
		}
	}
	return results, outcome
}

func attempt(schema *toolreg.Schema, call history.Block, attemptsLeft int) (history.Block, *Outcome) {
	output := cmp.Or(strings.TrimSpace(call.Args), "{}")
	problems := schema.Validate(output)
	if problems == nil {
		return history.Result(call.ID, "Result delivered. The task has ended."), &Outcome{Status: Succeeded, Output: output}
	}
	const mostShown = 10
	report := "The result does not fit the schema:"
	for _, problem := range problems[:min(len(problems), mostShown)] {
		report += "\n- " + problem.Error()
	}
	if len(problems) > mostShown {
		report += fmt.Sprintf("\n- and %d more", len(problems)-mostShown)
	}
	if attemptsLeft > 0 {
		report += fmt.Sprintf("\nFix these and send the whole result again. Attempts left: %d.", attemptsLeft)
		return history.ErrorResult(call.ID, report), nil
	}
	return history.ErrorResult(call.ID, report+"\nThat was the last attempt. The task has failed."),
		&Outcome{Status: Failed, Code: CodeOutputSchema, Message: report}
}
