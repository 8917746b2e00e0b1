package attach

import (
	"encoding/json"
	"fmt"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/history"
)

// Action returns the message that records a tool call which the user made.
// Providers know only calls by the model, so the record is a frame and not a
// call. Verb is the tool's name. Input is JSON text, or empty for {}. The error
// is a [*FieldError].
func (c Config) Action(verb, input string) (history.Message, error) {
	body, err := compact("input", input)
	if err != nil {
		return history.Message{}, err
	}
	return c.filled().action(escape.UserAction, verb, body, "INPUT", escape.Text{})
}

// ActionResult returns the message that records how such a call ended: with
// failure if that is not nil, or else with output, which is JSON text or empty
// for {}. The error is a [*FieldError].
func (c Config) ActionResult(verb, output string, failure error) (history.Message, error) {
	c = c.filled()
	advice := escape.Join(" ", escape.Const("The same call would be cut the same way."), c.ResultAdvice)
	if failure != nil {
		return c.action(escape.UserActionResult, verb, "Error: "+failure.Error(), "RESULT", advice)
	}
	body, err := compact("output", output)
	if err != nil {
		return history.Message{}, err
	}
	return c.action(escape.UserActionResult, verb, body, "RESULT", advice)
}

func compact(path, text string) (string, error) {
	if isBlank(text) {
		return "{}", nil
	}
	v, err := jsonx.Parse(text)
	if err != nil {
		return "", field.Errorf(path, "is not JSON: %v", err)
	}
	return show.JSON(json.RawMessage(jsonx.Repair(v)), ""), nil
}

func (c Config) action(tag escape.Tag, verb, body, what string, advice escape.Text) (history.Message, error) {
	if err := field.CheckID("verb", verb, c.MaxNameBytes); err != nil {
		return history.Message{}, err
	}
	return byUser(history.Frame(escape.Frame(tag, c.bound(body, what, advice), escape.Attr{Name: "verb", Value: verb}))), nil
}

// bound escapes body into at most MaxResultBytes, the notice of a cut included.
func (c Config) bound(body, what string, advice escape.Text) escape.Text {
	if len(body) <= c.MaxResultBytes {
		if whole := payload(body); len(whole.String()) <= c.MaxResultBytes {
			return whole
		}
	}
	notice := func(shown int) escape.Text {
		counts := escape.Trust(fmt.Sprintf("%s TRUNCATED: %d of %d bytes shown.", what, shown, len(body)))
		return escape.Format("\n\n[%s]", escape.Join(" ", counts, advice))
	}
	room := c.MaxResultBytes - len(notice(len(body)).String())
	if room <= 0 {
		return show.Fit(body, c.MaxResultBytes, payload)
	}
	shown := show.Cut(body, "", room, payload)
	return escape.Join("", payload(shown), notice(len(shown)))
}

// payload escapes JSON so that it decodes to the same value. Unlike
// escape.JSON, it also suits an error's text and JSON that was cut short.
func payload(s string) escape.Text { return escape.Text(seal.JSON(s)) }

// Queued is a message that arrived while the model was responding.
type Queued struct {
	// EventID is the host's id for the message.
	EventID string `json:"eventId"`
	// AccountID identifies the author.
	AccountID string `json:"accountId"`
	// Content is the message's text.
	Content string `json:"content"`
}

// ConcurrentMessages returns the frame that asks the model to answer messages
// which its last reply could not have seen. It is empty if there are none.
//
// The compiler itself moves such messages after a reply that has a receipt.
// This frame is for replies without a receipt, and for messages kept out of the
// history.
func (c Config) ConcurrentMessages(messages ...Queued) escape.Text {
	if len(messages) == 0 {
		return escape.Text{}
	}
	c = c.filled()
	bounded := make([]Queued, len(messages))
	for i, m := range messages {
		bounded[i] = Queued{
			EventID:   show.CutJSON(m.EventID, c.MaxNameBytes),
			AccountID: show.CutJSON(m.AccountID, c.MaxNameBytes),
			Content:   show.CutJSON(m.Content, c.MaxTextBytes),
		}
	}
	return escape.Frame(escape.ConcurrentUserMessages, escape.Join("\n", c.Concurrent, escape.JSON(show.JSON(bounded, ""))))
}

// BackgroundWork returns the frame that tells the model that the calls with the
// given ids have ended since its last reply. It is empty if there are none, so
// the model is never told of work that did not finish.
func (c Config) BackgroundWork(callIDs ...string) escape.Text {
	if len(callIDs) == 0 {
		return escape.Text{}
	}
	c = c.filled()
	lines := []escape.Text{c.Background}
	for _, id := range callIDs {
		lines = append(lines, escape.Format("- %s", c.name(id)))
	}
	return escape.Frame(escape.BackgroundWorkUpdate, escape.Join("\n", lines...))
}
