package google

import "regexp"

// The table of render version 1. Stored conversations depend on it, so it never changes.
var (
	released = []Model{
		{Version: V4, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: 307, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: V36, tier: "flash", Window: million, minCached: 4096, Levels: fromMinimal},
		{Version: V36, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: V35, tier: "flash", Window: million, minCached: 4096, Levels: fromMinimal},
		{Version: V35, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: V3, tier: "flash", Window: million, minCached: 4096, Levels: fromMinimal},
		{Version: 301, Window: million, minCached: 4096, Levels: threeLevels},
		{Version: V3, Window: million, minCached: 4096, Levels: twoLevels},
		{
			Version: V25, tier: "flash-lite", Window: million, minCached: 2048,
			MinBudget: 512, MaxBudget: 24576, CanStop: true, ThinksIfAsked: true,
		},
		{Version: V25, tier: "flash", Window: million, minCached: 2048, MinBudget: 1, MaxBudget: 24576, CanStop: true},
		{Version: V25, Window: million, minCached: 2048, MinBudget: 128, MaxBudget: 32768},
		{Version: 105, Window: million},
	}

	releasedPattern = regexp.MustCompile(`(?:^|/)gemini-([0-4](?:\.\d\d?)?)($|[-@].*)`)
)

// Released is like Lookup, in the table of render version 1.
func Released(id string) Model {
	match := releasedPattern.FindStringSubmatch(id)
	if match == nil {
		return cautious
	}
	return find(released, ParseVersion(match[1]), match[2])
}
