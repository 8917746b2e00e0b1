// Package prices holds the list prices and windows of hosted models. Most are in
// table.go, which the program in ./generate writes from public data sets.
package prices

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/prompt/wire"
)

// A Listing is what a provider publishes about a model. Each field is zero if unknown.
type Listing struct {
	// Price is the list price.
	Price wire.Price
	// ReadPrice is the price of a cached token, as a multiple of Price.Input.
	ReadPrice float64
	// Window is the most tokens in a request.
	Window int
}

// A row is a listing under its key: the provider, a space, and an id in lower case.
type row struct {
	key string
	Listing
}

// newer lists the models that the data sets lack. Delete a row once they have it.
var newer = []row{
	{"anthropic claude-fable-5-2", claude(8, 40)},
	{"anthropic claude-mythos-5-2", claude(8, 40)},
	{"anthropic claude-mythos-5-1", claude(10, 50)},
	{"anthropic claude-mythos-5", claude(10, 50)},
	{"anthropic claude-mythos-preview", claude(25, 125)},
	{"anthropic claude-opus-5-6", claude(4, 20)},
	{"anthropic claude-sonnet-5-6", claude(2, 10)},
	{"openai gpt-6.3-astra", gpt(8, 40)},
	{"openai gpt-6.2-astra", gpt(8, 40)},
	{"openai gpt-6.2-sol", gpt(2, 10)},
	{"openai gpt-6.1-terra", gpt(1, 5)},
	{"gemini gemini-4-helium", gemini(1.5, 7.5)},
	{"gemini gemini-4-hydrogen", gemini(1.5, 7.5)},
	{"gemini gemini-4-neon", gemini(3, 15)},
	{"gemini gemini-4-carbon", gemini(4, 20)},
}

const newerDate = "2026-12-25"

func claude(input, output float64) Listing {
	return Listing{Price: wire.Price{Input: input, Output: output, WebSearch: 0.01, Date: newerDate}}
}

func gpt(input, output float64) Listing {
	return Listing{Price: wire.Price{
		Input: input, Output: output, WebSearch: 0.01, Date: newerDate,
		Step: 272_000, StepInput: 2 * input, StepOutput: 1.5 * output,
	}}
}

func gemini(input, output float64) Listing {
	return Listing{Price: wire.Price{Input: input, Output: output, WebSearch: 0.014, Date: newerDate}}
}

// usualTiers returns the tiers of a model whose row does not state them.
func usualTiers(key string) wire.Tiers {
	switch provider, id, _ := strings.Cut(key, " "); {
	case id == "claude-opus-4-6" || id == "claude-opus-4-7":
		return wire.Tiers{Batch: 0.5, Fast: 6}
	case provider == "anthropic":
		return wire.Tiers{Batch: 0.5, Fast: 2}
	case provider == "openai":
		return wire.Tiers{Batch: 0.5, Flex: 0.5, Priority: 2, Fast: 2}
	case provider == "gemini":
		return wire.Tiers{Batch: 0.5, Flex: 0.5, Priority: 1.8}
	}
	return wire.Tiers{}
}

// neutralSuffix matches an ending of an id that picks a snapshot, a mode or a route
// of a model. The model's price holds unless the longer id has a row of its own.
var neutralSuffix = regexp.MustCompile(`(-latest|-preview|-customtools|-vision|-(non-)?reasoning|-v\d+|:\d+k?|` +
	`-\d{4}-\d\d-\d\d|-\d\d-\d\d(\d\d)?|[-@]\d{8}|[-@]0\d\d)$`)

// Lookup returns the listing of a model. The provider is "anthropic", "openai",
// "gemini", "bedrock", or the wire.Model.Server of a compatible server.
func Lookup(provider, id string) Listing {
	key := provider + " " + strings.ToLower(id)
	for {
		if l, ok := find(key); ok {
			l.Price = adapt(l.Price, usualTiers(key), 1)
			return l
		}
		suffix := neutralSuffix.FindString(key)
		if suffix == "" {
			return Listing{}
		}
		key = strings.TrimSuffix(key, suffix)
	}
}

func find(key string) (Listing, bool) {
	if i := slices.IndexFunc(newer, func(r row) bool { return r.key == key }); i >= 0 {
		return newer[i].Listing, true
	}
	i, ok := slices.BinarySearchFunc(table[:], key, func(r row, key string) int { return strings.Compare(r.key, key) })
	if !ok {
		return Listing{}, false
	}
	return table[i].Listing, true
}

// OnBedrock returns what a recent Claude or GPT costs under a Bedrock id, given its
// maker's price. Any endpoint but the global one costs a tenth more.
func OnBedrock(id string, makers wire.Price) wire.Price {
	if strings.HasPrefix(id[strings.LastIndexByte(id, '/')+1:], "global.") {
		return makers
	}
	return adapt(makers, wire.Tiers{}, 1.1)
}

// adapt returns a copy of p and of its successors, with the price of tokens scaled
// and with usual in place of unknown tiers.
func adapt(p wire.Price, usual wire.Tiers, scale float64) wire.Price {
	p.Input, p.Output = p.Input*scale, p.Output*scale
	p.StepInput, p.StepOutput = p.StepInput*scale, p.StepOutput*scale
	p.Tiers = wire.Tiers{
		Batch:    cmp.Or(p.Tiers.Batch, usual.Batch),
		Flex:     cmp.Or(p.Tiers.Flex, usual.Flex),
		Priority: cmp.Or(p.Tiers.Priority, usual.Priority),
		Fast:     cmp.Or(p.Tiers.Fast, usual.Fast),
	}
	if p.Next != nil {
		next := adapt(*p.Next, usual, scale)
		p.Next = &next
	}
	return p
}

// Tier returns the wire.Usage.Tier for a provider's name of a service.
func Tier(name string) string {
	name = strings.TrimPrefix(strings.ToLower(name), "on_demand_") // Vertex AI
	switch name {
	case "default", "standard", "auto", "on_demand", "unspecified", "traffic_type_unspecified":
		return ""
	}
	return name
}
