package template_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
)

func TestTheReportNamesTheLineThatChanged(t *testing.T) {
	const file = "Be kind.\nToday is {{index . 0}}.\nBe brief.\n{{index . 1}}\nBye."
	before := []string{"2026-03-02", "Ada"}
	for want, after := range map[string][]string{
		`only its line 2 ("Today is …") changed`:            {"2026-03-03", "Ada"},
		`only its line 2 ("Today is …") and line 4 changed`: {"2026-03-03", "Bo"},
		`only its line 5 changed`:                           {"2026-03-02", "Ada\nBo"},
		`its text changed`:                                  {"2026-03-03", "Bo\nCy\nDi"},
	} {
		for _, live := range []bool{false, true} {
			s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
			var got *prompt.Break
			for _, values := range [][]string{before, after} {
				s.Input.System = []system.Section{{Name: "role", Text: fill(t, file, values), Live: live}}
				got = s.Send(history.UserText("Hi."), history.Text("Hello.")).Report().Break
			}
			if live != (got == nil) || !live && !strings.HasPrefix(got.Detail, want+"; mark it Live") {
				t.Errorf("with Live %v: got %v, want %s", live, got, want)
			}
		}
	}
}
