package prompt_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// stored returns msgs after a trip through storage.
func stored(msgs []history.Message) (out []history.Message) {
	if err := json.Unmarshal(must(json.Marshal(msgs)), &out); err != nil {
		panic(err)
	}
	return out
}

func blockTexts(blocks []wire.Block) (texts []string) {
	for _, b := range blocks {
		texts = append(texts, b.Text)
	}
	return texts
}

const (
	binding = "claude-opus-5-5"   // binds thinking, and takes system messages and tool changes
	older   = "claude-sonnet-4-5" // does none of these
)

// newHost returns a host of one of Anthropic's models.
func newHost(t *testing.T, id string, opts ...prompt.Option) *host.Host {
	return host.New(t, host.Target{Model: anthropic.Model(id)}, opts...)
}

func thought(text string) history.Block {
	return history.Block{Kind: history.KindThinking, Text: text, Raw: `{"type":"thinking","thinking":null,"signature":"sig"}`}
}

func call(id string) history.Block     { return history.Call(id, "run", "{}") }
func result(id string) history.Message { return history.User(history.Result(id, "done")) }

func diffJSON(then, now string) string {
	return cmp.Diff(strings.SplitAfter(then, "},"), strings.SplitAfter(now, "},"))
}
