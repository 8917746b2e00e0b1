// Package telemetry turns stet's reports into OpenTelemetry metrics.
//
// Tokens and durations have the names of the GenAI semantic conventions, version
// 0.1.0 (https://github.com/open-telemetry/semantic-conventions-genai). The
// conventions have no names for repairs and cache breaks, so those begin with "stet.".
// No metric holds any text of a prompt or a reply.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

// Metrics records requests to models. It is safe for concurrent use.
type Metrics struct {
	duration                                       metric.Float64Histogram
	input, cacheRead, cacheWrite, output, thinking metric.Int64Counter
	repairs, breaks, tokensLost                    metric.Int64Counter
}

// New makes the instruments with meter.
func New(meter metric.Meter) (*Metrics, error) {
	duration, err := meter.Float64Histogram("gen_ai.client.inference.duration", metric.WithUnit("s"),
		metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92))
	errs := []error{err}
	counter := func(name, unit string) metric.Int64Counter {
		c, err := meter.Int64Counter(name, metric.WithUnit(unit))
		errs = append(errs, err)
		return c
	}
	m := &Metrics{
		duration:   duration,
		input:      counter("gen_ai.client.inference.usage.input_tokens", "{token}"),
		cacheRead:  counter("gen_ai.client.inference.usage.cache_read.input_tokens", "{token}"),
		cacheWrite: counter("gen_ai.client.inference.usage.cache_write.input_tokens", "{token}"),
		output:     counter("gen_ai.client.inference.usage.output_tokens", "{token}"),
		thinking:   counter("gen_ai.client.inference.usage.reasoning.output_tokens", "{token}"),
		repairs:    counter("stet.repairs", "{repair}"),
		breaks:     counter("stet.cache.breaks", "{break}"),
		tokensLost: counter("stet.cache.lost_tokens", "{token}"),
	}
	return m, errors.Join(errs...)
}

// Record records a compiled request that was sent at started, and what sending it gave.
// Do not call it for a request that also passes through a transport with [Metrics.OnReport].
func (m *Metrics) Record(ctx context.Context, req *prompt.Request, started time.Time, reply wire.Reply, err error) {
	report := req.Report()
	m.OnReport(ctx, transport.Report{
		Model: req.Model(), Took: time.Since(started), Usage: reply.Usage, Err: err, Repairs: report.Notices, Break: report.Break,
	})
}

// OnReport records a request that a transport has sent. Set the transport's OnReport to it.
func (m *Metrics) OnReport(ctx context.Context, r transport.Report) {
	request := metric.WithAttributes(describe(r.Model)...)
	outcome := servedBy(r.Usage)
	if r.Err != nil {
		outcome = append(outcome, attribute.String("error.type", errorType(r.Err)))
	}
	m.duration.Record(ctx, r.Took.Seconds(), request, metric.WithAttributes(outcome...))

	for usage := &r.Usage; usage != nil; usage = usage.Advisor {
		m.addUsage(ctx, *usage, request)
	}
	for _, notice := range r.Repairs {
		if notice.Level == wire.Repair {
			m.repairs.Add(ctx, 1, request, metric.WithAttributes(attribute.String("stet.repair.code", string(notice.Code))))
		}
	}
	if r.Break != nil {
		cause := metric.WithAttributes(attribute.String("stet.break.cause", string(r.Break.Cause)))
		m.breaks.Add(ctx, 1, request, cause)
		m.tokensLost.Add(ctx, int64(r.Break.TokensLost), request, cause)
	}
}

// addUsage counts all that is billed, as the conventions ask. As in wire.Usage, the
// cached tokens are part of the input, and the reasoning is part of the output.
func (m *Metrics) addUsage(ctx context.Context, u wire.Usage, request metric.AddOption) {
	details := metric.WithAttributes(append(servedBy(u), attribute.String("gen_ai.token.modality", "unknown"))...)
	add := func(counter metric.Int64Counter, tokens int) {
		if tokens > 0 {
			counter.Add(ctx, int64(tokens), request, details)
		}
	}
	add(m.input, u.Input+u.CompactionInput)
	add(m.cacheRead, u.CacheRead+u.CompactionCacheRead)
	add(m.cacheWrite, u.CacheWrite+u.CompactionCacheWrite)
	add(m.output, u.Output+u.CompactionOutput)
	add(m.thinking, u.Thinking)
}

// providers has the conventions' name for each format or server that stet names otherwise.
var providers = map[string]string{
	"openai-chat": "openai", "openai-responses": "openai", "bedrock": "aws.bedrock", "gemini": "gcp.gen_ai",
	"kimi": "moonshot_ai", "xai": "x_ai",
}

func describe(model wire.Model) []attribute.KeyValue {
	provider, operation := model.Format.Name(), "chat"
	switch provider {
	case "gemini":
		operation = "generate_content"
	case "openai-chat", "openai-responses":
		provider = cmp.Or(model.Server, provider)
	}
	return []attribute.KeyValue{
		attribute.String("gen_ai.operation.name", operation),
		attribute.String("gen_ai.provider.name", cmp.Or(providers[provider], provider)),
		attribute.String("gen_ai.request.model", model.ID),
	}
}

func servedBy(u wire.Usage) []attribute.KeyValue {
	if u.Model == "" {
		return nil
	}
	return []attribute.KeyValue{attribute.String("gen_ai.response.model", u.Model)}
}

// errorType returns one of few values, and never a message, which may quote the prompt.
func errorType(err error) string {
	var refusal *wire.ProviderError
	if errors.As(err, &refusal) {
		return cmp.Or(refusal.Type, refusal.Code, "_OTHER")
	}
	return "_OTHER"
}
