package openai

import (
	"cmp"
	"slices"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/wire"
)

func isMarker(key string) bool { return key == "prompt_cache_breakpoint" || key == "cache_control" }

// writeMarker adds a cache marker to an open content part.
func (p profile) writeMarker(w *jsonx.Writer, ttl time.Duration) {
	switch {
	case p.CacheControl && ttl >= time.Hour:
		w.Open(`"cache_control":{"type":"ephemeral","ttl":"1h"}`)
	case p.CacheControl:
		w.Open(`"cache_control":{"type":"ephemeral"}`)
	case ttl >= 12*time.Hour:
		w.Open(`"prompt_cache_breakpoint":{"mode":"explicit","ttl":"12h"}`)
	default:
		w.Open(`"prompt_cache_breakpoint":{"mode":"explicit"}`)
	}
}

// CanMark implements [wire.Marker]. Markers go on the parts of input, never on a reply.
func (p profile) CanMark(role history.Role, b *wire.Block) bool {
	switch {
	case role == history.RoleAssistant:
		return false
	case b.Kind == history.KindResult && len(b.Content) > 0:
		return p.CanMark(role, &b.Content[len(b.Content)-1])
	case b.Kind == history.KindResult:
		return b.Text != "" && !isLegacyCall(b.CallRaw)
	}
	return codec.IsText(b) || b.Kind == history.KindMedia && !p.CacheControl
}

// writeCacheSettings writes the top-level members that steer the cache.
func (p profile) writeCacheSettings(w *jsonx.Writer, r *wire.Request) {
	key, model := r.Params.CacheKey, &p.GPT
	// These models route requests by key. On later ones a key only splits the cache.
	routes := model.ReadPrice > 0 && !model.HasMarkers() || p.NeedsKey
	if routes && len(r.System)+len(r.Tools) > 0 && !p.keepsImport(r) {
		key = cmp.Or(key, r.PrefixKey)
	}
	if key != "" {
		w.Key("prompt_cache_key").Str(key)
	}
	if p.OpenAI && model.Has(gpt.Retains) && r.Params.CacheTTL >= 24*time.Hour {
		w.Open(`"prompt_cache_retention":"24h"`)
	}
	if !model.HasMarkers() {
		return
	}
	// Implicit mode writes the cache at the end of the request, where a later
	// request cannot read it if the end is per-request text.
	explicit := (r.UncachedEnd || endsPerRequest(r)) && hasMarker(r)
	long := r.Params.CacheTTL >= 12*time.Hour
	if !explicit && !long {
		return
	}
	w.Open(`"prompt_cache_options":{`)
	if explicit {
		w.Open(`"mode":"explicit"`)
	}
	if long {
		w.Open(`"ttl":"12h"`)
	}
	w.Lit("}")
}

// WarmEnvelope implements [wire.Warmer]. The models that take markers can be pre-warmed.
func (f responses) WarmEnvelope(r *wire.Request) (wire.Envelope, bool) {
	extra := jsonx.Value(cmp.Or(r.Params.Extra, "{}"))
	if !f.OpenAI || !f.GPT.HasMarkers() || continuesStored(extra) {
		return wire.Envelope{}, false
	}
	warm := *r
	warm.Params.Stream = false
	warm.Params.Extra = string(extra.Without("stream_options", "background").With("true", "prompt_cache_options", "prewarm"))
	envelope, err := f.Envelope(&warm)
	return envelope, err == nil
}

// endsPerRequest reports whether a per-request block follows the last reply.
func endsPerRequest(r *wire.Request) bool {
	for i := len(r.Messages) - 1; i >= 0 && r.Messages[i].Role != history.RoleAssistant; i-- {
		if slices.ContainsFunc(r.Messages[i].Blocks, func(b wire.Block) bool { return b.Moving }) {
			return true
		}
	}
	return false
}

func hasMarker(r *wire.Request) bool {
	marked := func(b wire.Block) bool { return b.Mark }
	for i := len(r.Messages) - 1; i >= 0; i-- {
		if slices.ContainsFunc(r.Messages[i].Blocks, marked) {
			return true
		}
	}
	return slices.ContainsFunc(r.System, marked)
}
