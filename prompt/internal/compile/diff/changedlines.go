package diff

import (
	"fmt"
	"strings"

	"github.com/stet/stet/internal/clip"
)

// explainChange says how a fixed section changed, and what to do. A change of a line
// or two is most often a value in a prompt file, such as the date, which will change again.
func explainChange(before, after string) string {
	const (
		mostLines = 2
		remedy    = "; mark it Live to have changes appended"
	)
	old, now := strings.Split(before, "\n"), strings.Split(after, "\n")
	for len(old) > 0 && len(now) > 0 && old[len(old)-1] == now[len(now)-1] {
		old = old[:len(old)-1]
		now = now[:len(now)-1]
	}
	var changed []string
	for i := 0; i < max(len(old), len(now)) && len(changed) <= mostLines; i++ {
		switch {
		case i >= len(old) || i >= len(now):
			changed = append(changed, fmt.Sprint("line ", i+1))
		case old[i] != now[i]:
			changed = append(changed, fmt.Sprint("line ", i+1, sharedStart(old[i], now[i])))
		}
	}
	if len(changed) > mostLines {
		return "its text changed" + remedy
	}
	return "only its " + strings.Join(changed, " and ") + " changed" + remedy
}

// sharedStart quotes the words with which both lines begin. What follows may be
// a user's data, which does not belong in a log.
func sharedStart(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	shared := clip.Bytes(a[:strings.LastIndexByte(a[:n], ' ')+1], 40)
	if strings.TrimSpace(shared) == "" {
		return ""
	}
	return fmt.Sprintf(" (%q)", shared+"…")
}
