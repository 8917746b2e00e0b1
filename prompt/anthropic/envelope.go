package anthropic

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func (f format) Envelope(r *wire.Request) (wire.Envelope, error) {
	return f.envelope(r, f.settings(r), r.Params.Stream), nil
}

// WarmEnvelope changes no setting but the output limit, since thinking, effort
// and the tool choice are all part of what is cached.
func (f format) WarmEnvelope(r *wire.Request) (wire.Envelope, bool) {
	s := f.settings(r)
	switch {
	case !f.facts.Known(): // another server may take a limit of 0 for no limit
	case forcesCall(s), hasOutputFormat(s), s.Get("thinking", "type").Str() == "enabled":
	case s.Get("compaction").Exists(), s.Get("thread").Exists(): // these do more than answer
	default:
		s.Set("0", layout.MaxTokens...)
		return f.envelope(r, s, false), true
	}
	return wire.Envelope{}, false
}

func (f format) envelope(r *wire.Request, s *claude.Settings, stream bool) wire.Envelope {
	p := f.platformFor(s.Body, r.Model.ID)
	env := wire.Envelope{
		After:    []byte("]}"),
		Path:     p.path(r.Model.ID, stream),
		Header:   http.Header{},
		Settings: f.cacheSettings(cacheread.TreeOf(s.Body)),
		Notices:  slices.Concat(s.Notices(), p.refusals(r, f.facts), threadNotices(s.Get("thread"))),
	}
	if !p.isCloud() {
		env.Header.Set("Anthropic-Version", cmp.Or(f.version, p.defaultVersion()))
	}
	if flags := betasFor(r, s.Body); p == bedrock {
		s.AddBetas(flags, "anthropic_beta")
	} else if len(flags) > 0 {
		env.Header.Set("Anthropic-Beta", strings.Join(flags, ","))
	}

	w := &jsonx.Writer{Buf: make([]byte, 0, codec.EnvelopeSize(r))}
	w.Lit("{")
	if stream && p != bedrock { // InvokeModel takes it from the path
		w.Lit(`"stream":true`)
	}
	if !p.isCloud() {
		w.Open(`"model":`).Str(r.Model.ID)
	}
	codec.Fill(w, s.Body)
	writeTools(w, r)
	if len(r.System) > 0 {
		writeBlocks(w.Key("system"), r.System, markerFor(r.Params.CacheTTL))
	}
	env.Before = w.Open(`"messages":[`).Buf
	return env
}

// threadNotices tells what continuing a thread that the server holds does to the prompt.
func threadNotices(thread jsonx.Value) []wire.Notice {
	if !continuesThread(thread) {
		return nil
	}
	return []wire.Notice{codec.Notice(wire.Advice, wire.Fallback, "thread",
		"the server puts the thread's earlier turns before these messages. The whole history is still sent, so the model "+
			"reads any earlier turn and its injections twice. Injections that the server holds cannot be moved, revoked "+
			"or erased, and the report does not count them; leave thread out to avoid this")}
}

func choose(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
