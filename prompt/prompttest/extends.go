package prompttest

import (
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// Extends fails the test for each request that does not begin with the last request
// of the same agent and model, and so would lose the prompt cache. It names the
// place and the source of the change. It needs at least two such requests.
//
// Cache markers and per-request injections may move, and a fold starts afresh.
// [ExtendsBodies] makes no allowance for per-request injections or folds.
func Extends(t testing.TB, reqs ...*prompt.Request) {
	t.Helper()
	if !enough(t, reqs, 2) {
		return
	}
	earlier := predecessors(reqs)
	if slices.Max(earlier) < 0 {
		t.Errorf("prompttest: no two requests have the same agent and model, so none can extend another")
	}
	for i, before := range earlier {
		declared := reqs[i].Report().Break
		if before < 0 || declared != nil && declared.Cause == prompt.CauseFold {
			continue
		}
		previous, next := reqs[before], reqs[i]
		problem := difference(previous, next)
		if problem == "" || onlyMoved(previous, next) {
			continue
		}
		if declared != nil {
			problem += "\nThe compiler says: " + declared.String()
		}
		t.Errorf("prompttest: request %d does not extend request %d: %s", i+1, before+1, problem)
	}
}

// ExtendsBodies is like [Extends] for request bodies in the model's format,
// whatever code built them. See [cache.Explain] for what counts as a break.
func ExtendsBodies(t testing.TB, model wire.Model, bodies ...[]byte) {
	t.Helper()
	if len(bodies) < 2 {
		t.Errorf("prompttest: got %d bodies, and this check needs at least 2", len(bodies))
	}
	for i := 1; i < len(bodies); i++ {
		if problem := explain(model, bodies[i-1], bodies[i]); problem != "" {
			t.Errorf("prompttest: request %d does not extend request %d: %s", i+1, i, problem)
		}
	}
}

// difference says why next does not extend previous, or returns "" if it does.
func difference(previous, next *prompt.Request) string {
	if cacheread.CanRead(next.Model().Format) {
		return explain(next.Model(), previous.Body, next.Body)
	}
	// A format encodes equal blocks alike, so their text stands in for the bytes.
	before, after := unmarked(previous), unmarked(next)
	if strings.HasPrefix(after+"\n[", before+"\n[") { // a label must follow, not more of the last block
		return ""
	}
	return "\n" + diff(before, after)
}

// unmarked returns what req tells the model, with no cache markers.
func unmarked(req *prompt.Request) string {
	var out strings.Builder
	writeChanges(&out, nil, tools(req))
	for _, e := range entries(req) {
		out.WriteString(e.String())
	}
	return out.String()
}

// explain says why next does not extend previous, or returns "" if it does.
func explain(model wire.Model, previous, next []byte) string {
	switch found, err := cache.Explain(model, previous, next); {
	case err != nil:
		return err.Error()
	case found != nil:
		return found.String()
	}
	return ""
}

// onlyMoved reports whether the per-request blocks of previous are all that
// next fails to repeat.
func onlyMoved(previous, next *prompt.Request) bool {
	report := next.Report()
	missed := slices.ContainsFunc(report.Notices, func(n wire.Notice) bool { return n.Code == wire.CacheMiss && !n.Replayed })
	moved := slices.ContainsFunc(entries(previous), entry.moves)
	return moved && report.Break == nil && !missed && repeats(previous, next)
}

// repeats reports whether next begins with the blocks of previous, per-request blocks aside.
func repeats(previous, next *prompt.Request) bool {
	before := slices.DeleteFunc(entries(previous), entry.moves)
	after := slices.DeleteFunc(entries(next), entry.moves)
	// A per-request block may have begun a message, so where messages begin does not count.
	sameBlock := func(a, b entry) bool { return a.label == b.label && a.body == b.body }
	return len(after) >= len(before) && slices.EqualFunc(before, after[:len(before)], sameBlock)
}
