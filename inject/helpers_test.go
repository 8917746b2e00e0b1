package inject_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stet/stet/inject"
)

const beforeUser = inject.BeforeUser

// A host is a registry with its log.
type host struct {
	inject.Registry
	t   testing.TB
	log bytes.Buffer
}

func newHost(t testing.TB) *host {
	h := &host{t: t}
	h.Logger = slog.New(slog.NewTextHandler(&h.log, nil))
	return h
}

func (h *host) add(name string, m inject.Module, opts ...inject.Option) {
	h.t.Helper()
	if err := h.Add(name, m, opts...); err != nil {
		h.t.Fatal(err)
	}
}

func (h *host) gather(turn inject.Turn) []inject.Result {
	h.t.Helper()
	results, err := h.Gather(h.t.Context(), turn)
	if err != nil {
		h.t.Fatal(err)
	}
	return results
}

// want gathers and compares each result's source and texts, as in "a:one,two", or "a!" for a failure.
func (h *host) want(turn inject.Turn, want ...string) []inject.Result {
	h.t.Helper()
	results := h.gather(turn)
	equal(h.t, summarize(results), want)
	return results
}

func (h *host) wantLogged(text string, times int) {
	h.t.Helper()
	if got := strings.Count(h.log.String(), text); got != times {
		h.t.Errorf("%q was logged %d times, want %d:\n%s", text, got, times, &h.log)
	}
}

func summarize(results []inject.Result) (lines []string) {
	for _, r := range results {
		var texts []string
		for _, in := range r.Injections {
			texts = append(texts, in.Text)
		}
		mark := ":"
		if r.Err != nil {
			mark = "!"
		}
		lines = append(lines, r.Source+mark+strings.Join(texts, ","))
	}
	return lines
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(inject.Result{}, "Took")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func gives(injections ...inject.Injection) inject.Func {
	return func(context.Context, inject.Turn) ([]inject.Injection, error) { return injections, nil }
}

func says(text string) inject.Func { return gives(inject.Injection{Text: text}) }

// fails returns an answer along with its error, which must not be used.
func fails(err error) inject.Func {
	return func(context.Context, inject.Turn) ([]inject.Injection, error) {
		return []inject.Injection{{Text: "partial", Position: beforeUser}}, err
	}
}

func panics(context.Context, inject.Turn) ([]inject.Injection, error) { panic("boom") }

type declarer struct {
	inject.Func
	terms *inject.Terms
}

func (d declarer) Terms() *inject.Terms { return d.terms }

func (d declarer) Inject(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
	inject.Declare(ctx, d.terms)
	return d.Func(ctx, turn)
}
