package attach

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/history"
)

// A Message is what a user sent. It needs text or an attachment.
type Message struct {
	// Sender is the author's account id, if the host has authenticated one.
	Sender string
	// Text is what the user typed.
	Text string
	// Window is what the user had on screen.
	Window Window
	// Attachments are the files that came with the message.
	Attachments []Attachment
}

// An Attachment describes a file that the host holds. Its content is never put
// in the prompt; to show the model a file, use [history.File].
type Attachment struct {
	// ID is what the model asks for the file by. An attachment that repeats an ID
	// is dropped.
	ID string
	// Name is the file's name.
	Name string
	// Type is a MIME type, or empty if unknown.
	Type string
	// Size is in bytes.
	Size int64
}

// User returns the message to store: sender, text, window and attachments, with
// blank lines between. The error is a [*FieldError].
func (c Config) User(m Message) (history.Message, error) {
	c = c.filled()
	switch {
	case len(m.Text) > c.MaxTextBytes:
		return history.Message{}, overLimit("Text", len(m.Text), "bytes", "MaxTextBytes", c.MaxTextBytes)
	case isBlank(m.Text) && len(m.Attachments) == 0:
		return history.Message{}, field.Errorf("Text", "is blank, and nothing is attached")
	}
	sender, err := c.sender(m.Sender)
	if err != nil {
		return history.Message{}, err
	}
	window, err := c.window(m.Window)
	if err != nil {
		return history.Message{}, err
	}
	files, err := c.attachments(m.Attachments)
	if err != nil {
		return history.Message{}, err
	}

	if isBlank(m.Text) {
		return byUser(history.Frame(escape.Join("\n\n", sender, window, files))), nil
	}
	// The frames carry the blank lines, so that the text stays as it was typed.
	var blocks []history.Block
	if !sender.IsZero() {
		blocks = append(blocks, history.Frame(escape.Format("%s\n\n", sender)))
	}
	blocks = append(blocks, history.Text(m.Text))
	if after := escape.Join("\n\n", window, files); !after.IsZero() {
		blocks = append(blocks, history.Frame(escape.Format("\n\n%s", after)))
	}
	return byUser(blocks...), nil
}

func byUser(blocks ...history.Block) history.Message {
	return history.Message{Role: history.RoleUser, Actor: history.ActorUser, Blocks: blocks}
}

func (c Config) sender(id string) (escape.Text, error) {
	if id == "" {
		return escape.Text{}, nil
	}
	if err := c.checkID("Sender", id); err != nil {
		return escape.Text{}, err
	}
	return escape.Frame(escape.MessageSender, escape.JSON(`{"accountId":`+show.JSON(id, "")+`}`)), nil
}

func (c Config) attachments(files []Attachment) (escape.Text, error) {
	if len(files) == 0 {
		return escape.Text{}, nil
	}
	lines := []escape.Text{c.Attachments}
	seen := make(map[string]bool)
	for i, f := range files {
		if err := c.checkID(fmt.Sprintf("Attachments[%d].ID", i), f.ID); err != nil {
			return escape.Text{}, err
		}
		if f.Size < 0 {
			return escape.Text{}, field.Errorf(fmt.Sprintf("Attachments[%d].Size", i), "is negative")
		}
		if seen[f.ID] {
			continue
		}
		seen[f.ID] = true
		if len(seen) <= c.MaxAttachments {
			lines = append(lines, escape.Format(`- "%s" (%s, %s bytes) — attachment id %s`,
				c.name(f.Name), c.name(cmp.Or(f.Type, "unknown type")), escape.Trust(strconv.FormatInt(f.Size, 10)), escape.Line(f.ID)))
		}
	}
	if len(seen) > c.MaxAttachments {
		return escape.Text{}, overLimit("Attachments", len(seen), "files", "MaxAttachments", c.MaxAttachments)
	}
	return escape.Frame(escape.Attachments, escape.Join("\n", lines...)), nil
}
