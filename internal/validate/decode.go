package validate

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
)

const maxNesting = 64

// Decode gives v the form that the validator takes. It refuses a repeated key,
// which the validator and the tool might read differently, and a number too
// large for the validator's exact arithmetic.
func Decode(path string, v jsonx.Value) (any, *field.Error) { return decode(path, v, 0) }

func decode(path string, v jsonx.Value, depth int) (any, *field.Error) {
	switch {
	case depth > maxNesting:
		return nil, field.Errorf(path, "nested more than %d deep", maxNesting)
	case v.IsObject():
		object := map[string]any{}
		for key, value := range v.Members() {
			at := Member(path, key)
			if _, repeated := object[key]; repeated {
				return nil, field.Errorf(at, "given twice")
			}
			var bad *field.Error
			if object[key], bad = decode(at, value, depth+1); bad != nil {
				return nil, bad
			}
		}
		return object, nil
	case v.IsArray():
		array := []any{}
		for i, value := range v.Items() {
			item, bad := decode(Element(path, i), value, depth+1)
			if bad != nil {
				return nil, bad
			}
			array = append(array, item)
		}
		return array, nil
	case v.IsString():
		return v.Str(), nil
	case v == "null":
		return nil, nil
	case v == "true" || v == "false":
		return v.Bool(), nil
	case !modestNumber(v):
		return nil, field.Errorf(path, "the number is out of range")
	}
	return json.Number(v), nil
}

// modestNumber reports whether exact arithmetic on the number v is cheap.
func modestNumber(v jsonx.Value) bool {
	const most = 400 // beyond any float64
	_, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
	n, err := strconv.Atoi(cmp.Or(exponent, "0"))
	return err == nil && -most <= n && n <= most && len(v) <= most
}
