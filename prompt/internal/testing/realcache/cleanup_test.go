package realcache

import (
	"fmt"
	"testing"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/testing/llamatest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
)

// One byte of text is one token here, so the blocks that the report calls new give
// the count to expect. The chat template adds a few tokens around each message.
func TestCleanupRecomputesWhatItDeclares(t *testing.T) {
	const templateTokens = 12
	url := llamatest.Start(t)
	model := openai.LlamaCpp("tiny")
	model.Cache.ReadPrice = 0.1 // so that old copies have a price
	c, err := prompt.New(model, prompt.MaxTokens(4), prompt.Strict())
	check(t, err)

	in := prompt.Input{
		System: []system.Section{{Name: "rules", Text: escape.Trust(rules())}},
		Now:    time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC),
	}
	cleanups, previous := 0, 0
	for turn := range 24 {
		found := sized(fmt.Sprintf("Finding %d.", turn/2), 1200)
		in.Context = []inject.Result{{Source: "search", Injections: []inject.Injection{{Text: found}}}}
		in.History = append(in.History, history.UserText(question(turn)))
		in.Now = in.Now.Add(time.Minute)
		req, err := c.Compile(in)
		check(t, err)
		reply, err := req.Accept(post(t, url+req.Path, req.Header, req.Body))
		check(t, err)
		in.History = append(in.History, reply.Message)

		report, usage := req.Report(), reply.Usage
		if report.Break == nil {
			if usage.CacheRead < previous {
				t.Errorf("turn %d declares no break, and reuses %d of %d tokens", turn, usage.CacheRead, previous)
			}
		} else {
			cleanups++
			declared, blocks := newText(report)
			computed := usage.Input - usage.CacheRead
			t.Logf("turn %d: %d of %d tokens computed, for %d bytes in %d new blocks", turn, computed, usage.Input, declared, blocks)
			if report.Break.Cause != prompt.CauseCleanup || computed < declared || computed > declared+templateTokens*(blocks+1) {
				t.Errorf("turn %d does not compute what it declares: %v", turn, report)
			}
		}
		previous = usage.Input
	}
	if cleanups < 3 {
		t.Errorf("only %d clean-ups", cleanups)
	}
}

// newText returns the bytes of the blocks that a report calls new, and their number.
func newText(report prompt.Report) (bytes, blocks int) {
	for _, b := range report.Blocks {
		if b.New {
			bytes += len(b.Text)
			blocks++
		}
	}
	return bytes, blocks
}
