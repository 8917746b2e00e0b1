package gemini

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Decode also reads an array of chunks, which is how a stream arrives without alt=sse.
func (format) Decode(body []byte) (wire.Reply, error) {
	v, err := parseReply(body)
	if err != nil {
		return wire.Reply{}, err
	}
	a := newAccumulator()
	a.ended = v.IsObject()
	for _, chunk := range repeated(v) {
		if err := a.add(chunk); err != nil {
			return wire.Reply{}, err
		}
	}
	if !a.recognised {
		return wire.Reply{}, errors.New("candidates: missing; this is not a reply of generateContent")
	}
	return a.Reply(), nil
}

func parseReply(body []byte) (jsonx.Value, error) {
	if len(body) <= codec.MaxBodyBytes && bytes.HasPrefix(bytes.TrimLeft(body, "\ufeff \t\r\n"), []byte("[")) {
		return jsonx.Parse(string(body))
	}
	return codec.Parse(body)
}

// stopOf translates a finishReason.
func stopOf(reason string, hasCalls bool) wire.Stop {
	switch reason {
	case "", "STOP":
		if hasCalls {
			return wire.StopToolCalls
		}
		return wire.StopEnd
	case "MAX_TOKENS":
		return wire.StopMaxTokens
	case "SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "ESCALATION",
		"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		return wire.StopRefusal
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS":
		return wire.StopInvalid
	}
	return wire.Stop(reason)
}

// contentRaw returns the fields of a content that this package does not know.
func contentRaw(content jsonx.Value) string {
	if rest := content.Without("role", "parts"); rest != "{}" {
		return string(rest)
	}
	return ""
}

func pathError(path, problem string) error { return fmt.Errorf("%s: %s", path, problem) }
