// Package prompt compiles a conversation into a provider request that is legal,
// safe from forged frames, and extends the previous request, so that the prompt
// cache and the model's own thinking survive.
//
// # The loop
//
// The host says what is true now, and the compiler shows the model only what it
// has not yet seen:
//
//	c, err := prompt.New(anthropic.Model("claude-opus-5-5"), prompt.MaxTokens(4096))
//
//	gathered, err := modules.Gather(ctx, turn)
//	req, err := c.Compile(prompt.Input{System: sections, Tools: tools, History: msgs, Context: gathered})
//	body := send(req.Path, req.Header, req.Body) // any HTTP client or SDK
//	reply, err := req.Accept(body)
//	msgs = append(msgs, reply.Message)
//
// # Receipts
//
// What a request added is written on a receipt, an opaque string on the reply
// that answered it, and the next compile replays the receipts in place. So the
// history holds no injections, and the host has nothing else to store. Editing
// a message voids the receipts after it. Keeping only the last N messages voids
// them all, on every turn: use package fold instead.
//
// # Reports
//
// Nothing is silent. [Request.Report] lists every repair, says where each block
// came from, and declares a [Break] when a request does not extend the last.
// [Strict] turns repairs and breaks into errors.
//
// # Limits
//
// A history may have 1,048,576 messages and 1 GiB. Sections, tools and
// injections may have 64 MiB together. JSON may nest 512 deep. Past these, or
// past the provider's limit on a body, Compile fails at once with [ErrTooLarge]
// or [ErrInvalid]; arguments that nest too deep are repaired.
package prompt
