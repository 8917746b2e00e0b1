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
// A call that arrives without an id is given an id for the host to answer,
// which is not sent back. A result is sent as {"output": text}, or as {"error":
// text}. An imported result keeps its own shape. Nothing may follow a result in
// its turn, so other blocks go in a user turn of their own. From Gemini 3.5 on,
// frames (stet's tagged context) that directly follow the results are added to
// the last result's text instead, as Google advises.
//
// # Thought signatures
//
// A signature returns on the part that it came on. A part that holds nothing
// else is a thinking block with no text. From Gemini 3 on, a step that another
// model wrote gets the placeholder signature that Google provides for it.
//
// # Long replies
//
// Gemini 4 spreads a long reply over several requests. Each part but the last
// has the Stop [wire.StopPaused]: store the part and compile again. The new
// request repeats the previous request, with the provider's continuation token
// and without the output so far. Later requests show the parts as one turn.
//
// # Sources
//
// A reply's Extra has the candidate's groundingMetadata, citationMetadata and
// urlContextMetadata, and whatever explains an early stop, such as finishMessage.
//
// # Cache
//
// The provider caches prefixes by itself, so there are no cache markers. To use
// an explicit cache, name it with "cachedContent" in the extra parameters. That
// cache must hold the system prompt and the tools, because they are then left
// out of the request, with a notice.
package gemini
