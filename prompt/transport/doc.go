// Package transport puts stet under a host (your program) that builds its own
// requests. Give a [Transport] to any SDK or framework that takes an HTTP
// client:
//
//	client := &http.Client{Transport: &transport.Transport{}}
//
// It knows the requests of Anthropic, OpenAI (Chat Completions and Responses),
// Gemini and Bedrock by their URL paths. All other traffic passes untouched.
//
// # Observe
//
// With ObserveOnly, bytes pass unchanged both ways. The Logger is told of refused
// requests, cache breaks and real usage, and Log gets a record of each request
// for "stet explain". The other two modes do this too.
//
// # Repair
//
// By default the Transport adds cache markers, repairs what the provider would
// refuse, and changes nothing else. A request that needs no repair keeps every
// byte but for the markers (a string that gets a marker becomes a list of one
// text block). The host's own markers stay, and no cache key is added. A tool
// whose name had to be changed is called under the host's name in the reply.
//
// Writing to the cache costs up to 25% more than not caching, so a marker that no
// later request reads is a loss. The Transport keeps digests of recent prompts, and
// none of their text, to see whether each request begins with the last one. Where
// requests do not, it marks only what has been repeated. It cannot know that a request
// is a conversation's last: set NoMarkers if most requests have no follow-up.
//
// # Remember
//
// When the host names the conversation, the Transport also keeps each reply in
// a [Store], with its receipt: the record of what stet added to the request.
//
//	ctx = transport.WithConversation(ctx, tenant+"/"+chat)
//
// Each request is then compiled by package prompt. Thinking and tool calls that
// the host dropped are restored, and Modules inject their context. A paragraph
// of the system prompt that changes, such as a clock, is appended to the
// conversation so that the cache survives. Adding or removing a paragraph
// rewrites the system prompt. Text that imitates one of stet's own tags is
// escaped.
//
// The name is all that keeps conversations apart. Take it from the host's own
// records, and make it unique across users.
//
// # Failing open
//
// A request goes through unchanged, with a warning to the Logger, if it cannot
// be read, is compressed, has over 64 MiB, has a signed body (as for AWS), or
// meets a broken Store. A stream is passed on as it comes. Headers, query
// strings, and the credentials and URLs of remote tools in a body are never
// logged or stored. What is inside a message is.
package transport
