package wire

// A Versioner is a Format that reads a model table, or whose encoding differs
// between render versions. A render version is an edition of everything in stet
// that decides the bytes of a request, and a conversation keeps the version
// that it began with. Versioner lets a later release correct its table without
// changing what a stored conversation sends.
type Versioner interface {
	// Stock returns the format's model as the table of a render version has it,
	// with none of the host's changes. The result for a released version never
	// changes.
	Stock(render int) Model

	// Facts returns whatever AppendMessage and AdaptTools read from the model
	// table, beyond [Traits]. Receipts store it, so every later release must
	// be able to read it. Render version 1 stores no facts.
	Facts() string

	// Resume returns model with a Format that encodes as the render version does,
	// from facts and not from today's table. The Traits of model are those that
	// the conversation stored. Resume changes a trait only if the provider
	// refuses what the stored value would send.
	Resume(model Model, render int, facts string) Model
}
