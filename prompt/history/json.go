package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// version is the newest stored form that can be read.
const version = 3

// version returns the oldest stored form that holds m, which is written as its "v".
// An older release ignores members that it does not know, so a message that has one
// must make that release refuse it.
func (m *Message) version() int {
	switch f := m.Fold; {
	case f != nil && (f.ClearArgs || f.MaxResultBytes > 0):
		return 3
	case f != nil && f.Spare != "":
		return 2
	}
	return 1
}

// ErrNewer means that stored data was written by a later release.
var ErrNewer = errors.New("written by a newer release of stet; upgrade to read it")

// fields is Message without its methods.
type fields Message

type storedMessage struct {
	Version int `json:"v"`
	// CodedNUL says that the message's strings are coded as by codeNUL.
	CodedNUL bool `json:"coded_nul,omitempty"`
	fields
}

// MarshalJSON writes the stored form of m, which names its version. It has no
// \u0000, which PostgreSQL's jsonb refuses: a message that holds a NUL is coded.
func (m Message) MarshalJSON() ([]byte, error) {
	data, err := json.Marshal(storedMessage{Version: m.version(), fields: fields(m)})
	if err != nil || !hasNUL(data) {
		return data, err
	}
	data, err = json.Marshal(storedMessage{Version: max(m.version(), 2), CodedNUL: true, fields: fields(m)})
	return codeNUL(data), err
}

// UnmarshalJSON reads the stored form. A message without "v" is read as version
// 1. A message from a later release gives an error that wraps [ErrNewer]. A
// message in a provider's form, such as {"role":"user","content":"hi"}, is an
// error too.
func (m *Message) UnmarshalJSON(data []byte) error {
	var stored struct {
		storedMessage
		providerFields
	}
	err := json.Unmarshal(data, &stored)
	if stored.CodedNUL && stored.Version <= version {
		stored.fields = fields{}
		err = json.Unmarshal(decodeNUL(data), &stored)
	}
	if stored.Version > version {
		return fmt.Errorf("history: message of version %d: %w", stored.Version, ErrNewer)
	}
	if err != nil {
		return err
	}
	if stored.Version == 0 && len(stored.Blocks) == 0 && stored.providerFields != (providerFields{}) {
		return errors.New(`history: the message has its content outside "blocks", as a provider's messages do; ` +
			`read a request body with its format's Import, or make the message with history.UserText or history.Assistant`)
	}
	*m = Message(stored.fields)
	return nil
}

// providerFields are the members in which providers and other libraries keep a message's content.
type providerFields struct {
	Content   present `json:"content"`
	Parts     present `json:"parts"`
	Text      present `json:"text"`
	ToolCalls present `json:"tool_calls"`
	CallID    present `json:"call_id"`
}

// present records that a member has a value, whatever it is.
type present bool

func (p *present) UnmarshalJSON(data []byte) error {
	*p = string(data) != "null"
	return nil
}

// A NUL is stored as U+0001 and "0", and U+0001 as U+0001 and "1". JSON has one
// encoding for each of the two characters, so the code can be applied to JSON
// text, and it survives any column. An escaped backslash is passed over.

func hasNUL(data []byte) bool {
	return bytes.Contains(data, []byte(`\u0000`)) && bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), []byte(`\u0000`))
}

func codeNUL(data []byte) []byte {
	return []byte(strings.NewReplacer(`\\`, `\\`, `\u0000`, `\u00010`, `\u0001`, `\u00011`).Replace(string(data)))
}

func decodeNUL(data []byte) []byte {
	return []byte(strings.NewReplacer(`\\`, `\\`, `\u00010`, `\u0000`, `\u00011`, `\u0001`).Replace(string(data)))
}
