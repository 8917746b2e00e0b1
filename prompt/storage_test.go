package prompt_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// A storageCase changes a host's input before each turn.
type storageCase struct {
	name   string
	model  wire.Model
	change func(in *prompt.Input, turn int)
}

func storageCases() []storageCase {
	tools := make([]history.Tool, 12)
	for i := range tools {
		tools[i] = history.Tool{Name: fmt.Sprint("tool_", i), Description: strings.Repeat(fmt.Sprint("Does job ", i, ". "), 25),
			Schema: `{"type":"object","properties":{"path":{"type":"string","description":"Where to work."}},"required":["path"]}`}
	}
	rules := system.Section{Name: "rules", Text: escape.Trust(strings.Repeat("Be thorough and brief. ", 350))}
	now := func(turn int) string { return fmt.Sprintf("The time is %02d:%02d.", turn/60, turn%60) }
	steady := func(in *prompt.Input, _ int) {
		in.System = []system.Section{rules}
		in.Tools = tools
	}
	clock := func(in *prompt.Input, turn int) {
		in.System = []system.Section{rules, {Name: "clock", Text: escape.Trust(now(turn))}}
	}
	toggle := func(in *prompt.Input, turn int) { in.Tools = slices.Delete(slices.Clone(tools), 5, 6-turn%2) }
	all := func(changes ...func(*prompt.Input, int)) func(*prompt.Input, int) {
		return func(in *prompt.Input, turn int) {
			for _, change := range changes {
				change(in, turn)
			}
		}
	}
	module := func(in *prompt.Input, turn int) {
		in.Context = []inject.Result{{Source: "clock", Injections: []inject.Injection{{Text: now(turn)}}}}
	}
	claude, flash := anthropic.Model(binding), gemini.Model("gemini-3.5-flash")
	return []storageCase{
		{"nothing changes", claude, steady},
		{"a clock from a module", claude, all(steady, module)},
		{"a tool toggled on Gemini", flash, all(steady, toggle)},
		{"a clock in a section", claude, all(steady, clock)},
		{"both on Gemini", flash, all(steady, toggle, clock)},
	}
}

// run holds a conversation of 80-byte questions and 320-byte answers.
func (s storageCase) run(turns int, opts ...prompt.Option) (*prompt.Compiler, prompt.Input, [][]byte) {
	c := must(prompt.New(s.model, opts...))
	in := prompt.Input{Memo: new(prompt.Memo)}
	var bodies [][]byte
	for turn := range turns {
		s.change(&in, turn)
		in.History = append(in.History, history.UserText(strings.Repeat("ask ", 20)))
		req := must(c.Compile(in))
		reply := wire.Reply{Message: history.Assistant(history.Text(strings.Repeat("say ", 80))), Usage: wire.Usage{Input: 4000 + 100*turn}}
		in.History = append(in.History, req.AcceptReply(reply).Message)
		if turns <= 50 {
			bodies = append(bodies, req.Body)
		}
	}
	return c, in, bodies
}

// receiptShare returns the stored bytes of the receipts over those of all else.
func receiptShare(msgs []history.Message) float64 {
	bare := slices.Clone(msgs)
	for i := range bare {
		bare[i].Receipt = ""
	}
	transcript := len(must(json.Marshal(bare)))
	return float64(len(must(json.Marshal(msgs)))-transcript) / float64(transcript)
}

func TestReceiptsStaySmallerThanTheTranscript(t *testing.T) {
	for _, s := range storageCases() {
		_, in, _ := s.run(200)
		if share := receiptShare(in.History); share >= 1 {
			t.Errorf("%s: receipts are %.2f times the transcript", s.name, share)
		}
	}
}

// BenchmarkStorage reports the size of the receipts after 1,000 turns, as a multiple of the transcript.
func BenchmarkStorage(b *testing.B) {
	for _, s := range storageCases() {
		b.Run(s.name, func(b *testing.B) {
			for b.Loop() {
				_, in, _ := s.run(1000)
				b.ReportMetric(receiptShare(in.History), "receipts/transcript")
			}
		})
	}
}

func TestPatchedBasesSurviveEditsAndPartialLoads(t *testing.T) {
	s := storageCases()[4]
	c, in, bodies := s.run(12)
	in.Memo = nil
	for turn, body := range bodies {
		if got := must(c.Replay(in.History, 2*turn+1)).Body; !bytes.Equal(got, body) {
			t.Fatalf("turn %d replays as\n%s\nwant\n%s", turn, got, body)
		}
	}

	in.History = append(in.History, history.UserText("next"))
	want := must(c.Compile(in)).Body
	for i := range in.History { // every patch needs the first receipt, and some need the second
		lost := in
		lost.History = slices.Clone(in.History)
		lost.History[i].Receipt = ""
		if got := must(c.Compile(lost)).Body; !bytes.Equal(got, want) {
			t.Fatalf("without receipt %d the body is\n%s\nwant\n%s", i, got, want)
		}
	}

	const keep = 3
	start := len(in.History) - keep
	in.History = append(in.History, history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: keep, Summary: "So far."}})
	for turn := range 4 {
		s.change(&in, turn)
		req := must(c.Compile(in))
		in.History = append(in.History, req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("ok"))}).Message, history.UserText("on"))
		if got := must(c.Replay(in.History[start:], len(in.History)-start-2)).Body; !bytes.Equal(got, req.Body) {
			t.Fatalf("loaded from the summary, turn %d replays as\n%s\nwant\n%s", turn, got, req.Body)
		}
	}
}
