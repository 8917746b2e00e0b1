package bedrock

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/wire"
)

const formatName = "bedrock"

const vendorClaude = "anthropic"

var (
	nameRule = wire.NameRule{Max: 64, Extra: "_-"}
	// wideIDRule is Bedrock's own rule for call ids. Claude's is nameRule.
	wideIDRule = wire.NameRule{Max: 64, Extra: "_-.:"}
)

// format carries the model's facts, so that they outlast a change of its ID.
type format struct {
	codec.Plain
	// id is the id that the model was looked up with.
	id string
	// name is the id without its ARN and region.
	name string
	// vendor is empty if the id does not tell.
	vendor string
	facts  claude.Model
	gpt    gpt.Model
	family
}

var _ interface {
	wire.Format
	wire.Streamer
	wire.Importer
	wire.Checker
	wire.Marker
	wire.ToolAdapter
	wire.Catalog
	codec.Builtin
} = format{}

func (format) Name() string { return formatName }

func (format) Model(id string) wire.Model { return Model(id) }

// A family is what sets some models apart from the cautious default.
type family struct {
	prefix            string
	window, maxOutput int
	nova, noImages    bool
	documentResults   bool
	// effortField is where additionalModelRequestFields takes an effort level.
	effortField string
}

// families lists the models that have no table of their own. The first prefix that fits applies.
var families = []family{
	{prefix: "amazon.nova-2-lite", window: 1_000_000, maxOutput: 65_535, nova: true, effortField: novaReasoning},
	{prefix: "amazon.nova-2", window: 1_000_000, maxOutput: 65_535, nova: true, effortField: novaReasoning},
	{prefix: "amazon.nova-premier", window: 1_000_000, maxOutput: 32_000, nova: true},
	{prefix: "amazon.nova-pro", window: 300_000, maxOutput: 10_000, nova: true},
	{prefix: "amazon.nova-lite", window: 300_000, maxOutput: 10_000, nova: true},
	{prefix: "amazon.nova-micro", window: 128_000, maxOutput: 10_000, nova: true, noImages: true},
	{prefix: "amazon.nova", nova: true},
	{prefix: "amazon.titan-text", noImages: true},
	{prefix: "deepseek.r1", window: 128_000, noImages: true},
	{prefix: "mistral.pixtral", window: 128_000, documentResults: true},
	{prefix: "openai.gpt-oss", window: 128_000, noImages: true, effortField: flatEffort},
}

// laterNova matches the generations of Nova that are newer than the table.
var laterNova = regexp.MustCompile(`^amazon\.nova-[3-9]`)

// familyOf returns the first family that covers a name.
func familyOf(name string) family {
	i := slices.IndexFunc(families, func(row family) bool { return strings.HasPrefix(name, row.prefix) })
	if i < 0 {
		return family{}
	}
	return families[i]
}

// Model returns the model with the given id, inference profile or ARN. An
// unknown model gets cautious traits.
func Model(id string) wire.Model { return formatFor(id).model() }

func formatFor(id string) format {
	f := format{id: id, name: id[strings.LastIndexByte(id, '/')+1:]}
	if strings.Contains(f.name, "claude") {
		f.vendor = vendorClaude
		f.facts = claude.Lookup(f.name)
		return f
	}
	first, rest, dotted := strings.Cut(f.name, ".")
	if !dotted {
		return f
	}
	if len(first) == 2 || first == "apac" || first == "global" || first == "us-gov" { // a region
		f.name = rest
	}
	f.vendor, _, _ = strings.Cut(f.name, ".")
	if f.vendor == "openai" {
		f.gpt = gpt.Lookup(f.name)
	}
	f.family = f.findFamily()
	return f
}

func (f format) findFamily() family {
	switch {
	case f.gpt.Known():
		return family{prefix: f.gpt.Prefix, window: f.gpt.Window, effortField: gptReasoning}
	case laterNova.MatchString(f.name):
		return familyOf("amazon.nova-2")
	}
	return familyOf(f.name)
}

func (f format) model() wire.Model {
	m := wire.Model{ID: f.id, Format: f, Server: f.vendor, Unknown: f.prefix == "", Window: f.window, MaxBodyBytes: 20_000_000}
	listing := cmp.Or(prices.Lookup("bedrock", path.Base(f.id)), prices.Lookup("bedrock", f.name))
	m.Price, m.Window = listing.Price, cmp.Or(m.Window, listing.Window)
	switch {
	case f.vendor == vendorClaude:
		m.Server = ""
		m.Unknown = !f.facts.Listed
		m.Window = f.facts.Window
		m.Traits = f.facts.Traits()
		m.Cache = f.claudeCache()
		m.Price = f.facts.PriceOnBedrock(f.id)
	case f.nova:
		m.Traits = wire.Traits{Prefill: true, ErrorFlag: true}
		m.Cache = wire.CacheRules{
			Markers: 4, LookBack: 20, MinTokens: 1000, ReadPrice: 0.25,
			Lifetimes: []wire.Lifetime{{TTL: 5 * time.Minute, WritePrice: 1}},
		}
	case f.effortField == gptReasoning:
		m.Unknown = f.gpt.Guessed
		m.Cache = f.gpt.Cache()
		m.Cache.Markers = 0 // Converse has no way to send OpenAI's
		m.Price = prices.OnBedrock(f.id, f.gpt.Price)
	case f.vendor == "":
		m.Traits.BindsThinking = true // it may be any Claude
	}
	m.Traits.Alternate = true
	m.Traits.AfterResults = f.afterResults()
	m.Traits.NeedsTool = true
	m.Traits.ToolName = nameRule
	m.Traits.CallID = f.idRule()
	m.Traits.Media = f.mediaRules()
	m.Traits.MaxMediaBytes = 18_000_000
	return m
}

// afterResults says what may follow tool results. Llama and Mistral refuse
// any other block in their turn.
func (f format) afterResults() wire.AfterResults {
	if f.vendor == "meta" || f.vendor == "mistral" {
		return wire.TextAfterReply
	}
	return wire.TextFollows
}

func (f format) idRule() wire.NameRule {
	if f.vendor == "" || f.vendor == vendorClaude || f.nova {
		return nameRule
	}
	return wideIDRule
}

// claudeCache returns the cache rules of a Claude model. Bedrock caches from
// generation 3.7 on, and for an hour from 4.5 on.
func (f format) claudeCache() wire.CacheRules {
	if f.facts.Lacks(claude.Budget|claude.Adaptive) || strings.Contains(f.id, "claude-v") || strings.Contains(f.id, "instant") {
		return wire.CacheRules{}
	}
	rules := f.facts.Cache()
	if !f.facts.Has(claude.Modern) {
		rules.Lifetimes = rules.Lifetimes[:1]
	}
	return rules
}
