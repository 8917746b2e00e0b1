// Package bedrock is the wire format of Amazon Bedrock's Converse API.
//
//	c, err := prompt.New(bedrock.Model("us.anthropic.claude-sonnet-4-6"))
//
// Sign a request's Body and post it to its Path, which holds the escaped model
// id and says whether the reply is streamed. A stream is not server-sent events:
// pass it to [ReadStream].
//
// # Models
//
// Claude and Nova models get cache points. Other models get cautious traits.
// Thinking and server-tool blocks go back only to models of the vendor that wrote
// them. An application inference profile hides its model, so look the model up
// and then set ID to the profile's ARN.
//
// System messages and tool changes inside a conversation are off, since it is not
// known which models take them here. They are sent if Traits asks for them.
//
// # Documents
//
// Bedrock wants each document to have a name of its own from a small alphabet,
// and text beside it. Other names are respelled, and a line of text is added
// where there is none.
package bedrock

import (
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/claude"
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
	// vendor is empty if the id does not tell.
	vendor string
	facts  claude.Model
	family
}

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

// families lists the models other than Claude. The first prefix that fits applies.
var families = []family{
	{prefix: "amazon.nova-2", window: 1_000_000, maxOutput: 65_535, nova: true, effortField: novaReasoning},
	{prefix: "amazon.nova-premier", window: 1_000_000, maxOutput: 32_000, nova: true},
	{prefix: "amazon.nova-pro", window: 300_000, maxOutput: 10_000, nova: true},
	{prefix: "amazon.nova-lite", window: 300_000, maxOutput: 10_000, nova: true},
	{prefix: "amazon.nova-micro", window: 128_000, maxOutput: 10_000, nova: true, noImages: true},
	{prefix: "amazon.nova", nova: true},
	{prefix: "amazon.titan-text", noImages: true},
	{prefix: "deepseek.r1", window: 128_000, noImages: true},
	{prefix: "mistral.pixtral", window: 128_000, documentResults: true},
	{prefix: "openai.gpt-oss", window: 128_000, noImages: true, effortField: "reasoning_effort"},
}

// Model returns the model with the given id, inference profile or ARN. An
// unknown one gets cautious traits.
func Model(id string) wire.Model {
	f := formatFor(id)
	m := wire.Model{ID: id, Format: f, Server: f.vendor, Unknown: f.prefix == "" && !f.facts.Known(), Window: f.window, MaxBodyBytes: 20_000_000}
	switch {
	case f.vendor == vendorClaude:
		m.Server, m.Window, m.Traits = "", f.facts.Window, f.facts.Traits()
		if !f.facts.Lacks(claude.Budget|claude.Adaptive) && !strings.Contains(id, "claude-v") && !strings.Contains(id, "instant") {
			m.Cache = f.facts.Cache()
			if !f.facts.Has(claude.Modern) {
				m.Cache.Lifetimes = m.Cache.Lifetimes[:1]
			}
		}
	case f.nova:
		m.Traits.Prefill, m.Traits.ErrorFlag = true, true
		m.Cache = wire.CacheRules{
			Markers: 4, LookBack: 20, MinTokens: 1000, ReadPrice: 0.25,
			Lifetimes: []wire.Lifetime{{TTL: 5 * time.Minute, WritePrice: 1}},
		}
	case f.vendor == "":
		m.Traits.BindsThinking = true // it may be any Claude
	}
	m.Traits.Alternate, m.Traits.NeedsTool = true, true
	m.Traits.CallID, m.Traits.ToolName = nameRule, nameRule
	if f.vendor != "" && f.vendor != vendorClaude && !f.nova {
		m.Traits.CallID = wideIDRule
	}
	m.Traits.Media, m.Traits.MaxMediaBytes = f.mediaRules(), 18_000_000
	return m
}

func formatFor(id string) format {
	name := id[strings.LastIndexByte(id, '/')+1:]
	if strings.Contains(name, "claude") {
		return format{vendor: vendorClaude, facts: claude.Lookup(name)}
	}
	first, rest, dotted := strings.Cut(name, ".")
	if !dotted {
		return format{}
	}
	if len(first) == 2 || first == "apac" || first == "global" || first == "us-gov" { // a region
		name = rest
	}
	var f format
	f.vendor, _, _ = strings.Cut(name, ".")
	for _, candidate := range families {
		if strings.HasPrefix(name, candidate.prefix) {
			f.family = candidate
			break
		}
	}
	return f
}
