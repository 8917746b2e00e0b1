package words

import (
	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
)

// Constraints words the keywords that a provider does not take in a schema, for
// the description that replaces them.
func Constraints(keywords jsonx.Value) string { return "Must also satisfy: " + string(keywords) }

// OutputRequest asks for typed output from a model that cannot be held to a schema.
func OutputRequest(schema string) escape.Text {
	return escape.Format("Give your final answer as one JSON value, with no other text and no code fence. "+
		"It must fit this JSON Schema:\n%s", escape.JSON(schema))
}
