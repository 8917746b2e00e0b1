package transport

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

func (x *exchange) passedUnchanged(why error) {
	x.logger.Warn("stet: the request goes through unchanged", "reason", why)
}

func (x *exchange) logNotices(notices []wire.Notice) {
	var lines []string
	for _, n := range notices {
		if !n.Replayed {
			lines = append(lines, n.String())
		}
	}
	if len(lines) > 0 {
		x.logger.Info("stet: the request was changed", "notices", lines)
	}
}

func (x *exchange) logUsage(u wire.Usage) {
	x.logger.Info("stet: usage", "input", u.Input, "cache_read", u.CacheRead, "cache_write", u.CacheWrite, "output", u.Output)
}

// logRefusal leaves out the provider's message, which may quote a credential.
func (x *exchange) logRefusal(status int, err error) {
	attrs := []any{"status", status}
	if refusal := new(*wire.ProviderError); errors.As(err, refusal) {
		attrs = append(attrs, "type", (*refusal).Type, "code", (*refusal).Code)
	}
	if findings := x.sent.findings(); len(findings) > 0 {
		attrs = append(attrs, "findings", describe(findings))
	}
	x.logger.Warn("stet: the provider refused the request", attrs...)
}

// describe words the first few findings.
func describe(findings []wire.Finding) []string {
	const most = 8
	var lines []string
	for _, f := range findings[:min(len(findings), most)] {
		lines = append(lines, f.String())
	}
	return lines
}

// writeRecord adds the exchange to the Log. The status is 0 if no answer came.
func (x *exchange) writeRecord(status int, usage *wire.Usage) {
	if x.Log == nil {
		return
	}
	body, _ := jsonx.ParseObject(string(x.sent.body)) // it has been parsed before
	hidden := jsonx.Apply(body, findSecrets(nil, jsonx.Span{Value: body}, 0, false))

	var w jsonx.Writer
	w.Open("{").Key("time").Str(x.started.UTC().Format(time.RFC3339Nano))
	w.Key("format").Str(x.sent.format.Name())
	w.Key("model").Str(x.sent.model.ID)
	w.Key("path").Str(x.path)
	if x.conversation != "" {
		w.Key("conversation").Str(x.conversation)
	}
	w.Key("status").Int(status)
	w.Key("request").Raw(jsonx.Value(hidden))
	if usage != nil {
		text, _ := json.Marshal(usage) // numbers and strings cannot fail
		w.Key("usage").Raw(jsonx.Value(text))
	}
	w.Lit("}\n")

	x.logMu.Lock()
	defer x.logMu.Unlock()
	if _, err := x.Log.Write(w.Buf); err != nil {
		x.logger.Warn("stet: the log cannot be written", "error", err)
	}
}
