package claude

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/prompt/internal/format/prices"
)

// A row is one model of a table.
type row struct {
	window, maxOutput int
	minCached         int
	readPrice         float64
	features          Feature
}

const (
	gen45 = Budget | OneSampler | Modern | Strict
	gen46 = gen45 | Adaptive | Effort | EffortMax | NoPrefill
	gen47 = gen46&^Budget | EffortXHigh | NoSampling
	gen5  = gen47 | SystemMessages | CapsEffort | ThinksByDefault
	gen51 = gen5 | EffortMessages | PrefixBound | NoForcedTools | AlwaysThinks
)

var table = map[string]row{
	"fable-5-2":      {1_000_000, 128_000, 512, 0.025, gen51 | EffortOnBedrock},
	"mythos-5-2":     {1_000_000, 128_000, 512, 0.025, gen51 | EffortOnBedrock},
	"fable-5-1":      {1_000_000, 128_000, 512, 0.025, gen51 | EffortOnBedrock},
	"mythos-5-1":     {1_000_000, 128_000, 512, 0.025, gen51},
	"fable-5":        {1_000_000, 128_000, 512, 0.1, gen5 | AlwaysThinks},
	"mythos-5":       {1_000_000, 128_000, 512, 0.1, gen5 | AlwaysThinks},
	"mythos-preview": {1_000_000, 128_000, 2048, 0.1, gen46 | NoSampling | AlwaysThinks | ThinksByDefault},
	"opus-5-6":       {1_000_000, 128_000, 512, 0.05, gen51 | EffortOnBedrock | MediumByDefault | StandardSchemas},
	"opus-5-5":       {1_000_000, 128_000, 512, 0.05, gen51 | EffortOnBedrock | MediumByDefault},
	"opus-5":         {1_000_000, 128_000, 512, 0.1, gen5 | EffortMessages},
	"opus-4-8":       {1_000_000, 128_000, 1024, 0.1, gen47 | SystemMessages},
	"opus-4-7":       {1_000_000, 128_000, 2048, 0.1, gen47},
	"opus-4-6":       {1_000_000, 128_000, 4096, 0.1, gen46},
	"opus-4-5":       {200_000, 64_000, 4096, 0.1, gen45 | Effort},
	"opus-4-1":       {200_000, 32_000, 1024, 0.1, Budget | OneSampler | Strict},
	"opus-4":         {200_000, 32_000, 1024, 0.1, Budget},
	"sonnet-5-6":     {1_000_000, 128_000, 512, 0.05, gen51 | MediumByDefault | StandardSchemas},
	"sonnet-5-5":     {1_000_000, 128_000, 512, 0.05, gen51 | BetweenTools | SteadyEffort},
	"sonnet-5":       {1_000_000, 128_000, 1024, 0.1, gen47 | ThinksByDefault},
	"sonnet-4-6":     {1_000_000, 128_000, 1024, 0.1, gen46},
	"sonnet-4-5":     {200_000, 64_000, 1024, 0.1, gen45},
	"sonnet-4":       {200_000, 64_000, 1024, 0.1, Budget},
	"haiku-5-5":      {1_000_000, 128_000, 512, 0.1, gen5 | EffortMessages | SteadyEffort | PrefixBound | MediumByDefault},
	"haiku-4-5":      {200_000, 64_000, 4096, 0.1, gen45},
	"3-7-sonnet":     {200_000, 128_000, 1024, 0.1, Budget},
	"3-5-sonnet":     {200_000, 8192, 1024, 0.1, 0},
	"3-5-haiku":      {200_000, 8192, 2048, 0.1, 0},
	"3-opus":         {200_000, 4096, 1024, 0.1, 0},
	"3-sonnet":       {200_000, 4096, 1024, 0.1, 0},
	"3-haiku":        {200_000, 4096, 2048, 0.1, 0},
}

// newest has the key of each family's newest row.
var newest = map[string]string{
	"fable":  "fable-5-2",
	"mythos": "mythos-5-2",
	"opus":   "opus-5-6",
	"sonnet": "sonnet-5-6",
	"haiku":  "haiku-5-5",
}

// idPattern finds a table key between a platform's prefix and a date or version.
var idPattern = regexp.MustCompile(`(?:^|[-/])claude-([a-z0-9-]+?)(?:-0|-latest)?(?:-\d{8})?(?:-v\d+)?(?:[@:\[].*)?$`)

// Lookup finds a model by the id that Anthropic, Bedrock, Vertex, Foundry or a
// gateway gives it. An id that is newer than its family's newest row gets that row.
func Lookup(id string) Model {
	match := idPattern.FindStringSubmatch(strings.ReplaceAll(strings.ToLower(id), ".", "-"))
	if match == nil {
		return Model{}
	}
	key := match[1]
	name, fast := strings.CutSuffix(key, "-fast")
	r, listed := table[name]
	if family, version, _ := strings.Cut(name, "-"); !listed && isNewer(version, newest[family]) {
		r = table[newest[family]]
	}
	if r.window == 0 {
		return Model{key: key}
	}
	m := Model{
		Window: r.window, MaxOutput: r.maxOutput, Listed: listed,
		key: key, minCached: r.minCached, readPrice: r.readPrice, has: r.features, lacks: ^r.features,
	}
	if !fast { // fast mode has prices of its own
		m.Price = prices.Lookup("anthropic", "claude-"+name).Price
	}
	return m
}

// isNewer reports whether a version such as "5-7" comes after that of a table key.
func isNewer(version, key string) bool {
	_, listed, ok := strings.Cut(key, "-")
	return ok && slices.Compare(leadingNumbers(version), leadingNumbers(listed)) > 0
}

// leadingNumbers returns the major and minor number of a version, as far as it has them.
func leadingNumbers(version string) []int {
	var numbers []int
	for part := range strings.SplitSeq(version, "-") {
		n, err := strconv.Atoi(part)
		if err != nil || len(part) > 2 || len(numbers) == 2 { // a longer number is a date
			break
		}
		numbers = append(numbers, n)
	}
	return numbers
}
