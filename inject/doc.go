// Package inject collects context for the model from modules: a plan, the time,
// retrieved notes, a remote server.
//
// A [Module] has one method, which says what is true now. It keeps no record of
// what the model has seen, since the compiler sends only what is new.
//
//	var modules inject.Registry
//	err := modules.Add("mode", inject.Func(func(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
//		return []inject.Injection{{Text: "Read-only mode is on."}}, nil
//	}))
//
// Before each request, also those that follow tool results, the host gathers the
// answers and gives them to the compiler as prompt.Input.Context:
//
//	in.Context, err = modules.Gather(ctx, compiler.Turn(id, in))
//
// An [Injection] is state unless it is marked as a note, and is appended to the
// request unless it names another [Position]. Each position's documentation says
// what it costs. [Clock] and [Instructions] are ready modules, and there are more
// in the packages skills, rules and mcpl below this one. For retrieval, see
// [OncePerTurn] and [Document].
//
// # What a module cannot do
//
// Modules run concurrently, each under a timeout and a size budget. One that
// fails, panics, is late or says too much loses that answer and keeps its last
// state; the others are not affected unless it is [Required]. A module cannot
// choose its source name, change an answer after giving it, or write to the
// system prompt without a [Grant]. [Registry.Revoke] takes all it ever said out
// of the prompt.
//
// A module is still code in the host's process: a panic in a goroutine that it
// starts itself cannot be caught. Run code that you do not trust as a server.
package inject
