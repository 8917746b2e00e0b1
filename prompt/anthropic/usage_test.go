package anthropic_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/wire"
)

func TestUsageHasAllThatABillNeeds(t *testing.T) {
	const usage = `{"input_tokens":1000,"cache_read_input_tokens":20000,"cache_creation_input_tokens":3000,"output_tokens":500,` +
		`"cache_creation":{"ephemeral_5m_input_tokens":2000,"ephemeral_1h_input_tokens":1000},` +
		`"server_tool_use":{"web_search_requests":2,"web_fetch_requests":1},"iterations":[` +
		`{"type":"compaction","input_tokens":10000,"cache_read_input_tokens":170000,"output_tokens":3500},` +
		`{"type":"message","input_tokens":1000,"output_tokens":500}]}`
	got := decode(t, `{"model":"claude-opus-5-5","content":[],"usage":`+usage+`}`).Usage
	want := wire.Usage{
		Input: 24000, CacheRead: 20000, CacheWrite: 3000, CacheWriteLong: 1000, Output: 500, WebSearches: 2, WebFetches: 1,
		CompactionInput: 180000, CompactionCacheRead: 170000, CompactionOutput: 3500, Model: "claude-opus-5-5", Raw: usage,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	const bill = ((1000+20000*0.05+2000*1.25+1000*2+10000+170000*0.05)*4+(500+3500)*20)/1e6 + 2*0.01
	if dollars, _ := anthropic.Model(got.Model).Cost(got); math.Abs(dollars-bill) > 1e-9 {
		t.Errorf("got $%v, want $%v", dollars, bill)
	}
}

func TestPrices(t *testing.T) {
	for _, c := range []struct {
		id     string
		tokens int
		want   float64
	}{
		{"claude-haiku-5-5", 100_000, 0.01},
		{"claude-haiku-5-5", 200_000, 0.1},
		{"claude-opus-5-5-fast", 1000, 0},
		{"claude-opus-6", 1000, 0},
	} {
		got, known := anthropic.Model(c.id).Cost(wire.Usage{Input: c.tokens})
		if math.Abs(got-c.want) > 1e-9 || known != (c.want > 0) {
			t.Errorf("%v: got %v, %v", c, got, known)
		}
	}
}

func TestExtraKeepsWhatHasNoField(t *testing.T) {
	const rest = `"stop_details":{"category":"cyber","fallback_credit_token":"t"},"container":{"id":"c"}`
	whole := decode(t, `{"id":"m","type":"message","content":[],"stop_reason":"refusal","stop_sequence":null,`+rest+`}`)
	streamed, err := accumulate(events(opening, `{"type":"message_delta","delta":{"stop_reason":"refusal",`+rest+`}}`))
	if want := "{" + rest + "}"; err != nil || whole.Extra != want || streamed.Extra != want {
		t.Errorf("got %s and %s, %v", whole.Extra, streamed.Extra, err)
	}
	if got := decode(t, done).Extra; got != "" {
		t.Errorf("a plain reply has %s", got)
	}
}
