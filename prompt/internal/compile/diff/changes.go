package diff

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
)

const (
	// maxChanges bounds the changes that a model has to apply to the last whole copy of a state.
	maxChanges = 20
	// maxContext is the most unchanged lines that are shown on each side of a change.
	maxContext = 3
)

// asChange makes e, the new state of u, show only the lines that differ from what the
// model has seen. It leaves e whole if that would be clearer, or not much longer.
func (p *planner) asChange(e *receipt.Entry, u *replay.Unit) {
	isOneText := len(u.Shown) == 1 && len(p.want.byKey[e.Key]) == 1 && len(u.Shown[0].Media)+len(e.Media) == 0
	if !p.want.diffs[e.Key] || p.Held || !isOneText || !receipt.Holds(u.Shown) || u.Changes >= maxChanges {
		return
	}
	oldHead, oldBody := splitFrame(u.Shown[0].Text)
	newHead, newBody := splitFrame(e.Text)
	if oldHead != newHead {
		return
	}
	lines, ok := changedLines(oldBody, newBody)
	if !ok || p.Escaper.Again(lines, nil) != lines { // lines that were apart may spell a tag together
		return
	}
	change := words.Changes(e.Source, e.Name, words.FrameTag(e.Text), lines)
	frameBytes := len(change) - len(lines)
	changed := u.ChangeBytes - u.Changes*frameBytes + len(lines) // the lines alone, since the last whole copy
	if changed <= len(newBody)/2 && len(change) < len(e.Text) {
		e.Change = change
		e.Host = e.Host && u.Shown[0].Host
	}
}

// splitFrame returns the opening tag of a frame, and the lines between its tags.
func splitFrame(frame string) (head, body string) {
	head, body, _ = strings.Cut(frame, "\n")
	return head, body[:strings.LastIndexByte(body, '\n')+1]
}

// changedLines returns the removed and the added lines, with just enough unchanged
// ones around them that each change fits one place alone. It reports false if
// maxContext lines are not enough for that.
func changedLines(before, after string) (string, bool) {
	edits := udiff.Lines(before, after)
	for context := range maxContext + 1 {
		unified, err := udiff.ToUnifiedDiff("", "", before, edits, context)
		if err != nil {
			return "", false
		}
		if lines, ok := writeHunks(before, unified.Hunks); ok {
			return lines, true
		}
	}
	return "", false
}

// writeHunks reports false if the old lines of a hunk do not stand exactly once in before.
func writeHunks(before string, hunks []*udiff.Hunk) (string, bool) {
	signs := map[udiff.OpKind]string{udiff.Delete: "- ", udiff.Insert: "+ ", udiff.Equal: "  "}
	before = "\n" + before // so that every line follows a line break
	written := make([]string, len(hunks))
	for i, hunk := range hunks {
		var shown, old strings.Builder
		old.WriteString("\n")
		for _, line := range hunk.Lines {
			shown.WriteString(signs[line.Kind] + line.Content)
			if line.Kind != udiff.Insert {
				old.WriteString(line.Content)
			}
		}
		if strings.Index(before, old.String()) != strings.LastIndex(before, old.String()) {
			return "", false
		}
		written[i] = shown.String()
	}
	return strings.TrimSuffix(strings.Join(written, words.ChangeGap), "\n"), true
}
