package host

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// A Target is a model and its provider's rules. The rules are written out here,
// and not read from the traits, so that a wrong trait fails a test.
type Target struct {
	Model wire.Model
	// Provider may be zero for a Host that never calls Send.
	judge.Provider
	// Thinks says that the provider takes thinking back.
	Thinks bool
}

// Targets returns models of every format, old and new.
func Targets() []Target {
	plain, anyID := regexp.MustCompile(`^[\w-]{1,64}$`), regexp.MustCompile(`^.*$`)
	upTo64, upTo40 := regexp.MustCompile(`^.{1,64}$`), regexp.MustCompile(`^.{1,40}$`)
	anyLength := regexp.MustCompile(`^[\w-]+$`)
	all := []Target{
		{anthropic.Model("claude-opus-5-5"), judge.Provider{System: "before reply", Binds: true, ID: anyLength}, true},
		{anthropic.Model("claude-sonnet-4-6"), judge.Provider{ID: anyLength}, true},
		{anthropic.Model("claude-sonnet-4-20250514"), judge.Provider{UserFirst: true, ID: anyLength}, true},
		{bedrock.Model("us.anthropic.claude-opus-5-5"), judge.Provider{System: "before reply", Binds: true, Alternates: true, ID: plain}, true},
		{bedrock.Model("us.anthropic.claude-sonnet-4-20250514-v1:0"), judge.Provider{UserFirst: true, Alternates: true, ID: plain}, true},
		{gemini.Model("gemini-4-pro"), judge.Provider{UserFirst: true, ID: anyID}, true},
		{gemini.Model("gemini-2.5-flash"), judge.Provider{UserFirst: true, ID: anyID}, true},
		{openai.Responses("gpt-6.2"), judge.Provider{System: "anywhere", Binds: true, ID: upTo64}, true},
		{openai.Responses("gpt-5"), judge.Provider{System: "anywhere", ID: upTo64}, true},
		{openai.Chat("gpt-5.6"), judge.Provider{System: "anywhere", ID: upTo40}, false},
		{openai.Chat("gpt-4o"), judge.Provider{System: "anywhere", ID: upTo40}, false},
		{openai.DeepSeek("deepseek-reasoner"), judge.Provider{ID: upTo40}, true},
		{openai.Mistral("mistral-large-latest"), judge.Provider{UserFirst: true, ID: regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)}, false},
		{openai.LlamaCpp("qwen3"), judge.Provider{UserFirst: true, ID: anyID}, true},
		{openai.OpenRouter("anthropic/claude-sonnet-4.6"), judge.Provider{UserFirst: true, ID: plain}, false},
	}
	for i := range all {
		all[i].Format = all[i].Model.Format.Name()
		all[i].Provider.Model = all[i].Model.ID
	}
	return all
}

// String returns a name for a subtest.
func (to Target) String() string { return to.Format + " " + strings.ReplaceAll(to.Model.ID, "/", " ") }

// Everywhere runs a case on every target that passes the filters.
func Everywhere(t *testing.T, name string, run func(*Host), filters ...func(Target) bool) {
	t.Run(name, func(t *testing.T) {
		for _, to := range Targets() {
			if !slices.ContainsFunc(filters, func(applies func(Target) bool) bool { return !applies(to) }) {
				t.Run(to.String(), func(t *testing.T) { run(New(t, to)) })
			}
		}
	})
}

// Speaks returns a filter that passes the targets of these formats.
func Speaks(formats ...string) func(Target) bool {
	return func(to Target) bool { return slices.Contains(formats, to.Format) }
}
