package main

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt/wire"
)

// usageIn returns the usage that the provider reported, or nil if no answer has any.
func usageIn(format wire.Format, answers []jsonx.Value) *wire.Usage {
	for _, answer := range answers {
		u := searchUsage(format, answer, 0)
		if u.Input > 0 && u.CacheRead >= 0 && u.CacheWrite >= 0 && u.CacheRead+u.CacheWrite <= u.Input {
			u.Model = strings.Clone(u.Model)
			u.Raw = ""
			return &u
		}
	}
	return nil
}

// searchUsage looks for stet's own usage, a whole reply or a stream, as deep as a HAR keeps them.
func searchUsage(format wire.Format, v jsonx.Value, depth int) wire.Usage {
	const maxDepth = 3
	v = decoded(v)
	switch {
	case v.IsString():
		return streamUsage(format, v.Str())
	case !v.IsObject() || depth > maxDepth:
		return wire.Usage{}
	case v.Get("cache_read").Exists() && v.Get("input").Exists():
		var u wire.Usage
		if json.Unmarshal([]byte(v), &u) != nil {
			return wire.Usage{}
		}
		return u
	case v.Get("encoding") == `"base64"`:
		text, _ := base64.StdEncoding.DecodeString(v.Get("text").Str()) // what is not base64 has no usage
		return searchUsage(format, jsonx.Quote(string(text)), depth+1)
	}
	if reply, err := format.Decode([]byte(v)); err == nil && reply.Usage.Input > 0 {
		return reply.Usage
	}
	if u := bareUsage(format, v); u.Input > 0 {
		return u
	}
	for _, member := range v.Members() {
		if u := searchUsage(format, member, depth+1); u.Input > 0 {
			return u
		}
	}
	return wire.Usage{}
}

// emptyReply has the members by which each format knows a reply, with no content.
const emptyReply = `{"type":"message","role":"assistant","content":[],"stop_reason":"end_turn","status":"completed",` +
	`"choices":[{"message":{"role":"assistant","content":""},"finish_reason":"stop"}],` +
	`"candidates":[{"finishReason":"STOP"}],"stopReason":"end_turn"}`

// bareUsage reads a provider's usage object that was logged without its reply.
func bareUsage(format wire.Format, usage jsonx.Value) wire.Usage {
	const maxBytes = 4 << 10
	if len(usage) > maxBytes || !strings.Contains(strings.ToLower(string(usage)), "token") {
		return wire.Usage{}
	}
	body := jsonx.Value(emptyReply).With(usage, "usage").With(usage, "usageMetadata")
	for _, output := range []jsonx.Value{"[]", `{"message":{"role":"assistant","content":[]}}`} {
		if reply, err := format.Decode([]byte(body.With(output, "output"))); err == nil {
			return reply.Usage
		}
	}
	return wire.Usage{}
}

func streamUsage(format wire.Format, events string) wire.Usage {
	streamer, ok := format.(wire.Streamer)
	if !ok || !strings.Contains(events, "data:") {
		return wire.Usage{}
	}
	acc := streamer.NewAccumulator()
	// A stream that fails midway has still told of its prompt.
	_ = sse.Read(strings.NewReader(events), func(name string, data []byte, _ bool) error {
		_, err := acc.Add(name, data)
		return err
	})
	return acc.Reply().Usage
}
