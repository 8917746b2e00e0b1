package mcpl_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/mcpl"
)

const (
	beforeUser = inject.BeforeUser //nolint:staticcheck // The protocol has the deprecated position.

	// everything advertises all hooks, and feature sets for one, two and all three positions.
	everything = `{"contextHooks":true,"inferenceLifecycle":true,"pushEvents":true,"inferenceRequest":true,"tools":true,
		"featureSets":{
			"notes":{"uses":["` + string(mcpl.InjectAfterUser) + `"]},
			"memory":{"description":"d","uses":["pushEvents","inferenceRequest",` + userPositions + `]},
			"all":{"uses":["` + string(mcpl.InjectSystem) + `",` + userPositions + `]}}}`
	userPositions = `"` + string(mcpl.InjectBeforeUser) + `","` + string(mcpl.InjectAfterUser) + `"`

	everywhere = `{"featureSet":"memory","contextInjections":[
		{"namespace":"n","position":"system","content":"system"},
		{"namespace":"n","position":"beforeUser","content":"before"},
		{"namespace":"n","position":"afterUser","content":"after"}]}`
)

type capabilities = []mcpl.Capability

var withSystem = mcpl.Policy{EnabledCapabilities: capabilities{"*", mcpl.InjectSystem}}

// A peer plays the server, and holds the host's side for a test to use.
type peer struct {
	*mcpl.Server
	t       testing.TB
	modules inject.Registry
	log     bytes.Buffer

	mu       sync.Mutex
	results  map[string]string // by method
	requests []mcpl.Request
	// during runs between a request and its result.
	during func(ctx context.Context, method string) error
}

func (p *peer) Send(ctx context.Context, req mcpl.Request) (json.RawMessage, error) {
	p.mu.Lock()
	p.requests = append(p.requests, req)
	result, during := p.results[req.Method], p.during
	p.mu.Unlock()
	if during != nil {
		if err := during(ctx, req.Method); err != nil {
			return nil, err
		}
	}
	return json.RawMessage(result), nil
}

func advertise(manifest string) json.RawMessage {
	return json.RawMessage(`{"experimental":{"mcpl":` + manifest + `}}`)
}

// connect registers a server with every position granted, so that only its policy limits it.
func connect(t testing.TB, manifest string, config mcpl.Config) *peer {
	t.Helper()
	p := &peer{t: t, results: map[string]string{mcpl.MethodUpdate: `{"accepted":true}`, mcpl.MethodBeforeInference: everywhere}}
	config.Logger = slog.New(slog.NewTextHandler(&p.log, nil))
	p.modules.Logger = config.Logger
	var err error
	if p.Server, err = mcpl.Connect(t.Context(), "srv", p, advertise(manifest), config); err != nil {
		t.Fatal(err)
	}
	if err := p.modules.Add("srv", p.Server, inject.Grant(inject.AfterUser, inject.System, beforeUser)); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *peer) gather(turn inject.Turn) inject.Result {
	p.t.Helper()
	results, err := p.modules.Gather(p.t.Context(), turn)
	if err != nil {
		p.t.Fatal(err)
	}
	results[0].Took = 0
	return results[0]
}

// answer gathers with the given result for the hook.
func (p *peer) answer(result string) inject.Result {
	p.results[mcpl.MethodBeforeInference] = result
	return p.gather(inject.Turn{})
}

func (p *peer) setPolicy(policy mcpl.Policy) {
	p.t.Helper()
	if err := p.SetPolicy(p.t.Context(), policy); err != nil {
		p.t.Error(err)
	}
}

// sent returns the parameters of each request for a method.
func (p *peer) sent(method string) (params []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, req := range p.requests {
		if req.Method == method {
			equal(p.t, req.Notification, method == "inference/lifecycle")
			params = append(params, string(req.Params))
		}
	}
	return params
}

func (p *peer) logged(text string) int { return strings.Count(p.log.String(), text) }

func without(denied ...mcpl.Capability) mcpl.Policy { return mcpl.Policy{DisabledCapabilities: denied} }

func injections(items string) string {
	return `{"featureSet":"memory","contextInjections":[` + items + `]}`
}

// under puts an answer under another feature set.
func under(featureSet, answer string) string { return strings.Replace(answer, "memory", featureSet, 1) }

func texts(result inject.Result) string {
	var all []string
	for _, in := range result.Injections {
		all = append(all, in.Text)
	}
	return strings.Join(all, ",")
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
