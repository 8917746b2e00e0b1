// Package prompt compiles a conversation into a request that a model's provider
// will accept. Untrusted text is escaped, so it cannot imitate your own tags. Each
// request begins with the previous one, which keeps the prompt cache and the
// model's earlier thinking valid.
//
// # The loop
//
// The host, your program, says what is true now. The compiler shows the model only
// what the model has not yet seen:
//
//	c, err := prompt.New(anthropic.Model("claude-opus-5-5"), prompt.MaxTokens(4096))
//
//	in := prompt.Input{System: sections, Tools: tools, History: msgs, Now: time.Now()}
//	in.Context, err = modules.Gather(ctx, c.Turn(conversation, in))
//	req, err := c.Compile(in)
//	reply, err := client.Send(ctx, req) // a relay.Client
//	msgs = append(msgs, reply.Message)
//
// This package does no I/O. To send a request with your own HTTP client or an SDK,
// post [Request].Body and give the response's body to [Request.Accept].
//
// # Receipts
//
// An injection is context that is not part of the transcript, such as the time or a
// plan. What a request added is recorded in a receipt, an opaque string on the reply,
// and the next compile repeats those additions in their places. So the history holds
// no injections, and the host stores nothing else. [Compiler.Replay] reads receipts,
// and [Erase] edits them.
//
// Editing a message invalidates the receipts after it. Keeping only the last N
// messages invalidates all of them, on every turn. To shorten a history, use package fold.
//
// # Reports
//
// [Request.Report] lists every repair and says where each block came from. It
// declares a [Break] when a request does not begin with the previous one. [Strict]
// turns repairs and breaks into errors.
//
// # Limits
//
// A history may have 1,048,576 messages and 1 GiB. Sections, tools and injections
// may have 64 MiB together. JSON may nest 512 deep. Past these limits, or past the
// provider's limit on a body, Compile fails at once with [ErrTooLarge] or
// [ErrInvalid]. A call's arguments that nest too deep are repaired instead.
package prompt
