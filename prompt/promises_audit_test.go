package prompt_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/wire"
)

// changeSetting gives the present model another setting of the kind that caches are keyed on.
func (tr *trial) changeSetting() {
	choices := []prompt.Option{
		prompt.Effort("low"), prompt.Effort("high"), prompt.Effort(""), prompt.MaxTokens(9000),
		prompt.ToolChoice(wire.ToolsNone, ""), prompt.ToolChoice(wire.ToolsAuto, ""), prompt.CacheKey("k"),
	}
	tr.compilers[tr.target] = must(tr.compilers[tr.target].With(choices[tr.IntN(len(choices))]))
}

// checkVerdict checks that the report and cache.Explain agree on whether the request extends the last.
func (tr *trial) checkVerdict(last exchange) {
	declared := tr.report.Break
	model := tr.targets[tr.target].model
	// Explain sees moving blocks go, and cannot see an edit that leaves the bytes alone.
	if last.moved || declared != nil && (declared.Cause == prompt.CauseEdit || declared.Cause == prompt.CauseFold) {
		return
	}
	found, err := cache.Explain(model, last.body, tr.req.Body)
	if err != nil {
		tr.failf("Explain: %v", err)
	}
	if found != nil && declared == nil && model.Cache.StripsThinking && found.Cause != cache.SettingChanged {
		return // the provider itself took out thinking
	}
	if (found == nil) != (declared == nil) {
		tr.failf("the report declares %v, and Explain finds %+v", declared, found)
	}
}

// checkReplay rebuilds the request behind a stored reply. Unless the history has
// been disturbed that must work, and it must never give other words than were sent.
func (tr *trial) checkReplay(reply int, mustWork bool) {
	n, err := strconv.Atoi(tr.history[reply].Meta["exchange"])
	if err != nil {
		return
	}
	sent := tr.sent[n]
	req, err := sent.compiler.Replay(stored(tr.history), reply)
	if errors.Is(err, prompt.ErrUnverified) && !mustWork {
		tr.seen["unverified"]++
		return
	}
	if err != nil {
		tr.failf("Replay of history[%d]: %v", reply, err)
	}
	tr.seen["replayed"]++
	if !sent.moved {
		if diff := diffJSON(withoutCaching(string(sent.body)), withoutCaching(string(req.Body))); diff != "" {
			tr.failf("history[%d] replays differently (-sent +replayed):\n%s", reply, diff)
		}
		return
	}
	read, _ := tr.targets[sent.target].judge.Judge(req.Body)
	if diff := cmp.Diff(sent.lasting, lastingAtoms(read.Atoms)); diff != "" {
		tr.failf("history[%d] replays differently (-sent +replayed):\n%s", reply, diff)
	}
	if len(read.Atoms) < sent.atoms && !hasCode(req, wire.NotStored) {
		tr.failf("history[%d] replays without its moving blocks, in silence", reply)
	}
}

// fork goes on as a sub-agent, whose request must be the one that its parent would make.
func (tr *trial) fork() {
	c, parent := tr.compilers[tr.target], tr.input()
	parent.Running = nil
	child := must(c.Fork(parent, parent.Agent+"'s"))
	parent.History = append(slices.Clip(parent.History), child.History[len(parent.History):]...)
	if diff := diffJSON(string(must(c.Compile(parent)).Body), string(must(c.Compile(child)).Body)); diff != "" {
		tr.t.Fatalf("seed %d: a fork changes the request (-parent +child):\n%s", tr.seed, diff)
	}
	tr.seen["forked"]++
	tr.names[tr.agent] = child.Agent
	tr.history = child.History
	for i, m := range tr.history { // on any other model the child starts anew
		if n, err := strconv.Atoi(m.Meta["exchange"]); err == nil && m.Agent == child.Agent && tr.sent[n].target != tr.target {
			tr.history[i].Meta = nil
		}
	}
}

// erase erases one module, and checks that its text goes and that nothing else does.
func (tr *trial) erase() {
	source := moduleNames[tr.IntN(len(moduleNames))]
	in := tr.input()
	in.Context = nil
	in.Now = time.Time{}
	c := tr.compilers[tr.target]
	injections := func() (texts []string) {
		for _, b := range must(c.Compile(in)).Report().Blocks {
			if strings.HasPrefix(b.Source, "module:") && b.Source != "module:"+source && b.Place != "system" {
				texts = append(texts, b.Text)
			}
		}
		return texts
	}
	in.Rebase = true // as erasing a part of the system prompt would
	before := injections()

	tr.history = must(prompt.Erase(tr.history, func(s, _ string) bool { return s == source }))
	in.History = tr.history
	if bytes.Contains(must(json.Marshal(tr.history)), []byte(source+"-")) {
		tr.t.Fatalf("seed %d: the text of %s is still stored", tr.seed, source)
	}
	if after := injections(); !slices.Equal(before, after) {
		tr.t.Fatalf("seed %d: erasing %s changed other injections:\n%s", tr.seed, source, cmp.Diff(before, after))
	}
}
