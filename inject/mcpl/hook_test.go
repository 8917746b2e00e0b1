package mcpl_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/mcpl"
)

var turn = inject.Turn{Conversation: "c", ID: "i", Index: 2, Model: "m", UserText: "private"}

func TestHookRequestAndResult(t *testing.T) {
	p := connect(t, everything, mcpl.Config{Policy: withSystem, Model: func(id string) mcpl.ModelInfo {
		return mcpl.ModelInfo{ID: id, Vendor: "v", ContextWindow: 9, Capabilities: []string{"vision"}}
	}})
	p.results[mcpl.MethodBeforeInference] = under("all", injections(`
		{"namespace":"a","position":"system","content":"one","metadata":{"k":1}},
		{"namespace":"b","position":"afterUser","content":"two","placedEachCompile":true,"trusted":"x","note":false,"source":"host"}`))
	equal(t, p.gather(turn), inject.Result{Source: "srv", Injections: []inject.Injection{
		{Namespace: "a", Position: inject.System, Text: "one"},
		{Namespace: "b", Text: "two", Note: true},
	}})
	equal(t, p.sent(mcpl.MethodBeforeInference), []string{
		`{"inferenceId":"i","conversationId":"c","turnIndex":2,"userMessage":"private",` +
			`"model":{"id":"m","vendor":"v","contextWindow":9,"capabilities":["vision"]}}`,
	})
}

func TestWhoIsCalledAndWhatTheySee(t *testing.T) {
	const blind = `{"inferenceId":"i","conversationId":"c","turnIndex":2,"userMessage":null,"model":{"id":"m","vendor":"","contextWindow":0,"capabilities":[]}}`
	continued := turn
	continued.UserText = ""
	for name, tt := range map[string]struct {
		policy mcpl.Policy
		turn   inject.Turn
		want   []string
	}{
		"inject only":  {without(mcpl.Observe), turn, []string{blind}},
		"continued":    {mcpl.Policy{}, continued, []string{blind}},
		"observe only": {without("contextHooks.beforeInference.inject"), turn, []string{strings.Replace(blind, "null", `"private"`, 1)}},
		"no hook":      {without("contextHooks"), turn, nil},
	} {
		t.Run(name, func(t *testing.T) {
			p := connect(t, everything, mcpl.Config{Policy: tt.policy})
			equal(t, p.gather(tt.turn).Err, nil)
			equal(t, p.sent(mcpl.MethodBeforeInference), tt.want)
		})
	}
}

func TestFillAndRecentMessagesNeedTheirGrant(t *testing.T) {
	turn := inject.Turn{Tokens: 700, Window: 1000, Past: &inject.Past{Recent: []inject.Message{{Role: "assistant", Text: "earlier"}}}}
	const fill, recent = `"contextTokens":700`, `"recentMessages":[{"role":"assistant","text":"earlier"}]`
	p := connect(t, everything, mcpl.Config{})
	for i, tt := range []struct {
		policy       mcpl.Policy
		fill, recent bool
	}{
		{mcpl.Policy{RecentMessages: true}, true, true},
		{mcpl.Policy{}, true, false},
		{mcpl.Policy{RecentMessages: true, DisabledCapabilities: capabilities{mcpl.Observe}}, false, false},
	} {
		p.setPolicy(tt.policy)
		p.gather(turn)
		sent := p.sent(mcpl.MethodBeforeInference)[i]
		if strings.Contains(sent, fill) != tt.fill || strings.Contains(sent, recent) != tt.recent || !strings.Contains(sent, `"contextWindow":1000`) {
			t.Errorf("%+v sends %s", tt.policy, sent)
		}
	}
}

func TestContentBlocks(t *testing.T) {
	type media = []inject.Media
	const invalid = "[image not shown: its data or MIME type is missing or invalid]"
	for blocks, want := range map[string]inject.Injection{
		`{"type":"text","text":"a"},{"type":"text","text":" "},{"type":"text","text":"b"}`: {Text: "a\nb"},

		`{"type":"image","data":"aGk=","mimeType":"Image/PNG"}`: {Media: media{{Type: "image/png", Data: []byte("hi")}}},
		`{"type":"audio","data":"aGk","mimeType":"audio/wav"}`:  {Media: media{{Type: "audio/wav", Data: []byte("hi")}}},
		`{"type":"image","uri":"https://example.com/a"}`:        {Media: media{{Type: "image/*", URL: "https://example.com/a"}}},
		`{"type":"image","uri":"file:///a.png"}`:                {Text: "[image not shown: file:///a.png]"},
		`{"type":"audio","uri":"https://example.com/a"}`:        {Text: "[audio not shown: https://example.com/a]"},
		`{"type":"resource","uri":"memory://1"}`:                {Text: "[resource not shown: memory://1]"},
		`{"type":"image","data":"aGk="}`:                        {Text: invalid},
		`{"type":"image","data":"!","mimeType":"image/png"}`:    {Text: invalid},
		`{"type":"image","data":"aGk","mimeType":"text/html"}`:  {Text: invalid},
		`{"type":"video"},null`:                                 {Text: "[video block not shown]\n[untyped block not shown]"},
	} {
		t.Run(blocks, func(t *testing.T) {
			want.Note = true
			got := connect(t, everything, mcpl.Config{}).answer(injections(`{"position":"afterUser","content":[` + blocks + `]}`))
			equal(t, got.Injections, []inject.Injection{want})
		})
	}
}

func TestWithheldBlockShowsNeitherDataNorURI(t *testing.T) {
	for _, disposition := range []string{"never", "ref", "unheard of"} {
		for kind, members := range map[string]string{
			"resource": `"uri":"https://example.com/a?signature=secret"`,
			"image":    `"uri":"https://example.com/a?signature=secret"`,
			"audio":    `"data":"aGk=","mimeType":"audio/wav"`,
		} {
			block := `{"type":"` + kind + `","disposition":"` + disposition + `",` + members + `}`
			got := connect(t, everything, mcpl.Config{}).answer(injections(`{"position":"afterUser","content":[` + block + `]}`))
			equal(t, got.Injections, []inject.Injection{{Text: "[" + kind + " not shown: its server withholds it]", Note: true}})
		}
	}
}

func TestFeatureSetIsHeldToItsUses(t *testing.T) {
	p := connect(t, everything, mcpl.Config{Policy: withSystem})
	equal(t, texts(p.answer(under("notes", everywhere))), "after")
	equal(t, p.logged("declaration mismatch"), 2)

	var refusal *mcpl.Error
	if err := p.Authorize(mcpl.PushEvents, "notes"); !errors.As(err, &refusal) {
		t.Fatalf("Authorize = %v", err)
	}
	equal(t, refusal.Code, -32002)
	equal(t, refusal.Data, mcpl.ErrorData{Capability: mcpl.PushEvents, FeatureSet: "notes", Reason: "declaration_mismatch"})
}

func TestDegradedServerIsLogged(t *testing.T) {
	p := connect(t, everything, mcpl.Config{})
	p.results[mcpl.MethodUpdate] = `{"accepted":true,"mode":"degraded","unavailableFeatures":[{"featureSet":"notes"}]}`
	p.setPolicy(mcpl.Policy{})
	equal(t, p.logged("server is degraded"), 1)
	equal(t, p.logged("notes"), 1)
}

func TestBadInjectionIsDroppedAlone(t *testing.T) {
	for _, bad := range []string{
		`null`, `7`, `{"content":"x"}`, `{"position":null,"content":"x"}`, `{"position":0,"content":"x"}`,
		`{"position":"top","content":"x"}`, `{"position":"beforeUser"}`, `{"position":"beforeUser","content":{}}`,
		`{"position":"beforeUser","content":null}`, `{"position":"beforeUser","content":[{"type":"text","text":1}]}`,
		`{"position":"beforeUser","content":[` + strings.Repeat(`{},`, 256) + `{}]}`,
		`{"namespace":"afterUser","position":"system","content":"denied"}`,
		`{"position":"afterUser","position":"system","content":"denied"}`,
	} {
		p := connect(t, everything, mcpl.Config{})
		got := p.answer(injections(bad + `,{"position":"afterUser","content":"good"}`))
		if texts(got) != "good" || p.logged(`msg="injection dropped" source=srv`) != 1 || p.logged("\n") != 1 {
			t.Errorf("%.60s: got %+v and the log:\n%s", bad, got, &p.log)
		}
	}
}

func TestBadAnswerIsAFailure(t *testing.T) {
	for answer, want := range map[string]string{
		`{"featureSet":"memory","contextInjections":{}}`: "not an array",
		`[]`:             "not an object",
		`{"featureSet":`: "unreadable",
		injections(strings.Repeat(`0,`, 256) + `0`): "over 256 injections",
		strings.Repeat("not even JSON", 100):        "Config.MaxAnswerBytes is 1000",
	} {
		got := connect(t, everything, mcpl.Config{MaxAnswerBytes: 1000}).answer(answer)
		if got.Err == nil || !strings.Contains(got.Err.Error(), want) || got.Injections != nil {
			t.Errorf("%.40s: got %+v, want an error with %q", answer, got, want)
		}
	}
}

func TestAnswersThatCountAsEmpty(t *testing.T) {
	for answer, policy := range map[string]mcpl.Policy{
		everywhere:                   {DisabledFeatureSets: []string{"memory"}},
		under("unknown", everywhere): {},
		`{"featureSet":"memory","contextInjections":null}`: {},
		`null`: {},
	} {
		p := connect(t, everything, mcpl.Config{Policy: policy})
		equal(t, p.answer(answer), inject.Result{Source: "srv", Revoked: []inject.Position{inject.System}})
		equal(t, p.log.String(), "")
	}
}

func TestAuthorizedWhenTheAnswerArrives(t *testing.T) {
	p := connect(t, everything, mcpl.Config{Policy: withSystem})
	p.results[mcpl.MethodBeforeInference] = under("notes", everywhere)
	p.during = func(_ context.Context, method string) error {
		if method == mcpl.MethodBeforeInference {
			p.setPolicy(without(mcpl.InjectBeforeUser))
		}
		return nil
	}
	// Without a registry, which would check again.
	got, err := p.Inject(t.Context(), turn)
	equal(t, err, nil)
	equal(t, got, []inject.Injection{{Namespace: "n", Text: "after", Note: true}})
	equal(t, p.logged("is not granted"), 2)
}

func TestRevokedEvenIfTheServerIsGone(t *testing.T) {
	p := connect(t, everything, mcpl.Config{Policy: withSystem})
	equal(t, p.gather(turn).Revoked, nil)
	p.during = func(context.Context, string) error { return io.EOF }
	err := p.SetPolicy(t.Context(), without(mcpl.InjectAfterUser))
	got := p.gather(turn)
	if !errors.Is(err, io.EOF) || !errors.Is(got.Err, io.EOF) {
		t.Errorf("errors: %v and %v", err, got.Err)
	}
	equal(t, got.Revoked, []inject.Position{inject.AfterUser, inject.System})
}

func TestSystemNeedsTheRegistryToo(t *testing.T) {
	p := connect(t, everything, mcpl.Config{Policy: withSystem})
	p.results[mcpl.MethodBeforeInference] = under("all", everywhere)
	p.modules.Remove("srv")
	equal(t, p.modules.Add("srv", p.Server), nil)
	equal(t, texts(p.gather(turn)), "before,after")
	equal(t, p.logged("inject.Grant"), 1)
}

func TestDeprecationNamesTheServer(t *testing.T) {
	p := connect(t, everything, mcpl.Config{Policy: without(mcpl.InjectBeforeUser)})
	p.gather(turn)
	equal(t, p.logged("[deprecated]"), 0)
	p.setPolicy(mcpl.Policy{})
	p.gather(turn)
	p.gather(turn)
	equal(t, p.logged(`[deprecated] MCPL server \"srv\"`), 1)
}

func TestWireTypesRoundTrip(t *testing.T) {
	encoded, err := json.Marshal(mcpl.BeforeInferenceResult{FeatureSet: "memory", ContextInjections: []mcpl.ContextInjection{
		{Namespace: "n", Content: mcpl.Content{{Type: "text", Text: "x"}}},
	}})
	equal(t, err, nil)
	equal(t, string(encoded), injections(`{"namespace":"n","position":"afterUser","content":[{"type":"text","text":"x"}]}`))
	equal(t, texts(connect(t, everything, mcpl.Config{}).answer(string(encoded))), "x")
}

func TestLifecycle(t *testing.T) {
	const ids = `{"inferenceId":"i","conversationId":"c","turnIndex":2,"phase":`
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // an abort is usually reported with a context that is done
	for last, end := range map[string]func(*mcpl.Inference){
		`"completed","usage":{"inputTokens":5,"outputTokens":0}}`: func(i *mcpl.Inference) { i.Complete(ctx, mcpl.Usage{InputTokens: 5}) },

		`"completed"}`: func(i *mcpl.Inference) { i.Complete(ctx, mcpl.Usage{}) },
		`"failed"}`:    func(i *mcpl.Inference) { i.Fail(ctx) },
		`"aborted"}`:   func(*mcpl.Inference) {},
	} {
		p := connect(t, everything, mcpl.Config{})
		p.during = func(ctx context.Context, _ string) error { return ctx.Err() }
		inference := p.Start(ctx, turn)
		end(inference)
		inference.Abort(ctx)
		equal(t, p.sent("inference/lifecycle"), []string{ids + `"started"}`, ids + last})
		equal(t, p.log.String(), "")
	}
}

func TestLifecycleFollowsTheGrant(t *testing.T) {
	p := connect(t, everything, mcpl.Config{Policy: without(mcpl.InferenceLifecycle)})
	unseen := p.Start(t.Context(), turn)
	p.setPolicy(mcpl.Policy{})
	unseen.Fail(t.Context())
	equal(t, p.sent("inference/lifecycle"), nil)

	seen := p.Start(t.Context(), inject.Turn{})
	p.setPolicy(without(mcpl.InferenceLifecycle))
	seen.Fail(t.Context())
	if sent := p.sent("inference/lifecycle"); len(sent) != 1 || strings.Contains(sent[0], `"inferenceId":""`) {
		t.Errorf("sent %q, want only a start, with an id made up for it", sent)
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(everywhere)
	f.Add(injections(`{"position":"afterUser","content":[{"type":"image","data":"aGk=","mimeType":"image/png"},{"type":"resource","uri":"a:b"}]}`))
	f.Fuzz(func(t *testing.T, answer string) {
		p := connect(t, everything, mcpl.Config{})
		p.results[mcpl.MethodBeforeInference] = answer
		got, _ := p.Inject(t.Context(), turn)
		for _, in := range got {
			if in.Validate() != nil || in.Position == inject.System || !in.Note || in.PlacedEachCompile || !in.Trusted.IsZero() {
				t.Errorf("the server got more than a note: %+v", in)
			}
		}
	})
}
