// Package schemas infers the schemas of tools and of typed output from Go types,
// with github.com/google/jsonschema-go. The compiler fits them to each provider.
package schemas

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/stet/stet/prompt/typed"
)

// For returns the schema of T, for a tool's Schema or for prompt.Output, and the
// decoder of the calls or replies that are to fit it. A field is required unless it
// has omitempty or omitzero, and its jsonschema tag is its description.
func For[T any]() (string, *typed.Decoder, error) {
	schema, err := jsonschema.For[T](nil)
	if err != nil {
		return "", nil, err
	}
	text, err := json.Marshal(schema)
	if err != nil {
		return "", nil, err
	}
	decoder, err := typed.NewDecoder(string(text))
	return string(text), decoder, err
}
