package anthropic_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func TestBillingLineIsForAnthropicAlone(t *testing.T) {
	const line = "x-anthropic-billing-header: cc_version=2.1.0; cch=%d;"
	claude := anthropic.Model("claude-sonnet-4-6")
	for _, system := range []string{
		`[{"type":"text","text":"` + line + `"},{"type":"text","text":"Be brief."}]`,
		`[{"type":"text","text":"` + line + `\nBe brief."}]`,
		`"` + line + `\nBe brief."`,
	} {
		body := func(model string, nonce int) []byte {
			return fmt.Appendf(nil, `{"model":%q,"max_tokens":9,"system":`+system+`,"messages":[{"role":"user","content":"hi"}]}`, model, nonce)
		}
		for id, breaks := range map[string]bool{claude.ID: false, "another-vendor": true} {
			if b, err := cache.Explain(anthropic.Model(id), body(id, 1), body(id, 2)); err != nil || breaks != (b != nil) {
				t.Errorf("%s on %s: got %v, %v", system, id, b, err)
			}
		}
		conv, err := claude.Format.(wire.Importer).Import(body(claude.ID, 1))
		if err != nil {
			t.Fatal(err)
		}
		for _, target := range []wire.Model{claude, openai.Responses("gpt-5.4")} {
			c, in, err := prompt.Import(target, conv)
			if err != nil {
				t.Fatal(err)
			}
			req, err := c.Compile(in)
			if err != nil {
				t.Fatal(err)
			}
			kept, reported := strings.Contains(string(req.Body), "billing"), strings.Contains(req.Report().String(), "billing")
			if kept != (target.ID == claude.ID) || reported == kept || !strings.Contains(string(req.Body), "Be brief.") {
				t.Errorf("%s for %s: got %s\n%v", system, target.ID, req.Body, req.Report())
			}
		}
	}
}
