package claude_test

import (
	"fmt"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/wire"
)

// encode returns all that a model's format writes from the table into a prompt.
func encode(model wire.Model) string {
	out := []byte("[")
	for _, level := range []string{"low", "xhigh", "max"} {
		change := wire.Message{Role: history.RoleSystem, Blocks: []wire.Block{{Kind: history.KindEffort, Text: level}}}
		out = model.Format.AppendMessage(out, &model, &change)
	}
	tools, _ := model.Format.(wire.ToolAdapter).AdaptTools(&model, []history.Tool{{Name: "t", Strict: true}})
	return fmt.Sprint(string(out), tools)
}

func TestResumedEncodingIgnoresTheTable(t *testing.T) {
	for _, id := range []string{"claude-opus-5-5", "claude-opus-4-6", "claude-sonnet-4", "claude-fable-5-2-fast", "claude-opus-7"} {
		for render := 1; render <= 2; render++ {
			t.Run(fmt.Sprint(id, "/", render), func(t *testing.T) {
				begun := anthropic.Model(id).Format.(wire.Versioner).Stock(render)
				want, unaltered := encode(begun), encode(anthropic.Model(id))
				facts := ""
				if render > 1 {
					facts = begun.Format.(wire.Versioner).Facts()
				}

				claude.AlterTable(t, ^claude.Feature(0))
				model := anthropic.Model(id)
				if encode(model) == unaltered {
					t.Fatal("the altered table does not change a new conversation")
				}
				if got := encode(model.Format.(wire.Versioner).Resume(model, render, facts)); got != want {
					t.Errorf("got  %s\nwant %s", got, want)
				}
			})
		}
	}
}

func TestFactsAreStable(t *testing.T) {
	for id, want := range map[string]string{
		"claude-opus-5-5": "",
		"claude-opus-4-6": "no-xhigh",
		"claude-opus-4":   "no-xhigh no-max no-strict pre-4.5",
		"tiny.gguf":       "",
	} {
		if got := claude.Lookup(id).Facts(); got != want {
			t.Errorf("%s: got %q, want %q", id, got, want)
		}
	}
}
