package claude

// The table of render version 1. Stored conversations depend on it: never edit it.
// Where that version sent no system messages, its row lacks the feature.

const (
	released45 = Budget | OneSampler | Modern | Strict
	released46 = released45 | Adaptive | Effort | EffortMax | NoPrefill
	released47 = released46&^Budget | EffortXHigh | NoSampling
	released5  = released47 | SystemMessages | CapsEffort
	released51 = released5 | EffortMessages | PrefixBound | NoForcedTools | AlwaysThinks
)

func released(key string) row {
	large := func(minCached int, readPrice float64, features Feature) row {
		return row{window: 1_000_000, maxOutput: 128_000, minCached: minCached, readPrice: readPrice, features: features}
	}
	small := func(maxOutput, minCached int, features Feature) row {
		return row{window: 200_000, maxOutput: maxOutput, minCached: minCached, readPrice: 0.1, features: features}
	}
	switch key {
	case "fable-5-2", "mythos-5-2":
		return large(512, 0.025, released51&^(SystemMessages|EffortMessages))
	case "fable-5-1", "mythos-5-1":
		return large(512, 0.025, released51)
	case "fable-5", "mythos-5":
		return large(512, 0.1, released5|AlwaysThinks)
	case "mythos-preview":
		return large(2048, 0.1, released46)
	case "opus-5-5":
		return large(512, 0.05, released51)
	case "opus-5":
		return large(512, 0.1, released5|EffortMessages)
	case "opus-4-8":
		return large(1024, 0.1, released47|SystemMessages)
	case "opus-4-7":
		return large(2048, 0.1, released47)
	case "opus-4-6":
		return large(4096, 0.1, released46)
	case "opus-4-5":
		return small(64_000, 4096, released45|Effort)
	case "opus-4-1":
		return small(32_000, 1024, Budget|OneSampler|Strict)
	case "opus-4":
		return small(32_000, 1024, Budget)
	case "sonnet-5-5":
		return large(512, 0.1, released51|BetweenTools)
	case "sonnet-5":
		return large(1024, 0.1, released47)
	case "sonnet-4-6":
		return large(1024, 0.1, released46)
	case "sonnet-4-5":
		return small(64_000, 1024, released45)
	case "sonnet-4":
		return small(64_000, 1024, Budget)
	case "haiku-5-5":
		return large(512, 0.1, released5&^SystemMessages|EffortMessages|PrefixBound)
	case "haiku-4-5":
		return small(64_000, 4096, released45)
	case "3-7-sonnet":
		return small(128_000, 1024, Budget)
	case "3-5-sonnet":
		return small(8192, 1024, 0)
	case "3-5-haiku":
		return small(8192, 2048, 0)
	case "3-opus", "3-sonnet":
		return small(4096, 1024, 0)
	case "3-haiku":
		return small(4096, 2048, 0)
	}
	return row{}
}
