package wire

import "github.com/stet/stet/prompt/history"

// An OutputAdapter is a Format whose provider can constrain a reply to JSON.
// For any other Format, the compiler asks for typed output in the system prompt.
type OutputAdapter interface {
	// AdaptOutput says how to ask for a reply that fits params.Output, which is a
	// JSON object. The tools are those of the request, and may not be adapted yet.
	AdaptOutput(model *Model, params Params, tools []history.Tool) Output
}

// An Output is a provider's way to ask for typed output.
type Output struct {
	// Fields is a JSON object of the top-level fields that ask for it, or is empty.
	Fields string
	// Unsupported says why Fields does not hold the schema, if it does not. The
	// compiler then reports that, and puts the schema in the system prompt.
	Unsupported string
	// Notices tells of each constraint that the provider will not enforce.
	Notices []Notice
}
