// Package fold compacts a long conversation. It does so rarely and in batches,
// because each compaction costs a cache break.
//
// A fold is stet's form of compaction: a message that the host appends to its
// history. Nothing stored is changed, and removing the message undoes the fold.
// From then on the compiler shows a summary in place of the older messages, or
// placeholders for their tool results, media and long arguments. It also drops the old
// injections, writes the system prompt anew, removes thinking that is no longer
// valid, and repeats each module's current state. The host's system messages
// stay in force.
//
// Before compiling a request, and after gathering its context, apply a [Policy]:
//
//	in.History, err = policy.Apply(ctx, compiler, in, client.Send)
//
// The request then fits the model's window, or the error says what is too large.
// After any error the conversation can go on. [Policy.Plan]
// gives the same steps one by one, for a host that writes the summary in the
// background or with another model.
//
// A fold applies to the agent that it was planned for, or to all agents if that
// agent has no name. A summary can repeat what a module injected, and revoking
// the module does not change the summary. A compiler made with prompt.Strict
// can plan a fold, but refuses the request after the fold, as it does any cache
// break.
package fold
