// Package typed validates and decodes a reply that was asked to fit a JSON
// Schema with prompt.Output.
//
// No provider enforces every keyword, and some need the schema reshaped. A
// [Decoder] undoes the reshaping and checks the reply against the schema as it
// was written, so the result is the same on every provider. It is a package of
// its own so that other hosts do not link a validator.
package typed

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/validate"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

const (
	maxMismatches = 20  // reported of one reply
	maxCandidates = 256 // validated of one reply
)

// A Decoder reads the replies to requests for one schema. It is safe for
// concurrent use.
type Decoder struct {
	text   jsonx.Value
	schema *validate.Schema
}

// NewDecoder returns a Decoder for a JSON Schema of any draft, given as JSON
// text. A reference to a file or a URL is an error, and is never loaded. The
// standard values of "format" are checked, and any other is ignored.
func NewDecoder(schema string) (*Decoder, error) {
	v, err := jsonx.ParseObject(schema)
	if err != nil {
		return nil, fmt.Errorf("typed: reading the schema: %w", err)
	}
	compiled, bad := validate.CompileAnyDraft("schema", jsonx.Repair(v))
	if bad != nil {
		return nil, fmt.Errorf("typed: %s: %s", bad.Field, bad.Problem)
	}
	return &Decoder{v, compiled}, nil
}

// Decode validates the text of reply and stores it in the value that v points
// to, as json.Unmarshal does. A null that a provider's strict mode put in place
// of an optional property is left out first. Reasoning, sentences and code fences
// around the JSON are passed over, but broken JSON is never mended.
//
// The error is a [*StopError] if the model gave no complete answer, and wraps a
// [*MismatchError] for each place where the answer does not fit the schema.
func (d *Decoder) Decode(reply wire.Reply, v any) error {
	if d == nil || d.schema == nil {
		return errors.New("typed: make a Decoder with NewDecoder")
	}
	unfinished := []wire.Stop{
		wire.StopMaxTokens, wire.StopRefusal, wire.StopInvalid, wire.StopPromptCut, wire.StopPaused, wire.StopInterrupted, wire.StopToolCalls,
	}
	if slices.Contains(unfinished, reply.Stop) {
		return &StopError{reply.Stop, reply.Message.Text()}
	}
	value, err := d.answer(reply.Message)
	if err != nil && reply.Stop != wire.StopEnd && reply.Stop != "" {
		return &StopError{reply.Stop, reply.Message.Text()}
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(value), v); err != nil {
		return fmt.Errorf("typed: the reply fits the schema but not the Go value: %w", err)
	}
	return nil
}

// DecodeArgs is like [Decoder.Decode], for the arguments of a call to a tool whose
// Schema is the Decoder's. Answer a mismatch with an error result, for another try.
func (d *Decoder) DecodeArgs(call history.Block, v any) error {
	args := cmp.Or(call.Args, "{}")
	if _, err := jsonx.Parse(args); err != nil { // a tool must not run on a part of its arguments
		return &MismatchError{"$", fmt.Sprintf("it is not JSON: %v", err)}
	}
	return d.Decode(wire.Reply{Message: history.Assistant(history.Text(args))}, v)
}

// answer returns the one value in m that fits the schema.
func (d *Decoder) answer(m history.Message) (jsonx.Value, error) {
	var answer jsonx.Value
	var mismatch error = &MismatchError{"$", "it is not JSON, and holds none"}
	found := candidates(finalText(m))
	if len(found) > maxCandidates {
		return "", severalAnswers()
	}
	for _, c := range found {
		if c.err != nil { // any earlier value was a draft or an example
			answer, mismatch = "", &MismatchError{"$", fmt.Sprintf("it is not JSON: %v", c.err)}
			continue
		}
		switch value, err := d.fit(c.value); {
		case err != nil:
			mismatch = err
		case jsonx.Equal(c.value, d.text): // the model repeats the schema
		case answer != "" && !jsonx.Equal(answer, value):
			return "", severalAnswers()
		default:
			answer = value
		}
	}
	if answer == "" {
		return "", mismatch
	}
	return answer, nil
}

func severalAnswers() error {
	return &MismatchError{"$", "it holds several different answers; give only one"}
}

// finalText returns the text of m, less what the model said before a tool that the provider ran.
func finalText(m history.Message) string {
	for i, b := range slices.Backward(m.Blocks) {
		if b.Kind != history.KindOpaque {
			continue
		}
		if text := history.Assistant(m.Blocks[i:]...).Text(); candidates(text) != nil {
			return text
		}
		break
	}
	return m.Text()
}

// fit undoes what a provider's dialect did to the value, and validates the result.
func (d *Decoder) fit(value jsonx.Value) (jsonx.Value, error) {
	if inner := value.Get(schema.Wrapper); inner != "" && value.Len() == 1 {
		value = inner
	}
	value = d.schema.WithoutNulls(value)
	problems := d.schema.Validate(value)
	if unquoted, err := jsonx.Parse(value.Str()); problems != nil && err == nil && (unquoted.IsObject() || unquoted.IsArray()) {
		return d.fit(unquoted) // it was encoded twice
	}
	var errs []error
	for _, p := range problems[:min(len(problems), maxMismatches)] {
		errs = append(errs, &MismatchError{p.Field, p.Problem})
	}
	return value, errors.Join(errs...)
}

// A StopError says that a reply ended without a complete answer.
type StopError struct {
	// Stop says why, such as wire.StopRefusal or wire.StopMaxTokens.
	Stop wire.Stop
	// Text is what the model wrote, such as the words of its refusal.
	Text string
}

func (e *StopError) Error() string {
	switch e.Stop {
	case wire.StopRefusal:
		return fmt.Sprintf("typed: the model refused: %q", clip.Ellipsis(e.Text, 200))
	case wire.StopMaxTokens:
		return "typed: the reply was cut at its token limit; raise prompt.MaxTokens"
	case wire.StopToolCalls:
		return "typed: the reply calls tools; answer them, and decode the last reply of the turn"
	}
	return fmt.Sprintf("typed: the reply stopped as %q before its answer was complete; send the request again", string(e.Stop))
}

// A MismatchError says where a reply does not fit the schema. Its text can be
// shown to the model, for another try.
type MismatchError struct {
	// Path locates the fault, as in "$.stops[0].city".
	Path string
	// Problem says what is wrong there.
	Problem string
}

func (e *MismatchError) Error() string {
	return "typed: the reply does not fit the schema at " + e.Path + ": " + e.Problem
}
