package attach

import (
	"fmt"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/show"
)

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
