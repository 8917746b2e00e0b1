package gemini

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/wire"
)

// Decode also reads an array of chunks, which is how a stream arrives without alt=sse.
func (format) Decode(body []byte) (wire.Reply, error) {
	v, err := parseReply(body)
	if err != nil {
		return wire.Reply{}, err
	}
	a := newAccumulator()
	a.ended = v.IsObject()
	for _, chunk := range repeated(v) {
		if err := a.add(chunk); err != nil {
			return wire.Reply{}, err
		}
	}
	if !a.recognised {
		return wire.Reply{}, errors.New("candidates: missing; this is not a reply of generateContent")
	}
	return a.Reply(), nil
}

func parseReply(body []byte) (jsonx.Value, error) {
	if len(body) <= codec.MaxBodyBytes && bytes.HasPrefix(bytes.TrimLeft(body, "\ufeff \t\r\n"), []byte("[")) {
		return jsonx.Parse(string(body))
	}
	return codec.Parse(body)
}

// stopOf translates a finishReason.
func stopOf(reason string, hasCalls bool) wire.Stop {
	switch reason {
	case "", "STOP":
		if hasCalls {
			return wire.StopToolCalls
		}
		return wire.StopEnd
	case "MAX_TOKENS":
		return wire.StopMaxTokens
	case "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "ESCALATION",
		"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		return wire.StopRefusal
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		return wire.StopInvalid
	}
	return wire.Stop(reason)
}

// contentRaw returns the fields of a content that this package does not know.
func contentRaw(content jsonx.Value) string {
	if rest := content.Without("role", "parts"); rest != "{}" {
		return string(rest)
	}
	return ""
}

// metadata is what a reply says about itself, beside its content.
type metadata struct {
	id, model string
	usage     jsonx.Value
	// sources holds the candidate's sourceFields, gathered over the chunks.
	sources jsonx.Value

	// ending holds the newest value of each of the candidate's endingFields.
	ending jsonx.Value
	// feedback is set if the provider blocked the prompt.
	feedback jsonx.Value
}

var (
	sourceFields = []string{"groundingMetadata", "citationMetadata", "urlContextMetadata"}
	endingFields = []string{"finishReason", "finishMessage", "safetyRatings", tokenField}
)

func (m *metadata) addChunk(chunk jsonx.Value) {
	m.model = cmp.Or(get(chunk, "modelVersion").Str(), m.model)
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
	for _, name := range endingFields {
		if v := get(candidate, name); v.Len() > 0 || v.Str() != "" && v.Str() != "FINISH_REASON_UNSPECIFIED" {
			m.ending = m.ending.With(v, name)
		}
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
	add("finishMessage", m.ending.Get("finishMessage"))
	add("promptFeedback", m.feedback)
	if stop == wire.StopRefusal {
		add("safetyRatings", m.ending.Get("safetyRatings"))
	}
	if stop != wire.StopEnd && stop != wire.StopToolCalls && stop != wire.StopPaused {
		add(tokenField, m.ending.Get(tokenField))
	}
	return jsonx.Compact(extra)
}

func (m *metadata) fullUsage() wire.Usage {
	usage := countsOf(m.usage)
	usage.Model = m.model
	usage.Tier = prices.Tier(cmp.Or(get(m.usage, "serviceTier"), get(m.usage, "trafficType")).Str())
	usage.Raw = jsonx.Compact(m.usage)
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
