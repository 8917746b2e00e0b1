package prompt_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stet/stet/internal/testing/workload"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

func benchModel() wire.Model {
	model := anthropic.Model("claude-opus-5-5")
	model.MaxBodyBytes, model.Window = 0, 0 // the largest sizes are past any provider's limits
	return model
}

// warmTurns is how many turns, around the size named, a memo is timed on before
// it is primed again.
const warmTurns = 50

func BenchmarkCompile(b *testing.B) {
	sizes := []int{100, 1000, 10000}
	c := must(prompt.New(benchModel()))
	inputs := map[int]prompt.Input{} // all made first, so that every row runs beside the same heap
	for _, n := range sizes {
		inputs[n] = must(workload.New(benchModel(), n+warmTurns+1))
	}
	each := func(name string, run func(b *testing.B, in prompt.Input, n int, body []byte)) {
		for _, n := range sizes {
			b.Run(name+"/"+strconv.Itoa(n), func(b *testing.B) {
				req := must(c.Compile(workload.Prefix(inputs[n], n+1)))
				if report := req.Report(); report.Break != nil || report.Kept == 0 {
					b.Fatalf("the workload's receipts do not hold: %v", report)
				}
				b.SetBytes(int64(len(req.Body)))
				b.ReportAllocs()
				run(b, inputs[n], n+1, req.Body)
				b.ReportMetric(float64(len(req.Body)), "body-B")
			})
		}
	}
	each("cold", func(b *testing.B, in prompt.Input, n int, _ []byte) {
		benchCold(b, c, in, n)
	})
	each("warm", func(b *testing.B, in prompt.Input, n int, _ []byte) {
		benchWarm(b, c, in, n, warmTurns)
	})
	each("json", func(b *testing.B, _ prompt.Input, _ int, body []byte) {
		var plain workload.Body
		if err := json.Unmarshal(body, &plain); err != nil {
			b.Fatal(err)
		}
		benchJSON(b, &plain, body)
	})
}

// BenchmarkScale shows that time and memory are linear: compare ns/message and B/op across sizes.
func BenchmarkScale(b *testing.B) {
	c := must(prompt.New(benchModel()))
	for _, shape := range []struct {
		name  string
		input func(n int) prompt.Input
	}{
		{"valid", func(n int) prompt.Input { return withReceipts(c, workload.Plain(n+1)) }},
		{"void", func(n int) prompt.Input {
			in := withReceipts(c, workload.Plain(n+1))
			in.History[0] = history.UserText("Edited.")
			return in
		}},
		{"parallel", func(n int) prompt.Input { return withReceipts(c, parallelCalls(n)) }},
	} {
		for _, n := range []int{1000, 10000, 100000} {
			b.Run(fmt.Sprint(shape.name, "/", n), func(b *testing.B) {
				in := shape.input(n)
				b.ReportAllocs()
				var req *prompt.Request
				for b.Loop() {
					req = must(c.Compile(in))
				}
				void := slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Code == wire.VoidReceipt })
				if void != (shape.name == "void") {
					b.Fatalf("void receipts: %v", void)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(len(in.History)), "ns/message")
				b.ReportMetric(float64(len(req.Body)), "body-B")
			})
		}
	}
}

// parallelCalls returns about n messages: replies of 1,000 calls, each answered
// in a message of its own and in reverse order.
func parallelCalls(n int) prompt.Input {
	in := workload.Plain(3)
	call, result := in.History[1].Blocks[0], in.History[2].Blocks[0]
	for in.History = in.History[:1]; len(in.History) < n; {
		reply, results := history.Assistant(), make([]history.Message, 1000)
		for i := range results {
			call.ID = fmt.Sprint("call_", len(in.History), "_", i)
			reply.Blocks, results[len(results)-1-i] = append(reply.Blocks, call), history.User(history.Result(call.ID, result.Text))
		}
		in.History = append(append(in.History, reply), results...)
	}
	return in
}

// withReceipts gives every reply a valid receipt in one pass, where compiling
// each of 50,000 turns would take hours. They are copies of the first, so the
// request is also declared a break, which is the dearer path.
func withReceipts(c *prompt.Compiler, in prompt.Input) prompt.Input {
	var r receipt.Receipt
	if err := r.Decode(must(c.Compile(workload.Prefix(in, 1))).AcceptReply(wire.Reply{}).Message.Receipt); err != nil {
		panic(err)
	}
	clock, model := r.Entries, c.Model()
	ledger := replay.New("", replay.Lane("", &model), replay.Folds{})
	for i := range in.History {
		if m := &in.History[i]; m.Role == history.RoleAssistant {
			if err := ledger.Read(in.History[:i]); err != nil {
				panic(err)
			}
			r.Seen, r.Sums.History, r.Sums.Last = i, ledger.History(i), ledger.Last()
			replay.DigestReply(&r.Sums, m)
			if r.Entries = nil; i%10 == 1 {
				r.Entries = clock
			}
			m.Issuer, m.Receipt, r.Base = model.Issuer(), r.String(), ""
		}
	}
	return in
}
