package servers

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// OpenAI's limits in Chat Completions, which most servers share.
const (
	maxCallID = 40
	maxCalls  = 128
	maxTools  = 128
)

const (
	thinkingAtEffort = `{"thinking":{"type":"enabled"},"reasoning_effort":"$effort"}`
	thinkingDisabled = `{"thinking":{"type":"disabled"}}`
	templateOff      = `{"chat_template_kwargs":{"enable_thinking":false}}`

	// unstated is the assumed lifetime of a cache whose provider states none.
	unstated = 5 * time.Minute
)

var (
	pattern = regexp.MustCompile

	toolNames      = wire.NameRule{Max: 64, Extra: "_-"}
	letterFirst    = wire.NameRule{Max: 64, Extra: "_-", LetterFirst: true}
	nineCharacters = wire.NameRule{Max: 9, Exact: true}
	anyID          = wire.NameRule{AnyChar: true}

	web          = []string{"https", "http"}
	images       = wire.MediaRule{Types: []string{"image/png", "image/jpeg", "image/webp", "image/gif"}, Schemes: web}
	resultImages = wire.MediaRule{Types: images.Types, Schemes: web, InResults: true}
	inlineImages = wire.MediaRule{Types: []string{"image/png", "image/jpeg", "image/webp"}}
	inlinePDFs   = wire.MediaRule{Types: []string{"application/pdf"}}
	linkedPDFs   = wire.MediaRule{Types: []string{"application/pdf"}, Schemes: web}
	recordings   = wire.MediaRule{Types: []string{"audio/wav", "audio/x-wav", "audio/mpeg", "audio/mp3"}}

	stopAndPenalties = []string{"stop", "presence_penalty", "frequency_penalty"}
)

func media(rules ...wire.MediaRule) []wire.MediaRule { return rules }

// automatic returns the rules of a cache that needs no markers and charges nothing for writes.
func automatic(readPrice float64, minTokens, step int, ttl time.Duration) wire.CacheRules {
	return wire.CacheRules{
		Automatic: true, ReadPrice: readPrice, MinTokens: minTokens, Step: step,
		Lifetimes: []wire.Lifetime{{TTL: ttl, WritePrice: 1}},
	}
}

// unknown is OpenAI itself, or a server that an id does not tell.
var unknown = &Server{
	Traits:     wire.Traits{MaxTools: maxTools, MaxCalls: maxCalls, SharedIssuer: true, Media: media(images, inlinePDFs)},
	Schemas:    &schema.OpenAI,
	LikeOpenAI: true, ChecksCallIDs: true, RoutesByKey: true,
	useTable: (*Target).useOpenAI,
}

// The servers.
var (
	Cerebras = &Server{
		Name: "cerebras", domains: []string{"cerebras.ai"},
		Traits:            wire.Traits{MaxTools: maxTools, SharedIssuer: true},
		RefusedInMessages: []string{"reasoning_content", "reasoning_details"},
		HostIsSystem:      true,
	}

	DeepSeek = &Server{
		Name: "deepseek", domains: []string{"deepseek.com"},
		ids:  pattern(`^deepseek-(chat|reasoner|(v\d+(\.\d+)?-)?(flash|pro)(-vision(-exp)?)?)$`),
		Path: "/chat/completions", pathByID: true,
		// It takes a system message anywhere, but moves it to the front, which loses the cache.
		Traits:     wire.Traits{AnyFirst: true, MaxTools: maxTools},
		Cache:      automatic(0.1, 0, 64, time.Hour),
		ThinkingOn: thinkingAtEffort, ThinkingOff: thinkingDisabled,
		NeedsReasoning: true, AllReasoning: true, NoForcedTools: true, NoDeveloper: true, NoOutputSchema: true,
		PairsByPosition: true, ClosedMedia: true,
		listings: []listing{
			{ids: pattern(`^deepseek-chat$`), reasoning: IfAsked},
			{ids: pattern(`^deepseek-v4-flash$`)},
			{ids: pattern(`flash`), media: media(images)},
		},
	}

	Gemini = &Server{
		Name: "gemini", domains: []string{"generativelanguage.googleapis.com"},
		ids:               pattern(`^(models/)?gemini-[a-z0-9.-]+$`),
		Path:              "/v1beta/openai/chat/completions",
		Traits:            wire.Traits{MaxTools: maxTools, ToolName: letterFirst, Media: media(images, recordings)},
		Refused:           []string{"store", "top_k", "frequency_penalty", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options"},
		RefusedInMessages: []string{"reasoning_details"},
		ParsesArguments:   true, HidesReasoning: true,
		useTable: (*Target).useGeminiAPI,
	}

	GLM = &Server{
		Name: "glm", domains: []string{"z.ai", "bigmodel.cn"},
		ids:        pattern(`^glm-\d[a-z0-9.-]*$`),
		Path:       "/api/paas/v4/chat/completions",
		Traits:     wire.Traits{MaxTools: maxTools},
		Cache:      automatic(0.2, 0, 0, unstated),
		ThinkingOn: thinkingAtEffort, ThinkingOff: thinkingDisabled,
		NoDeveloper: true, NoOutputSchema: true,
		listings: []listing{
			{ids: pattern(`^glm-5\.3$`), efforts: "low high max", reasoning: Always},
			{ids: pattern(`^glm-[\d.]+v|^glm-5\.3-flash`), media: media(images)},
		},
	}

	Groq = &Server{
		Name: "groq", domains: []string{"groq.com"},
		ids:    pattern(`^(llama-[\d.]+-\d+b-(versatile|instant|specdec)|groq/[a-z-]+|compound-beta(-mini)?)$`),
		Path:   "/openai/v1/chat/completions",
		Traits: wire.Traits{MaxTools: maxTools, SharedIssuer: true},
		Refused: []string{
			"store", "top_k", "logprobs", "top_logprobs", "logit_bias", "verbosity",
			"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
		},
		RefusedInMessages: []string{"reasoning_content", "reasoning_details"},
		NoOutputWithTools: true,
		listings: []listing{
			{ids: pattern(`llama-4`), media: media(images),
				noEffort: true, refused: []string{"reasoning_format"}, refusedInMessages: []string{"reasoning"}},
			{ids: pattern(`^llama-|kimi-k2-instruct`),
				noEffort: true, refused: []string{"reasoning_format"}, refusedInMessages: []string{"reasoning"}},
			{ids: pattern(`gpt-oss`), efforts: "low medium high"},
			{ids: pattern(`qwen3\.\d`), media: media(images)},
		},
	}

	Kimi = &Server{
		Name: "kimi", domains: []string{"moonshot.ai", "moonshot.cn"},
		ids:        pattern(`^(kimi-(k\d|latest|for-coding|thinking)|moonshot-v1)[a-z0-9.-]*$`),
		Traits:     wire.Traits{MaxTools: maxTools, ToolName: letterFirst, CallID: anyID},
		Cache:      automatic(0.2, 0, 0, unstated),
		Schemas:    &schema.Kimi,
		ThinkingOn: `{"thinking":{"type":"enabled"}}`, ThinkingOff: thinkingDisabled,
		NeedsReasoning: true, NoForcedTools: true, NoDeveloper: true,
		listings: []listing{
			{ids: pattern(`^kimi-(k2\.|k[3-9]|for-coding)`), media: media(images), fixedSampling: true},
			{ids: pattern(`thinking`)},
			{ids: pattern(`vision|latest`), media: media(images), reasoning: Never},
			{ids: pattern(`^kimi-k2-|^moonshot-`), reasoning: Never},
		},
	}

	// The next three run any weights under any name, so they allow for the chat
	// templates that need roles to alternate, or that drop reasoning at a user message.

	LlamaCpp = &Server{
		Name:         "llama.cpp",
		Traits:       wire.Traits{Prefill: true, Alternate: true, AfterResults: wire.TextJoined, SharedIssuer: true, Media: media(resultImages)},
		Cache:        automatic(0, 0, 0, 24*time.Hour),
		ThinkingOff:  templateOff,
		RunsTemplate: true, AnySwitch: true, ParsesArguments: true, AnySampling: true, ModelOptional: true,
	}

	Ollama = &Server{
		Name: "ollama", domains: []string{"ollama.com"},
		ids: pattern(`^[\w./-]+:(latest|cloud|e?[\d.x]+[bm](-[\w.-]+)?|[qQ]\d\w*)$`), sharedIDs: true,
		Traits:       wire.Traits{Alternate: true, AfterResults: wire.TextJoined, SharedIssuer: true, Media: media(inlineImages)},
		Cache:        automatic(0, 0, 0, 5*time.Minute), // until the model is unloaded
		Efforts:      "none low medium high",
		OwnTemplates: true, HostIsSystem: true, ParsesArguments: true, IgnoresToolChoice: true, ClosedMedia: true,
		cutsPrompt: true, // its count of the prompt includes cached tokens
	}

	VLLM = &Server{
		Name:         "vllm",
		Traits:       wire.Traits{Alternate: true, AfterResults: wire.TextJoined, SharedIssuer: true, Media: media(images)},
		Cache:        automatic(0, 0, 0, 24*time.Hour),
		ThinkingOff:  templateOff,
		RunsTemplate: true, SystemFirst: true, ParsesArguments: true, AnySampling: true,
	}

	Mistral = &Server{
		Name: "mistral", domains: []string{"mistral.ai"},
		ids: pattern(`^(open-mi[sx]tral-[a-z0-9-]+|(labs-)?(mis|minis|magis|codes|devs|pix|vox|leans)tral(-[a-z0-9]+)*-(latest|\d{4})|` +
			`mistral-(tiny|small|medium|large)(-\d([.-]\d)?)?)$`),
		Traits: wire.Traits{
			MaxTools: maxTools, CallID: nineCharacters, Alternate: true, AfterResults: wire.TextAfterReply, Media: media(images, linkedPDFs),
		},
		Cache:   automatic(0.1, 0, 64, unstated),
		Efforts: "none high",
		// The request is a closed schema. Usage is sent unasked.
		Refused: []string{
			"store", "top_k", "stream_options", "user", "logprobs", "top_logprobs", "logit_bias", "verbosity", "safety_identifier",
			"modalities", "web_search_options", "prompt_cache_retention", "prompt_cache_options",
		},
		Renamed:           map[string]string{"max_completion_tokens": "max_tokens", "seed": "random_seed"},
		RefusedInMessages: []string{"name", "reasoning", "reasoning_content", "reasoning_details"},
		NoDeveloper:       true, NoSystemAfter: true, PrefixFlag: true, ChecksCallIDs: true, DocumentURLs: true,
		EmptyLists: true, RoutesByKey: true, NeedsKey: true,
		listings: []listing{{ids: pattern(`^voxtral`), media: media(recordings)}},
	}

	OpenRouter = &Server{
		Name: "openrouter", domains: []string{"openrouter.ai"},
		ids: pattern(`^(anthropic/|google/gemini|openai/(gpt-\d|o\d)|x-ai/|z-ai/|deepseek/|perplexity/|openrouter/|` +
			`[a-z0-9-]+/[a-z0-9.-]+:(free|nitro|floor|online)$)`),
		Path: "/api/v1/chat/completions", pathByID: true,
		Traits:     wire.Traits{Prefill: true, MaxTools: maxTools, SharedIssuer: true, Media: media(images, linkedPDFs)},
		ThinkingOn: `{"reasoning":{"effort":"$effort"}}`, ThinkingBudget: `{"reasoning":{"max_tokens":"$budget"}}`,
		AnyPart: true, CacheControl: true, RoutesByKey: true, gateway: true,
		listings: []listing{{ids: pattern(`^google/gemini|voxtral`), media: media(recordings)}},
		useTable: (*Target).useMaker,
	}

	Perplexity = &Server{
		Name: "perplexity", domains: []string{"perplexity.ai"},
		ids:  pattern(`^sonar(-[a-z]+)*$`),
		Path: "/chat/completions", pathByID: true,
		Traits: wire.Traits{Alternate: true, MaxTools: maxTools, Media: media(images, inlinePDFs)},
	}

	Qwen = &Server{
		Name: "qwen", domains: []string{"dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"},
		ids:        pattern(`^(qwen[\d.]*(-(coder|vl|omni))?|qwq)-(max|plus|flash|turbo|long)(-[a-z0-9-]+)?$`),
		Path:       "/compatible-mode/v1/chat/completions",
		Traits:     wire.Traits{MaxTools: maxTools, Media: media(images)},
		Cache:      automatic(0.2, 256, 0, unstated),
		ThinkingOn: `{"enable_thinking":true}`, ThinkingOff: `{"enable_thinking":false}`,
		NoForcedTools: true, NoDeveloper: true, NoOutputSchema: true, ParsesArguments: true, OwnTemplates: true,
		listings: []listing{
			{ids: pattern(`^qwen(3\.|[4-9])|^qwq|thinking`)},
			{ids: pattern(``), reasoning: IfAsked},
		},
	}

	XAI = &Server{
		Name: "xai", domains: []string{"x.ai"},
		ids:          pattern(`^grok-[a-z0-9.-]+$`),
		Traits:       wire.Traits{SystemMessages: wire.Anywhere, AnyFirst: true, MaxTools: maxTools, Media: media(images, inlinePDFs)},
		Cache:        automatic(0.25, 0, 0, unstated),
		HostIsSystem: true, EncryptsReasoning: true, RoutesByKey: true,
		listings: []listing{
			{ids: pattern(`^grok-3-mini`), efforts: "low high", refused: stopAndPenalties},
			{ids: pattern(`^grok-[23]|non-reasoning`), noEffort: true},
			{ids: pattern(`multi-agent`), efforts: "low medium high xhigh", refused: stopAndPenalties},
			{ids: pattern(`^grok-(4|4\.20?|code)(-|$)`), noEffort: true, refused: stopAndPenalties},
			{ids: pattern(`^grok-4\.3`), efforts: "none low medium high", refused: stopAndPenalties},
			{ids: pattern(`^grok-4\.5`), efforts: "low medium high", refused: stopAndPenalties},
			{ids: pattern(`^grok-4\.[6-9]`), efforts: "low medium high xhigh", refused: stopAndPenalties},
		},
	}
)

var table = []*Server{Cerebras, DeepSeek, Gemini, GLM, Groq, Kimi, Mistral, OpenRouter, Ollama, Perplexity, Qwen, XAI}

// byID returns the server that an id belongs to, or unknown.
func byID(id string) *Server {
	for _, s := range table {
		if s.ids != nil && s.ids.MatchString(id) {
			return s
		}
	}
	return unknown
}

// ByHost returns the server that has the host's name or its parent domain, or nil.
func ByHost(host string) *Server {
	_, parent, _ := strings.Cut(host, ".")
	for _, s := range table {
		if slices.Contains(s.domains, host) || slices.Contains(s.domains, parent) {
			return s
		}
	}
	return nil
}

// formerIDs has the ids from which release 0.1.0 told a server. Receipts and
// thinking that it stored name that server, or none for any other id.
var formerIDs = map[*Server]*regexp.Regexp{
	DeepSeek:   pattern(`^deepseek-(chat|reasoner|v\d+(\.\d+)?-(flash|pro))$`),
	Mistral:    pattern(`^(open-mi[sx]tral-[a-z0-9-]+|(mis|minis|magis|codes|devs|pix|vox)tral(-[a-z0-9]+)*-(latest|\d{4}))$`),
	OpenRouter: OpenRouter.ids,
	Perplexity: Perplexity.ids,
	XAI:        XAI.ids,
}

// FormerServer returns the wire.Model.Server that release 0.1.0 gave the model,
// if that is not today's.
func (t *Target) FormerServer() (server string, ok bool) {
	if row := byID(t.ID); formerIDs[row] != nil && formerIDs[row].MatchString(t.ID) {
		server = row.Name
	}
	hadConstructor := []*Server{DeepSeek, Mistral, OpenRouter, LlamaCpp, VLLM}
	if slices.Contains(hadConstructor, t.chosen) {
		server = t.chosen.Name
	}
	return server, server != t.issuer
}
