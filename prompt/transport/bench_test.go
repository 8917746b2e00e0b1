//go:build unix

package transport_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/transport"
)

// frozenStore stops taking records, so that a benchmark's conversation does not grow.
type frozenStore struct {
	transport.MemoryStore
	frozen bool
}

func (s *frozenStore) Append(ctx context.Context, conversation, record string) error {
	if s.frozen {
		return nil
	}
	return s.MemoryStore.Append(ctx, conversation, record)
}

// BenchmarkRoundTrip measures all that the Transport adds to a request of 100 KB,
// with 12 tools and 30 tool steps, and to its reply. The host drops thinking, and the
// network is a function call.
func BenchmarkRoundTrip(b *testing.B) {
	models := map[string]bool{
		"claude-sonnet-4-6": true, "us.anthropic.claude-opus-5-5": true, "gemini-2.5-flash": true, "gpt-5": true, "gpt-5.6": true,
	}
	for _, target := range host.Targets() {
		if !models[target.Model.ID] {
			continue
		}
		for _, mode := range []string{"observe", "repair", "repair with a fault", "remember", "remember with a clock"} {
			b.Run(target.Format+"/"+mode, func(b *testing.B) { benchmarkRoundTrip(b, target, mode) })
		}
	}
}

func benchmarkRoundTrip(b *testing.B, target host.Target, mode string) {
	var reply []byte
	var refusedSize int64
	var base roundTripper = func(r *http.Request) (*http.Response, error) {
		n, err := io.Copy(io.Discard, r.Body)
		if n == refusedSize {
			refusedSize = 0
			return refuse("Bad request."), nil
		}
		return respond(http.StatusOK, "application/json", strings.NewReader(string(reply))), err
	}
	store := new(frozenStore)
	tr := &transport.Transport{Base: &base, Store: store, Logger: quiet, ObserveOnly: mode == "observe"}
	ctx := b.Context()
	if strings.HasPrefix(mode, "remember") {
		ctx = transport.WithConversation(ctx, "chat")
	}
	var tools []history.Tool
	for i := range 12 {
		schema := `{"type":"object","properties":{"shelf":{"type":"integer","description":"The number of the shelf."}}}`
		tools = append(tools, history.Tool{Name: fmt.Sprint("tool", i), Description: prose("Looks up a shelf.", 400), Schema: schema})
	}
	msgs := []history.Message{history.UserText("Check the stock.")}
	system := func(step int) string {
		if mode == "remember with a clock" {
			return prose("You keep the stock.", 8000) + fmt.Sprintf("\nIt is 09:%02d.", step)
		}
		return prose("You keep the stock.", 8000)
	}
	var path, body string
	for i := range 30 {
		call := judge.Call{ID: fmt.Sprint("call", i), Name: "tool1", Args: fmt.Sprintf(`{"shelf":%d}`, i)}
		reply, _ = target.Reply(new(judge.Request), judge.Answer{Thinks: target.Thinks, Text: "Let me look.", Calls: []judge.Call{call}})
		path, body = encode(b, target.Model, system(i), tools, msgs)
		post(b, ctx, tr, path, body)
		result := history.Block{Kind: history.KindResult, ID: call.ID, Name: call.Name,
			Text: strings.Repeat("12 \"HB\" pencils, boxed\n", 105)}
		msgs = append(msgs, history.Assistant(history.Text("Let me look."), history.Call(call.ID, call.Name, call.Args)),
			history.User(result))
	}
	if mode == "repair with a fault" {
		msgs[len(msgs)-1] = history.UserText("Go on.")
	}
	path, body = encode(b, target.Model, system(30), tools, msgs)
	if mode == "repair with a fault" { // the provider confirms it once
		tr.NoMarkers, refusedSize = true, int64(len(body))
		post(b, ctx, tr, path, body)
		tr.NoMarkers = false
	}
	store.frozen = true
	start := cpuTime()
	for b.Loop() {
		post(b, ctx, tr, path, body)
	}
	b.ReportMetric(float64(cpuTime()-start)/float64(b.N)/1e6, "cpu-ms/op")
	b.ReportMetric(float64(len(body))/1000, "KB")
}

// cpuTime returns the processor time that the process has used, which other load on the machine does not stretch.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkAfterSideRequests measures a small follow-up, after side requests of the same name whose replies had thinking.
func BenchmarkAfterSideRequests(b *testing.B) {
	type otherStore struct{ *transport.MemoryStore }
	for _, sides := range []int{0, 100, 10_000} {
		memory, p := new(transport.MemoryStore), &script{reply: thoughtfulReply}
		ctx := transport.WithConversation(b.Context(), "chat")
		tr := &transport.Transport{Base: p, Store: memory, Logger: quiet}
		for i := range sides {
			post(b, ctx, tr, "/v1/messages", strings.Replace(hello, "hi", fmt.Sprint("Task ", i), 1))
		}
		post(b, ctx, tr, "/v1/messages", hello)
		p.reply = helloReply // which is not stored
		for name, store := range map[string]transport.Store{"MemoryStore": memory, "another Store": otherStore{memory}} {
			b.Run(fmt.Sprint(name, "/", sides), func(b *testing.B) {
				tr := &transport.Transport{Base: p, Store: store, Logger: quiet}
				start := cpuTime()
				for b.Loop() {
					post(b, ctx, tr, "/v1/messages", followUp)
				}
				b.ReportMetric(float64(cpuTime()-start)/float64(b.N)/1e6, "cpu-ms/op")
			})
		}
	}
}
