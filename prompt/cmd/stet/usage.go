package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/framing"
	"github.com/stet/stet/prompt/wire"
)

// reportedUsage returns the usage that the provider reported, or nil if the record has none.
func reportedUsage(format wire.Format, r record) *wire.Usage {
	for _, path := range answerPaths {
		answer := at(r.Node, path)
		if !answer.Exists() {
			continue
		}
		if answer.IsString() && at(r.Node, "response.content.encoding").Is("base64") {
			text, _ := base64.StdEncoding.DecodeString(answer.Str()) // what is not base64 has no usage
			if u := usageIn(format, string(text)); isSound(u) {
				return &u
			}
		}
		text := cmp.Or(answer.Str(), string(answer.Value))
		u := usageIn(format, text)
		if u.Input == 0 { // a gateway may answer in a format other than the request's
			for _, other := range formats() {
				if v := usageIn(other, text); u.Input == 0 || v.CacheRead > u.CacheRead {
					u = v
				}
			}
		}
		if isSound(u) {
			return &u
		}
	}
	return nil
}

func isSound(u wire.Usage) bool {
	return u.Input > 0 && u.CacheRead >= 0 && u.CacheWrite >= 0 && u.CacheRead+u.CacheWrite <= u.Input
}

// emptyReply has the members by which each format knows a reply, with no content.
const emptyReply = `{"type":"message","role":"assistant","content":[],"stop_reason":"end_turn","status":"completed",` +
	`"choices":[{"message":{"role":"assistant","content":""},"finish_reason":"stop"}],` +
	`"candidates":[{"finishReason":"STOP"}],"stopReason":"end_turn"}`

// usageIn reads a reply, a stream, a provider's usage object or stet's own.
func usageIn(format wire.Format, text string) (u wire.Usage) {
	v := jsonx.Value(text)
	if v.Get("cache_read").Exists() {
		_ = json.Unmarshal([]byte(text), &u) // what cannot be read counts as no usage
		return u
	}
	reply, _ := framing.Read(format, strings.NewReader(text), nil) // a stream that fails midway has still told of its prompt
	if usage := cmp.Or(v.Get("usage"), v.Get("usageMetadata"), v); reply.Usage.Input == 0 && usage.IsObject() {
		body := jsonx.Value(emptyReply).With(usage, "usage").With(usage, "usageMetadata")
		for _, output := range []jsonx.Value{"[]", `{"message":{"role":"assistant","content":[]}}`} {
			if reply, _ = format.Decode([]byte(body.With(output, "output"))); reply.Usage.Input > 0 {
				break
			}
		}
	}
	u = reply.Usage
	u.Model = strings.Clone(u.Model)
	u.Raw = ""
	return u
}
