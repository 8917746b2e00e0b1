package prompttest

import (
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// A lineDiff is a cmp.Reporter for two lists of lines. cmp's own report quotes a
// small change in pieces, which is hard to match with the file.
type lineDiff struct {
	step  cmp.PathStep
	lines []string // each starts with "-", "+" or a space
}

func (d *lineDiff) PushStep(step cmp.PathStep) { d.step = step }
func (d *lineDiff) PopStep()                   {}

func (d *lineDiff) Report(result cmp.Result) {
	want, got := d.step.Values()
	if result.Equal() {
		d.lines = append(d.lines, "  "+want.String())
		return
	}
	if want.IsValid() {
		d.lines = append(d.lines, "- "+want.String())
	}
	if got.IsValid() {
		d.lines = append(d.lines, "+ "+got.String())
	}
}

// String returns the lines that differ, with a few around each.
func (d *lineDiff) String() string {
	const around = 2
	var out []string
	for i, line := range d.lines {
		near := d.lines[max(i-around, 0):min(i+around+1, len(d.lines))]
		if slices.ContainsFunc(near, func(line string) bool { return line[0] != ' ' }) {
			out = append(out, line)
		} else if len(out) == 0 || out[len(out)-1] != "..." {
			out = append(out, "...")
		}
	}
	return strings.Join(out, "\n")
}
