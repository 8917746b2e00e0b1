package gemini_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/wire"
)

func modelOf(e traffic.Exchange) wire.Model {
	id, _, _ := strings.Cut(path.Base(e.Path), ":")
	return gemini.Model(id)
}

// chunks returns the JSON objects of a reply, whole or streamed.
func chunks(t *testing.T, e traffic.Exchange) (all []json.RawMessage) {
	t.Helper()
	if len(e.Events) == 0 && json.Unmarshal(e.Response, &all) != nil {
		return []json.RawMessage{e.Response}
	}
	if err := sse.Read(bytes.NewReader(e.Events), func(_ string, data []byte, _ bool) error {
		all = append(all, bytes.Clone(data))
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return all
}

func TestCheckAgreesWithTheProvider(t *testing.T) {
	traffic.Each(t, "gemini", func(t *testing.T, exchanges []traffic.Exchange) {
		var passed, flagged, excepted int
		for _, e := range exchanges {
			m := modelOf(e)
			found, err := m.Format.(wire.Checker).Check(e.Request, m)
			switch {
			case err != nil || e.Status == http.StatusOK && found != nil:
				t.Errorf("%s: %v, %v", e.Name, found, err)
			case e.Status == http.StatusOK:
				passed++
			case found != nil:
				flagged++
			case bytes.Contains(e.Response, []byte("input token count")): // its length, not its shape
				excepted++
			default:
				t.Errorf("%s passes, but the provider said %s", e.Name, e.Response)
			}
		}
		t.Logf("%d accepted requests pass; of the rejected, %d are flagged and %d were too long", passed, flagged, excepted)
	})
}

func TestEveryReplyIsRead(t *testing.T) {
	traffic.Each(t, "gemini", func(t *testing.T, exchanges []traffic.Exchange) {
		var whole, streamed, failed int
		for _, e := range exchanges {
			f := modelOf(e).Format
			reply, err := f.Decode(e.Response)
			if e.Status != http.StatusOK {
				var provider *wire.ProviderError
				if failed++; !errors.As(err, &provider) || provider.Message == "" {
					t.Errorf("%s: got %v, want a provider's error", e.Name, err)
				}
				continue
			}
			var raw struct {
				UsageMetadata struct{ PromptTokenCount, CachedContentTokenCount, ThoughtsTokenCount, ToolUsePromptTokenCount, TotalTokenCount int }
			}
			a := f.(wire.Streamer).NewAccumulator()
			for _, chunk := range chunks(t, e) {
				_, err := a.Add("", chunk)
				if err := errors.Join(err, json.Unmarshal(chunk, &raw)); err != nil {
					t.Fatalf("%s: %v", e.Name, err)
				}
			}
			if len(e.Events) > 0 {
				reply, err = a.Reply(), nil
				streamed++
			} else {
				whole++
			}
			u := raw.UsageMetadata
			want := wire.Usage{
				Input: u.PromptTokenCount + u.ToolUsePromptTokenCount, CacheRead: u.CachedContentTokenCount, Thinking: u.ThoughtsTokenCount,
				Output: u.TotalTokenCount - u.PromptTokenCount - u.ToolUsePromptTokenCount,
			}
			got := reply.Usage
			counts := wire.Usage{Input: got.Input, CacheRead: got.CacheRead, Thinking: got.Thinking, Output: got.Output}
			if err != nil || counts != want || got.Model == "" || got.Raw == "" || reply.Stop == wire.StopInterrupted {
				t.Errorf("%s: error %v, stop %q, usage %+v; want %+v", e.Name, err, reply.Stop, reply.Usage, want)
			}
		}
		t.Logf("read %d whole replies, %d streams and %d errors", whole, streamed, failed)
	})
}
