package mcpl_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/mcpl"
)

func TestAdvertisement(t *testing.T) {
	for manifest, want := range map[string]capabilities{
		`{"version":"0.5"}`:     nil,
		`{"contextHooks":true}`: {mcpl.Observe, mcpl.InjectSystem, mcpl.InjectBeforeUser, mcpl.InjectAfterUser},
		`{"contextHooks":{"beforeInference":{"inject":{"system":false,"afterUser":true}}}}`: {mcpl.InjectAfterUser},
		`{"contextHooks":{"beforeInference":{"observe":{}},"afterInference":true}}`:         nil,
		`{"*":true,"channels.publish":true,"pushEvents":"true","modelInfo":1}`:              nil,
		`{"inferenceRequest":true}`:                {mcpl.InferenceRequest, "inferenceRequest.streaming"},
		`{"inferenceRequest":{"streaming":false}}`: {mcpl.InferenceRequest},
		`{"channels":{"typing":true,"new":true}}`:  {"channels.typing"},
		mcpl.HostManifest:                          {mcpl.Observe, mcpl.InjectSystem, mcpl.InjectBeforeUser, mcpl.InjectAfterUser, mcpl.InferenceLifecycle},
	} {
		t.Run(manifest, func(t *testing.T) {
			equal(t, connect(t, manifest, mcpl.Config{Policy: withSystem}).Grant(), want)
		})
	}
}

func TestEveryCapabilityPath(t *testing.T) {
	const manifest = "\uFEFF{\r\n" + `"tools": {}, "experimental": {"mcpl": {"contextHooks": true, "inferenceLifecycle": true,
		"pushEvents": true, "modelInfo": true, "inferenceRequest": true, "channels": true}}}`
	server, err := mcpl.Connect(t.Context(), "srv", &peer{}, json.RawMessage(manifest), mcpl.Config{Policy: withSystem})
	if err != nil {
		t.Fatal(err)
	}
	const hook = "contextHooks.beforeInference."
	equal(t, server.Grant(), capabilities{
		hook + "observe", hook + "inject.system", hook + "inject.beforeUser", hook + "inject.afterUser",
		"inferenceLifecycle", "pushEvents", "tools", "modelInfo", "inferenceRequest", "inferenceRequest.streaming",
		"channels.register", "channels.lifecycle", "channels.publish", "channels.incoming",
		"channels.streaming", "channels.acknowledge", "channels.typing",
	})
}

func TestGrantWildcards(t *testing.T) {
	for pattern, want := range map[mcpl.Capability]bool{
		mcpl.InjectSystem:                       true,
		"contextHooks.beforeInference.inject.*": true,
		"*.*.*.system":                          true,
		"contextHooks.beforeInference.inject":   false,
		"contextHooks.beforeInference.*":        false,
		"contextHooks.*":                        false,
		"*":                                     false,
		"*.*.*.sys*":                            false,
		mcpl.InjectSystem + ".*":                false,
		"":                                      false,
	} {
		p := connect(t, everything, mcpl.Config{})
		_ = p.SetPolicy(t.Context(), mcpl.Policy{EnabledCapabilities: capabilities{pattern}}) // an invalid one changes nothing
		if got := slices.Contains(p.Grant(), mcpl.InjectSystem); got != want {
			t.Errorf("%q allows system: %t", pattern, got)
		}
	}
}

func TestPolicy(t *testing.T) {
	const manifest = `{"contextHooks":true,"pushEvents":true,"tools":true}`
	hooks := capabilities{mcpl.Observe, mcpl.InjectBeforeUser, mcpl.InjectAfterUser}
	for name, tt := range map[string]struct {
		enabled, disabled capabilities
		want              capabilities
	}{
		"system is denied by default": {want: append(hooks, mcpl.PushEvents, mcpl.Tools)},
		"subtree lacks system":        {enabled: capabilities{"contextHooks"}, want: hooks},
		"short wildcard lacks system": {enabled: capabilities{"contextHooks.*"}, want: hooks},
		"full wildcard has system":    {enabled: capabilities{"contextHooks.beforeInference.inject.*"}, want: capabilities{mcpl.InjectSystem, mcpl.InjectBeforeUser, mcpl.InjectAfterUser}},
		"empty allowlist":             {enabled: capabilities{}},
		"not advertised":              {enabled: capabilities{"channels"}},
		"disabled wins":               {enabled: capabilities{mcpl.InjectSystem}, disabled: capabilities{"contextHooks"}},
		"disabled subtree":            {disabled: capabilities{"contextHooks.beforeInference.inject"}, want: capabilities{mcpl.Observe, mcpl.PushEvents, mcpl.Tools}},
	} {
		t.Run(name, func(t *testing.T) {
			// A policy has to mean the same after a trip through a settings file.
			stored, err := json.Marshal(mcpl.Policy{EnabledCapabilities: tt.enabled, DisabledCapabilities: tt.disabled})
			var policy mcpl.Policy
			if err := errors.Join(err, json.Unmarshal(stored, &policy)); err != nil {
				t.Fatal(err)
			}
			equal(t, connect(t, manifest, mcpl.Config{Policy: policy}).Grant(), tt.want)
		})
	}
}

func TestFeatureSets(t *testing.T) {
	p := connect(t, `{"tools":true,"contextHooks":true,"featureSets":{
		"memory.read":{"uses":["tools"]}, "memory.deep.read":{"uses":["tools"]}, "memory.write":{"uses":["tools"]},
		"memory":{"uses":["tools"]}, "memory.system":{"uses":["tools","contextHooks.beforeInference.inject.system"]},
		"absent":{}, "empty":{"uses":[]}, "unknown":{"uses":["tools","channels"]}, "odd":{"uses":"tools"}}}`,
		mcpl.Config{Policy: mcpl.Policy{EnabledFeatureSets: []string{"memory.*"}, DisabledFeatureSets: []string{"memory.write"}}})
	for name, want := range map[string]string{
		"memory.read": "", "memory.deep.read": "", "memory.write": "disabled", "memory": "not_selected", "memory.system": "capability_denied",
		"absent": "invalid_uses", "empty": "invalid_uses", "unknown": "invalid_uses", "odd": "invalid_uses",
	} {
		refusal := new(mcpl.Error)
		if err := p.Authorize(mcpl.Tools, name); errors.As(err, &refusal) != (want != "") || refusal.Data.Reason != want {
			t.Errorf("%s: got %v, want the reason %q", name, err, want)
		}
	}
}

func TestConnectSendsTheGrantFirst(t *testing.T) {
	p := connect(t, `{"tools":true,"pushEvents":true,"featureSets":{"b":{"uses":["tools"]},"a":{"uses":["pushEvents"]}}}`,
		mcpl.Config{Policy: without(mcpl.PushEvents)})
	equal(t, len(p.requests), 1)
	p.setPolicy(without("*"))
	equal(t, p.sent(mcpl.MethodUpdate), []string{
		`{"effectiveCapabilities":["tools"],"deniedCapabilities":["pushEvents"],"enabled":["b"],"disabled":["a"]}`,
		`{"effectiveCapabilities":[],"deniedCapabilities":["pushEvents","tools"],"enabled":[],"disabled":["a","b"]}`,
	})
}

func TestReduceAtOnceAndExpandAfterTheReply(t *testing.T) {
	const manifest = `{"tools":true,"pushEvents":true,"featureSets":{"a":{"uses":["tools"]}}}`
	for _, failure := range []error{nil, io.EOF} {
		p := connect(t, manifest, mcpl.Config{Policy: without(mcpl.Tools)})
		p.results[mcpl.MethodUpdate] = `{"accepted":true,"effectiveCapabilities":["*"],"missingCapabilities":["pushEvents"]}`
		p.during = func(context.Context, string) error {
			equal(t, p.Grant(), nil)
			return failure
		}
		if err := p.SetPolicy(t.Context(), without(mcpl.PushEvents)); !errors.Is(err, failure) {
			t.Errorf("SetPolicy = %v, want %v", err, failure)
		}
		equal(t, slices.Contains(p.Grant(), mcpl.PushEvents), false)
		equal(t, p.Authorize(mcpl.Tools, "a") == nil, failure == nil)
	}
}

func TestRefusalLeavesOnlyTools(t *testing.T) {
	p := connect(t, everything, mcpl.Config{})
	p.results[mcpl.MethodUpdate] = `{"accepted":false,"fallback":"mcp-only","reason":"need\nmore"}`
	err := p.SetPolicy(t.Context(), withSystem)
	var refusal *mcpl.RefusedError
	if !errors.As(err, &refusal) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("SetPolicy = %q", err)
	}
	equal(t, *refusal, mcpl.RefusedError{Fallback: "mcp-only", Reason: "need\nmore"})
	equal(t, p.Grant(), capabilities{mcpl.Tools})

	p.results[mcpl.MethodUpdate] = `{}`
	p.setPolicy(withSystem)
	equal(t, texts(p.answer(under("all", everywhere))), "system,before,after")
}

func TestConnectRefuses(t *testing.T) {
	try := func(conn mcpl.Conn, capabilities []byte, config mcpl.Config) error {
		server, err := mcpl.Connect(t.Context(), "srv", conn, capabilities, config)
		equal(t, server == nil, true)
		return err
	}
	ok := advertise(everything)
	for want, err := range map[string]error{
		mcpl.ErrNotMCPL.Error():    try(&peer{}, []byte(`{"tools":{}}`), mcpl.Config{}),
		"reading its capabilities": try(&peer{}, []byte(`{"tools"`), mcpl.Config{}),
		"whole initialize result":  try(&peer{}, []byte(`{"capabilities":{}}`), mcpl.Config{}),
		"too large":                try(&peer{}, make([]byte, 1<<20+1), mcpl.Config{}),
		"connection is nil":        try(nil, ok, mcpl.Config{}),
		"negative":                 try(&peer{}, ok, mcpl.Config{MaxAnswerBytes: -1}),
		"names no capability":      try(&peer{}, ok, mcpl.Config{Policy: without("observe")}),
		"cannot unmarshal":         try(&peer{results: map[string]string{mcpl.MethodUpdate: `[]`}}, ok, mcpl.Config{}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), `MCPL server "srv": `) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func code(err error) int {
	var refusal *mcpl.Error
	if errors.As(err, &refusal) {
		return refusal.Code
	}
	return 0
}

func TestAuthorize(t *testing.T) {
	p := connect(t, everything, mcpl.Config{})
	equal(t, p.Authorize(mcpl.PushEvents, "memory"), nil)
	equal(t, p.Authorize(mcpl.Tools, ""), nil)
	equal(t, code(p.Authorize(mcpl.PushEvents, "")), -32003)
	equal(t, code(p.Authorize(mcpl.PushEvents, "other")), -32003)
	encoded, err := json.Marshal(p.Authorize("channels.publish", "memory"))
	equal(t, err, nil)
	equal(t, string(encoded), `{"code":-32002,"message":"channels.publish is not granted","data":{"capability":"channels.publish"}}`)
	p.setPolicy(mcpl.Policy{DisabledFeatureSets: []string{"*"}})
	equal(t, code(p.Authorize(mcpl.PushEvents, "memory")), -32001)
}

func TestHookCannotRequestInference(t *testing.T) {
	p := connect(t, everything, mcpl.Config{})
	var got []int
	ask := func(context.Context, string) error {
		got = append(got, code(p.Authorize(mcpl.InferenceRequest, "memory")), code(p.Authorize(mcpl.PushEvents, "memory")))
		return nil
	}
	p.during = ask
	p.gather(inject.Turn{})
	equal(t, ask(t.Context(), ""), nil)
	equal(t, got, []int{-32002, 0, 0, 0})
}
