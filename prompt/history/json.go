package history

import (
	"encoding/json"
	"errors"
	"fmt"
)

// version is that of the stored form, written as "v" in each message.
const version = 1

// ErrNewer means that stored data was written by a later release.
var ErrNewer = errors.New("written by a newer release of stet; upgrade to read it")

// fields is Message without its methods.
type fields Message

type storedMessage struct {
	Version int `json:"v"`
	fields
}

// MarshalJSON writes the stored form of m, which names its version.
func (m Message) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedMessage{version, fields(m)})
}

// UnmarshalJSON reads the stored form. A message without "v" is read as version
// 1; one of a later version gives an error that wraps [ErrNewer].
func (m *Message) UnmarshalJSON(data []byte) error {
	var stored storedMessage
	err := json.Unmarshal(data, &stored)
	if stored.Version > version {
		return fmt.Errorf("history: message of version %d: %w", stored.Version, ErrNewer)
	}
	if err == nil {
		*m = Message(stored.fields)
	}
	return err
}
