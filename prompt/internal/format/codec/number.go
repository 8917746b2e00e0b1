package codec

import (
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

// Unquoted returns the number that v is, or that it holds as a string, as a
// limit taken from an environment variable often does. Otherwise it returns "".
func Unquoted(v jsonx.Value) jsonx.Value {
	if v.IsString() {
		v, _ = jsonx.Parse(v.Str()) // empty unless it is JSON
	}
	if v == "" || !strings.Contains("-0123456789", string(v[:1])) {
		return ""
	}
	return v
}
