package wire

import (
	"errors"
	"fmt"
)

// Import takes apart a request body in the model's format, for prompt.Import. It
// fails if the body is not such a request, or if the format is no [Importer].
func (m Model) Import(body []byte) (Conversation, error) {
	if m.Format == nil {
		return Conversation{}, errors.New("wire: the model has no Format; take the model from a provider's package")
	}
	importer, ok := m.Format.(Importer)
	if !ok {
		return Conversation{}, fmt.Errorf("wire: the format %q reads no request bodies", m.Format.Name())
	}
	return importer.Import(body)
}
