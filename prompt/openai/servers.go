package openai

import (
	"regexp"
	"time"

	"github.com/stet/stet/prompt/wire"
)

// A server is a dialect, with what is known of the models that are served there.
type server struct {
	Dialect
	// kind is the Name of a server in this file, and tells which special cases apply.
	kind string
	// ids matches the ids that only this server uses. Open weights go by similar
	// names on many servers ("mistralai/Mistral-7B", "openai/gpt-oss-20b").
	ids *regexp.Regexp
	// pathByID says that Path applies even if only the id told the server.
	pathByID bool
	// listings describes models. The first that matches an id applies.
	listings []listing
	// parsesArguments says that a call is refused unless its arguments are JSON.
	parsesArguments bool
}

// The kinds of server. All but the last are values of wire.Model.Server.
const (
	deepSeek    = "deepseek"
	gemini      = "gemini"
	glm         = "glm"
	groq        = "groq"
	kimi        = "kimi"
	llamaCpp    = "llama.cpp"
	mistral     = "mistral"
	ollama      = "ollama"
	openRouter  = "openrouter"
	perplexity  = "perplexity"
	qwen        = "qwen"
	vLLM        = "vllm"
	xAI         = "xai"
	hostWritten = "host"
)

// A listing holds the facts in which a server's models differ.
type listing struct {
	ids    *regexp.Regexp
	window int
	// input and output are prices of a million tokens, as of listedOn.
	input, output float64
	readPrice     float64
	efforts       []string
	features      feature
}

const listedOn = "2026-10-28"

// A feature is something that only some of a server's models do.
type feature uint8

const (
	seesImages    feature = 1 << iota
	hearsAudio            // takes recordings
	thinksIfAsked         // does not reason unless the request says so
	neverThinks           // refuses to be asked for reasoning
	alwaysThinks          // refuses to be asked for none
	fixedSampling         // refuses a temperature or top_p but its own
)

func (l *listing) has(f feature) bool { return l.features&f != 0 }

const (
	thinkingEnabled  = `{"thinking":{"type":"enabled"}}`
	thinkingAtEffort = `{"thinking":{"type":"enabled"},"reasoning_effort":"$effort"}`
	thinkingDisabled = `{"thinking":{"type":"disabled"}}`
	templateOff      = `{"chat_template_kwargs":{"enable_thinking":false}}`
)

var (
	pattern = regexp.MustCompile

	images       = wire.MediaRule{Types: imageTypes(), Schemes: web()}
	inlineImages = wire.MediaRule{Types: []string{"image/png", "image/jpeg", "image/webp"}}
	inlinePDFs   = wire.MediaRule{Types: []string{pdf}}
	linkedPDFs   = wire.MediaRule{Types: []string{pdf}, Schemes: web()}
	recordings   = wire.MediaRule{Types: []string{"audio/wav", "audio/x-wav", "audio/mpeg", "audio/mp3"}}
)

func media(rules ...wire.MediaRule) []wire.MediaRule { return rules }

// automatic returns the rules of a cache that needs no markers and charges nothing for writes.
func automatic(readPrice float64, minTokens, step int, ttl time.Duration) wire.CacheRules {
	return wire.CacheRules{
		Automatic: true, ReadPrice: readPrice, MinTokens: minTokens, Step: step,
		Lifetimes: []wire.Lifetime{{TTL: ttl, WritePrice: 1}},
	}
}

// unstated is the assumed lifetime of a cache whose provider states none.
const unstated = 5 * time.Minute

// unknownServer is OpenAI itself, or a server that an id does not tell.
var unknownServer = server{Dialect: Dialect{
	Traits:  wire.Traits{MaxTools: maxChatTools, MaxCalls: maxChatCalls, SharedIssuer: true, Media: media(images, inlinePDFs)},
	Schemas: SchemasOpenAI,
}}

var servers = []*server{{
	kind: deepSeek, pathByID: true,
	ids: pattern(`^deepseek-(chat|reasoner|(v\d+(\.\d+)?-)?(flash|pro)(-vision(-exp)?)?)$`),
	Dialect: Dialect{
		Path:       "/chat/completions",
		Traits:     wire.Traits{SystemMessages: wire.Anywhere, AnyFirst: true, MaxTools: maxChatTools},
		Cache:      automatic(0.1, 0, 64, time.Hour),
		ThinkingOn: thinkingAtEffort, ThinkingOff: thinkingDisabled,
		NeedsReasoning: true, NoForcedTools: true, NoDeveloper: true, NoOutputSchema: true,
	},
	listings: []listing{
		{ids: pattern(`^deepseek-chat$`), features: thinksIfAsked},
		{ids: pattern(`^deepseek-v4-flash$`), window: 1_000_000, input: 0.14, output: 0.28, readPrice: 0.02},
		{ids: pattern(`^deepseek-v4-pro$`), window: 1_000_000, input: 0.435, output: 0.87, readPrice: 0.008},
		{ids: pattern(`flash`), window: 1_000_000, readPrice: 0.02, features: seesImages},
		{ids: pattern(`-pro`), window: 1_000_000, readPrice: 0.008},
	},
}, {
	kind: gemini,
	ids:  pattern(`^(models/)?gemini-[a-z0-9.-]+$`),
	Dialect: Dialect{
		Path:              "/v1beta/openai/chat/completions",
		Traits:            wire.Traits{MaxTools: maxChatTools, ToolName: letterFirst, Media: media(images, recordings)},
		Schemas:           SchemasGemini,
		Refused:           []string{"store", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"},
		RefusedInMessages: []string{"reasoning_details"},
	},
	parsesArguments: true,
}, {
	kind: glm,
	ids:  pattern(`^glm-\d[a-z0-9.-]*$`),
	Dialect: Dialect{
		Path:       "/api/paas/v4/chat/completions",
		Traits:     wire.Traits{MaxTools: maxChatTools},
		Cache:      automatic(0.2, 0, 0, unstated),
		ThinkingOn: thinkingAtEffort, ThinkingOff: thinkingDisabled,
		NoDeveloper: true, NoOutputSchema: true,
	},
	listings: []listing{
		{ids: pattern(`^glm-5\.3$`), efforts: []string{"low", "high", "max"}, features: alwaysThinks},
		{ids: pattern(`^glm-[\d.]+v|^glm-5\.3-flash`), features: seesImages},
	},
}, {
	kind: groq,
	ids:  pattern(`^(llama-[\d.]+-\d+b-(versatile|instant|specdec)|groq/[a-z-]+|compound-beta(-mini)?)$`),
	Dialect: Dialect{
		Path:   "/openai/v1/chat/completions",
		Traits: wire.Traits{MaxTools: maxChatTools, SharedIssuer: true},
		Refused: []string{
			"store", "logprobs", "top_logprobs", "logit_bias", "verbosity",
			"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
		},
		RefusedInMessages: []string{"reasoning_content", "reasoning_details"},
	},
	listings: []listing{
		{ids: pattern(`llama-4`), features: seesImages | neverThinks},
		{ids: pattern(`^llama-|kimi-k2-instruct`), features: neverThinks},
		{ids: pattern(`gpt-oss`), readPrice: 0.5, efforts: []string{"low", "medium", "high"}},
		{ids: pattern(`qwen3\.\d`), features: seesImages},
	},
}, {
	kind: kimi,
	ids:  pattern(`^(kimi-(k\d|latest|for-coding|thinking)|moonshot-v1)[a-z0-9.-]*$`),
	Dialect: Dialect{
		Traits:     wire.Traits{MaxTools: maxChatTools, ToolName: letterFirst, CallID: anyID},
		Cache:      automatic(0.2, 0, 0, unstated),
		Schemas:    SchemasKimi,
		ThinkingOn: thinkingEnabled, ThinkingOff: thinkingDisabled,
		NeedsReasoning: true, NoForcedTools: true, NoDeveloper: true,
	},
	listings: []listing{
		{ids: pattern(`^kimi-k3$`), window: 1 << 20, input: 3, output: 15, readPrice: 0.1, features: seesImages | fixedSampling},
		{ids: pattern(`^kimi-k2\.7-code$`), window: 1 << 18, input: 0.95, output: 4, readPrice: 0.2, features: seesImages | fixedSampling},
		{ids: pattern(`^kimi-k2\.6$`), window: 1 << 18, input: 0.95, output: 4, readPrice: 0.16 / 0.95,
			features: seesImages | fixedSampling},
		{ids: pattern(`^kimi-k2\.5$`), window: 1 << 18, input: 0.6, output: 3, readPrice: 0.1 / 0.6, features: seesImages | fixedSampling},
		{ids: pattern(`^kimi-(k2\.|k[3-9]|for-coding)`), features: seesImages | fixedSampling},
		{ids: pattern(`thinking`)},
		{ids: pattern(`vision|latest`), features: seesImages | neverThinks},
		{ids: pattern(`^kimi-k2-|^moonshot-`), features: neverThinks},
	},
}, {
	kind: llamaCpp,
	Dialect: Dialect{
		// Some chat templates need roles to alternate.
		Traits:      wire.Traits{Prefill: true, Alternate: true, SharedIssuer: true, Media: media(images)},
		Cache:       automatic(0, 0, 0, 24*time.Hour),
		ThinkingOff: templateOff,
	},
	parsesArguments: true,
}, {
	kind: mistral,
	ids: pattern(`^(open-mi[sx]tral-[a-z0-9-]+|(labs-)?(mis|minis|magis|codes|devs|pix|vox|leans)tral(-[a-z0-9]+)*-(latest|\d{4})|` +
		`mistral-(tiny|small|medium|large)(-\d([.-]\d)?)?)$`),
	Dialect: Dialect{
		Traits:  wire.Traits{MaxTools: maxChatTools, CallID: nineCharacters, Media: media(images, linkedPDFs)},
		Cache:   automatic(0.1, 0, 64, unstated),
		Efforts: []string{"none", "high"}, NoDeveloper: true,
		// The request is a closed schema. Usage is sent unasked.
		Refused: []string{
			"store", "stream_options", "user", "logprobs", "top_logprobs", "logit_bias", "verbosity", "safety_identifier",
			"modalities", "web_search_options", "prompt_cache_retention", "prompt_cache_options",
		},
		Renamed:           map[string]string{"max_completion_tokens": "max_tokens", "seed": "random_seed"},
		RefusedInMessages: []string{"name", "reasoning", "reasoning_content", "reasoning_details"},
	},
	listings: []listing{{ids: pattern(`^voxtral`), features: hearsAudio}},
}, {
	kind: openRouter, pathByID: true,
	ids: pattern(`^(anthropic/|google/gemini|openai/(gpt-\d|o\d)|x-ai/|z-ai/|deepseek/|perplexity/|openrouter/|` +
		`[a-z0-9-]+/[a-z0-9.-]+:(free|nitro|floor|online)$)`),
	Dialect: Dialect{
		Path:       "/api/v1/chat/completions",
		Traits:     wire.Traits{Prefill: true, MaxTools: maxChatTools, SharedIssuer: true, Media: media(images, linkedPDFs)},
		ThinkingOn: `{"reasoning":{"effort":"$effort"}}`,
	},
	listings: []listing{{ids: pattern(`^google/gemini|voxtral`), features: hearsAudio}},
}, {
	kind: ollama,
	ids:  pattern(`^[\w./-]+:(latest|cloud|e?[\d.x]+[bm](-[\w.-]+)?|[qQ]\d\w*)$`),
	Dialect: Dialect{
		Traits:  wire.Traits{Alternate: true, SharedIssuer: true, Media: media(inlineImages)},
		Cache:   automatic(0, 0, 0, 5*time.Minute), // until the model is unloaded
		Efforts: []string{"none", "low", "medium", "high"}, NoDeveloper: true,
	},
	parsesArguments: true,
}, {
	kind: perplexity, pathByID: true,
	ids: pattern(`^sonar(-[a-z]+)*$`),
	Dialect: Dialect{
		Path:   "/chat/completions",
		Traits: wire.Traits{Alternate: true, MaxTools: maxChatTools, Media: media(images, inlinePDFs)},
	},
}, {
	kind: qwen,
	ids:  pattern(`^(qwen[\d.]*(-(coder|vl|omni))?|qwq)-(max|plus|flash|turbo|long)(-[a-z0-9-]+)?$`),
	Dialect: Dialect{
		Path:       "/compatible-mode/v1/chat/completions",
		Traits:     wire.Traits{MaxTools: maxChatTools, Media: media(images)},
		Cache:      automatic(0.2, 256, 0, unstated),
		ThinkingOn: `{"enable_thinking":true}`, ThinkingOff: `{"enable_thinking":false}`,
		NoForcedTools: true, NoDeveloper: true, NoOutputSchema: true,
	},
	listings: []listing{
		{ids: pattern(`^qwen(3\.|[4-9])|^qwq|thinking`)},
		{ids: pattern(``), features: thinksIfAsked},
	},
	parsesArguments: true,
}, {
	kind: vLLM,
	Dialect: Dialect{
		Traits:      wire.Traits{Alternate: true, SharedIssuer: true, Media: media(images)},
		Cache:       automatic(0, 0, 0, 24*time.Hour),
		ThinkingOff: templateOff,
	},
	parsesArguments: true,
}, {
	kind: xAI,
	ids:  pattern(`^grok-[a-z0-9.-]+$`),
	Dialect: Dialect{
		Traits: wire.Traits{SystemMessages: wire.Anywhere, AnyFirst: true, MaxTools: maxChatTools, Media: media(images, inlinePDFs)},
		Cache:  automatic(0.25, 0, 0, unstated),
	},
}}

// serverOf returns the server that an id belongs to, or unknownServer.
func serverOf(id string) *server {
	for _, s := range servers {
		if s.ids != nil && s.ids.MatchString(id) {
			return s
		}
	}
	return &unknownServer
}

func serverNamed(kind string) *server {
	for _, s := range servers {
		if s.kind == kind {
			return s
		}
	}
	return &unknownServer
}

func (s *server) listing(id string) listing {
	for _, l := range s.listings {
		if l.ids.MatchString(id) {
			return l
		}
	}
	return listing{}
}
