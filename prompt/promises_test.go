package prompt_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/wire"
)

var conversations = flag.Int("conversations", 15, "random conversations for each model in TestPromises")

// TestPromises holds random conversations, and checks the promises on every request.
func TestPromises(t *testing.T) {
	for n, target := range targets() {
		t.Run(target.judge.Format+"/"+target.model.ID, func(t *testing.T) {
			t.Parallel()
			seen := map[string]int{}
			for seed := range uint64(*conversations) {
				newTrial(t, seed, n, seen).run(40)
			}
			for _, want := range []string{
				"extended", "edit", "rebase", "fold", "revoke", "cleanup", "came back", "replayed", "forked", "changed lines", "stale",
				string(wire.NoRoom), string(wire.MissingResult), string(wire.LateResult), string(wire.ResultCut),
			} {
				if seen[want] == 0 {
					t.Errorf("no conversation reached the case %q", want)
				}
			}
			t.Log(seen)
		})
	}
}

// A trial is one conversation.
type trial struct {
	*world
	t         *testing.T
	seed      uint64
	targets   []target
	compilers []*prompt.Compiler
	memos     map[string]*prompt.Memo // by lane
	sent      []exchange              // a stored reply's Meta has its index
	seen      map[string]int
	features  *features // or nil

	in     prompt.Input
	req    *prompt.Request
	report prompt.Report // of req
	read   *judge.Request
}

type exchange struct {
	lane    string
	lasting []judge.Atom
	moved   bool // the request had moving blocks
	answer  judge.Answer
	exact   []string

	compiler *prompt.Compiler
	target   int
	body     []byte
	atoms    int
}

func newTrial(t *testing.T, seed uint64, target int, seen map[string]int) *trial {
	tr := &trial{world: newWorld(seed, target, seed%3 == 0), t: t, seed: seed, targets: targets(), memos: map[string]*prompt.Memo{}, seen: seen}
	for _, target := range tr.targets {
		opts := []prompt.Option{prompt.Tags("own_tag"), prompt.MaxResultBytes(600, escape.Text{})}
		if tr.mayLoseThinking() {
			opts = append(opts, prompt.AllowThinkingLoss())
		}
		if tr.cramped {
			target.model.Window = crampedWindow
			opts = append(opts, prompt.CountTokens(weigh))
		}
		if seed%4 == 1 {
			opts = append(opts, prompt.CarryReplies())
		}
		tr.compilers = append(tr.compilers, must(prompt.New(target.model, opts...)))
	}
	return tr
}

func (tr *trial) mayLoseThinking() bool { return tr.seed%4 == 3 }

func (tr *trial) failf(format string, args ...any) {
	tr.t.Helper()
	var atoms strings.Builder
	for i := 0; tr.read != nil && i < len(tr.read.Atoms); i++ {
		fmt.Fprintf(&atoms, "%d %.110q\n", i, tr.read.Atoms[i])
	}
	tr.t.Fatalf("seed %d, %s: %s\n%v\n%s", tr.seed, tr.lane(), fmt.Sprintf(format, args...), tr.report, &atoms)
}

func (tr *trial) lane() string { return tr.agent + " on " + tr.targets[tr.target].model.ID }

func (tr *trial) run(steps int) {
	home := tr.target
	for range tr.seed % 2 * 12 { // so that there is something to revoke or erase
		tr.change()
	}
	for range steps {
		tr.changeFeature()
		switch n := tr.IntN(49); {
		case n < 7:
			tr.arrive()
		case n < 15:
			tr.change()
		case n < 25 && !tr.calm:
			tr.disturb()
		case n == 25:
			tr.history = slices.Clone(tr.history[:len(tr.history)-tr.IntN(min(len(tr.history), 6)+1)])
		case n == 26:
			tr.agent = []string{"ann", "bob"}[tr.IntN(2)]
		case n == 27:
			tr.target = []int{home, tr.IntN(len(tr.targets))}[tr.IntN(2)]
		case n == 28 && !tr.calm:
			tr.erase()
		case (n == 29 || n == 30) && !tr.calm:
			tr.changeSetting()
		case n == 31:
			tr.fork()
		default:
			tr.request()
		}
	}
}

func (tr *trial) request() {
	tr.in = tr.input()
	tr.addHint()
	tr.addFeatures(&tr.in)
	tr.checkPure()
	tr.checkCleanup()
	tr.checkLegal()
	previous := tr.checkExtends()
	tr.checkSealed()
	tr.checkLossless(previous)
	tr.checkNothingSilent()
	tr.checkContext()
	tr.checkPriorities(previous)
	tr.checkFeatures()
	if tr.IntN(8) == 0 {
		return // the request failed
	}

	target := tr.targets[tr.target]
	answer := judge.Answer{Thinks: target.thinks && tr.IntN(4) > 0}
	for range tr.IntN(3) * tr.IntN(3) {
		tr.serial++
		id := fmt.Sprintf("call%05d", tr.serial)
		if tr.IntN(8) == 0 {
			id = "repeated0"
		}
		answer.Calls = append(answer.Calls, tr.call(id))
	}
	if len(answer.Calls) == 0 && (!answer.Thinks || tr.IntN(10) > 0) || len(answer.Calls) > 0 && tr.IntN(2) == 0 {
		answer.Text = "Said."
	}
	body, exact := target.judge.Reply(tr.read, answer)
	reply, err := tr.req.Accept(body)
	if err != nil {
		tr.failf("Accept(%s): %v", body, err)
	}
	for tr.IntN(8) == 0 {
		tr.arrive() // while the model writes
	}
	lasting := lastingAtoms(tr.read.Atoms)
	reply.Message.Meta = map[string]string{"exchange": strconv.Itoa(len(tr.sent))}
	tr.sent = append(tr.sent, exchange{
		lane: tr.lane(), lasting: lasting, moved: len(lasting) < len(tr.read.Atoms), answer: answer, exact: exact,
		compiler: tr.compilers[tr.target], target: tr.target, body: tr.req.Body, atoms: len(tr.read.Atoms),
	})
	tr.history, tr.rebase = append(tr.history, reply.Message), false
	tr.checkReplay(len(tr.history)-1, true)
	tr.checkReplay(tr.IntN(len(tr.history)), tr.calm)
	if calls := reply.Message.Calls(); len(calls) > 0 {
		tr.runTools(calls)
	} else if tr.IntN(5) > 0 {
		tr.arrive()
	}
	if tr.IntN(2) == 0 {
		tr.history = stored(tr.history)
	}
}

// checkPure compiles the input, and again from storage, and again with a memo.
func (tr *trial) checkPure() {
	c, before := tr.compilers[tr.target], must(json.Marshal(tr.in.History))
	var err error
	if tr.req, err = c.Compile(tr.in); err != nil {
		tr.t.Fatalf("seed %d: %v", tr.seed, err)
	}
	tr.read, tr.report = nil, tr.req.Report()
	reloaded := tr.in
	reloaded.History = stored(tr.in.History)
	if again := must(c.Compile(reloaded)); !bytes.Equal(again.Body, tr.req.Body) {
		tr.failf("storage changed the body:\n%s\n%s", tr.req.Body, again.Body)
	}
	memoized := tr.in
	if memoized.Memo = tr.memos[tr.lane()]; memoized.Memo == nil {
		memoized.Memo = new(prompt.Memo)
		tr.memos[tr.lane()] = memoized.Memo
	}
	again := must(c.Compile(memoized))
	if !bytes.Equal(again.Body, tr.req.Body) {
		tr.failf("the memo changed the body:\n%s\n%s", tr.req.Body, again.Body)
	}
	probe := wire.Reply{Message: history.Assistant(history.Call("x", "run", "{}"))}
	if a, b := again.Report(), tr.report; !slices.Equal(a.Notices, b.Notices) || !slices.Equal(a.Blocks, b.Blocks) || a.String() != b.String() ||
		again.AcceptReply(probe).Message.Receipt != tr.req.AcceptReply(probe).Message.Receipt {
		tr.failf("the memo changed the report or the receipt:\n%s", cmp.Diff(b, a))
	}
	if !bytes.Equal(before, must(json.Marshal(tr.in.History))) {
		tr.failf("the history was changed")
	}
}

func (tr *trial) checkLegal() {
	target := tr.targets[tr.target]
	var err error
	if tr.read, err = target.judge.Judge(tr.req.Body); err != nil {
		tr.failf("the provider refuses it: %v", err)
	}
	model := target.model
	if findings, err := model.Format.(wire.Checker).Check(tr.req.Body, model); err != nil || len(findings) > 0 {
		tr.failf("Check finds %v, %v", findings, err)
	}
	lastReply := 0
	for i, a := range tr.read.Atoms {
		if a.Role == "assistant" {
			lastReply = i
		}
	}
	for i, a := range tr.read.Atoms {
		switch {
		case !moves(a):
		case i < lastReply && !target.judge.Binds:
			tr.failf("atom %d moves, and is before a reply", i)
		case i > lastReply && slices.ContainsFunc(tr.read.Marks, func(mark int) bool { return mark >= i }):
			tr.failf("atom %d moves, and is before one of the markers %v", i, tr.read.Marks)
		}
	}
}

var perRequest = regexp.MustCompile(`^<injected_context source="(each"|before"|search".* location="once")`)

func moves(a judge.Atom) bool {
	return perRequest.MatchString(a.Text)
}

func lastingAtoms(atoms []judge.Atom) []judge.Atom {
	return slices.DeleteFunc(slices.Clone(atoms), moves)
}

// checkExtends returns the index of the lane's newest stored reply if the request extends it, or -1.
func (tr *trial) checkExtends() int {
	declared := tr.report.Break
	if declared != nil {
		tr.seen[string(declared.Cause)]++
		if tr.calm && declared.Cause != prompt.CauseCleanup || declared.Source == "" || declared.Place == "" || declared.TokensLost <= 0 {
			tr.failf("a break that has no reason, or does not give it")
		}
	}
	for i, m := range slices.Backward(tr.history) {
		n, err := strconv.Atoi(m.Meta["exchange"])
		if err != nil || m.Receipt == "" || tr.sent[n].lane != tr.lane() || m.Text() == "" && m.Calls() == nil {
			continue
		}
		tr.checkVerdict(tr.sent[n])
		old, now := tr.sent[n].lasting, lastingAtoms(tr.read.Atoms)
		extends := len(old) <= len(now) && slices.Equal(old, now[:len(old)])
		switch {
		case !extends && declared == nil:
			tr.failf("a silent break:\n%s", cmp.Diff(old, now))
		case extends && declared != nil && declared.Cause != prompt.CauseEdit && declared.Cause != prompt.CauseFold && declared.Cause != prompt.CauseSettings:
			// An edit or a fold can also move a boundary between messages, which atoms do not show.
			tr.failf("a false break")
		case declared != nil:
			return -1
		}
		tr.seen["extended"]++
		return i
	}
	if declared != nil {
		tr.failf("a break with nothing to break from")
	}
	return -1
}

var (
	forgery   = regexp.MustCompile(`(?i)^[<＜]\s*/?\s*(late_tool_result|system_update|host_notice|own_tag)[^<>\n]*[>＞]` + forged)
	unescaped = strings.NewReplacer(`\\u003c`, "(escaped)", `\u003c`, "<", `\u003e`, ">")
)

func (tr *trial) checkSealed() {
	var all strings.Builder
	for _, a := range tr.read.Atoms {
		switch a.Kind {
		case "head": // its tools are still JSON
			tools, system, _ := strings.Cut(a.Text, "Rules")
			a.Text = unescaped.Replace(tools) + system + "|" // no tag runs on into the first message
		case "tool":
			a.Text = unescaped.Replace(a.Text)
		}
		all.WriteString(a.Text)
	}
	text := all.String()
	for i, r := range text {
		if (r == '<' || r == '＜') && forgery.MatchString(text[i:min(i+60, len(text))]) {
			tr.failf("a frame is forged: %.60q", text[i:])
		}
	}
	if strings.Count(text, "<injected_context ") != strings.Count(text, "</injected_context>") {
		tr.failf("a frame is closed early")
	}
}

func (tr *trial) checkLossless(previous int) {
	if previous < 0 || !tr.calm {
		return
	}
	n, _ := strconv.Atoi(tr.history[previous].Meta["exchange"])
	unmarked := cacheFields.ReplaceAllString(string(tr.req.Body), "")
	for _, piece := range tr.sent[n].exact {
		if !strings.Contains(piece, "repeated0") && !strings.Contains(unmarked, piece) {
			tr.failf("%s did not come back in\n%s", piece, tr.req.Body)
		}
		tr.seen["came back"]++
	}
}

var serial = regexp.MustCompile(`[a-z]+-\d+;`)

func (tr *trial) checkNothingSilent() {
	report, start := tr.report, 0
	noticed := map[string]bool{}
	for _, n := range report.Notices {
		noticed[n.Place] = noticed[n.Place] || n.Level == wire.Repair || n.Code == wire.ResultCut
		noticed[string(n.Code)] = true
		tr.seen[string(n.Code)]++
	}
	for i, m := range tr.history {
		if m.Fold != nil && m.Fold.Summary != "" {
			start = max(i-m.Fold.Keep, 0)
		}
	}
	for i := start; i < len(tr.history); i++ {
		for _, b := range tr.history[i].Blocks {
			excused := noticed[fmt.Sprintf("history[%d]", i)] || b.Kind == history.KindResult && noticed[string(wire.DuplicateResult)]
			if id := serial.FindString(b.Text); !bytes.Contains(tr.req.Body, []byte(id)) && !excused {
				tr.failf("%q of history[%d] is gone without a word", id, i)
			}
		}
	}
	for _, b := range report.Blocks {
		if b.Source == "" || serial.MatchString(b.Text) && !b.Foreign {
			tr.failf("the block %+v hides where it came from", b)
		}
	}
}

// checkContext checks that the model's newest word from each source is what is true now.
func (tr *trial) checkContext() {
	var all strings.Builder
	for _, a := range tr.read.Atoms {
		all.WriteString(a.Text)
	}
	text := all.String()
	if other := map[string]string{"ann": "bob", "bob": "ann"}[tr.agent]; strings.Contains(text, "for-"+other) {
		tr.failf("it sees what was injected for %s", other)
	}
	if all := text[strings.LastIndex(text, "live-"):]; serial.FindString(all) != serial.FindString(tr.live) {
		tr.failf("the live section reads %.20q, want %q", all, tr.live)
	}
	for name, m := range tr.modules {
		said := tr.readFrames(text, name)
		newest := ""
		if len(said) > 0 {
			newest = said[len(said)-1]
		}
		want := serials(m.injection.Text)
		if tr.gaveWay(name) {
			want = ""
		}
		tr.checkStale(text, name, newest != "")
		switch {
		case m.revoked && len(said) > 0:
			tr.failf("%s is revoked, and says %q", name, said)
		case m.revoked || m.failing:
		case newest != want && (want != "" || isState(name)):
			tr.failf("%s says %q, want %q last", name, said, want)
		case len(slices.Compact(slices.Clone(said))) < len(said) && tr.calm && tr.pauses == nil: // a clean-up may drop what stood between
			tr.failf("%s repeats itself: %q", name, said)
		}
	}
}

func isState(source string) bool {
	return slices.Contains([]string{"clock", "mode", "rules", "steps"}, source)
}

// serials returns the serial numbers in text, sorted.
func serials(text string) string {
	return strings.Join(slices.Sorted(slices.Values(serial.FindAllString(text, -1))), "")
}

// readFrames returns what the model takes a source to say after each of its frames in text.
func (tr *trial) readFrames(text, source string) (said []string) {
	now := ""
	for _, frame := range strings.Split(text, `<injected_context source="`+source+`"`)[1:] {
		body, _, _ := strings.Cut(frame, "</injected_context>")
		if _, changes, found := strings.Cut(body, "(- old, + new):"); found {
			tr.seen["changed lines"]++
			body = tr.applyChanges(now, changes)
		}
		now = serials(body)
		said = append(said, now)
	}
	return said
}

func (tr *trial) applyChanges(state, changes string) string {
	for line := range strings.Lines(changes) {
		switch id := serial.FindString(line); {
		case line[0] == '+':
			state += id
		case !strings.Contains(state, id):
			tr.failf("a change names %q, which %q lacks", id, state)
		case line[0] == '-':
			state = strings.Replace(state, id, "", 1)
		}
	}
	return state
}

// checkStale checks that the model knows whether the state that it sees of a source is fresh.
func (tr *trial) checkStale(text, source string, seesState bool) {
	notices := strings.Split(text, `<host_notice source="`+source+`"`)[1:]
	isTold := len(notices) > 0 && strings.HasPrefix(notices[len(notices)-1], ">\nThis source could not be refreshed")
	switch m := tr.modules[source]; {
	case m.revoked:
	case m.failing && seesState && isState(source) && !isTold:
		tr.failf("the old state of %s passes for fresh", source)
	case !m.failing && isTold:
		tr.failf("%s has answered, and still passes for stale", source)
	case isTold:
		tr.seen["stale"]++
	}
}

func (tr *trial) gaveWay(source string) bool {
	return tr.cramped && slices.ContainsFunc(tr.report.Notices, func(n wire.Notice) bool {
		return n.Code == wire.NoRoom && n.Source == "module:"+source
	})
}

// checkPriorities checks that a heavy injection gives way to none of a lower priority, and
// that giving way makes the request fit. Previous is as from checkExtends.
func (tr *trial) checkPriorities(previous int) {
	for name, m := range tr.modules {
		if previous < 0 || m.failing || !tr.gaveWay(name) {
			continue
		}
		if hasCode(tr.req, wire.OverWindow) {
			tr.failf("%s gave way in vain", name)
		}
		for _, b := range tr.report.Blocks {
			other := tr.modules[strings.TrimPrefix(b.Source, "module:")]
			isRival := other != nil && b.New && !b.Moving && strings.Contains(b.Text, heavy) && !strings.Contains(b.Text, "+ new")
			if isRival && other.injection.Priority < m.injection.Priority {
				tr.failf("%s gave way to %s", name, b.Source)
			}
		}
	}
}
