package prices_test

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/framing"
	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-4*b }

func TestListPrices(t *testing.T) {
	for _, c := range []struct {
		model         wire.Model
		input, output float64
	}{
		{anthropic.Model("claude-opus-5-6"), 4, 20},
		{anthropic.Model("claude-3-5-haiku-20241022"), 0.8, 4},
		{anthropic.Model("claude-opus-9"), 0, 0},
		{anthropic.Bedrock("us.anthropic.claude-opus-5-5"), 4.4, 22},
		{bedrock.Model("global.anthropic.claude-opus-5-5"), 4, 20},
		{bedrock.Model("eu.anthropic.claude-sonnet-4-5-20250929-v1:0"), 3.3, 16.5},
		{bedrock.Model("us.anthropic.claude-sonnet-4-20250514-v1:0"), 3, 15},
		{bedrock.Model("us.openai.gpt-6-sol"), 2.2, 11},
		{bedrock.Model("us.amazon.nova-2-lite-v1:0"), 0.33, 2.75},
		{bedrock.Model("arn:aws:bedrock:us-east-1:1:inference-profile/us.amazon.nova-pro-v1:0"), 0.8, 3.2},
		{openai.Responses("gpt-6.3-astra"), 8, 40},
		{openai.Chat("gpt-4o-2024-08-06"), 2.5, 10},
		{openai.Chat("gpt-4o-2024-05-13"), 5, 15},
		{openai.Chat("o4-mini-2025-04-16"), 1.1, 4.4},
		{openai.Chat("gpt-4o-imaginary"), 0, 0},
		{gemini.Model("gemini-3.8-flash"), 1.5, 7.5},
		{gemini.Model("gemini-flash-latest"), 1.5, 7.5},
		{gemini.Model("models/gemini-helium"), 1.5, 7.5},
		{gemini.Model("gemini-3.1-pro-preview-customtools"), 2, 12},
		{openai.DeepSeek("deepseek-flash"), 0.15, 0.6},
		{openai.GLM("glm-5.3"), 1.4, 4.4},
		{openai.Qwen("qwen3.8-max"), 2, 6},
		{openai.Chat("grok-4.20-non-reasoning"), 1.25, 2.5},
		{openai.VLLM("glm-5.3"), 0, 0},
	} {
		if p := c.model.Price; !near(p.Input, c.input) || !near(p.Output, c.output) || (p.Date != "") != (c.input > 0) {
			t.Errorf("%s: got %+v, want %v and %v", c.model.ID, p, c.input, c.output)
		}
	}
}

func TestCostOfAReply(t *testing.T) {
	var (
		saturday = time.Date(2027, 1, 2, 7, 0, 0, 0, time.UTC)
		monday   = saturday.AddDate(0, 0, 2).In(time.FixedZone("", 8*3600))
	)
	offer := openai.VLLM("acme-1")
	offer.Price = wire.Price{Input: 1, Until: "2027-01-04", Next: &wire.Price{Input: 3}}
	chat := func(more, usage string) string {
		return `{"choices":[{"message":{"content":"Yes."},"finish_reason":"stop"}],` + more + `"usage":{"prompt_tokens":100000` + usage + `}}`
	}
	claude := func(usage string) string {
		return `{"role":"assistant","content":[],"stop_reason":"end_turn","usage":{"input_tokens":100000,` + usage + `}}`
	}
	for name, c := range map[string]struct {
		model wire.Model
		now   time.Time
		reply string
		want  float64 // 0 for unknown
	}{
		"before a change": {offer, saturday, chat("", ""), 0.1},
		"after a change":  {offer, monday, chat("", ""), 0.3},
		"weekend":         {openai.DeepSeek("deepseek-v4-pro"), saturday, chat("", `,"prompt_cache_hit_tokens":90000`), 0.00858},
		"peak":            {openai.DeepSeek("deepseek-v4-pro"), monday, chat("", `,"prompt_cache_hit_tokens":90000`), 0.01716},
		"flex":            {openai.Chat("gpt-6-sol"), monday, chat(`"service_tier":"flex",`, ""), 0.1},
		"unknown tier":    {openai.Chat("gpt-6-sol"), monday, chat(`"service_tier":"ultrafast",`, ""), 0},
		"stated charge":   {openai.OpenRouter("acme/one"), monday, chat("", `,"cost":0.25`), 0.25},
		"own key":         {openai.OpenRouter("acme/one"), monday, chat("", `,"cost":0.01,"is_byok":true,"cost_details":{"upstream_inference_cost":0.2}`), 0.21},
		"fast":            {anthropic.Model("claude-opus-5-5"), monday, claude(`"service_tier":"standard","speed":"fast"`), 0.8},
		"advisor": {anthropic.Model("claude-sonnet-5-5"), monday,
			claude(`"iterations":[{"type":"advisor_message","model":"claude-opus-5-5","input_tokens":100000,"output_tokens":2000}]`), 0.64},
		"unknown advisor": {anthropic.Model("claude-sonnet-5-5"), monday, claude(`"iterations":[{"type":"advisor_message","model":"x"}]`), 0},
		"priority and search": {openai.Responses("gpt-6-sol"), monday,
			`{"status":"completed","service_tier":"priority","output":[{"type":"web_search_call"}],"usage":{"input_tokens":100000}}`, 0.41},
		"Vertex AI": {gemini.Model("gemini-3.8-flash"), monday,
			`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":100000,"trafficType":"ON_DEMAND_PRIORITY"}}`, 0.27},
	} {
		compiler, _ := prompt.New(c.model)
		req, err := compiler.Compile(prompt.Input{History: []history.Message{history.UserText("Go.")}, Now: c.now})
		if err != nil {
			t.Fatal(err)
		}
		reply, err := req.Accept([]byte(c.reply))
		if got, known := c.model.Cost(reply.Usage); err != nil || known != (c.want > 0) || known && !near(got, c.want) {
			t.Errorf("%s: got $%v, %v, %v; want $%v", name, got, known, err, c.want)
		}
	}
}

// TestCoverageOfRecordedModels counts the models that answered at their makers' own APIs.
func TestCoverageOfRecordedModels(t *testing.T) {
	lookups := map[string]func(string) wire.Model{
		"anthropic": anthropic.Model, "openai": openai.Chat, "gemini": gemini.Model, "vertex": gemini.Model, "deepseek": openai.DeepSeek,
		"xai": openai.Chat, "mistral": openai.Mistral, "groq": openai.Groq, "zai": openai.GLM,
	}
	priced := map[string]bool{}
	for _, format := range []string{"anthropic", "gemini", "openai-chat", "openai-responses"} {
		for _, e := range slices.Concat(traffic.Load(t, format)...) {
			id := jsonx.Value(e.Request).Get("model").Str()
			if _, rest, ok := strings.Cut(e.Path, "/models/"); ok && format == "gemini" {
				id, _, _ = strings.Cut(rest, ":")
			}
			if lookup := lookups[e.Provider]; lookup != nil && id != "" && e.Status == 200 {
				priced[id] = lookup(id).Price.Input > 0
			}
		}
	}
	unpriced := slices.DeleteFunc(slices.Sorted(maps.Keys(priced)), func(id string) bool { return priced[id] })
	t.Logf("%d of %d have no price: %v", len(unpriced), len(priced), unpriced)
	if len(unpriced)*20 > len(priced) {
		t.Error("less than 95% have a price")
	}
}

func BenchmarkLookup(b *testing.B) {
	for b.Loop() {
		prices.Lookup("openai", "o4-mini-2025-04-16")
	}
}

// TestListPricesAgreeWithRecordedCharges holds the table to what xAI says that it charged.
func TestListPricesAgreeWithRecordedCharges(t *testing.T) {
	agree, differ := 0, map[string]int{}
	for _, e := range slices.Concat(traffic.Load(t, "openai-chat")...) {
		model := openai.Chat(jsonx.Value(e.Request).Get("model").Str())
		reply, err := framing.Read(model.Format, bytes.NewReader(slices.Concat(e.Response, e.Events)), func(wire.Delta) {})
		charged := reply.Usage.Charged
		if err != nil || charged == 0 || e.Provider != "xai" {
			continue
		}
		reply.Usage.Charged = 0
		if listed, _ := model.Cost(reply.Usage); near(listed, charged) {
			agree++
		} else {
			differ[model.ID]++
		}
	}
	t.Logf("%d charges agree, and these differ: %v", agree, differ)
	if agree == 0 || len(differ) > 0 {
		t.Fail()
	}
}
