// Package transport puts stet under a host (your program) that builds its own
// requests. Give a [Transport] to any SDK or framework that takes an HTTP
// client, or make it [net/http.DefaultTransport]:
//
//	client := &http.Client{Transport: &transport.Transport{}}
//
// It knows the requests of Anthropic, OpenAI (Chat Completions and Responses),
// Gemini and Bedrock by their URL paths. All other traffic passes untouched.
//
// # The provider is the judge
//
// A request first goes as the host wrote it, plus cache markers. If the provider
// refuses it as invalid, the faulty part is edited and the request is sent again,
// three times in all at most. If that fails, the host gets the first answer. A
// repair that worked is made at once in later requests that have the same bytes.
//
// # Remembering only adds
//
// When the host names the conversation, the Transport keeps replies in a [Store]:
//
//	ctx = transport.WithConversation(ctx, tenant+"/"+chat)
//
// It then puts back the thinking and the calls that the host dropped, and appends
// the context of Modules. A line of the system prompt in which only a time, a date
// or an id changed is appended too, so that the cache survives. All else stands as
// the host wrote it. A reply is restored only under the same name, model, system
// prompt and earlier messages.
//
// The name is all that keeps conversations apart. Take it from the host's own
// records, and make it unique across users.
package transport
