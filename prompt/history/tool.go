package history

// A Tool is something that the model may call.
type Tool struct {
	// Name is what the model calls the tool by.
	Name string `json:"name"`
	// Description tells the model what the tool does. It is escaped as untrusted
	// text, as are the strings in Schema.
	Description string `json:"description,omitempty"`
	// Schema is the JSON Schema of the arguments, as JSON text. Empty means none.
	Schema string `json:"schema,omitempty"`

	// Strict asks the provider to enforce Schema while the model writes.
	Strict bool `json:"strict,omitempty"`
	// Verbatim exempts the tool's results from escaping, so they can forge
	// frames. It is meant for a tool whose output the model must quote exactly.
	Verbatim bool `json:"verbatim,omitempty"`
	// Deferred keeps the definition out of the prompt until the model asks for it,
	// which suits a host with many tools. The host must then pass each call through
	// prompt.Route. Builtin and Verbatim tools are never deferred.
	Deferred bool `json:"deferred,omitempty"`

	// Builtin marks a tool that the provider defines, such as its web search.
	// Raw is then its whole definition, and other providers do not get it.
	Builtin bool `json:"builtin,omitempty"`
	// Issuer names the provider that can read Raw. Raw is sent to no other
	// provider.
	Issuer string `json:"issuer,omitempty"`
	// Raw holds that provider's own fields for the tool, as JSON text.
	Raw string `json:"raw,omitempty"`
}
