package servers

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// A Target is what the tables say about one model on one server. It does not
// change once it is made.
type Target struct {
	// Server is the server's row, fitted to the model.
	Server
	// ID is the id that the model was looked up with. Hosts change wire.Model.ID.
	ID string
	// GPT is zero unless the model is OpenAI's, be it there or behind a gateway.
	GPT gpt.Model
	// Template is zero unless the id names open weights.
	Template Template

	OpenAI bool // OpenAI's own API serves the model, and its table has it
	Claude bool // the model is Anthropic's, behind a gateway

	Reasoning     Reasoning
	NoEffort      bool // the model refuses to be given an effort
	ExactEfforts  bool // Efforts is the model's own list, and not a guess or the server's
	FixedSampling bool // it refuses a temperature or top_p but Kimi's
	NeverForced   bool // it refuses a forced tool even without reasoning
	SignsCalls    bool // the first call of a reply needs Gemini's signature

	// chosen is the server that the host named, or nil if the id had to tell.
	chosen  *Server
	azure   bool
	issuer  string
	window  int
	price   wire.Price
	guessed bool
}

// Lookup finds a model. If chosen is nil, the id has to tell the server.
func Lookup(id string, chosen *Server) *Target {
	s := cmp.Or(chosen, byID(id))
	t := &Target{Server: s.Clone(), ID: id, chosen: chosen, issuer: s.Name}
	if chosen == nil {
		t.NeedsKey = false // another server with this model may refuse a key
		if !s.pathByID {
			t.Path = ""
		}
		if s.sharedIDs {
			t.issuer = ""
		}
	}
	t.useListing()
	t.usePrice(prices.Lookup(s.Name, id))
	if s.useTable != nil {
		s.useTable(t)
	}
	t.useTemplate()
	t.Path = cmp.Or(t.Path, "/v1/chat/completions")
	t.HostIsSystem = t.HostIsSystem || t.NoDeveloper
	t.Traits.ToolName = cmp.Or(t.Traits.ToolName, toolNames)
	return t
}

// Sibling finds another model. A server that the host chose stays, whatever the id.
func (t *Target) Sibling(id string) *Target {
	chosen := t.chosen
	if t.gateway && strings.Contains(id, "/") {
		chosen = cmp.Or(chosen, byID(t.ID))
	}
	if t.azure {
		return Lookup(id, chosen).OnAzure()
	}
	return Lookup(id, chosen)
}

// OnAzure returns the target as Azure OpenAI's v1 API serves it.
func (t Target) OnAzure() *Target {
	t.azure = true
	t.issuer = "azure"
	t.Path = "/openai/v1/chat/completions"
	return &t
}

// Describe returns the model, with the traits that it has in Chat Completions.
func (t *Target) Describe(format wire.Format) wire.Model {
	own := t.Clone()
	own.Traits.CallID = cmp.Or(own.Traits.CallID, wire.NameRule{Max: maxCallID, AnyChar: true})
	return wire.Model{
		ID: t.ID, Format: format, Server: t.issuer, Unknown: t.guessed, Window: t.window, CutsPrompt: t.cutsPrompt,
		Traits: own.Traits, Cache: own.Cache, Price: t.price,
	}
}

func (t *Target) useListing() {
	i := slices.IndexFunc(t.listings, func(l listing) bool { return l.ids.MatchString(t.ID) })
	if i < 0 {
		return
	}
	l := &t.listings[i]
	t.Reasoning = l.reasoning
	t.Efforts = cmp.Or(l.efforts, t.Efforts)
	t.ExactEfforts = l.efforts != ""
	t.NoEffort = l.noEffort
	t.FixedSampling = l.fixedSampling
	t.Traits.Media = append(t.Traits.Media, l.media...)
	t.Refused = append(t.Refused, l.refused...)
	t.RefusedInMessages = append(t.RefusedInMessages, l.refusedInMessages...)
	if l.reasoning == Never {
		t.NeedsReasoning = false
		t.NoForcedTools = false
	}
}

func (t *Target) usePrice(l prices.Listing) {
	t.window = cmp.Or(l.Window, t.window)
	t.price = l.Price
	if l.ReadPrice == 0 {
		return
	}
	if !t.Cache.Automatic && t.Cache.Markers == 0 {
		t.Cache = automatic(0, 0, 0, unstated)
	}
	t.Cache.ReadPrice = l.ReadPrice
}

func (t *Target) useOpenAI() {
	t.guessed = true
	if strings.HasPrefix(t.ID, "openai/") || !t.useGPT(t.ID) { // the prefix is a gateway's
		return
	}
	t.OpenAI = true
	t.NoEffort = t.Efforts == ""
	t.ExactEfforts = !t.GPT.Guessed
	t.HidesReasoning = !t.NoEffort
	t.Traits.SharedIssuer = false
	t.Traits.AnyFirst = true
	t.Traits.Prefill = true
	if !t.GPT.Has(gpt.NoSystem) {
		t.Traits.SystemMessages = wire.Anywhere
	}
	t.Refused = append(t.Refused, "top_k")
	if !t.GPT.TakesStop() {
		t.Refused = append(t.Refused, "stop")
	}
}

// useGPT takes the facts of one of OpenAI's models, and reports whether there are any.
func (t *Target) useGPT(name string) bool {
	t.GPT = gpt.Lookup(name)
	if !t.GPT.Known() {
		return false
	}
	t.window = t.GPT.Window
	t.price = t.GPT.Price
	t.guessed = t.GPT.Guessed
	t.Cache = t.GPT.Cache()
	t.CacheControl = false
	t.Schemas = &schema.OpenAI
	t.Efforts = t.GPT.Efforts
	t.EncryptsReasoning = t.Efforts != ""
	t.Traits.MaxCalls = maxCalls
	switch {
	case t.GPT.Has(gpt.Audio):
		t.Traits.Media = media(recordings)
	case t.GPT.Has(gpt.TextOnly):
		t.Traits.Media = nil
	}
	return true
}

func (t *Target) useGemini() google.Model {
	row := google.Lookup(t.ID)
	t.window = row.Window
	t.price = row.Price
	t.guessed = row.Guessed
	t.Cache = row.Cache()
	t.Schemas = &schema.Gemini
	t.Traits.Prefill = t.Traits.Prefill && row.Version.Before(google.V36)
	if row.Version >= google.V35 {
		t.Traits.AfterResults = wire.TextJoined
	}
	return row
}

// useGeminiAPI adds what a gateway to Gemini sees to by itself.
func (t *Target) useGeminiAPI() {
	row := t.useGemini()
	t.SignsCalls = !row.Version.Before(google.V3)
	t.Efforts = gpt.Efforts(strings.Join(row.Levels, " "))
	if row.MaxBudget > 0 && !row.CanStop {
		t.Efforts = "minimal low medium high"
	}
}

func (t *Target) useClaude(name string) {
	row := claude.Lookup(name)
	t.Claude = true
	t.NeverForced = row.Has(claude.NoForcedTools)
	t.window = row.Window
	t.price = row.Price
	t.guessed = !row.Listed
	t.Cache = row.Cache()
	t.Schemas = &schema.Claude
	t.Traits.CallID = wire.NameRule{Max: maxCallID, Extra: "_-"}
	t.Traits.Prefill = row.Traits().Prefill
	t.Traits.BindsThinking = row.Traits().BindsThinking
}

// makers maps the first part of a gateway's id to the model's own server.
var makers = map[string]*Server{
	"deepseek": DeepSeek, "mistralai": Mistral, "moonshotai": Kimi, "perplexity": Perplexity, "x-ai": XAI, "z-ai": GLM,
}

var markedQwen = pattern(`^qwen/(qwen-plus|qwen3-max|qwen3\.6-plus|qwen3-coder-(plus|flash))$`)

// useMaker takes the facts of a model behind a gateway from its maker's table.
func (t *Target) useMaker() {
	id, variant, _ := strings.Cut(t.ID, ":") // as in ":nitro"
	maker, name, _ := strings.Cut(id, "/")
	switch {
	case maker == "anthropic":
		t.useClaude(id)
		return
	case maker == "openai" && t.useGPT(id):
		return
	case maker == "google" && strings.HasPrefix(name, "gemini"):
		t.useGemini()
		return
	case markedQwen.MatchString(t.ID):
		t.Cache = wire.CacheRules{
			Markers: 4, LookBack: 20, MinTokens: 1024, ReadPrice: 0.1,
			Lifetimes: []wire.Lifetime{{TTL: 5 * time.Minute, WritePrice: 1.25}},
		}
	case makers[maker] != nil:
		// Others may host the weights, so the maker's price and settings do not carry over.
		own := makers[maker]
		t.Cache = own.Cache
		t.Schemas = own.Schemas
		t.usePrice(prices.Lookup(own.Name, name))
	default:
		t.guessed = true
	}
	if variant == "free" {
		id = t.ID
	}
	t.usePrice(prices.Lookup(t.Name, id))
}
