// Package typed validates and decodes a reply that was asked to fit a JSON
// Schema with prompt.Output.
//
// No provider enforces every keyword, and some need the schema reshaped. A
// [Decoder] undoes the reshaping and checks the reply against the schema as it
// was written, so the result is the same on every provider. It is a package of
// its own so that other hosts do not link a validator.
package typed

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/validate"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// maxMismatches bounds the errors reported of one reply.
const maxMismatches = 20

// A Decoder reads the replies to requests for one schema. It is safe for
// concurrent use.
type Decoder struct{ schema *validate.Schema }

// NewDecoder returns a Decoder for a JSON Schema of any draft, given as JSON
// text. A reference to a file or a URL is an error, and is never loaded. The
// Decoder does not check "format", or a pattern that package regexp cannot compile.
func NewDecoder(schema string) (*Decoder, error) {
	v, err := jsonx.ParseObject(schema)
	if err != nil {
		return nil, fmt.Errorf("typed: reading the schema: %w", err)
	}
	compiled, bad := validate.CompileAnyDraft("schema", jsonx.Repair(v))
	if bad != nil {
		return nil, fmt.Errorf("typed: %s: %s", bad.Field, bad.Problem)
	}
	return &Decoder{compiled}, nil
}

// Decode validates the text of reply and stores it in the value that v points
// to, as json.Unmarshal does. A null that a provider's strict mode put in place
// of an optional property is left out first.
//
// The error is a [*StopError] if the model gave no complete answer, and wraps a
// [*MismatchError] for each place where the answer does not fit the schema.
func (d *Decoder) Decode(reply wire.Reply, v any) error {
	if d == nil || d.schema == nil {
		return errors.New("typed: make a Decoder with NewDecoder")
	}
	unfinished := []wire.Stop{wire.StopMaxTokens, wire.StopRefusal, wire.StopPaused, wire.StopInterrupted, wire.StopToolCalls}
	if slices.Contains(unfinished, reply.Stop) {
		return &StopError{reply.Stop, reply.Message.Text()}
	}
	value, err := findJSON(reply.Message)
	switch {
	case err != nil && reply.Stop != wire.StopEnd && reply.Stop != "":
		return &StopError{reply.Stop, reply.Message.Text()}
	case err != nil:
		return &MismatchError{"$", fmt.Sprintf("it is not JSON: %v", err)}
	}
	value, problems := d.fit(value)
	var errs []error
	for _, p := range problems[:min(len(problems), maxMismatches)] {
		errs = append(errs, &MismatchError{p.Field, p.Problem})
	}
	if errs != nil {
		return errors.Join(errs...)
	}
	if err := json.Unmarshal([]byte(value), v); err != nil {
		return fmt.Errorf("typed: the reply fits the schema but not the Go value: %w", err)
	}
	return nil
}

// fit undoes what a provider's dialect did to the value, and validates the result.
func (d *Decoder) fit(value jsonx.Value) (jsonx.Value, []*validate.Problem) {
	if inner := value.Get(schema.Wrapper); inner != "" && value.Len() == 1 {
		value = inner
	}
	value = d.schema.WithoutNulls(value)
	return value, d.schema.Validate(value)
}

// findJSON returns the answer in m. A model that is not constrained may put
// words or a code fence around it, and any model may speak before a server tool.
func findJSON(m history.Message) (jsonx.Value, error) {
	text := m.Text()
	value, err := jsonx.Parse(text)
	if err == nil {
		return value, nil
	}
	var candidates []string
	for _, b := range slices.Backward(m.Blocks) {
		if b.Kind == history.KindText {
			candidates = append(candidates, b.Text)
			break
		}
	}
	if _, fenced, ok := strings.Cut(text, "```"); ok {
		fenced = fenced[:max(strings.LastIndex(fenced, "```"), 0)]
		candidates = append(candidates, strings.TrimPrefix(fenced, "json"))
	}
	for _, candidate := range candidates {
		if value, err := jsonx.Parse(candidate); err == nil {
			return value, nil
		}
	}
	return "", err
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
