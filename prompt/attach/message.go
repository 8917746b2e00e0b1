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
	var sender escape.Text
	if m.Sender != "" {
		if err := field.CheckID("Sender", m.Sender, c.MaxNameBytes); err != nil {
			return history.Message{}, err
		}
		sender = escape.Frame(escape.MessageSender, escape.JSON(`{"accountId":`+show.JSON(m.Sender, "")+`}`))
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

func (c Config) attachments(files []Attachment) (escape.Text, error) {
	if len(files) == 0 {
		return escape.Text{}, nil
	}
	lines := []escape.Text{c.Attachments}
	seen := make(map[string]bool)
	for i, f := range files {
		if err := field.CheckID(fmt.Sprintf("Attachments[%d].ID", i), f.ID, c.MaxNameBytes); err != nil {
			return escape.Text{}, err
		}
		if f.Size < 0 {
			return escape.Text{}, field.Errorf(fmt.Sprintf("Attachments[%d].Size", i), "is negative")
		}
		if !seen[f.ID] {
			lines = append(lines, escape.Format(`- "%s" (%s, %s bytes) — attachment id %s`,
				c.name(f.Name), c.name(cmp.Or(f.Type, "unknown type")), escape.Trust(strconv.FormatInt(f.Size, 10)), escape.Line(f.ID)))
		}
		seen[f.ID] = true
	}
	if len(seen) > c.MaxAttachments {
		return escape.Text{}, overLimit("Attachments", len(seen), "files", "MaxAttachments", c.MaxAttachments)
	}
	return escape.Frame(escape.Attachments, escape.Join("\n", lines...)), nil
}

// A Window is what the user had on screen. Each field that is set gives a line.
// A Window with no URL, Draft or Lines is not shown at all.
type Window struct {
	// URL is the address of the open page.
	URL string
	// Title is the title of that page.
	Title string
	// View says how the page is shown, such as "document" or "discussions".
	View string
	// SidePanel names the open side panel.
	SidePanel string
	// Comment is the id of the open comment.
	Comment string
	// Block is the id of the focused block.
	Block string
	// Start is the offset in Block at which the selection starts.
	Start int
	// End is the offset in Block at which the selection ends, or 0 for no
	// selection.
	End int
	// Draft says that an unpublished draft is open.
	Draft bool
	// Editing names the document that the draft will replace.
	Editing string

	// Lines is anything else, a line each, such as "Open file: main.go".
	Lines []string
}

func (c Config) window(w Window) (escape.Text, error) {
	if w.URL == "" && !w.Draft && len(w.Lines) == 0 {
		return escape.Text{}, nil
	}
	selection := ""
	switch {
	case w.Start < 0 || w.End < w.Start:
		return escape.Text{}, field.Errorf("Window.Start", "is %d; it must be from 0 to Window.End, %d", w.Start, w.End)
	case w.End > 0:
		selection = fmt.Sprintf("[%d:%d]", w.Start, w.End)
	}

	var lines []escape.Text
	add := func(before, value, after string) {
		if !isBlank(value) {
			fitted := show.Fit(value, c.MaxLineBytes-len(before)-len(after), escape.Line)
			lines = append(lines, escape.Join("", escape.Trust(before), fitted, escape.Trust(after)))
		}
	}
	add("URL: ", w.URL, "")
	add(`Title: "`, w.Title, `"`)
	add("View: ", w.View, "")
	add("Side panel: ", w.SidePanel, "")
	add("Open comment: ", w.Comment, "")
	add("Focused block: ", w.Block, selection)
	if w.Draft {
		lines = append(lines, c.Draft)
	}
	add("Editing document: ", w.Editing, "")
	if n := len(lines) + len(w.Lines); n > c.MaxWindowLines {
		return escape.Text{}, overLimit("Window", n, "lines", "MaxWindowLines", c.MaxWindowLines)
	}
	for _, line := range w.Lines {
		add("", line, "")
	}
	if len(lines) == 0 {
		return escape.Text{}, nil
	}
	return escape.Frame(escape.WindowContext, escape.Format("## Current window\n%s\n\n%s", escape.Join("\n", lines...), c.Window)), nil
}
