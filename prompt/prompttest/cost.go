package prompttest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/internal/tokens"
)

// Budget fails the test if any of reqs passes a limit, in estimated tokens. A key
// of limits is "request" for the whole, "tools" for all tool definitions, or a
// source such as "section:rules", "module:plan" or "tool:read". A source counts
// with all that it has in the request, old copies and tool results included.
//
// A key that none of reqs has also fails the test, since it limits nothing.
func Budget(t testing.TB, limits map[string]int, reqs ...*prompt.Request) {
	t.Helper()
	if !enough(t, reqs, 1) {
		return
	}
	if len(limits) == 0 {
		t.Errorf(`prompttest: the budget has no limits: give one, such as {"request": 8000}`)
	}
	type peak struct{ tokens, request int }
	peaks := map[string]peak{}
	for i, req := range reqs {
		for key, size := range sizes(req.Report()) {
			if old, seen := peaks[key]; !seen || size > old.tokens {
				peaks[key] = peak{size, i + 1}
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(limits)) {
		switch most, found := peaks[key]; {
		case !found:
			t.Errorf("prompttest: the budget names %q, which no request has: use one of %q", key, slices.Sorted(maps.Keys(peaks)))
		case most.tokens > limits[key]:
			t.Errorf("prompttest: in request %d, %q has about %d tokens, %d over its budget of %d: shorten it, or raise the budget",
				most.request, key, most.tokens, most.tokens-limits[key], limits[key])
		}
	}
}

func sizes(report prompt.Report) map[string]int {
	sizes := map[string]int{"request": report.Tokens}
	for _, b := range report.Blocks {
		sizes[b.Source] += b.Tokens
		if b.Place == "tools" {
			sizes["tools"] += b.Tokens
		}
	}
	return sizes
}

// costChange says how many tokens each source gained or lost between two golden
// files. It counts their text anew, so the files need not hold any estimate.
func costChange(model, before, after string) string {
	estimator := tokens.For(model)
	old, now := textBySource(before), textBySource(after)
	all := maps.Clone(old)
	maps.Copy(all, now)
	var lines strings.Builder
	total := 0
	for _, source := range slices.Sorted(maps.Keys(all)) {
		was, is := estimator.Text(strings.Join(old[source], "")), estimator.Text(strings.Join(now[source], ""))
		if was != is {
			fmt.Fprintf(&lines, "\n\t%+6d  %s (%d to %d)", is-was, source, was, is)
		}
		total += is - was
	}
	if lines.Len() == 0 {
		return ""
	}
	return fmt.Sprintf("\nEstimated tokens of text, %+d in all:%s", total, &lines)
}

const wordPattern = `("(?:[^"\\]|\\.)*"|[^ ,]+)`

var (
	definitionLabel = regexp.MustCompile(`^\[(tool|setting)\] ` + wordPattern)
	blockLabel      = regexp.MustCompile(` from ` + wordPattern + `(?:, [a-z ]+)*$`)
)

// textBySource returns the lines of prompt text in a golden file.
func textBySource(golden string) map[string][]string {
	texts := map[string][]string{}
	source := ""
	for line := range strings.Lines(golden) {
		label := strings.TrimSpace(line)
		if text, isText := strings.CutPrefix(line, "|"); isText && source != "" {
			texts[source] = append(texts[source], strings.TrimPrefix(text, " "))
		} else if m := definitionLabel.FindStringSubmatch(label); m != nil {
			source = m[1] + ":" + m[2]
		} else if m := blockLabel.FindStringSubmatch(label); m != nil {
			source = m[1]
		} else if strings.HasSuffix(label, " data") {
			source = "" // a signature, say, which is no text
		}
	}
	return texts
}
