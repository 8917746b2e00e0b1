package google

import (
	"regexp"

	"github.com/stet/stet/prompt/wire"
)

const (
	priceDate = "2026-12-25"
	// searchPrice is that of one query, from Gemini 3 on. Older models are billed
	// by the request, which wire.Price cannot express.
	searchPrice = 0.014
)

type product struct {
	version Version
	tier    string
}

// prices are for text. A model that is not listed has no known price.
var prices = map[product]wire.Price{
	{V4, "argon"}:       {Input: 4, Output: 20},
	{V4, "carbon"}:      {Input: 4, Output: 20},
	{V4, "neon"}:        {Input: 3, Output: 15},
	{V4, "hydrogen"}:    {Input: 1.5, Output: 7.5},
	{V4, "helium"}:      {Input: 1.5, Output: 7.5},
	{308, "flash"}:      {Input: 0.75, Output: 3.75},
	{307, "flash"}:      {Input: 0.75, Output: 3.75},
	{V35, "flash"}:      {Input: 1.5, Output: 9},
	{V35, "flash-lite"}: {Input: 0.3, Output: 2.5},
	{301, "pro"}:        {Input: 2, Output: 12, Step: 200_000, StepInput: 4, StepOutput: 18},
	{301, "flash-lite"}: {Input: 0.25, Output: 1.5},
	{V3, "pro"}:         {Input: 2, Output: 12, Step: 200_000, StepInput: 4, StepOutput: 18},
	{V3, "flash"}:       {Input: 0.5, Output: 3},
	{V25, "pro"}:        {Input: 1.25, Output: 10, Step: 200_000, StepInput: 2.5, StepOutput: 15},
	{V25, "flash"}:      {Input: 0.3, Output: 2.5},
	{V25, "flash-lite"}: {Input: 0.1, Output: 0.4},
}

// tierPattern finds a tier before the suffixes that do not change its price.
var tierPattern = regexp.MustCompile(`^-([a-z-]+?)(?:-preview|-customtools|[-@]\d+)*$`)

// priceOf returns the price of the model with a version and the rest of an id.
func priceOf(version Version, rest string) wire.Price {
	match := tierPattern.FindStringSubmatch(rest)
	if match == nil {
		return wire.Price{}
	}
	price, listed := prices[product{version, match[1]}]
	if !listed {
		return wire.Price{}
	}
	price.Date = priceDate
	if version >= V3 {
		price.WebSearch = searchPrice
	}
	return price
}
