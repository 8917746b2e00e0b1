package attach

import (
	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/show"
)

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
