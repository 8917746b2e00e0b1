package cache_test

import (
	"bytes"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/wire"
)

// A sample is one recorded request, with the prediction and the provider's figures.
type sample struct {
	name    string
	step    cache.Step
	usage   wire.Usage
	minimum int
	// follows says that an earlier request of its recording was simulated.
	follows bool
	// doubt is why bodies alone cannot decide whether it hits, or is empty.
	doubt string
	// extra says that the provider's figures count more than the body's text.
	extra bool
}

// The reasons for which a cache is not deterministic. Each is decided without
// looking at the prediction or at the outcome of the request that is judged.
const (
	serverTools = "the provider runs tools, so usage sums several model calls"
	heldHistory = "the provider holds the history"
	warmStart   = "the recording began with a warm cache"
	bestEffort  = "the cache has no markers and is best effort"
)

var (
	modelInPath  = regexp.MustCompile(`/models?/(.+?)(?:/converse|/invoke|:\w+enerateContent|:generateContent)`)
	providerTool = regexp.MustCompile(`^(web_|code_|tool_search|advisor|mcp|file_search|image_generation)`)
	mediaMember  = regexp.MustCompile(`"(source|image_url|file_id|file_data|file_url|input_audio|inline_?[dD]ata|fileData)":`)
)

func runsTools(body jsonx.Value) bool {
	for _, tool := range body.Get("tools").Items() {
		if providerTool.MatchString(tool.Get("type").Str()) {
			return true
		}
	}
	return body.Get("mcp_servers").Exists() || body.Get("web_search_options").Exists() || strings.Contains(string(body.Get("toolConfig")), `"systemTool"`)
}

func usageOf(format wire.Format, e traffic.Exchange) (wire.Usage, error) {
	if len(e.Events) == 0 {
		reply, err := format.Decode(e.Response)
		return reply.Usage, err
	}
	acc := format.(wire.Streamer).NewAccumulator()
	err := sse.Read(bytes.NewReader(e.Events), func(name string, data []byte, _ bool) error {
		if string(data) == "[DONE]" {
			return nil
		}
		_, err := acc.Add(name, data)
		return err
	})
	return acc.Reply().Usage, err
}

// replay simulates each recording from a cold cache.
func replay(t *testing.T, format wire.Format, provider string) []sample {
	var samples []sample
	for _, run := range traffic.Load(t, format.Name()) {
		var sim cache.Simulator
		var follows, warm, tools bool
		for _, e := range run {
			usage, err := usageOf(format, e)
			if e.Provider != provider || e.Status != 200 || err != nil || usage.Input == 0 {
				continue
			}
			body := jsonx.Value(e.Request)
			id := body.Get("model").Str()
			if match := modelInPath.FindStringSubmatch(e.Path); id == "" && match != nil {
				id, _ = url.PathUnescape(match[1])
			}
			sim.Model = format.(wire.Catalog).Model(id)
			step, err := sim.Add(e.Request, time.Time{})
			if err != nil {
				t.Fatalf("%s: %v", e.Name, err)
			}
			rules := sim.Model.Cache
			s := sample{name: e.Name, step: step, usage: usage, minimum: rules.MinTokens, follows: follows}
			tools = tools || runsTools(body)
			held := slices.Contains(causes(step), cache.HeldByProvider)
			switch {
			case tools:
				s.doubt = serverTools
			case held:
				s.doubt = heldHistory
			case warm:
				s.doubt = warmStart
			case rules.Automatic && rules.Markers == 0 && usage.Input >= rules.MinTokens:
				s.doubt = bestEffort
			}
			s.extra = tools || held || mediaMember.Match(e.Request)
			samples = append(samples, s)
			warm, follows = warm || !follows && usage.CacheRead > 0, true
		}
	}
	return samples
}

func keep(samples []sample, f func(sample) bool) []sample {
	return slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return !f(s) })
}

func agrees(s sample) bool { return (s.step.Read > 0) == (s.usage.CacheRead > 0) }

// shareError is the predicted share of the prompt that was read, less the real share.
func shareError(s sample) float64 {
	return float64(s.step.Read)/float64(max(s.step.Input, 1)) - float64(s.usage.CacheRead)/float64(s.usage.Input)
}

func tokenError(s sample) float64 { return float64(s.step.Input)/float64(s.usage.Input) - 1 }

// spread describes the size of an error over the samples, and returns its median.
func spread(samples []sample, of func(sample) float64) (string, float64) {
	if len(samples) == 0 {
		return "no cases", 0
	}
	var errs []float64
	for _, s := range samples {
		errs = append(errs, 100*math.Abs(of(s)))
	}
	slices.Sort(errs)
	n := len(errs)
	return fmt.Sprintf("median %.1f, 90th percentile %.1f, worst %.1f (n=%d)", errs[n/2], errs[n*9/10], errs[n-1], n), errs[n/2]
}

func TestCalibration(t *testing.T) {
	for _, tc := range []struct {
		model    wire.Model
		provider string
	}{{claude, "anthropic"}, {converse, "bedrock"}, {responses, "openai"}, {chat, "openai"}} {
		t.Run(tc.model.Format.Name(), func(t *testing.T) {
			samples := replay(t, tc.model.Format, tc.provider)
			score := func(label string, list []sample) float64 {
				right := len(keep(list, agrees))
				t.Logf("%s: %d of %d right (%d really hit)", label, right, len(list), len(keep(list, func(s sample) bool { return s.usage.CacheRead > 0 })))
				return float64(right) / float64(len(list))
			}
			pairs := keep(samples, func(s sample) bool { return s.follows })
			certain := keep(pairs, func(s sample) bool { return s.doubt == "" })
			score("all pairs", pairs)
			if share := score("deterministic", certain); !(share >= 0.95) {
				t.Errorf("%.1f%% of deterministic pairs are right; the target is 95%%", 100*share)
			}
			score("deterministic and long enough to cache", keep(certain, func(s sample) bool { return s.usage.Input >= s.minimum && s.minimum > 0 }))
			for _, doubt := range []string{serverTools, heldHistory, warmStart, bestEffort} {
				score("left out, "+doubt, keep(pairs, func(s sample) bool { return s.doubt == doubt }))
			}
			for _, s := range keep(pairs, func(s sample) bool { return !agrees(s) }) {
				t.Logf("wrong: %s: predicted %d of %d read, reported %d of %d [%s]", s.name, s.step.Read, s.step.Input, s.usage.CacheRead, s.usage.Input, s.doubt)
			}

			anyHit := func(s sample) bool { return s.step.Read > 0 || s.usage.CacheRead > 0 }
			text, median := spread(keep(certain, anyHit), shareError)
			if t.Log("cached share where either side has a hit, deterministic, in points:", text); median > 2 {
				t.Error("the cached share is off by more than 2 points")
			}
			text, _ = spread(keep(pairs, anyHit), shareError)
			t.Log("cached share where either side has a hit, all pairs, in points:", text)
			text, median = spread(keep(samples, func(s sample) bool { return !s.extra && s.usage.Input >= 1000 }), tokenError)
			if t.Log("tokens, text prompts of 1,000 or more, in percent:", text); median > 35 {
				t.Error("the token estimate has got worse") // a guard, not a target
			}
			text, _ = spread(samples, tokenError)
			t.Log("tokens, all requests, in percent:", text)
		})
	}
}

// Whatever a provider accepted can be read, and extends itself.
func TestRecordedBodies(t *testing.T) {
	for _, m := range models {
		bodies := 0
		for _, run := range traffic.Load(t, m.Format.Name()) {
			sim := cache.Simulator{Model: m.Format.(wire.Catalog).Model("")}
			for _, e := range run {
				if e.Status != 200 {
					continue
				}
				bodies++
				first, err := sim.Add(e.Request, time.Time{})
				again, _ := sim.Add(e.Request, time.Time{})
				if err != nil || again.Break != nil {
					t.Errorf("%s: %v, %v", e.Name, err, again.Break)
				}
				if first.Break != nil {
					wantPrintable(t, first.Break.String())
				}
			}
		}
		t.Logf("%s: %d bodies", m.Format.Name(), bodies)
	}
}
