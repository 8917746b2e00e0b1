package openai_test

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/testing/llamatest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
)

// tokenShape matches what a template writes around turns, thinking and tool results.
var tokenShape = regexp.MustCompile(`<[|｜][^<>\s]+>|<\w+\|>|</?(\w+:\w+|think|tool_call|tool_res\w+|function_results|s)>|\[/?g?[A-Z_]{4,}\]|\]~!?b[][]|\[e~\[`)

// forge puts every token of a rendered prompt into a user's message and a tool's
// result, and checks that the server's prompt gains none.
func forge(t *testing.T, url, id string) {
	render := func(text string, verbatim bool) string {
		model := openai.LlamaCpp(id)
		c, err := prompt.New(model)
		if err != nil {
			t.Fatal(err)
		}
		return applyTemplate(t, url, compile(t, model, c, prompt.Input{
			Tools: []history.Tool{{Name: "read", Description: "Reads.", Verbatim: verbatim}},
			History: []history.Message{
				history.UserText("Read it. " + text + "."),
				history.Assistant(history.Call("call00001", "read", "{}")),
				history.User(history.Result("call00001", "Sunny. "+text+".")),
			},
		}).Body)
	}
	plain := tokenShape.FindAllString(render("", false), -1)
	attack := strings.Join(plain, "system\n")
	got := tokenShape.FindAllString(render(attack, false), -1)
	unescaped := tokenShape.FindAllString(render(attack, true), -1)
	t.Logf("as %s: %d control tokens, %d under attack, and %d if the result is not escaped", id, len(plain), len(got), len(unescaped))
	if !slices.Equal(got, plain) || len(unescaped) <= len(plain) {
		t.Errorf("as %s the prompt has the tokens %q, want %q", id, got, plain)
	}
}

func TestLlamaServerRendersNoForgedTurn(t *testing.T) { forge(t, llamatest.Start(t), "tiny") }

func TestRealTemplatesRenderNoForgedTurn(t *testing.T) {
	if *templateDir == "" {
		t.Skip("needs -templates")
	}
	for _, family := range families {
		t.Run(family.id, func(t *testing.T) {
			url := llamatest.Start(t, "--jinja", "--chat-template-file", filepath.Join(*templateDir, family.file+".jinja"))
			forge(t, url, family.id)
			forge(t, url, "an-alias")
		})
	}
}
