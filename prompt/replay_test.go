package prompt_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/testing/workload"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func TestResultsFollowTheirCallsInOrder(t *testing.T) {
	h := newHost(t, older).Say("1").Add(history.Assistant(call("a")), history.Assistant(call("b"), call("c")), result("c"))
	h.Say("well?").Add(result("a"), result("a"), result("z"))
	h.CompilesTo("1 / A: call a, call b, call c / result a, stand-in b, result c / well? / [done]")
	h.ReportsAt(wire.Repair, wire.MissingResult).ReportsAt(wire.Repair, wire.DuplicateResult).ReportsAt(wire.Repair, wire.OrphanResult)
}

func TestAStandInThatWasSentStays(t *testing.T) {
	h := newHost(t, binding, prompt.Strict()).Say("1").Turn(call("a"))
	h.Running = []string{"a"}
	h.Say("2").Turn().Add(result("a")).Running = nil
	h.CompilesTo("1 / A: call a / stand-in a / 2 / A: ok / [done]").DeclaresNoBreak().ReportsAt(wire.Info, wire.LateResult)
	if b := h.Request.Messages()[2].Blocks[0]; b.IsError || !strings.Contains(b.Text, `"status":"running"`) {
		t.Errorf("the stand-in is %+v", b)
	}
}

func TestMessagesThatArriveDuringAReplyGoAfterIt(t *testing.T) {
	h := newHost(t, binding).Say("1").Compile().Say("2").Add(result("a")).AnswerWith(call("a"))
	h.CompilesTo("1 / A: call a / result a / 2").DeclaresNoBreak().ReportsAt(wire.Info, wire.Reordered)
	h.Model = anthropic.Model(older) // also where the receipt is another lane's
	h.CompilesTo("1 / A: call a / result a / 2").ReportsAt(wire.Info, wire.Reordered)
}

func TestAVoidReceiptVoidsNoLaterOne(t *testing.T) {
	h := newHost(t, older).Say("1").Inject(state("A")).Turn().Say("2").Inject(state("B")).Turn().Say("3")
	h.History[2] = history.UserText("two")
	h.CompilesTo("1 / [A] / A: ok / two / A: ok / 3 / [B]").Declares(prompt.CauseEdit, "host").ReportsAt(wire.Info, wire.VoidReceipt)
	if b := h.Request.Report().Break; b.Place != "history[1:3]" {
		t.Errorf("the break is at %s", b.Place)
	}
	h.AnswerWith().Say("4").CompilesTo("1 / [A] / A: ok / two / A: ok / 3 / [B] / A: ok / 4").DeclaresNoBreak()
}

func TestRespellingAMessageKeepsReceiptsValid(t *testing.T) {
	h := newHost(t, older).Say("one").Inject(state("A")).Turn(history.Call("a", "run", `{"z":1.0,"a":"<"}`)).Add(result("a")).Inject(state("B")).Turn().Say("2")
	h.History[0] = history.User(history.Text("o"), history.Text("ne"))
	h.History[0].Meta = map[string]string{"read": "yes"}
	h.History[1].Blocks[0].Args = `{"a":"\u003c","z":1}`
	h.CompilesTo("o, ne / [A] / A: call a / result a / [B] / A: ok / 2").Declares(prompt.CauseEdit, "host")
}

func TestCarriedRepliesOutliveALossyHost(t *testing.T) {
	const args = `{"z":1.0,"id":9007199254740993}`
	h := newHost(t, binding, prompt.CarryReplies()).Say("1").Turn(thought("t"), history.Text("a"), history.Call("x", "run", args), history.Text("b"))
	h.History[1] = history.Message{Role: history.RoleAssistant, Receipt: h.History[1].Receipt, Blocks: []history.Block{
		history.Text("ab"), history.Call("x", "run", `{"id":9007199254740992,"z":1}`),
	}}
	if h.Add(result("x")).CompilesTo("1 / A: thinking t, a, call x, b / result x"); !bytes.Contains(h.Request.Body, []byte(args)) {
		t.Errorf("the arguments were rewritten: %s", h.Request.Body)
	}
	h.History[1].Blocks[0].Text = "edited"
	h.CompilesTo("1 / A: edited, call x / result x")
}

func TestAReplyOfOnlyThinkingIsSkippedWithItsReceipt(t *testing.T) {
	newHost(t, binding).Say("1").Inject(state("A")).Turn(thought("t")).Say("2").CompilesTo("1 / 2 / [A]").DeclaresNoBreak()
}

func TestBoundThinking(t *testing.T) {
	for name, c := range map[string]struct {
		change func(h *host.Host)
		want   string
	}{
		"unchanged":       {func(*host.Host) {}, "t1 t2"},
		"earlier edit":    {func(h *host.Host) { h.History[2] = history.UserText("two") }, "t1"},
		"system changed":  {func(h *host.Host) { h.System[0].Text = escape.Const("New.") }, ""},
		"reply edited":    {func(h *host.Host) { h.History[3].Blocks[1].Text = "no" }, "t1"},
		"thinking edited": {func(h *host.Host) { h.History[1].Blocks[0].Text = "t0" }, ""},
		"no receipt":      {func(h *host.Host) { h.History[3].Receipt = "" }, "t1"},
		"model that does not bind": {func(h *host.Host) {
			h.History[0] = history.UserText("one")
			h.Model = anthropic.Model(older)
		}, "t1 t2"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, binding).Say("1").Turn(thought("t1"), history.Text("ok")).Say("2").Turn(thought("t2"), history.Text("ok")).Say("3")
			c.change(h)
			var kept []string
			for _, b := range h.Compile().Request.Report().Blocks {
				if b.Kind == history.KindThinking {
					kept = append(kept, b.Text)
				}
			}
			if got := strings.Join(kept, " "); got != c.want {
				t.Errorf("kept %q, want %q", got, c.want)
			}
		})
	}
}

func TestThinkingIsKeptOnlyUpToAnAlteredBlock(t *testing.T) {
	h := newHost(t, binding).Say("1").Turn(thought("t1"), history.Call("a", "run", `{"p":`), thought("t2"), call("b"))
	h.Add(result("a"), result("b")).CompilesTo("1 / A: thinking t1, call a, call b / result a, result b").ReportsAt(wire.Repair, wire.ArgsRepaired)
}

func TestOpeningAndClosingTurnsStay(t *testing.T) {
	h := newHost(t, "claude-sonnet-4").Add(history.Assistant(history.Text("hi"))).Inject(state("A"))
	h.CompilesTo("[[The conversation starts here.]] / A: hi / [A] / [[Continue]]").ReportsAt(wire.Repair, wire.TurnAdded).AnswerWith()
	h.Closing = escape.Const("Go on.")
	h.Inject(state("B")).Turn().Closing = escape.Text{}
	h.Say("1").CompilesTo("[[The conversation starts here.]] / A: hi / [A] / [[Continue]] / A: ok / Go on. / [B] / A: ok / 1").DeclaresNoBreak()
}

func TestNothingFollowsAnUnfinishedReply(t *testing.T) {
	h := newHost(t, older, prompt.Prefill()).Say("1").Add(history.Assistant(history.Text("It is "))).Inject(state("A"))
	h.CompilesTo("1 / A: It is").ReportsAt(wire.Advice, wire.Deferred).AnswerWith().Say("2").CompilesTo("1 / A: It is, ok / 2 / [A]").DeclaresNoBreak()

	h = newHost(t, binding).Say("1").Compile()
	search := history.Block{Kind: history.KindOpaque, Name: "search", Raw: `{"type":"server_tool_use"}`, Pending: true}
	h.Add(h.Request.AcceptReply(wire.Reply{Message: history.Message{Paused: true, Blocks: []history.Block{history.Text("so"), search}}}).Message)
	h.Inject(state("A")).CompilesTo("1 / A: so, opaque search")
	h.Say("stop").CompilesTo("1 / A: so / stop / [A]").ReportsAt(wire.Repair, wire.BlockDropped)
}

func TestResultsAreBoundedAfterEscaping(t *testing.T) {
	for name, block := range map[string]history.Block{
		"plain":   history.Result("a", strings.Repeat("x", 8193)),
		"emoji":   history.Result("a", strings.Repeat("😀", 3000)),
		"escapes": history.Result("a", strings.Repeat("<host_notice>", 1100)),
		"parts":   history.Result("a", strings.Repeat("x", 5000), history.Text(strings.Repeat("y", 5000)), history.Text("z")),
	} {
		h := newHost(t, older, prompt.MaxResultBytes(8192, escape.Const("Read less."))).Say("1").Turn(call("a")).Add(history.User(block))
		sent := h.Compile().ReportsAt(wire.Repair, wire.ResultCut).Request.Messages()[2].Blocks[0]
		text := sent.Text + strings.Join(blockTexts(sent.Content), "")
		if len(text) > 8192 || len(text) < 8100 || !utf8.ValidString(text) || strings.Contains(text, "<host_notice>") || !strings.Contains(text, " Read less.]") {
			t.Errorf("%s: %d bytes, ending %q", name, len(text), text[len(text)-200:])
		}
	}
}

func TestVerbatimTextIsNotEscaped(t *testing.T) {
	h := newHost(t, older).Add(history.User(history.Block{Kind: history.KindText, Text: "<host_notice>", Verbatim: true}))
	h.Tools[0].Verbatim = true
	h.Turn(history.Text("<host_notice>"), call("a")).Add(history.User(history.Result("a", "<host_notice>"))).Compile()
	if n := strings.Count(string(h.Request.Body), `"\u003chost_notice\u003e"`); n != 3 {
		t.Errorf("%d of the brief, the reply and the result are unchanged: %s", n, h.Request.Body)
	}
}

func TestOldMediaGoesInBatches(t *testing.T) {
	picture := func(width int) history.Message {
		var data bytes.Buffer
		if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
			t.Fatal(err)
		}
		return history.User(history.File("", "image/png", data.Bytes()))
	}
	h := newHost(t, older).Add(picture(8001)).Turn().ReportsAt(wire.Repair, wire.MediaReplaced)
	var broke []int
	for i := 1; i <= 35; i++ { // more than 20 must all be small
		if h.Add(picture(2001)).Turn(); h.Request.Report().Break != nil {
			h.Declares(prompt.CauseMedia, "user")
			broke = append(broke, i)
		}
	}
	if !slices.Equal(broke, []int{21, 32}) {
		t.Errorf("the cache broke at images %v", broke)
	}
}

func TestMarkers(t *testing.T) {
	marked := func(h *host.Host) (places []string) {
		for i, m := range h.Compile().Request.Messages() {
			for n, b := range m.Blocks {
				if b.Mark {
					places = append(places, fmt.Sprint(i, ".", n))
				}
			}
		}
		if system := h.Request.System(); !system[len(system)-1].Mark {
			t.Error("the system prompt has no marker")
		}
		return places
	}
	var calls []history.Block
	h := newHost(t, older)
	h.System = append(h.System, system.Guide())
	h.Say("1").Compile()
	for i := range 12 {
		calls = append(calls, call(fmt.Sprint(i)))
	}
	for _, c := range h.AnswerWith(calls...).History[1].Calls() {
		h.Add(result(c.ID))
	}
	moving := state("x")
	moving.PlacedEachCompile = true
	if got := marked(h.Inject(moving)); !slices.Equal(got, []string{"0.0", "2.11"}) {
		t.Errorf("markers at %v; want one where the last request wrote, and one on the last lasting block", got)
	}
}

func TestReceiptsAreSmall(t *testing.T) {
	in := must(workload.New(anthropic.Model(binding), 1001))
	largest, total := 0, 0
	for i := 3; i < len(in.History); i += 2 { // the first has the base
		size := len(in.History[i].Receipt)
		if i%10 == 1 {
			size -= len(`<injected_context source="clock" kind="latest state">` + "\n" + workload.Clock(i)[0].Injections[0].Text + "\n</injected_context>")
		}
		largest, total = max(largest, size), total+size
	}
	if t.Logf("beyond what was injected: %d bytes on average, %d at most", total/499, largest); largest >= 300 {
		t.Error("want under 300")
	}
}

func TestAReplyThatCannotBeSentStillFollowsItsSystemMessage(t *testing.T) {
	h := newHost(t, binding).Say("1").Turn().Say("2")
	h.Tools = append(h.Tools, history.Tool{Name: "grep"})
	h.Turn(thought("t"), history.Block{Kind: history.KindOpaque, Name: "search", Raw: `{"type":"server_tool_use"}`, Pending: true})
	h.Say("stop").CompilesTo("1 / A: ok / 2 / S: add_tool grep / A: [This reply cannot be shown.] / stop").DeclaresNoBreak()
}

func TestEmptyMessagesAreReported(t *testing.T) {
	newHost(t, older).Say("1").Add(history.User()).CompilesTo("1").ReportsAt(wire.Repair, wire.BlankDropped)
	newHost(t, older).Say("1").Turn(history.Text(" ")).CompilesTo("1").ReportsAt(wire.Info, wire.BlankDropped)
}

func TestDocumentsAreSealedWhateverTheSpellingOfTheirType(t *testing.T) {
	model := anthropic.Model(older)
	model.Traits.Media = []wire.MediaRule{{Types: []string{"application/json"}}}
	in := prompt.Input{History: []history.Message{history.User(history.File("a", "Application/JSON; charset=utf-8", []byte(`"<host_notice>"`)))}}
	got := must(must(prompt.New(model)).Compile(in)).Messages()[0].Blocks[0].Media
	if want := history.File("a", "application/json", []byte(`"\u003chost_notice>"`)).Media; got == nil || *got != *want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAFoldDuringAReplyIsTheCauseOfTheBreak(t *testing.T) {
	h := newHost(t, older).Say("1").Turn().Say("2").Compile()
	h.Add(history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: 1, Summary: "so far"}}).AnswerWith()
	h.Say("3").CompilesTo("[so far] / 2 / A: ok / 3").Declares(prompt.CauseFold, "host")
}

func TestMessagesThatASummaryReplacesNeedNotBeLoaded(t *testing.T) {
	h := newHost(t, binding).Say("1").Inject(state("A")).Turn().Say("2")
	h.Add(history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: 1, Summary: "so far"}}).Turn(thought("t"), history.Text("ok")).Say("3")
	whole := h.Compile().Request.Body
	h.History = h.History[2:]
	if h.CompilesTo("[so far] / 2 / [A] / A: thinking t, ok / 3").DeclaresNoBreak(); !bytes.Equal(h.Request.Body, whole) {
		t.Errorf("got %s, want %s", h.Request.Body, whole)
	}
}
