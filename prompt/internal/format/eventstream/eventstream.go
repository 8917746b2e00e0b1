// Package eventstream reads the binary framing of AWS's streamed responses.
package eventstream

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Read calls event for each event of r until either fails or r ends. An event
// that InvokeModel has wrapped is passed on as the model wrote it, with no name.
// An error that AWS sends in the stream gives a [*wire.ProviderError].
func Read(r io.Reader, event func(name string, data []byte) error) error {
	for {
		headers, payload, err := readFrame(r)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		name := headers[":event-type"]
		switch {
		case headers[":message-type"] == "error":
			return &wire.ProviderError{Type: headers[":error-code"], Message: headers[":error-message"]}
		case headers[":exception-type"] != "":
			return exception(headers[":exception-type"], payload)
		case name == "chunk":
			name = ""
			payload, err = unwrap(payload)
			if err != nil {
				return fmt.Errorf("a chunk of InvokeModel: %w", err)
			}
		}
		if err := event(name, payload); err != nil {
			return err
		}
	}
}

func exception(typeName string, payload []byte) error {
	body, err := codec.Parse(payload)
	if err != nil {
		return &wire.ProviderError{Type: typeName, Message: string(payload)}
	}
	message := cmp.Or(body.Get("message").Str(), body.Get("Message").Str(), body.Get("originalMessage").Str())
	return &wire.ProviderError{Type: typeName, Message: message}
}

func unwrap(payload []byte) ([]byte, error) {
	chunk, err := codec.Parse(payload)
	if err != nil {
		return nil, err
	}
	if !chunk.Get("bytes").IsString() {
		return nil, errors.New("bytes is missing or not a string")
	}
	return base64.StdEncoding.DecodeString(chunk.Get("bytes").Str())
}
