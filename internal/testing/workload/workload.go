// Package workload makes the conversation that the speed benchmarks compile: a
// coding agent with 20 tools and a clock, in messages of about 1 KB, of which
// 80% are tool calls and results.
package workload

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// Plain returns the input for n messages, which have no receipts. If n is odd
// the last is the user's. A shorter history is a prefix of a longer one.
func Plain(n int) prompt.Input {
	r := rand.New(rand.NewPCG(1, 1))
	in := prompt.Input{System: []system.Section{{Name: "agent", Text: escape.Trust(fill(r, prose, 4000))}}, Context: Clock(n)}
	for i := range 20 {
		in.Tools = append(in.Tools, history.Tool{
			Name: fmt.Sprintf("tool_%02d", i), Description: fill(r, prose, 300),
			Schema: `{"type":"object","properties":{"path":{"type":"string","description":"The file, from the root of the repository."},` +
				`"content":{"type":"string","description":"The new text."},"line":{"type":"integer"}},"required":["path"]}`,
		})
	}
	for i := range n {
		var m history.Message
		switch step := i % 10; {
		case step == 0:
			m = history.UserText(fill(r, prose, 1000))
		case step == 9:
			m = history.Assistant(history.Text(fill(r, prose, 1000)))
		case step%2 == 1:
			var content strings.Builder
			enc := json.NewEncoder(&content)
			enc.SetEscapeHTML(false)           // as a model writes it
			_ = enc.Encode(fill(r, code, 850)) // a string always encodes
			args := fmt.Sprintf(`{"path":"store/index_%d.go","line":%d,"content":%s}`, i, r.IntN(900), strings.TrimSpace(content.String()))
			m = history.Assistant(history.Call(callID(i), in.Tools[r.IntN(20)].Name, args))
		default:
			m = history.User(history.Result(callID(i-1), fill(r, code, 1000)))
		}
		in.History = append(in.History, m)
	}
	return in
}

// New is like Plain, but every reply has the receipt that model's compiler gave it.
func New(model wire.Model, n int) (prompt.Input, error) {
	model.Format = bodiless{model.Format}
	model.MaxBodyBytes = 0
	c, err := prompt.New(model)
	if err != nil {
		return prompt.Input{}, err
	}
	in, memo := Plain(n), new(prompt.Memo)
	for i := 1; i < n; i += 2 {
		turn := Prefix(in, i)
		turn.Memo = memo
		req, err := c.Compile(turn)
		if err != nil {
			return prompt.Input{}, err
		}
		in.History[i] = req.AcceptReply(wire.Reply{Message: in.History[i], Usage: wire.Usage{Input: 3000 + 280*i}}).Message
	}
	return in, nil
}

// Prefix returns the input as it was when the history had n messages.
func Prefix(in prompt.Input, n int) prompt.Input {
	in.History = in.History[:n:n]
	in.Context = Clock(n)
	return in
}

// Clock returns what modules say after n messages. It changes with each user turn.
func Clock(n int) []inject.Result {
	turn := max(n-1, 0) / 10
	return []inject.Result{{Source: "clock", Injections: []inject.Injection{{Text: fmt.Sprintf("It is %02d:%02d on day %d.", turn/4%24, turn%4*15, turn/96+1)}}}}
}

// bodiless saves writing the thousands of bodies that only lead up to the one measured.
type bodiless struct{ wire.Format }

func (bodiless) AppendMessage(dst []byte, _ *wire.Model, _ *wire.Message) []byte { return dst }

func (f bodiless) CanMark(role history.Role, b *wire.Block) bool {
	marker, ok := f.Format.(wire.Marker)
	return ok && marker.CanMark(role, b)
}

func callID(i int) string { return fmt.Sprintf("toolu_01%022d", i) }

func fill(r *rand.Rand, lines []string, size int) string {
	var text strings.Builder
	for text.Len() < size-20 {
		text.WriteString(lines[r.IntN(len(lines))])
	}
	return text.String()
}

var prose = []string{
	"The index is rebuilt on every start, which takes too long for large stores. ",
	"Please keep the exported API as it is, and add a test for the empty case. ",
	"I changed `Lookup` to return early — the \"miss\" path no longer allocates.\n\n",
	"- Check the error from Close before renaming the file.\n",
	"Two callers still pass a nil context; both are in the migration tool. ",
}

var code = []string{
	"func (s *Store) Lookup(ctx context.Context, key string) (Entry, error) {\n",
	"\tfor i := 0; i < len(s.shards) && ctx.Err() == nil; i++ {\n",
	"\t\tif err := s.shards[i].load(ctx); err != nil {\n",
	"\t\t\treturn Entry{}, fmt.Errorf(\"loading shard %d: %w\", i, err)\n",
	"\t\t}\n",
	"\t// Entries are sorted by key, so the search can stop at the first larger one.\n",
	"\tentry, ok := <-s.results\n",
	"\ts.log.Debug(\"lookup\", \"key\", key, \"hits\", s.hits.Load())\n",
	"\tdefer s.mu.Unlock()\n",
	"}\n\n",
}
