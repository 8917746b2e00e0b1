// Package gemini is the wire format of Google's generateContent, on the Gemini
// API and on Vertex AI.
//
//	c, err := prompt.New(gemini.Model("gemini-3.5-flash"))
//
// The model and the choice to stream are in a request's Path, not in its body.
// An id that starts with "projects/" or "publishers/" gives a Vertex AI path.
//
// # Calls and results
//
// A call that arrives without an id is given one to answer, which is not sent
// back. A result is sent as {"output": text}, or as {"error": text}; an imported
// one keeps its own shape. Nothing may follow a result in its turn, so other
// blocks go in a user turn of their own. From Gemini 3.5 on, frames that directly
// follow the results are added to the last one's text instead, as Google advises.
//
// # Thought signatures
//
// A signature returns on the part that it came on. A part that holds nothing
// else is a thinking block with no text. From Gemini 3 on, a step that another
// model wrote gets the placeholder signature that Google provides for it.
//
// # Cache
//
// The provider caches prefixes by itself, so there are no markers. An explicit
// cache is named with "cachedContent" in the extra parameters. It then has to hold
// the system prompt and the tools, which are left out of the request and reported.
package gemini

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/stet/stet/prompt/wire"
)

const formatName = "gemini"

// format is the wire format as one family of models speaks it.
type format struct{ *family }

var _ interface {
	wire.Format
	wire.Streamer
	wire.Importer
	wire.Checker
	wire.ToolAdapter
	wire.Catalog
} = format{}

func (format) Name() string { return formatName }

func (format) Model(id string) wire.Model { return Model(id) }

// A version is a model's generation, as major*100 + minor.
type version int

// The versions at which the rules change.
const (
	unknown version = 0
	v25     version = 205 // thinking budgets, the implicit cache
	v3      version = 300 // thinking levels, checked signatures, media in results
	v35     version = 305 // context belongs in a result's text
	v36     version = 306 // nothing beside a result, no prefill
	v4      version = 400 // no thinking budgets, no explicit cache
	v5      version = 500
)

// A family is a row of the model table. It covers the ids that contain tier,
// from its version up to that of a row above.
type family struct {
	version  version
	tier     string
	window   int
	minCache int
	// levels lists the thinking levels, lowest first.
	levels []string
	// A thinking budget is between minBudget and maxBudget, or 0 if canStop.
	minBudget, maxBudget int
	canStop              bool
}

const million = 1 << 20

var (
	twoLevels   = []string{"low", "high"}
	threeLevels = []string{"low", "medium", "high"}
	fourLevels  = []string{"minimal", "low", "medium", "high"}

	cautious = family{minCache: 4096, levels: twoLevels}

	families = []family{
		{version: v4, window: million, minCache: 4096, levels: threeLevels},
		{version: 307, window: million, minCache: 4096, levels: threeLevels},
		{version: v36, tier: "flash", window: million, minCache: 4096, levels: fourLevels},
		{version: v36, window: million, minCache: 4096, levels: threeLevels},
		{version: v35, tier: "flash", window: million, minCache: 4096, levels: fourLevels},
		{version: v35, window: million, minCache: 4096, levels: threeLevels},
		{version: v3, tier: "flash", window: million, minCache: 4096, levels: fourLevels},
		{version: 301, window: million, minCache: 4096, levels: threeLevels},
		{version: v3, window: million, minCache: 4096, levels: twoLevels},
		{version: v25, tier: "flash-lite", window: million, minCache: 2048, minBudget: 512, maxBudget: 24576, canStop: true},
		{version: v25, tier: "flash", window: million, minCache: 2048, minBudget: 1, maxBudget: 24576, canStop: true},
		{version: v25, window: million, minCache: 2048, minBudget: 128, maxBudget: 32768},
		{version: 105, window: million},
	}

	versionPattern = regexp.MustCompile(`(?:^|/)gemini-(\d)(?:\.(\d\d?))?(?:$|[-@])`)
)

func lookUp(id string) *family {
	match := versionPattern.FindStringSubmatch(id)
	if match == nil {
		return &cautious
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	v := version(major*100 + minor)
	for i, f := range families {
		if f.version <= v && v < v5 && strings.Contains(id[strings.Index(id, match[0]):], f.tier) {
			return &families[i]
		}
	}
	return &cautious
}

// before reports whether the model is known to be older than v.
func (f *family) before(v version) bool { return f.version != unknown && f.version < v }

// Model returns the model with the given id, such as "gemini-3.5-flash", a dated
// preview, or a resource name that ends in one. An unknown id gets cautious
// traits. For an alias or a tuned endpoint, look up the model behind it and then
// set the ID.
func Model(id string) wire.Model {
	f := lookUp(id)
	m := wire.Model{
		ID: id, Format: format{f}, Unknown: f.version == 0, Window: f.window, MaxBodyBytes: 100_000_000,
		Traits: wire.Traits{
			TrailingThinking: true,
			Prefill:          f.before(v36),
			Alternate:        f.version >= v35, // so that frames reach the results before them
			ErrorFlag:        true,
			MaxTools:         maxTools,
			RepeatedIDs:      true,
			ToolName:         toolName,
			Media:            mediaRules(f.version),
		},
	}
	if f.minCache > 0 {
		m.Cache = wire.CacheRules{Automatic: true, MinTokens: f.minCache, ReadPrice: 0.1}
	}
	if f.version >= v4 {
		m.Cache.ReadPrice = 0.05
	}
	return m
}

const maxTools = 512

var toolName = wire.NameRule{Max: 128, Extra: "_.:-", LetterFirst: true}

func mediaRules(v version) []wire.MediaRule {
	const maxPDFBytes = 50_000_000 / 3 * 4
	inResults := v >= v3
	rules := []wire.MediaRule{
		{Types: []string{"image/png", "image/jpeg", "image/webp"}, InResults: inResults, InReplies: true, MaxCount: 3000},
		{Types: []string{"application/pdf", "text/plain"}, InResults: inResults, MaxBytes: maxPDFBytes},
		{Types: []string{"image/jpg", "image/heic", "image/heif", "audio/*"}, InReplies: true},
		{Types: []string{"video/*", "text/*", "application/json"}},
	}
	if v >= v3 {
		rules = append(rules, wire.MediaRule{Types: []string{
			"image/gif", "image/avif", "application/rtf", "application/x-ipynb+json",
			"application/x-javascript", "application/x-typescript", "application/x-python-code",
		}})
	}
	for i := range rules {
		rules[i].Schemes = []string{"https", "gs"}
	}
	return rules
}
