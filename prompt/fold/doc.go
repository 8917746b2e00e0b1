// Package fold shrinks a long conversation, rarely and in batches, at the price
// of one declared cache break.
//
// A fold is a message that the host appends to its history. Nothing stored is
// changed, and removing the message undoes it. From then on the compiler shows a
// summary in place of the older messages, or notes in place of their tool
// results and media. It also drops the old injections, writes the system prompt
// anew, removes thinking that is no longer valid, and restates current state.
// System messages of the host's stay in force.
//
// Before compiling a request, and after gathering its context, apply a [Policy]:
//
//	in.History, err = policy.Apply(ctx, compiler, in, client.Send)
//
// If that fails, the conversation is as it was and can go on. [Policy.Plan] gives
// the same steps one by one, for a host that writes the summary in the background
// or with another model.
//
// A fold applies to the agent that it was planned for, or to all if that agent
// has no name. A summary can repeat what a module injected, and revoking that
// module does not reach into it. A compiler made with prompt.Strict can plan a
// fold, but refuses the request after it, as it does any break.
package fold
