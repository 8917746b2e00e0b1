// Package field has the error that names a faulty part of some input.
package field

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/clip"
)

// An Error says which part of some input is wrong. Its text is fit to show to
// whoever wrote the input, a model included.
type Error struct {
	// Field is a name or a path, such as "steps[2].status" or "$.stops[0]".
	Field string
	// Problem says what is wrong with the value there.
	Problem string
}

func (e *Error) Error() string { return e.Field + ": " + e.Problem }

// Errorf returns an Error whose problem is formatted as by fmt.Sprintf. Both parts
// may quote the input, so both are cut to a line or two.
func Errorf(field, format string, args ...any) *Error {
	return &Error{clip.Ellipsis(field, 120), clip.Ellipsis(fmt.Sprintf(format, args...), 240)}
}

// Unmarshal is like json.Unmarshal, but its error is an [*Error] whose field begins with path.
func Unmarshal[T any](path, text string, v *T) error {
	var wrong *json.UnmarshalTypeError
	switch err := json.Unmarshal([]byte(text), v); {
	case errors.As(err, &wrong):
		return Errorf(strings.Trim(path+"."+wrong.Field, "."), "cannot be a JSON %s", wrong.Value)
	case err != nil:
		return Errorf(path, "%v", err)
	}
	return nil
}

// CheckID refuses an id that is blank, or over its Config's MaxNameBytes: cut short,
// it would name something else.
func CheckID(path, id string, maxNameBytes int) error {
	switch {
	case strings.TrimSpace(id) == "":
		return Errorf(path, "is blank")
	case len(id) > maxNameBytes:
		return Errorf(path, "has %d bytes; the limit, Config.MaxNameBytes, is %d", len(id), maxNameBytes)
	}
	return nil
}
