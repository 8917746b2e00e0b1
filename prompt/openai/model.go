package openai

import (
	"regexp"
	"strings"
	"time"

	"github.com/stet/stet/prompt/wire"
)

// Responses returns a model of the Responses API. An unknown id gets cautious
// traits, which suit compatible servers such as llama-server.
func Responses(id string) wire.Model {
	p := profile{server: serverOf(id)}
	if p.server == "" {
		p.family = familyOf(id)
	}
	m := p.model(id, responses{p})
	m.Traits.CallID = wire.NameRule{Max: maxCallID, AnyChar: true}
	m.Traits.Media = nil
	if !p.textOnly && p.server != deepSeek {
		m.Traits.Media = []wire.MediaRule{
			{Types: imageTypes(), Schemes: web(), InResults: p.known()},
			{Types: []string{pdf}, Schemes: web(), InResults: p.known()},
		}
	}
	if !p.known() {
		return m
	}
	if !p.textOnly {
		m.Traits.Media[1].Types = documentTypes()
	}
	m.Traits.RemovesTools = p.version >= 500
	m.Traits.AddsTools = p.version >= 504
	m.Traits.ChangesEffort = p.version >= 600
	m.Traits.BindsThinking = p.version >= 602
	m.Cache.StripsThinking = p.efforts != "" && p.version < 506
	m.Cache.LateInstructions = p.version >= 602
	if p.hasMarkers() {
		m.Cache.Lifetimes = append(m.Cache.Lifetimes, wire.Lifetime{TTL: 12 * time.Hour, WritePrice: 2.5})
	}
	return m
}

// Chat returns a model of the Chat Completions API. An id that only one
// compatible service uses, such as "deepseek-chat", "mistral-small-latest" or
// "anthropic/claude-sonnet-4.6", gets that service's dialect. Any other unknown
// id gets cautious traits.
func Chat(id string) wire.Model {
	if s := serverOf(id); s != "" {
		return chatModel(id, profile{server: s})
	}
	return chatModel(id, profile{family: familyOf(id)})
}

// LlamaCpp returns a model that llama-server serves through Chat Completions.
func LlamaCpp(id string) wire.Model { return chatModel(id, profile{server: llamaCpp}) }

// VLLM returns a model that vLLM serves through Chat Completions.
func VLLM(id string) wire.Model { return chatModel(id, profile{server: vLLM}) }

// DeepSeek returns a model of DeepSeek's Chat Completions API.
func DeepSeek(id string) wire.Model { return chatModel(id, profile{server: deepSeek}) }

// Mistral returns a model of Mistral's Chat Completions API.
func Mistral(id string) wire.Model { return chatModel(id, profile{server: mistral}) }

// OpenRouter returns a model, such as "anthropic/claude-sonnet-4.6", of
// OpenRouter's Chat Completions API.
func OpenRouter(id string) wire.Model { return chatModel(id, profile{server: openRouter}) }

func chatModel(id string, p profile) wire.Model {
	p.claude = p.server == openRouter && strings.HasPrefix(id, "anthropic/")
	m := p.model(id, chat{p})
	t := &m.Traits
	t.CallID = wire.NameRule{Max: maxChatCallID, AnyChar: true}
	t.MaxTools = maxChatTools
	image, document := wire.MediaRule{Types: imageTypes(), Schemes: web()}, wire.MediaRule{Types: []string{pdf}}
	audio := wire.MediaRule{Types: []string{"audio/wav", "audio/x-wav", "audio/mpeg", "audio/mp3"}}
	switch {
	case p.audio:
		t.Media = []wire.MediaRule{audio}
	case p.textOnly || p.server == deepSeek:
	case p.server == llamaCpp || p.server == vLLM:
		t.Media = []wire.MediaRule{image}
	case p.server == mistral || p.server == openRouter:
		document.Schemes = web()
		t.Media = []wire.MediaRule{image, document}
		if strings.HasPrefix(id, "voxtral") || strings.HasPrefix(id, "google/gemini") {
			t.Media = append(t.Media, audio)
		}
	default:
		t.Media = []wire.MediaRule{image, document}
	}
	switch p.server {
	case llamaCpp:
		t.Prefill, t.Alternate, t.MaxTools = true, true, 0 // some chat templates need roles to alternate
	case vLLM:
		t.Alternate, t.MaxTools = true, 0
	case perplexity:
		t.Alternate = true
	case mistral:
		t.CallID = wire.NameRule{Max: 9, Exact: true}
	case openRouter:
		t.Prefill = true
	}
	if p.claude {
		t.CallID = wire.NameRule{Max: maxChatCallID, Extra: "_-"}
		t.Prefill, t.BindsThinking = prefillingClaude.MatchString(id), !unboundClaude.MatchString(id)
		m.Cache = wire.CacheRules{Markers: 4, LookBack: 20, MinTokens: 1024, ReadPrice: 0.1, Lifetimes: []wire.Lifetime{
			{TTL: 5 * time.Minute, WritePrice: 1.25}, {TTL: time.Hour, WritePrice: 2},
		}}
	}
	return m
}

// A profile is what a format knows about its model, beyond wire.Traits.
type profile struct {
	family // zero unless the model is OpenAI's own
	server string
	claude bool // Anthropic's model behind OpenRouter
}

// model returns what holds for a model in both formats.
func (p profile) model(id string, format wire.Format) wire.Model {
	m := wire.Model{ID: id, Format: format, Server: p.server, Unknown: !p.known() && p.server == "", Window: p.window}
	m.Traits.ToolName = wire.NameRule{Max: maxToolName, Extra: "_-"}
	if p.known() || p.server == deepSeek || p.server == xAI {
		m.Traits.AnyFirst = true
		if !p.noSystem {
			m.Traits.SystemMessages = wire.Anywhere
		}
	}
	m.Traits.Prefill = p.known()
	switch {
	case p.hasMarkers():
		// A read needs a marker at the very place of the write, so there is no look-back.
		m.Cache = wire.CacheRules{Markers: 4, Automatic: true, LookBack: 1, MinTokens: 1024, ReadPrice: p.readPrice,
			Lifetimes: []wire.Lifetime{{TTL: 30 * time.Minute, WritePrice: 1.25}}}
	case p.readPrice > 0:
		m.Cache = wire.CacheRules{Automatic: true, MinTokens: 1024, Step: 128, ReadPrice: p.readPrice,
			Lifetimes: []wire.Lifetime{{TTL: 5 * time.Minute, WritePrice: 1}}}
		if p.retains {
			m.Cache.Lifetimes = append(m.Cache.Lifetimes, wire.Lifetime{TTL: 24 * time.Hour, WritePrice: 1})
		}
	case p.server == llamaCpp || p.server == vLLM:
		m.Cache = wire.CacheRules{Automatic: true, Lifetimes: []wire.Lifetime{{TTL: 24 * time.Hour, WritePrice: 1}}}
	case p.server == deepSeek:
		m.Cache = wire.CacheRules{Automatic: true, Step: 64, ReadPrice: 0.1, Lifetimes: []wire.Lifetime{{TTL: time.Hour, WritePrice: 1}}}
	}
	return m
}

// The values of wire.Model.Server.
const (
	deepSeek   = "deepseek"
	llamaCpp   = "llama.cpp"
	mistral    = "mistral"
	openRouter = "openrouter"
	perplexity = "perplexity"
	vLLM       = "vllm"
	xAI        = "xai"
)

const (
	maxCallID     = 64
	maxChatCallID = 40
	maxChatTools  = 128
	maxToolName   = 64
	pdf           = "application/pdf"
)

// Open weights go by similar names on many servers ("deepseek-r1:8b",
// "mistralai/Mistral-7B", "openai/gpt-oss-20b"), so these match a service's own
// spelling only.
var (
	deepSeekID   = regexp.MustCompile(`^deepseek-(chat|reasoner|v\d+(\.\d+)?-(flash|pro))$`)
	mistralID    = regexp.MustCompile(`^(open-mi[sx]tral-[a-z0-9-]+|(mis|minis|magis|codes|devs|pix|vox)tral(-[a-z0-9]+)*-(latest|\d{4}))$`)
	openRouterID = regexp.MustCompile(`^(anthropic/|google/gemini|openai/(gpt-\d|o\d)|x-ai/|z-ai/|deepseek/|perplexity/|openrouter/|[a-z0-9-]+/[a-z0-9.-]+:(free|nitro|floor|online)$)`)
	perplexityID = regexp.MustCompile(`^sonar(-[a-z]+)*$`)
	xAIID        = regexp.MustCompile(`^grok-[a-z0-9.-]+$`)

	prefillingClaude = regexp.MustCompile(`claude-(3|[a-z]+-4([.-][015])?(:|$))`)
	unboundClaude    = regexp.MustCompile(`claude-(3|[a-z]+-4|[a-z]+-5(:|$))`)
)

// serverOf returns the service that an id belongs to, or "" if it does not tell.
func serverOf(id string) string {
	switch {
	case deepSeekID.MatchString(id):
		return deepSeek
	case mistralID.MatchString(id):
		return mistral
	case openRouterID.MatchString(id):
		return openRouter
	case perplexityID.MatchString(id):
		return perplexity
	case xAIID.MatchString(id):
		return xAI
	}
	return ""
}

func web() []string        { return []string{"https", "http"} }
func imageTypes() []string { return []string{"image/png", "image/jpeg", "image/webp", "image/gif"} }

func documentTypes() []string {
	const office = "application/vnd.openxmlformats-officedocument."
	return []string{
		pdf, "text/*", "application/json", "application/rtf", "application/msword", "application/vnd.ms-excel",
		office + "wordprocessingml.document", office + "spreadsheetml.sheet", office + "presentationml.presentation",
	}
}
