package inject_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
)

func TestGatherCarriesTurnAndInjections(t *testing.T) {
	want := []inject.Injection{
		{Namespace: "a", Text: "x", Trusted: escape.Const("y"), Note: true, Media: []inject.Media{{Type: "image/png", Name: "n", Data: []byte{1}}}},
		{Namespace: "b", Text: "z", PlacedEachCompile: true},
	}
	turn := inject.Turn{Conversation: "c", Agent: "a", Channel: "h", ID: "i", Index: 3, Model: "m", UserText: "u"}
	type key struct{}
	var modules inject.Registry
	err := modules.Add("m", inject.Func(func(ctx context.Context, got inject.Turn) ([]inject.Injection, error) {
		if got != turn || ctx.Value(key{}) != "v" {
			return nil, fmt.Errorf("got %+v and %v", got, ctx.Value(key{}))
		}
		return want, nil
	}))
	if err != nil {
		t.Fatal(err)
	}
	got, err := modules.Gather(context.WithValue(t.Context(), key{}, "v"), turn)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, got, []inject.Result{{Source: "m", Injections: want, Revoked: []inject.Position{inject.System}}})
}

func TestFailureCostsOnlyThatAnswer(t *testing.T) {
	exits := func(context.Context, inject.Turn) ([]inject.Injection, error) {
		runtime.Goexit()
		return nil, nil
	}
	var typedNil *fs.PathError
	for name, tt := range map[string]struct {
		module inject.Func
		cause  error
	}{
		"error":           {fails(io.EOF), io.EOF},
		"long error":      {fails(fmt.Errorf("%w%s", io.EOF, strings.Repeat("é", 1<<20))), io.EOF},
		"typed nil error": {fails(typedNil), inject.ErrPanic},
		"panic":           {panics, inject.ErrPanic},
		"nil func":        {nil, inject.ErrPanic},
		"Goexit":          {exits, inject.ErrPanic},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.add("a", says("one"))
			h.add("bad", tt.module)
			h.add("z", says("two"))
			err := h.want(inject.Turn{}, "a:one", "bad!", "z:two")[1].Err
			var failure *inject.Error
			if !errors.Is(err, tt.cause) || !errors.As(err, &failure) || failure.Source != "bad" {
				t.Fatalf("Err = %v, want an *Error of bad that wraps %v", err, tt.cause)
			}
			if text := err.Error(); !strings.HasPrefix(text, `module "bad": `) || len(text) > 1024 {
				t.Errorf("message of %d bytes: %.80s", len(text), text)
			}
			equal(t, failure.Stack != "", errors.Is(err, inject.ErrPanic))
			h.wantLogged("source=bad", 1)
		})
	}
}

func TestResultsAreCopies(t *testing.T) {
	build := func() []inject.Injection {
		return []inject.Injection{{Text: "x", Media: []inject.Media{{Type: "image/png", Data: []byte("data")}}}}
	}
	kept := build()
	h := newHost(t)
	h.add("m", gives(kept...))
	got := h.gather(inject.Turn{})[0].Injections
	kept[0].Text, kept[0].Media[0].Type, kept[0].Media[0].Data[0] = "changed", "changed", '!'
	equal(t, got, build())
}

func TestBudgets(t *testing.T) {
	small := []inject.Option{inject.MaxBytes(10), inject.MaxMediaBytes(4)}
	for name, tt := range map[string]struct {
		opts   []inject.Option
		answer []inject.Injection
		fits   bool
	}{
		"at both limits":   {small, []inject.Injection{{Text: "ééééé", Media: []inject.Media{{Data: []byte("1234")}}}}, true},
		"bytes, not runes": {small, []inject.Injection{{Text: "ééééé."}}, false},
		"summed":           {small, []inject.Injection{{Text: "123456"}, {Trusted: escape.Const("12345")}}, false},
		"namespace":        {small, []inject.Injection{{Namespace: "1234567890", Text: "x"}}, false},
		"URL":              {small, []inject.Injection{{Media: []inject.Media{{URL: "12345678901"}}}}, false},
		"media":            {small, []inject.Injection{{Media: []inject.Media{{Data: []byte("123")}, {Data: []byte("45")}}}}, false},
		"at the default":   {nil, []inject.Injection{{Text: strings.Repeat("x", 64<<10)}}, true},
		"past the default": {nil, []inject.Injection{{Text: strings.Repeat("x", 64<<10+1)}}, false},
		"256 parts":        {nil, slices.Repeat([]inject.Injection{{Text: "x"}}, 256), true},
		"257 parts":        {nil, []inject.Injection{{Media: make([]inject.Media, 256)}}, false},
	} {
		h := newHost(t)
		h.add("m", gives(tt.answer...), tt.opts...)
		got := h.gather(inject.Turn{})[0]
		if errors.Is(got.Err, inject.ErrTooLarge) == tt.fits || (len(got.Injections) > 0) != tt.fits {
			t.Errorf("%s: %d injections, error %v", name, len(got.Injections), got.Err)
		}
	}
}

func TestGrantsAndTerms(t *testing.T) {
	type positions = []inject.Position
	everywhere := gives(
		inject.Injection{Text: "after"},
		inject.Injection{Text: "system", Position: inject.System},
		inject.Injection{Text: "before", Position: beforeUser},
	)
	all := inject.Grant(inject.AfterUser, inject.System, beforeUser)
	for name, tt := range map[string]struct {
		grant           inject.Option
		denied, revoked positions
		want            string
	}{
		"default":            {want: "m:after,before", revoked: positions{inject.System}},
		"all":                {grant: all, want: "m:after,system,before"},
		"only system":        {grant: inject.Grant(inject.System), want: "m:system", revoked: positions{inject.AfterUser, beforeUser}},
		"none":               {grant: inject.Grant(), want: "m:", revoked: inject.Revoke("").Revoked},
		"terms narrow":       {grant: all, denied: positions{inject.AfterUser, -1, 99}, want: "m:system,before", revoked: positions{inject.AfterUser}},
		"terms do not widen": {denied: positions{beforeUser}, want: "m:after", revoked: positions{inject.System, beforeUser}},
	} {
		t.Run(name, func(t *testing.T) {
			terms := new(inject.Terms)
			h := newHost(t)
			h.add("m", declarer{everywhere, terms}, tt.grant)
			h.add("failing", declarer{panics, terms}, tt.grant)
			terms.SetDenied(tt.denied...)
			for _, result := range h.want(inject.Turn{}, tt.want, "failing!") {
				equal(t, result.Revoked, tt.revoked)
			}
			h.wantLogged("injection dropped", len(tt.revoked))
		})
	}
}

func TestBadInjectionIsDroppedAlone(t *testing.T) {
	h := newHost(t)
	h.add("m", gives(
		inject.Injection{Text: "nowhere", Position: -7},
		inject.Injection{Text: "note", Position: inject.System, Note: true},
		inject.Injection{Text: " \n"},
		inject.Injection{Text: "good"},
	), inject.Grant(inject.AfterUser, inject.System))
	h.want(inject.Turn{}, "m:good")
	h.wantLogged("injection dropped", 2)
}

func TestChannelScoping(t *testing.T) {
	h := newHost(t)
	h.IsChannel = func(id string) bool { return id == "home" || id == "away" }
	h.add("m", gives(
		inject.Injection{Namespace: "home", Text: "home"},
		inject.Injection{Namespace: "away", Text: "away"},
		inject.Injection{Namespace: "away:x", Text: "other"},
	))
	h.want(inject.Turn{Channel: "home"}, "m:home,other")
	h.want(inject.Turn{}, "m:home,away,other")
}

func TestAgentScoping(t *testing.T) {
	h := newHost(t)
	h.add("all", says("x"))
	h.add("some", says("y"), inject.Agents("coder", "tester"))
	h.add("never", inject.Func(panics), inject.Agents("other"), inject.Required())
	h.want(inject.Turn{Agent: "tester"}, "all:x", "some:y")
	h.want(inject.Turn{Agent: "writer"}, "all:x")
	h.want(inject.Turn{}, "all:x")
}

func TestRemoveAndRevoke(t *testing.T) {
	h := newHost(t)
	h.want(inject.Turn{})
	for _, name := range []string{"a", "b", "c"} {
		h.add(name, says("x"))
	}
	equal(t, []bool{h.Remove("a"), h.Remove("a")}, []bool{true, false})
	h.Revoke("b")
	h.Revoke("b")
	h.Remove("b")
	h.Revoke("from an earlier run")
	for _, conversation := range []string{"1", "2"} {
		got := h.want(inject.Turn{Conversation: conversation}, "c:x", "b:", "from an earlier run:")
		equal(t, got[1], inject.Revoke("b"))
	}
	h.add("b", says("again"))
	h.want(inject.Turn{}, "c:x", "b:again", "from an earlier run:")
}

func TestAddRefuses(t *testing.T) {
	h := newHost(t)
	h.add("taken", declarer{Func: says("x")})
	for want, err := range map[string]error{
		"needs a name":     h.Add(" ", says("x")),
		"name is taken":    h.Add("taken", says("y")),
		"module is nil":    h.Add("m", nil),
		"Timeout(0s)":      h.Add("m", says("x"), inject.Timeout(0)),
		"MaxBytes(-1)":     h.Add("m", says("x"), inject.MaxBytes(-1)),
		"MaxMediaBytes(0)": h.Add("m", says("x"), inject.MaxMediaBytes(0)),
		"unknown position": h.Add("m", says("x"), inject.Grant(7)),
		"names no agent":   h.Add("m", says("x"), inject.Agents()),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	h.want(inject.Turn{}, "taken:x")
}

func TestDeprecationOncePerSourcePerRegistry(t *testing.T) {
	old := gives(inject.Injection{Text: "x", Position: beforeUser}, inject.Injection{Text: "y", Position: beforeUser})
	for range 2 {
		h := newHost(t)
		h.add("a", old)
		h.add("b", old)
		h.wantLogged("[deprecated]", 0)
		h.want(inject.Turn{Conversation: "1"}, "a:x,y", "b:x,y")
		h.Remove("a")
		h.add("a", old)
		h.want(inject.Turn{Conversation: "2"}, "b:x,y", "a:x,y")
		h.wantLogged(`[deprecated] module \"a\"`, 1)
		h.wantLogged(`[deprecated] module \"b\"`, 1)
	}
}

func TestDeprecationOnlyWhenCollected(t *testing.T) {
	old := inject.Injection{Namespace: "away", Text: "x", Position: beforeUser}
	h := newHost(t)
	h.IsChannel = func(string) bool { return true }
	h.add("other positions", gives(
		inject.Injection{Text: "x", PlacedEachCompile: true},
		inject.Injection{Text: "x", Position: inject.System},
	), inject.Grant(inject.AfterUser, inject.System))
	h.add("blank", gives(inject.Injection{Text: " ", Position: beforeUser}))
	h.add("denied", gives(old), inject.Grant(inject.AfterUser))
	h.add("failed", fails(io.EOF))
	h.add("too large", gives(old), inject.MaxBytes(1))
	h.gather(inject.Turn{})
	h.wantLogged("[deprecated]", 0)

	h.add("out of scope", gives(old))
	equal(t, summarize(h.gather(inject.Turn{Channel: "home"}))[5], "out of scope:")
	h.wantLogged("[deprecated]", 1)
}

func TestDeprecationWording(t *testing.T) {
	h := newHost(t)
	h.add("old", gives(inject.Injection{Text: "x", Position: beforeUser}))
	h.gather(inject.Turn{})
	for _, part := range []string{"level=WARN", "beforeUser", "still works", "before the newest user message", "if there is none", "cache", "Use afterUser", "PlacedEachCompile", "\n"} {
		h.wantLogged(part, 1)
	}
}

func BenchmarkGather(b *testing.B) {
	h := newHost(b)
	for i := range 20 {
		h.add(fmt.Sprint("module", i), says("some state"))
	}
	b.ReportAllocs()
	for b.Loop() {
		if results, err := h.Gather(b.Context(), inject.Turn{}); err != nil || len(results[19].Injections) != 1 {
			b.Fatal(results, err)
		}
	}
}
