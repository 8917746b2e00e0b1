package title

import (
	"errors"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// ErrNoText means that there is nothing yet to name a conversation after.
var ErrNoText = errors.New("title: the conversation's first messages have no text")

// maxTokens leaves room for a model whose thinking cannot be turned off.
const maxTokens = 1024

// Request returns the request that asks model for the title of msgs, or
// [ErrNoText]. Options, such as a stream, apply over the request's own.
//
// Its one message is a <conversation_digest> frame with the text of the first
// messages, without frames, tool traffic, thinking or the host's own messages.
func (c Config) Request(model wire.Model, msgs []history.Message, opts ...prompt.Option) (*prompt.Request, error) {
	digest := c.digest(msgs)
	if digest.IsZero() {
		return nil, ErrNoText
	}
	compiler, err := prompt.New(model, append([]prompt.Option{prompt.Effort("none"), prompt.MaxTokens(maxTokens)}, opts...)...)
	if err != nil {
		return nil, err
	}
	return compiler.Compile(prompt.Input{
		System:  []system.Section{{Name: "title", Text: c.filled().Instructions}},
		History: []history.Message{history.User(history.Frame(digest))},
	})
}

// digest is empty if there is nothing to put in it. Each message is put on one
// line after "User: " or "Assistant: ", so that none can pose as another.
func (c Config) digest(msgs []history.Message) escape.Text {
	c = c.filled()
	var entries []string
	for _, m := range msgs[:min(len(msgs), c.MaxMessages)] {
		switch text := show.OneLine(m.Text()); {
		case text == "" || m.Actor == history.ActorSystem:
		case m.Role == history.RoleUser:
			entries = append(entries, "User: "+show.Cut(text, "…", c.MaxUserBytes, escape.Free))
		case m.Role == history.RoleAssistant:
			entries = append(entries, "Assistant: "+show.Cut(text, "…", c.MaxAssistantBytes, escape.Free))
		}
	}
	if len(entries) == 0 {
		return escape.Text{}
	}
	return escape.Frame(escape.ConversationDigest, show.Fit(strings.Join(entries, "\n\n"), c.MaxDigestBytes, escape.Free))
}
