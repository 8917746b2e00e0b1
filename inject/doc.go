// Package inject collects context for the model from modules: a plan, the time,
// retrieved passages, a remote server.
//
// An [Injection] is a piece of context that is not in the transcript, and a
// [Module] is code that returns injections. A module's one method says what is
// true now. It keeps no record of what the model has seen, since the compiler
// sends only what is new.
//
//	var modules inject.Registry
//	err := modules.Add("mode", inject.Func(func(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
//		return []inject.Injection{{Text: "Read-only mode is on."}}, nil
//	}))
//
// Before each request, including requests that follow tool results, the host
// gathers the answers and gives them to the compiler as prompt.Input.Context:
//
//	in.Context, err = modules.Gather(ctx, compiler.Turn(id, in))
//
// By default an injection is state: it says what is true now, and the model is
// told when it changes or ends. A note is an injection that is said once, such
// as a search result. Both are appended to the request unless they name another
// [Position], whose documentation says what it costs. They stay in the prompt
// until a fold, which is stet's compaction of old messages.
//
// [Clock] and [Instructions] are ready-made modules, and there are more in the
// packages skills, rules and mcpl below this one. For retrieval, see
// [OncePerTurn] and [Document].
//
// # What a module cannot do
//
// Modules run concurrently, each under a timeout and a size budget. A module
// that fails, panics, is late or says too much loses that answer and keeps its
// last state. The other modules are not affected unless it is [Required]. A
// module cannot choose its source name, change an answer after giving it, or
// write to the system prompt without a [Grant]. [Registry.Revoke] takes
// everything that a module has said out of the prompt.
//
// A module is still code in the host's process: a panic in a goroutine that it
// starts itself cannot be caught. Run code that you do not trust as a server.
package inject
