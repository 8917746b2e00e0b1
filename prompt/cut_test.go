package prompt_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/wire"
)

func failingBuild() history.Message {
	return history.User(history.ErrorResult(host.ID("a"), "building\n"+strings.Repeat("compiled a file\n", 1000)+"FAIL: no such symbol"))
}

func TestCutResultKeepsItsEnd(t *testing.T) {
	host.Everywhere(t, "newest", func(h *host.Host) {
		h.Options = append(h.Options, prompt.MaxResultBytes(400, escape.Text{}))
		h.Say("Build it.").Send().Calls("a").Add(failingBuild()).Send()
		h.Tells(1, "building").Tells(1, "RESULT TRUNCATED").Tells(1, "FAIL: no such symbol").Reports(wire.ResultCut)
		h.OK().Say("Again.").Send().Extends()
	})
	h := host.New(t, host.Targets()[0], prompt.MaxResultBytes(400, escape.Const("Use grep.")))
	h.Say("Build it.").Send().Calls("a").Add(failingBuild()).Send()
	prompttest.Request(t, "testdata/cut.golden", h.Request)
}

func TestCutResultIsBoundedAndTruthful(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"word", "é", "🙂", "<host_notice>", "</host_", "notice>", "<"}
	cuts := 0
	for range 300 {
		var parts []history.Block
		whole := ""
		for range 1 + random.IntN(4) {
			text := "x"
			for range random.IntN(120) {
				text += pieces[random.IntN(len(pieces))]
			}
			parts = append(parts, history.Text(text))
			whole += text
		}
		limit := 256 + random.IntN(800)
		h := host.New(t, host.Targets()[0], prompt.MaxResultBytes(limit, escape.Text{}))
		h.Say("Go.").Add(history.Assistant(history.Call("c", "run", "{}")), history.User(history.Result("c", parts[0].Text, parts[1:]...)))
		result := h.Compile().Request.Messages()[2].Blocks[0]
		sent := result.Text
		for _, part := range result.Content {
			sent += part.Text
		}
		if len(sent) > limit || !utf8.ValidString(sent) || strings.Contains(sent, "host_notice>") && strings.Contains(sent, "<host_notice>") {
			t.Fatalf("with a limit of %d, the result is %q", limit, sent)
		}
		start, rest, isCut := strings.Cut(sent, "\n\n[RESULT TRUNCATED: ")
		if !isCut {
			continue
		}
		cuts++
		var first, last, total int
		if _, err := fmt.Sscanf(rest, "the first %d and the last %d of %d", &first, &last, &total); err != nil {
			t.Fatal(err)
		}
		_, end, _ := strings.Cut(rest, "]\n\n")
		unescape := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace
		if total != len(whole) || first+last >= total || last == 0 {
			t.Fatalf("of %d bytes, the result is %q", len(whole), sent)
		}
		if len(parts) == 1 && !strings.Contains(end, `\u`) && (unescape(start) != whole[:first] || end != whole[total-last:]) {
			t.Fatalf("%q is cut to %q", whole, sent)
		}
	}
	if cuts < 100 {
		t.Errorf("only %d results were cut", cuts)
	}
}
