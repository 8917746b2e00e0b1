package wiretest_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/prompt/wire/wiretest"
)

// unread hides all of a format's optional interfaces but wire.Marker.
type unread struct {
	wire.Format
	wire.Marker
}

func withoutCacheReader(m wire.Model) wire.Model {
	if marker, ok := m.Format.(wire.Marker); ok {
		m.Format = unread{m.Format, marker}
	} else {
		m.Format = struct{ wire.Format }{m.Format}
	}
	return m
}

func TestFormatsWithoutCacheReader(t *testing.T) {
	for _, m := range []wire.Model{
		{ID: "acme-1", Format: acme{}},
		withoutCacheReader(anthropic.Model("claude-sonnet-4-6")),
		withoutCacheReader(bedrock.Model("us.anthropic.claude-sonnet-4-6")),
		withoutCacheReader(gemini.Model("gemini-2.5-flash")),
		withoutCacheReader(openai.Responses("gpt-5.6-sol")),
		withoutCacheReader(openai.OpenRouter("anthropic/claude-sonnet-4.6")),
	} {
		t.Run(m.Format.Name(), func(t *testing.T) {
			script := prompttest.NewScript(t, m, prompt.MaxTokens(100))
			script.Input.Tools = []history.Tool{{Name: "lookup", Description: "Looks a word up."}}
			first := script.Send(history.UserText("It is 09:00. "+strings.Repeat("Look this up. ", 2000)), history.Call("call00001", "lookup", "{}"))
			second := script.Send(history.User(history.Result("call00001", "Found.")), history.Text("Done."))
			third := script.Send(history.UserText("Thanks."), history.Text("Welcome."))
			prompttest.Extends(t, first, second, third)

			for old, with := range map[string]string{"09:00": "09:01", "Looks a word": "Looks a name"} {
				edited := strings.Replace(string(third.Body), old, with, 1)
				found, err := cache.Explain(m, second.Body, []byte(edited))
				if err != nil || found == nil || !strings.Contains(found.Before, old) || !strings.Contains(found.After, with) || found.Lost < 2000 {
					t.Errorf("after %q became %q: got %v, %v", old, with, found, err)
				}
			}
			if _, err := cache.Explain(m, first.Body, []byte(`{"other":[]}`)); err == nil {
				t.Error("a body with no messages was accepted")
			}
		})
	}
}

// forgetful leaves the settings out of its envelopes.
type forgetful struct {
	wire.Format
	wire.CacheReader
}

func (f forgetful) Envelope(r *wire.Request) (wire.Envelope, error) {
	e, err := f.Format.Envelope(r)
	e.Settings = nil
	return e, err
}

func TestEnvelopeAndOutlineMustAgree(t *testing.T) {
	m := anthropic.Model("claude-sonnet-4-6")
	m.Format = forgetful{m.Format, m.Format.(wire.CacheReader)}
	if err := wiretest.TestFormat(m); err == nil || !strings.Contains(err.Error(), "CacheReader: the envelope has the settings") {
		t.Errorf("got %v", err)
	}
}
