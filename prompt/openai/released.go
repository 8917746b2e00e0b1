package openai

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/wire"
)

// This file freezes the tables of render version 1. Stored conversations depend
// on it, so it changes only where a provider refuses what it would send.

const (
	v1ToHigh  = "low medium high"
	v1ToExtra = "none low medium high xhigh"
	v1ToMax   = "low medium high xhigh max"
)

// The rows for GPT-6 Astra, 6.1 and 6.2 have lost the effort "none", which is refused.
var releasedGPTs = []gpt.Model{
	{Prefix: "gpt-6.2", Version: 602, ReadPrice: 0.05, Efforts: v1ToMax},
	{Prefix: "gpt-6.1-terra", Version: 601, ReadPrice: 0.05, Efforts: "none " + v1ToMax},
	{Prefix: "gpt-6.1", Version: 601, ReadPrice: 0.05, Efforts: v1ToMax},
	{Prefix: "gpt-6-astra", Version: 600, ReadPrice: 0.1, Efforts: v1ToMax},
	{Prefix: "gpt-6", Version: 600, ReadPrice: 0.1, Efforts: "none " + v1ToMax},
	{Prefix: "gpt-5.6", Version: 506, ReadPrice: 0.1, Efforts: "none " + v1ToMax},
	{Prefix: "gpt-5.5", Version: 505, Window: 922_000, ReadPrice: 0.1, Efforts: v1ToExtra, Features: gpt.Retains},
	{Prefix: "gpt-5.4-mini", Version: 504, Window: 272_000, ReadPrice: 0.1, Efforts: v1ToExtra},
	{Prefix: "gpt-5.4-nano", Version: 504, Window: 272_000, ReadPrice: 0.1, Efforts: v1ToExtra},
	{Prefix: "gpt-5.4", Version: 504, Window: 922_000, ReadPrice: 0.1, Efforts: v1ToExtra, Features: gpt.Retains},
	{Prefix: "gpt-5.3-chat", Version: 503, Window: 128_000, ReadPrice: 0.1, Efforts: "medium"},
	{Prefix: "gpt-5.3", Version: 503, Window: 272_000, ReadPrice: 0.1, Efforts: v1ToExtra},
	{Prefix: "gpt-5.2-chat", Version: 502, Window: 128_000, ReadPrice: 0.1, Efforts: "medium"},
	{Prefix: "gpt-5.2", Version: 502, Window: 272_000, ReadPrice: 0.1, Efforts: v1ToExtra, Features: gpt.Retains},
	{Prefix: "gpt-5.1-chat", Version: 501, Window: 128_000, ReadPrice: 0.1, Efforts: "medium"},
	{Prefix: "gpt-5.1", Version: 501, Window: 272_000, ReadPrice: 0.1, Efforts: "none " + v1ToHigh, Features: gpt.Retains},
	{Prefix: "gpt-5-chat", Version: 500, Window: 128_000, ReadPrice: 0.1},
	{Prefix: "gpt-5-pro", Version: 500, Window: 272_000, Efforts: "high"},
	{Prefix: "gpt-5-codex", Version: 500, Window: 272_000, ReadPrice: 0.1, Efforts: v1ToHigh, Features: gpt.Retains},
	{Prefix: "gpt-5-mini", Version: 500, Window: 272_000, ReadPrice: 0.1, Efforts: "minimal " + v1ToHigh},
	{Prefix: "gpt-5-nano", Version: 500, Window: 272_000, ReadPrice: 0.1, Efforts: "minimal " + v1ToHigh},
	{Prefix: "gpt-5", Version: 500, Window: 272_000, ReadPrice: 0.1, Efforts: "minimal " + v1ToHigh, Features: gpt.Retains},
	{Prefix: "codex-mini", Version: 405, Window: 200_000, ReadPrice: 0.25, Efforts: v1ToHigh},
	{Prefix: "computer-use-preview", Version: 405, Efforts: v1ToHigh},
	{Prefix: "o4-mini", Version: 405, Window: 200_000, ReadPrice: 0.25, Efforts: v1ToHigh},
	{Prefix: "o3-mini", Version: 405, Window: 200_000, ReadPrice: 0.5, Efforts: v1ToHigh, Features: gpt.TextOnly},
	{Prefix: "o3", Version: 405, Window: 200_000, ReadPrice: 0.25, Efforts: v1ToHigh},
	{Prefix: "o1-mini", Version: 405, Window: 128_000, ReadPrice: 0.5, Features: gpt.TextOnly | gpt.NoSystem},
	{Prefix: "o1-preview", Version: 405, Window: 128_000, ReadPrice: 0.5, Features: gpt.TextOnly | gpt.NoSystem},
	{Prefix: "o1", Version: 405, Window: 200_000, ReadPrice: 0.5, Efforts: v1ToHigh},
	{Prefix: "gpt-4.1-mini", Version: 401, Window: 1_047_576, ReadPrice: 0.25},
	{Prefix: "gpt-4.1-nano", Version: 401, Window: 1_047_576, ReadPrice: 0.25},
	{Prefix: "gpt-4.1", Version: 401, Window: 1_047_576, ReadPrice: 0.25, Features: gpt.Retains},
	{Prefix: "gpt-audio", Version: 400, Window: 128_000, Features: gpt.Audio},
	{Prefix: "gpt-4o-audio", Version: 400, Window: 128_000, Features: gpt.Audio},
	{Prefix: "gpt-4o-mini-audio", Version: 400, Window: 128_000, Features: gpt.Audio},
	{Prefix: "gpt-4o", Version: 400, Window: 128_000, ReadPrice: 0.5},
	{Prefix: "chatgpt-4o", Version: 400, Window: 128_000},
	{Prefix: "gpt-4-turbo", Version: 400, Window: 128_000},
	{Prefix: "gpt-4-vision", Version: 400, Window: 128_000},
	{Prefix: "gpt-4", Version: 400, Features: gpt.TextOnly},
	{Prefix: "gpt-3.5-turbo", Version: 305, Window: 16_385, Features: gpt.TextOnly},
}

var releasedServers = []server{
	{kind: deepSeek, ids: pattern(`^deepseek-(chat|reasoner|v\d+(\.\d+)?-(flash|pro))$`), Dialect: Dialect{
		Path:       "/chat/completions",
		ThinkingOn: `{"thinking":{"type":"enabled"},"reasoning_effort":"$effort"}`, ThinkingOff: `{"thinking":{"type":"disabled"}}`,
	}},
	{kind: mistral, Dialect: Dialect{Efforts: []string{"none", "high"}},
		ids: pattern(`^(open-mi[sx]tral-[a-z0-9-]+|(mis|minis|magis|codes|devs|pix|vox)tral(-[a-z0-9]+)*-(latest|\d{4}))$`)},
	{kind: openRouter, Dialect: Dialect{Path: "/api/v1/chat/completions", ThinkingOn: `{"reasoning":{"effort":"$effort"}}`},
		ids: pattern(`^(anthropic/|google/gemini|openai/(gpt-\d|o\d)|x-ai/|z-ai/|deepseek/|perplexity/|openrouter/|` +
			`[a-z0-9-]+/[a-z0-9.-]+:(free|nitro|floor|online)$)`)},
	{kind: perplexity, ids: pattern(`^sonar(-[a-z]+)*$`), Dialect: Dialect{Path: "/chat/completions"}},
	{kind: xAI, ids: pattern(`^grok-[a-z0-9.-]+$`)},
	{kind: llamaCpp, Dialect: Dialect{ThinkingOff: `{"chat_template_kwargs":{"enable_thinking":false}}`}},
	{kind: vLLM, Dialect: Dialect{ThinkingOff: `{"chat_template_kwargs":{"enable_thinking":false}}`}},
}

var (
	prefillingClaude = pattern(`claude-(3|[a-z]+-4([.-][015])?(:|$))`)
	unboundClaude    = pattern(`claude-(3|[a-z]+-4|[a-z]+-5(:|$))`)
)

func wasReleased(kind string) bool {
	return slices.ContainsFunc(releasedServers, func(s server) bool { return s.kind == kind })
}

func releasedServerOf(id string) server {
	for _, s := range releasedServers {
		if s.ids != nil && s.ids.MatchString(id) {
			return s
		}
	}
	return server{}
}

// isNew reports whether the host chose a server that version 1 had no constructor for.
func (t *target) isNew() bool { return t.chosen != nil && !wasReleased(t.chosen.kind) }

// releasedTarget returns what version 1 knew of a target.
func releasedTarget(today *target) *target {
	if today.isNew() {
		return today
	}
	s := releasedServerOf(today.id)
	if today.chosen != nil {
		s = releasedServers[slices.IndexFunc(releasedServers, func(s server) bool { return s.kind == today.chosen.kind })]
	}
	t := &target{id: today.id, isChat: today.isChat, chosen: today.chosen, azure: today.azure, server: s.kind, dialect: s.Dialect}
	t.claude = t.isChat && s.kind == openRouter && strings.HasPrefix(t.id, "anthropic/")
	if s.kind == "" {
		t.gpt = gpt.Find(releasedGPTs, t.id)
		t.dialect.Efforts = strings.Fields(string(t.gpt.Efforts))
	}
	return t
}

func releasedEncoding(t, today *target) *encoding {
	if t.isNew() {
		return encodingOf(t)
	}
	s := &encoding{
		OpenAI:       t.known(),
		Efforts:      t.gpt.Efforts,
		Markers:      t.claude || t.gpt.Version >= 506,
		CacheControl: t.server == openRouter,
		SystemRole:   t.server == xAI || t.server == deepSeek,
		NoDeveloper:  t.isChat && (today.server == deepSeek || today.server == mistral), // refused there
		AllReasoning: t.server == deepSeek,
		CallsLast:    t.server == deepSeek,
		MistralMedia: today.server == mistral, // which refuses OpenAI's kinds of part
	}
	switch {
	case today.server == kimi: // which refuses what OpenAI's rules let through
		s.Schemas = SchemasKimi
	case t.server == "":
		s.Schemas = SchemasOpenAI
	case t.claude:
		s.Schemas = SchemasClaude
	}
	return s
}

// fixReleasedTraits corrects the traits of version 1 that led to refused requests.
func (t *target) fixReleasedTraits(traits *wire.Traits) {
	if !t.isChat {
		return
	}
	if t.known() {
		traits.MaxCalls = cmp.Or(traits.MaxCalls, maxChatCalls)
	}
	switch t.server {
	case hostWritten:
		traits.AfterResults = cmp.Or(traits.AfterResults, t.chosen.Traits.AfterResults)
		traits.MaxCalls = cmp.Or(traits.MaxCalls, t.chosen.Traits.MaxCalls)
	case kimi:
		traits.ToolName.LetterFirst = true
	case mistral:
		if traits.CallID == (wire.NameRule{Max: 40, AnyChar: true}) {
			traits.CallID = nineCharacters
		}
	case ollama:
		if len(traits.Media) == 2 && traits.Media[1].Types[0] == pdf {
			traits.Media = cloneTraits(t.dialect.Traits).Media
		}
	}
}

// releasedModel returns what version 1's constructor returned, but for its Format.
func releasedModel(t *target) wire.Model {
	if t.isNew() {
		m := t.model()
		m.Server = releasedServerOf(t.id).kind // as Chat gave it
		// Version 1 stores none of these.
		m.Traits.AfterResults = wire.TextFollows
		m.Traits.CallIDForm = ""
		m.Traits.MaxCalls = 0
		m.Traits.SharedIssuer = false
		return m
	}
	m := wire.Model{ID: t.id, Server: t.server, Unknown: !t.known() && t.server == "", Window: t.gpt.Window, Cache: releasedCache(t)}
	m.Traits.ToolName = wire.NameRule{Max: 64, Extra: "_-"}
	m.Traits.Prefill = t.known()
	m.Traits.AnyFirst = t.known() || t.server == deepSeek || t.server == xAI
	if m.Traits.AnyFirst && !t.gpt.Has(gpt.NoSystem) {
		m.Traits.SystemMessages = wire.Anywhere
	}
	if t.isChat {
		releasedChat(t, &m.Traits)
	} else {
		releasedResponses(t, &m)
	}
	m.Traits = cloneTraits(m.Traits)
	return m
}

func releasedCache(t *target) wire.CacheRules {
	lasts := func(ttl time.Duration, writePrice float64) []wire.Lifetime {
		return []wire.Lifetime{{TTL: ttl, WritePrice: writePrice}}
	}
	switch read := t.gpt.ReadPrice; {
	case t.claude:
		lifetimes := append(lasts(5*time.Minute, 1.25), lasts(time.Hour, 2)...)
		return wire.CacheRules{Markers: 4, LookBack: 20, MinTokens: 1024, ReadPrice: 0.1, Lifetimes: lifetimes}
	case t.gpt.Version >= 506:
		lifetimes := lasts(30*time.Minute, 1.25)
		return wire.CacheRules{Markers: 4, Automatic: true, LookBack: 1, MinTokens: 1024, ReadPrice: read, Lifetimes: lifetimes}
	case read > 0:
		rules := automatic(read, 1024, 128, 5*time.Minute)
		if t.gpt.Has(gpt.Retains) {
			rules.Lifetimes = append(rules.Lifetimes, lasts(24*time.Hour, 1)...)
		}
		return rules
	case t.server == llamaCpp || t.server == vLLM:
		return automatic(0, 0, 0, 24*time.Hour)
	case t.server == deepSeek:
		return automatic(0.1, 0, 64, time.Hour)
	}
	return wire.CacheRules{}
}

func releasedChat(t *target, traits *wire.Traits) {
	local := t.server == llamaCpp || t.server == vLLM
	switch {
	case t.gpt.Has(gpt.Audio):
		traits.Media = media(recordings)
	case t.gpt.Has(gpt.TextOnly) || t.server == deepSeek:
	case local:
		traits.Media = media(images)
	case t.server != mistral && t.server != openRouter:
		traits.Media = media(images, inlinePDFs)
	case strings.HasPrefix(t.id, "voxtral") || strings.HasPrefix(t.id, "google/gemini"):
		traits.Media = media(images, linkedPDFs, recordings)
	default:
		traits.Media = media(images, linkedPDFs)
	}
	if !local {
		traits.MaxTools = 128
	}
	traits.Alternate = local || t.server == perplexity
	traits.Prefill = traits.Prefill || t.server == llamaCpp || t.server == openRouter
	switch {
	case t.claude:
		traits.CallID = wire.NameRule{Max: 40, Extra: "_-"}
		traits.Prefill = prefillingClaude.MatchString(t.id)
		traits.BindsThinking = !unboundClaude.MatchString(t.id)
	case t.server == mistral:
		traits.CallID = wire.NameRule{Max: 9, Exact: true}
	default:
		traits.CallID = wire.NameRule{Max: 40, AnyChar: true}
	}
}

func releasedResponses(t *target, m *wire.Model) {
	m.Traits.CallID = wire.NameRule{Max: 64, AnyChar: true}
	switch {
	case t.gpt.Has(gpt.TextOnly) || t.server == deepSeek:
	case t.known():
		m.Traits.Media = []wire.MediaRule{
			{Types: imageTypes(), Schemes: web(), InResults: true},
			{Types: documentTypes(), Schemes: web(), InResults: true},
		}
	default:
		m.Traits.Media = media(images, linkedPDFs)
	}
	version := t.gpt.Version
	m.Traits.RemovesTools = version >= 500
	m.Traits.AddsTools = version >= 504
	m.Traits.ChangesEffort = version >= 600
	m.Traits.BindsThinking = version >= 602
	m.Cache.StripsThinking = t.gpt.Efforts != "" && version < 506
	m.Cache.LateInstructions = version >= 602
	if version >= 506 {
		m.Cache.Lifetimes = append(m.Cache.Lifetimes, wire.Lifetime{TTL: 12 * time.Hour, WritePrice: 2.5})
	}
}
