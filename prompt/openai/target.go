package openai

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/wire"
)

// A target is what the tables say about one model on one server. It does not
// change once it is made.
type target struct {
	// id is the id that the model was looked up with. Hosts change wire.Model.ID.
	id     string
	isChat bool
	// chosen is the server that the host named, or nil if the id had to tell.
	chosen *server
	azure  bool

	// server is the kind of server, or "" for OpenAI and for a server that is unknown.
	server string
	// dialect is the server's, fitted to the model.
	dialect         Dialect
	parsesArguments bool
	listing         listing
	chatTemplate    chatTemplate
	// gpt is zero unless the model is OpenAI's, be it there or behind a gateway.
	gpt gpt.Model
	// claude says that the model is Anthropic's, behind a gateway.
	claude bool
	// signsCalls says that the first call of a reply needs Gemini's signature.
	signsCalls bool
	// neverForced says that a forced tool is refused even without reasoning.
	neverForced bool

	window  int
	price   wire.Price
	unknown bool
}

// newTarget looks up a model. If chosen is nil, the id has to tell the server.
func newTarget(id string, isChat bool, chosen *server) *target {
	s := chosen
	if s == nil {
		s = serverOf(id)
	}
	t := &target{id: id, isChat: isChat, chosen: chosen, server: s.kind, dialect: s.clone(), parsesArguments: s.parsesArguments}
	d := &t.dialect
	d.Name = cmp.Or(d.Name, s.kind)
	if chosen == nil && !s.pathByID {
		d.Path = "" // hosts already join the usual path to a base URL of their own
	}
	t.useListing(s.listing(id))
	t.chatTemplate = chatTemplateOf(id)
	switch s.kind {
	case "":
		t.useOpenAI()
	case gemini:
		t.useGemini()
		t.signsCalls = !google.Lookup(id).Version.Before(google.V3)
	case mistral:
		t.chatTemplate = mistralTemplate
	case openRouter:
		t.useVendor()
	}
	t.chatTemplate.apply(d)
	d.Traits.ToolName = cmp.Or(d.Traits.ToolName, toolNames)
	return t
}

// known reports whether OpenAI's own API serves a model that is in its table.
func (t *target) known() bool { return t.server == "" && t.gpt.Known() }

func (t *target) useListing(l listing) {
	t.listing = l
	t.window = l.window
	if l.input > 0 {
		t.price = wire.Price{Input: l.input, Output: l.output, Date: listedOn}
	}
	d := &t.dialect
	if l.readPrice > 0 && !d.Cache.Automatic {
		d.Cache = automatic(0, 0, 0, unstated)
	}
	d.Cache.ReadPrice = cmp.Or(l.readPrice, d.Cache.ReadPrice)
	if l.efforts != nil {
		d.Efforts = l.efforts
	}
	if l.has(seesImages) {
		d.Traits.Media = append(d.Traits.Media, images)
	}
	if l.has(hearsAudio) {
		d.Traits.Media = append(d.Traits.Media, recordings)
	}
	if l.has(neverThinks) {
		d.NeedsReasoning = false
		d.NoForcedTools = false
	}
	if l.has(neverThinks) && t.server == groq {
		d.Refused = append(d.Refused, "reasoning_effort", "reasoning_format")
		d.RefusedInMessages = append(d.RefusedInMessages, "reasoning")
	}
}

func (t *target) useOpenAI() {
	t.unknown = true
	if strings.HasPrefix(t.id, "openai/") || !t.useGPT() { // the prefix is a gateway's
		return
	}
	traits := &t.dialect.Traits
	traits.SharedIssuer = false
	traits.AnyFirst = true
	traits.Prefill = true
	if !t.gpt.Has(gpt.NoSystem) {
		traits.SystemMessages = wire.Anywhere
	}
}

// useGPT takes the facts of one of OpenAI's models, and reports whether there are any.
func (t *target) useGPT() bool {
	name, _, _ := strings.Cut(t.id, ":")
	if t.server == "" {
		name = t.id
	}
	t.gpt = gpt.Lookup(name)
	if !t.gpt.Known() {
		return false
	}
	t.window = t.gpt.Window
	t.price = t.gpt.Price
	t.unknown = t.gpt.Guessed
	d := &t.dialect
	d.Cache = t.gpt.Cache()
	d.Schemas = SchemasOpenAI
	d.Efforts = strings.Fields(string(t.gpt.Efforts))
	d.Traits.MaxCalls = maxChatCalls
	switch {
	case t.gpt.Has(gpt.Audio):
		d.Traits.Media = media(recordings)
	case t.gpt.Has(gpt.TextOnly):
		d.Traits.Media = nil
	}
	return true
}

func (t *target) useGemini() {
	row := google.Lookup(t.id)
	t.window = row.Window
	t.price = row.Price
	t.unknown = row.Guessed
	d := &t.dialect
	d.Cache = row.Cache()
	d.Schemas = SchemasGemini
	d.Traits.Prefill = d.Traits.Prefill && row.Version.Before(google.V36)
	if row.Version >= google.V35 {
		d.Traits.AfterResults = wire.TextJoined
	}
	if t.server != gemini {
		return // a gateway maps efforts itself
	}
	d.Efforts = row.Levels
	if row.MaxBudget > 0 && !row.CanStop {
		d.Efforts = []string{"minimal", "low", "medium", "high"}
	}
}

func (t *target) useClaude() {
	name, _, _ := strings.Cut(t.id, ":")
	row := claude.Lookup(name)
	t.claude = true
	t.neverForced = row.Has(claude.NoForcedTools)
	t.window = row.Window
	t.price = row.Price
	t.unknown = !row.Listed
	d := &t.dialect
	d.Cache = row.Cache()
	d.Schemas = SchemasClaude
	d.Traits.CallID = wire.NameRule{Max: maxChatCallID, Extra: "_-"}
	d.Traits.Prefill = row.Traits().Prefill
	d.Traits.BindsThinking = row.Traits().BindsThinking
}

// vendors maps the first part of an OpenRouter id to the model's own server.
var vendors = map[string]string{
	"deepseek": deepSeek, "mistralai": mistral, "moonshotai": kimi, "perplexity": perplexity, "x-ai": xAI, "z-ai": glm,
}

var markedQwen = pattern(`^qwen/(qwen-plus|qwen3-max|qwen3\.6-plus|qwen3-coder-(plus|flash))$`)

// useVendor takes the facts of a model behind OpenRouter from its maker's table.
func (t *target) useVendor() {
	t.unknown = true
	vendor, name, _ := strings.Cut(t.id, "/")
	switch {
	case vendor == "anthropic":
		t.useClaude()
	case vendor == "openai":
		t.useGPT()
	case vendor == "google" && strings.HasPrefix(name, "gemini"):
		t.useGemini()
	case markedQwen.MatchString(t.id):
		t.unknown = false
		t.dialect.Cache = wire.CacheRules{
			Markers: 4, LookBack: 20, MinTokens: 1024, ReadPrice: 0.1,
			Lifetimes: []wire.Lifetime{{TTL: 5 * time.Minute, WritePrice: 1.25}},
		}
	case vendors[vendor] != "":
		// Others may host the weights, so the maker's price and settings do not carry over.
		maker := serverNamed(vendors[vendor])
		l := maker.listing(name)
		t.unknown = false
		t.window = l.window
		t.dialect.Cache = maker.Cache
		t.dialect.Cache.ReadPrice = cmp.Or(l.readPrice, maker.Cache.ReadPrice)
		t.dialect.Schemas = maker.Schemas
	}
}

func (t *target) model() wire.Model {
	m := wire.Model{
		ID: t.id, Format: newProfile(t).format(), Server: t.dialect.Name, Unknown: t.unknown, Window: t.window,
		Traits: t.dialect.Traits, Cache: t.dialect.Cache, Price: t.price,
	}
	switch {
	case t.azure:
		m.Server = azure
	case t.server == ollama && t.chosen == nil:
		m.Server = "" // other local servers take Ollama's tags too
	}
	m.Cache.Lifetimes = slices.Clone(m.Cache.Lifetimes)
	if t.isChat {
		m.Traits.CallID = cmp.Or(m.Traits.CallID, wire.NameRule{Max: maxChatCallID, AnyChar: true})
	} else {
		t.fitToResponses(&m)
	}
	m.Traits = cloneTraits(m.Traits)
	return m
}

// fitToResponses replaces what a dialect says of Chat Completions alone.
func (t *target) fitToResponses(m *wire.Model) {
	traits := &m.Traits
	traits.CallID = cmp.Or(t.chatTemplate.callID, wire.NameRule{Max: maxCallID, AnyChar: true})
	traits.MaxTools = 0
	traits.MaxCalls = 0
	traits.Prefill = t.known()
	traits.Alternate = false
	traits.Media = nil
	for _, rule := range t.dialect.Traits.Media {
		switch {
		case rule.Types[0] == recordings.Types[0]:
			continue
		case rule.Types[0] == pdf && t.known():
			rule = wire.MediaRule{Types: documentTypes(), Schemes: web()}
		case rule.Types[0] == pdf:
			rule = linkedPDFs
		}
		rule.InResults = t.known()
		traits.Media = append(traits.Media, rule)
	}
	if !t.gpt.Known() {
		return
	}
	version := t.gpt.Version
	traits.BindsThinking = version >= 602
	m.Cache.StripsThinking = t.gpt.Efforts != "" && version < 506
	m.Cache.LateInstructions = version >= 602
	if !t.known() {
		return
	}
	traits.RemovesTools = version >= 500
	traits.AddsTools = version >= 504
	traits.SearchesTools = version >= 504 && !strings.Contains(m.ID, "nano")
	traits.ChangesEffort = version >= 600
	if t.gpt.HasMarkers() {
		m.Cache.Lifetimes = append(m.Cache.Lifetimes, wire.Lifetime{TTL: 12 * time.Hour, WritePrice: 2.5})
	}
}

// path returns where the server takes a request.
func (t *target) path() string {
	const chatPath = "/chat/completions"
	path := cmp.Or(t.dialect.Path, "/v1"+chatPath)
	if t.azure {
		path = "/openai/v1" + chatPath
	}
	if t.isChat {
		return path
	}
	return strings.TrimSuffix(path, chatPath) + "/responses"
}
