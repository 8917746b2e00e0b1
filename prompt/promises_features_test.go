package prompt_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/rules"
	"github.com/stet/stet/inject/skills"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/system"
)

// TestPromisesWithAllFeatures is TestPromises for a host that also has skills, project
// rules, retrieval, events, deferred tools, renamed parameters and typed output, and
// that folds by a policy and erases.
func TestPromisesWithAllFeatures(t *testing.T) {
	for n, target := range targets() {
		t.Run(target.judge.Format+"/"+target.model.ID, func(t *testing.T) {
			t.Parallel()
			seen := map[string]int{}
			for seed := range uint64(*conversations / 3) {
				tr := newTrial(t, seed+1, n, seen)
				tr.calm = false
				tr.features = newFeatures(tr)
				tr.run(40)
			}
			for _, want := range []string{"extended", "replayed", "erased", "loaded in part"} {
				if seen[want] == 0 {
					t.Errorf("no conversation reached the case %q", want)
				}
			}
			t.Log(seen)
		})
	}
}

// features is the state of such a host beyond its world.
type features struct {
	modules    inject.Registry
	library    skills.Library
	files      fstest.MapFS
	says       map[inject.Key]string   // a section has no source
	said       map[inject.Key][]string // the serial numbers of all that it has said
	erasedFile bool                    // a skill or a file of rules was erased
	connected  bool                    // the server of the deferred tools
	erased     []string                // the serial numbers of erased text
}

var featureKeys = []inject.Key{
	{Source: "skills", Namespace: "pdf"}, {Source: "project", Namespace: "src/AGENTS.md"}, {Namespace: "profile"},
	{Source: "search", Namespace: "a"}, {Source: "search", Namespace: "b"}, {Source: "search", Namespace: "once"}, {Source: "events"},
}

func newFeatures(tr *trial) *features {
	f := &features{files: fstest.MapFS{}, says: map[inject.Key]string{}, said: map[inject.Key][]string{}, connected: true}
	f.library.Dirs = []skills.Dir{{FS: f.files}}
	for _, key := range featureKeys {
		f.say(key, tr.text("secret"))
	}
	for _, err := range []error{
		f.modules.Add("skills", &f.library),
		f.modules.Add("project", rules.Project{FS: f.files}),
		f.modules.Add("search", inject.Func(f.search), inject.OncePerTurn()),
		f.modules.Add("events", inject.Func(f.event)),
	} {
		if err != nil {
			tr.t.Fatal(err)
		}
	}
	return f
}

func (f *features) say(key inject.Key, text string) {
	text = strings.ToValidUTF8(text, "")
	f.says[key] = text
	f.said[key] = append(f.said[key], serial.FindString(text))
	switch key.Source {
	case "skills":
		f.files["pdf/SKILL.md"] = &fstest.MapFile{Data: []byte("---\nname: pdf\ndescription: Reads PDFs.\n---\n" + text)}
	case "project":
		f.files[key.Namespace] = &fstest.MapFile{Data: []byte(text)}
	}
}

func (f *features) search(context.Context, inject.Turn) (found []inject.Injection, _ error) {
	for _, key := range featureKeys {
		if text := f.says[key]; key.Source == "search" {
			found = append(found, inject.Injection{
				Namespace: key.Namespace, Text: text, PlacedEachCompile: key.Namespace == "once",
				Document: inject.Document{Title: serial.FindString(text), Source: key.Namespace},
			})
		}
	}
	return found, nil
}

func (f *features) event(context.Context, inject.Turn) ([]inject.Injection, error) {
	text := f.says[inject.Key{Source: "events"}]
	return []inject.Injection{{ID: text, Text: text}}, nil
}

// addFeatures adds the host's further sections, tools and context to in.
func (tr *trial) addFeatures(in *prompt.Input) {
	f := tr.features
	if f == nil {
		return
	}
	in.System = append(in.System,
		system.Section{Name: "manual", Text: escape.Trust(strings.Repeat("So long that a rebase is a patch. ", 40))},
		system.Section{Name: "profile", Text: escape.Free(f.says[inject.Key{Namespace: "profile"}]), Live: true})
	in.Tools = append(in.Tools, f.library.Tool(),
		history.Tool{Name: "query", Description: "Asks.", Schema: `{"type":"object","properties":{"ids[]":{"type":"string"}}}`})
	if f.connected {
		in.Tools = append(in.Tools, history.Tool{Name: "remote", Description: "Far.", Schema: `{"type":"object"}`, Deferred: true})
	}
	in.Context = append(in.Context, must(f.modules.Gather(tr.t.Context(), tr.compilers[tr.target].Turn("", *in)))...)
}

// call returns a call of one of the request's tools.
func (tr *trial) call(id string) judge.Call {
	call := judge.Call{ID: id, Name: "run", Args: `{"z":1.0,"id":9007199254740993}`}
	if tr.features == nil {
		return call
	}
	tools := tr.req.Tools()
	switch tool := tools[tr.IntN(len(tools))]; tool.Name {
	case "query":
		var schema struct{ Properties map[string]json.RawMessage }
		if err := json.Unmarshal([]byte(tool.Schema), &schema); err != nil {
			tr.failf("the schema %s: %v", tool.Schema, err)
		}
		return judge.Call{ID: id, Name: tool.Name, Args: fmt.Sprintf(`{%q:"7"}`, slices.Collect(maps.Keys(schema.Properties))[0])}
	case "call_deferred_tool":
		return judge.Call{ID: id, Name: tool.Name, Args: `{"name":"remote","arguments":{"path":"src/a.go"}}`}
	case "remote", "run":
		return judge.Call{ID: id, Name: tool.Name, Args: `{"path":"src/a.go"}`}
	}
	return judge.Call{ID: id, Name: skills.ToolName, Args: `{"name":"pdf"}`}
}

func (tr *trial) changeFeature() {
	f := tr.features
	if f == nil {
		return
	}
	key := featureKeys[tr.IntN(len(featureKeys))]
	switch n := tr.IntN(30); {
	case n < 8:
		f.say(key, tr.text("secret"))
	case n == 8:
		f.connected = !f.connected
	case n == 9:
		schema := []string{"", `{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`}[tr.IntN(2)]
		tr.compilers[tr.target] = must(tr.compilers[tr.target].With(prompt.Output(schema)))
	case n == 10:
		tr.target = tr.IntN(len(tr.targets))
	case n == 11:
		tr.summarize()
	case n < 14:
		tr.eraseEverywhere(key)
	}
}

// summarize folds the history by a policy.
func (tr *trial) summarize() {
	c, in := tr.compilers[tr.target], tr.input()
	tr.addFeatures(&in)
	plan := must(fold.Policy{Force: true}.Plan(c, in))
	if plan == nil {
		return
	}
	if _, err := tr.targets[tr.target].judge.Judge(must(plan.SummaryRequest(c)).Body); err != nil {
		tr.t.Fatalf("seed %d, %s: the provider refuses the summary request: %v", tr.seed, tr.lane(), err)
	}
	tr.history = append(tr.history, must(plan.Summarize(tr.history, tr.text("summary"))))
}

// eraseEverywhere erases a key, and checks storage and what each agent and model is shown.
func (tr *trial) eraseEverywhere(key inject.Key) {
	f, before := tr.features, tr.history
	tr.history = must(prompt.Erase(before, func(source, namespace string) bool { return source == key.Source && namespace == key.Namespace }))
	if slices.Contains(must(prompt.Sources(before)), key) {
		tr.seen["erased"]++
	}
	f.erasedFile = f.erasedFile || key.Source == "skills" || key.Source == "project"
	f.erased = append(f.erased, f.said[key]...)
	f.say(key, tr.text("secret"))

	if slices.Contains(must(prompt.Sources(tr.history)), key) {
		tr.t.Fatalf("seed %d: %v is still listed", tr.seed, key)
	}
	if text := string(must(json.Marshal(tr.history))) + expandedBases(tr.history); f.holdsErased(text) {
		tr.t.Fatalf("seed %d: the text of %v is still stored:\n%s", tr.seed, key, text)
	}
	isErased := func(text string) bool {
		return f.holdsErased(text) || strings.Contains(text, fmt.Sprintf("source=%q namespace=%q", key.Source, key.Namespace))
	}
	checked := map[string]bool{}
	for _, sent := range tr.sent {
		if checked[sent.lane] {
			continue
		}
		checked[sent.lane] = true
		agent, _, _ := strings.Cut(sent.lane, " ")
		agent = tr.names[agent]
		was := slices.DeleteFunc(injectionsShown(sent.compiler, agent, before), isErased)
		if now := injectionsShown(sent.compiler, agent, tr.history); !slices.Equal(was, now) {
			tr.t.Fatalf("seed %d: erasing %v changed other injections of %s:\n%s", tr.seed, key, sent.lane, cmp.Diff(was, now))
		}
	}
}

func (f *features) holdsErased(text string) bool {
	return slices.ContainsFunc(f.erased, func(secret string) bool { return strings.Contains(text, secret) })
}

// expandedBases returns the text of every base that msgs hold, whole or as a patch.
func expandedBases(msgs []history.Message) string {
	var all strings.Builder
	lanes := map[digest.Sum]*receipt.Bases{}
	for _, m := range msgs {
		var r receipt.Receipt
		if r.Decode(m.Receipt) != nil || !r.HasBase() {
			continue
		}
		if lanes[r.Sums.Lane] == nil {
			lanes[r.Sums.Lane] = new(receipt.Bases)
		}
		lanes[r.Sums.Lane].Add(&r)
		all.WriteString(string(lanes[r.Sums.Lane].Newest()))
	}
	return all.String()
}

// injectionsShown returns the modules' text in the messages of a request that rebases.
func injectionsShown(c *prompt.Compiler, agent string, msgs []history.Message) (texts []string) {
	for _, b := range must(c.Compile(prompt.Input{Agent: agent, History: msgs, Rebase: true})).Report().Blocks {
		if strings.HasPrefix(b.Source, "module:") {
			texts = append(texts, b.Text)
		}
	}
	return texts
}

// checkFeatures checks that erased text stays away, and that a host which loads only
// what a summary keeps sends the same request.
func (tr *trial) checkFeatures() {
	if tr.features == nil {
		return
	}
	if tr.features.holdsErased(string(tr.req.Body)) {
		tr.failf("erased text is back")
	}
	in := tr.in
	in.History = afterSummary(in.History, in.Agent)
	if in.History == nil || tr.features.erasedFile { // the call that loads an erased file again may not be loaded
		return
	}
	tr.seen["loaded in part"]++
	c := tr.compilers[tr.target]
	in.Context = slices.DeleteFunc(slices.Clone(in.Context), func(r inject.Result) bool {
		return slices.ContainsFunc(featureKeys, func(k inject.Key) bool { return k.Source == r.Source })
	})
	in.Context = append(in.Context, must(tr.features.modules.Gather(tr.t.Context(), c.Turn("", in)))...)
	part := must(c.Compile(in))
	if diff := diffJSON(withoutCaching(string(tr.req.Body)), withoutCaching(string(part.Body))); diff != "" {
		tr.failf("the request differs without the summarized messages (-whole +part):\n%s", diff)
	}
}

// afterSummary returns what a host has to load of msgs, or nil unless the agent's
// newest summary was planned for that agent and for these messages.
func afterSummary(msgs []history.Message, agent string) []history.Message {
	start := replay.FindFolds(msgs, agent).Start
	if _, carriedFrom := replay.CarriedOver(msgs, agent); start == 0 || start != carriedFrom {
		return nil
	}
	isSpare := func(m history.Message) bool { return m.Role != history.RoleSystem || m.Fold != nil }
	return append(slices.DeleteFunc(slices.Clone(msgs[:start]), isSpare), msgs[start:]...)
}
