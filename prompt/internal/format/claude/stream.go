package claude

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Pieces joins the JSON strings of a stream. They stay escaped until the end,
// so a character may be split between two of them.
type Pieces []byte

// Add appends s, if it is a string.
func (p *Pieces) Add(s jsonx.Value) {
	if s.IsString() {
		*p = append(*p, s[1:len(s)-1]...)
	}
}

// Value returns the whole as a JSON string.
func (p Pieces) Value() jsonx.Value { return `"` + jsonx.Value(p) + `"` }

// Input reads the whole as the arguments of a call. If it is not JSON, input is
// an empty object and broken is the text.
func (p Pieces) Input() (input jsonx.Value, broken string) {
	if len(p) == 0 {
		return "{}", ""
	}
	text := p.Value().Str()
	input, err := jsonx.Parse(text)
	if err != nil {
		return "{}", text
	}
	return input, ""
}

// Unfinished reports that block i of a streamed reply is left out.
func Unfinished(i int) wire.Notice {
	return codec.Notice(wire.Repair, wire.BlockDropped, codec.Index("content", i), "the reply ended before this block did")
}

// StopOf translates a stop reason of the Messages API or of Converse.
func StopOf(reason string) wire.Stop {
	switch reason {
	case "end_turn", "stop_sequence", "":
		return wire.StopEnd
	case "tool_use":
		return wire.StopToolCalls
	case "max_tokens", "model_context_window_exceeded":
		return wire.StopMaxTokens
	case "refusal", "guardrail_intervened", "content_filtered":
		return wire.StopRefusal
	case "schema_enforcement_failed", "malformed_tool_use", "malformed_model_output":
		return wire.StopInvalid
	case "pause_turn":
		return wire.StopPaused
	}
	return wire.Stop(reason)
}
