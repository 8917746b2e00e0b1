// Package cache explains why a provider's prompt cache missed, and simulates what
// a run of requests costs. It reads request bodies alone, so it works on any
// host's. A format tells it how to read them through [wire.CacheReader]. Of a
// format that does not, it compares the tools, system prompt and messages as JSON.
//
// [Explain] takes two bodies and finds where the second stops extending the
// first: the JSON path, both excerpts, the tokens lost, a [Cause] and the fix.
// A [Simulator] takes one body after another and also applies the model's
// [wire.CacheRules], giving a [Bill] and any [Advice] on markers for each.
// [Simulator.AddTo] tells mixed conversations apart, and [Step].Usage leads to money.
// [Bill.Compare] holds a bill against the usage that the provider reported.
//
// # What is a break
//
// Requests are compared as the provider reads them: the settings in its cache
// key, the tools, the system prompt and the messages. These are no break:
//
//   - cache markers that were added, moved or removed;
//   - a string in place of one text block, and a default that is spelled out;
//   - the spacing, escapes and key order of the body itself;
//   - neighbouring messages of one role that were merged or split, on Anthropic and Bedrock;
//   - tools with defer_loading, until the conversation brings them in;
//   - a narrower tool_choice on OpenAI, such as allowed_tools;
//   - a message with clear_at that has been cleared;
//   - earlier thinking that is left out, on a model that drops it anyway;
//   - settings outside the cache key, such as temperature or the output limit.
//
// Key order and digits inside tool arguments and schemas are a break, since the
// model reads them as written. So is spacing, where the arguments are a string.
//
// Whether there is a break, and where, is exact for those rules. Its cause is the
// likeliest reading of the difference.
//
// # What is estimated
//
// Token counts are estimates unless [Simulator.Count] is set, and those of media
// always are. A body does not show what other processes have cached, what a
// provider evicts early, or what its own tools add. Caches without markers are
// best effort, so for them the simulation is the best case.
package cache
