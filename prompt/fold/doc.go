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
// Before compiling a request, ask whether a fold is due (errors left out):
//
//	if plan, _ := policy.Plan(c, in); plan != nil {
//		msg, enough := plan.Clear(in.History) // needs no model
//		if !enough {
//			ask, _ := plan.SummaryRequest(c) // reads the cache
//			reply, _ := ask.Accept(send(ask))
//			summary, _ := fold.Summary(reply)
//			msg, _ = plan.Summarize(in.History, summary)
//		}
//		in.History = append(in.History, msg)
//	}
//
// If any step fails, append nothing: the conversation is as it was. A history
// that is several times the model's window is folded a window at a time, so
// after a fold it is worth asking again.
//
// A fold applies to the agent that it was planned for, or to all if that agent
// has no name. A summary can repeat what a module injected, and revoking that
// module does not reach into it. A compiler made with prompt.Strict can plan a
// fold, but refuses the request after it, as it does any break.
package fold
