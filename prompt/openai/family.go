package openai

import (
	"slices"
	"strings"
)

// A family is a group of OpenAI's models that take the same requests.
type family struct {
	prefix string
	// version is 100 times the major version plus the minor one. The o-series counts as 4.5.
	version   int
	window    int
	readPrice float64 // 0 without a cache
	// efforts lists the levels of reasoning, with spaces between. It is empty for a model that does not reason.
	efforts string

	textOnly, audio bool
	noSystem        bool // takes neither system nor developer messages
	retains         bool // takes a prompt_cache_retention of 24h
}

func (f family) known() bool      { return f.version > 0 }
func (f family) hasMarkers() bool { return f.version >= 506 }

const (
	allEfforts = "none minimal low medium high xhigh max"
	toHigh     = "low medium high"
	toExtra    = "none low medium high xhigh"
	toMax      = "none low medium high xhigh max"
)

// The first family whose prefix fits applies. Windows count input only.
var families = [...]family{
	{prefix: "gpt-6.2", version: 602, readPrice: 0.05, efforts: toMax},
	{prefix: "gpt-6.1", version: 601, readPrice: 0.05, efforts: toMax},
	{prefix: "gpt-6", version: 600, readPrice: 0.1, efforts: toMax},
	{prefix: "gpt-5.6", version: 506, readPrice: 0.1, efforts: toMax},
	{prefix: "gpt-5.5", version: 505, window: 922_000, readPrice: 0.1, efforts: toExtra, retains: true},
	{prefix: "gpt-5.4-mini", version: 504, window: 272_000, readPrice: 0.1, efforts: toExtra},
	{prefix: "gpt-5.4-nano", version: 504, window: 272_000, readPrice: 0.1, efforts: toExtra},
	{prefix: "gpt-5.4", version: 504, window: 922_000, readPrice: 0.1, efforts: toExtra, retains: true},
	{prefix: "gpt-5.3-chat", version: 503, window: 128_000, readPrice: 0.1, efforts: "medium"},
	{prefix: "gpt-5.3", version: 503, window: 272_000, readPrice: 0.1, efforts: toExtra},
	{prefix: "gpt-5.2-chat", version: 502, window: 128_000, readPrice: 0.1, efforts: "medium"},
	{prefix: "gpt-5.2", version: 502, window: 272_000, readPrice: 0.1, efforts: toExtra, retains: true},
	{prefix: "gpt-5.1-chat", version: 501, window: 128_000, readPrice: 0.1, efforts: "medium"},
	{prefix: "gpt-5.1", version: 501, window: 272_000, readPrice: 0.1, efforts: "none " + toHigh, retains: true},
	{prefix: "gpt-5-chat", version: 500, window: 128_000, readPrice: 0.1},
	{prefix: "gpt-5-pro", version: 500, window: 272_000, efforts: "high"},
	{prefix: "gpt-5-codex", version: 500, window: 272_000, readPrice: 0.1, efforts: toHigh, retains: true},
	{prefix: "gpt-5-mini", version: 500, window: 272_000, readPrice: 0.1, efforts: "minimal " + toHigh},
	{prefix: "gpt-5-nano", version: 500, window: 272_000, readPrice: 0.1, efforts: "minimal " + toHigh},
	{prefix: "gpt-5", version: 500, window: 272_000, readPrice: 0.1, efforts: "minimal " + toHigh, retains: true},
	{prefix: "codex-mini", version: 405, window: 200_000, readPrice: 0.25, efforts: toHigh},
	{prefix: "computer-use-preview", version: 405, efforts: toHigh},
	{prefix: "o4-mini", version: 405, window: 200_000, readPrice: 0.25, efforts: toHigh},
	{prefix: "o3-mini", version: 405, window: 200_000, readPrice: 0.5, efforts: toHigh, textOnly: true},
	{prefix: "o3", version: 405, window: 200_000, readPrice: 0.25, efforts: toHigh},
	{prefix: "o1-mini", version: 405, window: 128_000, readPrice: 0.5, textOnly: true, noSystem: true},
	{prefix: "o1-preview", version: 405, window: 128_000, readPrice: 0.5, textOnly: true, noSystem: true},
	{prefix: "o1", version: 405, window: 200_000, readPrice: 0.5, efforts: toHigh},
	{prefix: "gpt-4.1-mini", version: 401, window: 1_047_576, readPrice: 0.25},
	{prefix: "gpt-4.1-nano", version: 401, window: 1_047_576, readPrice: 0.25},
	{prefix: "gpt-4.1", version: 401, window: 1_047_576, readPrice: 0.25, retains: true},
	{prefix: "gpt-audio", version: 400, window: 128_000, audio: true},
	{prefix: "gpt-4o-audio", version: 400, window: 128_000, audio: true},
	{prefix: "gpt-4o-mini-audio", version: 400, window: 128_000, audio: true},
	{prefix: "gpt-4o", version: 400, window: 128_000, readPrice: 0.5},
	{prefix: "chatgpt-4o", version: 400, window: 128_000},
	{prefix: "gpt-4-turbo", version: 400, window: 128_000},
	{prefix: "gpt-4-vision", version: 400, window: 128_000},
	{prefix: "gpt-4", version: 400, textOnly: true},
	{prefix: "gpt-3.5-turbo", version: 305, window: 16_385, textOnly: true},
}

// familyOf looks up an id, which may be dated, fine-tuned ("ft:gpt-4o:org::x")
// or Bedrock's ("us.openai.gpt-5.6-luna").
func familyOf(id string) family {
	if _, name, ok := strings.Cut(id, "openai."); ok {
		id = name
	}
	id = strings.TrimPrefix(id, "ft:")
	for _, f := range families {
		if rest, ok := strings.CutPrefix(id, f.prefix); ok && (rest == "" || rest[0] == '-' || rest[0] == ':') {
			return f
		}
	}
	return family{}
}

// nearestEffort returns the model's level that is closest to the one asked
// for, or "" if it has none. Thinking is never turned off unasked.
func (f family) nearestEffort(effort string) string {
	scale, own := strings.Fields(allEfforts), strings.Fields(f.efforts)
	want := slices.Index(scale, effort)
	switch {
	case len(own) == 0:
		return ""
	case want < 0: // newer than this table
		return effort
	}
	for _, level := range own {
		if slices.Index(scale, level) >= want {
			return level
		}
	}
	return own[len(own)-1]
}
