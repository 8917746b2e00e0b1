package anthropic_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/wire"
)

func start(t *testing.T, model wire.Model, opts ...prompt.Option) *prompt.Compiler {
	t.Helper()
	c, err := prompt.New(model, opts...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func compile(t *testing.T, c *prompt.Compiler, in prompt.Input) *prompt.Request {
	t.Helper()
	req, err := c.Compile(in)
	if err != nil {
		t.Fatal(err)
	}
	return req
}

// recompile imports a body and compiles it for model.
func recompile(t *testing.T, model wire.Model, body []byte) *prompt.Request {
	t.Helper()
	conv, err := model.Format.(wire.Importer).Import(body)
	if err != nil {
		t.Fatal(err)
	}
	c, in, err := prompt.Import(model, conv)
	if err != nil {
		t.Fatal(err)
	}
	return compile(t, c, in)
}

func check(t *testing.T, model wire.Model, body []byte) []wire.Finding {
	t.Helper()
	found, err := model.Format.(wire.Checker).Check(body, model)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func wantParts(t *testing.T, body []byte, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(string(body), part) {
			t.Errorf("no %s\nin %s", part, body)
		}
	}
}

func repaired(req *prompt.Request) bool {
	return slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Level == wire.Repair })
}

func wantNoParts(t *testing.T, body []byte, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(string(body), part) {
			t.Errorf("%s\nis in %.2000s", part, body)
		}
	}
}

func wantLegal(t *testing.T, req *prompt.Request) {
	t.Helper()
	if found := check(t, req.Model(), req.Body); len(found) > 0 {
		t.Errorf("%v\nin %.2000s", found, req.Body)
	}
}
