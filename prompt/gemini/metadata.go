package gemini

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/wire"
)

// metadata is what a reply says about itself, beside its content.
type metadata struct {
	id, model string
	usage     jsonx.Value
	// sources holds the candidate's sourceFields, gathered over the chunks.
	sources jsonx.Value

	finishReason  string
	finishMessage jsonx.Value
	safetyRatings jsonx.Value
	// feedback is set if the provider blocked the prompt.
	feedback jsonx.Value
	// token is the newest continuation token.
	token jsonx.Value
}

var sourceFields = []string{"groundingMetadata", "citationMetadata", "urlContextMetadata"}

func (m *metadata) addChunk(chunk jsonx.Value) {
	if model := get(chunk, "modelVersion").Str(); model != "" {
		m.model = model
	}
	if usage := get(chunk, "usageMetadata"); countsOf(usage) != (wire.Usage{}) {
		m.usage = usage
	}
	if feedback := get(chunk, "promptFeedback"); get(feedback, "blockReason").Str() != "" {
		m.feedback = feedback
	}
}

func (m *metadata) addCandidate(candidate jsonx.Value) {
	for _, name := range sourceFields {
		if more := get(candidate, name); more.Len() > 0 {
			m.sources = m.sources.With(gather(m.sources.Get(name), more), name)
		}
	}
	if reason := get(candidate, "finishReason").Str(); reason != "" && reason != "FINISH_REASON_UNSPECIFIED" {
		m.finishReason = reason
	}
	if message := get(candidate, "finishMessage"); message.Str() != "" {
		m.finishMessage = message
	}
	if ratings := get(candidate, "safetyRatings"); ratings.Len() > 0 {
		m.safetyRatings = ratings
	}
	if token := get(candidate, tokenField); token.Str() != "" {
		m.token = token
	}
}

// gather adds the members of one chunk's object to those of earlier chunks. A
// list continues the earlier one, unless it starts by repeating it.
func gather(earlier, more jsonx.Value) jsonx.Value {
	for key, member := range jsonx.Value(jsonx.Compact(more)).Members() {
		old := earlier.Get(key)
		if old.IsArray() && old != "[]" && member.IsArray() {
			head := old[:len(old)-1]
			if member == "[]" {
				continue
			}
			if !strings.HasPrefix(string(member), string(head)) {
				member = head + "," + member[1:]
			}
		}
		earlier = earlier.With(member, key)
	}
	return earlier
}

// extra returns the value of wire.Reply.Extra.
func (m *metadata) extra(stop wire.Stop) string {
	extra := m.sources
	add := func(name string, v jsonx.Value) {
		if v != "" {
			extra = extra.With(v, name)
		}
	}
	add("finishMessage", m.finishMessage)
	add("promptFeedback", m.feedback)
	if stop == wire.StopRefusal {
		add("safetyRatings", m.safetyRatings)
	}
	if stop != wire.StopEnd && stop != wire.StopToolCalls && stop != wire.StopPaused {
		add(tokenField, m.token)
	}
	if extra == "" {
		return ""
	}
	return jsonx.Compact(extra)
}

func (m *metadata) fullUsage() wire.Usage {
	usage := countsOf(m.usage)
	usage.Model = m.model
	usage.Tier = prices.Tier(cmp.Or(get(m.usage, "serviceTier"), get(m.usage, "trafficType")).Str())
	if m.usage != "" {
		usage.Raw = jsonx.Compact(m.usage)
	}
	// The provider bills each different query that is not empty.
	queries := map[string]bool{}
	for _, query := range get(m.sources, "groundingMetadata", "webSearchQueries").Items() {
		if query.Str() != "" {
			queries[query.Str()] = true
		}
	}
	usage.WebSearches = len(queries)
	usage.WebFetches = get(m.sources, "urlContextMetadata", "urlMetadata").Len()
	return usage
}

// countsOf reads the token counts. What the provider's own tools returned is
// billed as input, though it is outside promptTokenCount.
func countsOf(usage jsonx.Value) wire.Usage {
	count := func(name string) int { return integer(get(usage, name)) }
	thinking := count("thoughtsTokenCount")
	fromTools := count("toolUsePromptTokenCount")
	return wire.Usage{
		Input:           count("promptTokenCount") + fromTools,
		ServerToolInput: fromTools,
		CacheRead:       count("cachedContentTokenCount"),
		Output:          count("candidatesTokenCount") + thinking,
		Thinking:        thinking,
	}
}
