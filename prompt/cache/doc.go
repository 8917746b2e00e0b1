// Package cache explains why a provider's prompt cache missed, and simulates
// what a run of requests costs. It reads request bodies alone, so it works on
// the requests of any program. A format that is not stet's own tells the package
// how to read its bodies through [wire.CacheReader].
//
// A provider's cache serves only a prefix that it has seen before. A cache
// break is a request that does not begin with the previous request. [Explain]
// takes two bodies and finds the break: the JSON path, both excerpts, the
// tokens lost, a [Cause] and the fix. A [Simulator] takes one body after
// another and also applies the model's [wire.CacheRules], giving a [Bill] and
// any [Advice] on cache markers for each. [Simulator.AddTo] tells mixed
// conversations apart, and [Step].Usage leads to money.
//
// # What is a break
//
// Requests are compared as the provider reads them: the settings in its cache
// key, the tools, the system prompt and the messages. These changes are not
// breaks:
//
//   - cache markers that were added, moved or removed;
//   - a string in place of one text block, and a default that is written out;
//   - the spacing, escapes and key order of the body itself;
//   - neighbouring messages of one role that were merged or split, on Anthropic and Bedrock;
//   - tools with defer_loading, until the conversation brings them in;
//   - a narrower tool_choice on OpenAI, such as allowed_tools;
//   - the ids and status of OpenAI's items, and the billing line that Claude Code sends to Anthropic;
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
// Token counts are estimates unless [Simulator.Count] is set, and the counts
// for media always are. A body does not show what other processes have cached,
// what a provider evicts early, or what the provider's own tools add. Caches
// without markers are best effort, so for them the simulation is the best case.
package cache
