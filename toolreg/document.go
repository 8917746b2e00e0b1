package toolreg

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/big"
	"slices"

	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/validate"
	"github.com/stet/stet/prompt/history"
)

// A Kind says who implements a tool.
type Kind string

// The kinds of tool.
const (
	// Builtin is a tool that the host implements.
	Builtin Kind = "builtin"
	// Lambda is a tool whose source code an agent or a user authored.
	Lambda Kind = "lambda"
)

// A Document describes one tool. Store it with encoding/json.
type Document struct {
	// Name is what the model calls the tool by.
	Name string
	// Kind says who implements the tool. [New] and [Registry.With] fill it in.
	Kind Kind
	// Summary is the tool's line in listings. It defaults to the first sentence
	// of Description.
	Summary string
	// Description tells the model what the tool does. An authored tool must have
	// one.
	Description string
	// Input is the JSON Schema of the arguments, as JSON text. The default
	// accepts any object.
	Input string
	// Output is the JSON Schema of the result, as JSON text. It is optional.
	Output string
	// Source is the code of an authored tool.
	Source string
	// Runtime is the name of the [Runtime] in which Source runs.
	Runtime string
	// Binding is the host's own name for the implementation of a builtin.
	Binding string
	// Disabled hides the tool from the model. It is not part of the version.
	Disabled bool
}

// storedVersion is that of the stored form, written as "v" in each document.
const storedVersion = 1

type member struct {
	name   string
	value  *string
	schema bool
}

// fields lists the text of d under its stored names. Names and order are frozen:
// they are part of every version.
func (d *Document) fields() []member {
	return []member{
		{"name", &d.Name, false},
		{"kind", (*string)(&d.Kind), false},
		{"summary", &d.Summary, false},
		{"description", &d.Description, false},
		{"input", &d.Input, true},
		{"output", &d.Output, true},
		{"source", &d.Source, false},
		{"runtime", &d.Runtime, false},
		{"binding", &d.Binding, false},
	}
}

// MarshalJSON writes the stored form, which names its own version. Schemas are
// written as strings, because JSON columns reorder keys and that would change
// the prompt.
func (d Document) MarshalJSON() ([]byte, error) {
	var w jsonx.Writer
	w.Open("{").Key("v").Int(storedVersion)
	for _, f := range d.fields() {
		if *f.value != "" {
			w.Key(f.name).Str(*f.value)
		}
	}
	return w.Key("enabled").Bool(!d.Disabled).Lit("}").Buf, nil
}

// UnmarshalJSON is [ParseDocument].
func (d *Document) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	parsed, err := ParseDocument(string(data))
	if err == nil {
		*d = parsed
	}
	return err
}

// ParseDocument reads a document as it is stored, or as a person or a model
// writes one: with schemas as objects, and without "v" or "enabled". It checks
// only the form; [Registry.With] checks the content.
//
// The error is a [*FieldError], or wraps [history.ErrNewer].
func ParseDocument(text string) (Document, error) {
	object, err := jsonx.ParseObject(text)
	if err != nil {
		return Document{}, field.Errorf("$", "%v", err)
	}
	if v := object.Get("v").Int(); v > storedVersion {
		return Document{}, fmt.Errorf("toolreg: document of version %d: %w", v, history.ErrNewer)
	}
	var d Document
	fields := d.fields()
	seen := map[string]bool{}
	for key, value := range object.Members() {
		i := slices.IndexFunc(fields, func(f member) bool { return f.name == key })
		switch {
		case seen[key]:
			return Document{}, field.Errorf(key, "given twice")
		case key == "v" && value.Int() != storedVersion:
			return Document{}, field.Errorf(key, "must be the number %d, or be left out", storedVersion)
		case key == "v":
		case i < 0 && key != "enabled":
			return Document{}, field.Errorf(key,
				"unknown field; a tool has name, kind, summary, description, input, output, source, runtime, binding and enabled")
		case !value.Exists():
		case key == "enabled":
			if value != "true" && value != "false" {
				return Document{}, field.Errorf(key, "must be true or false")
			}
			d.Disabled = !value.Bool()
		case value.IsString():
			*fields[i].value = value.Str()
		case !fields[i].schema:
			return Document{}, field.Errorf(key, "must be a string")
		case !value.IsObject():
			return Document{}, field.Errorf(key, "must be a JSON Schema object")
		default:
			*fields[i].value = string(value)
		}
		seen[key] = true
	}
	return d, nil
}

// Version returns 64 hexadecimal digits that identify the content of d. They
// are the same in every release, however the schemas are spaced, ordered or
// encoded. Take the version of a document from [Registry.Lookup], which has its
// defaults filled in.
//
// It is the SHA-256 of "stet-tool-1" and then the name and value of each field
// that is not empty, in the order of the struct. A string is written
// s{bytes}:{text}, a number n{fraction in lowest terms}; with its semicolon, an
// array [{items}], an object {{keys and values, sorted by key}}, and true, false
// and null as they are.
func (d Document) Version() string {
	h := sha256.New()
	fmt.Fprint(h, "stet-tool-1")
	for _, f := range d.fields() {
		if *f.value == "" {
			continue
		}
		text := string([]rune(*f.value)) // stray bytes as they come back from storage
		var value any = text
		if f.schema {
			if v, err := jsonx.Parse(text); err == nil {
				if decoded, bad := validate.Decode("$", v); bad == nil {
					value = decoded
				}
			}
		}
		writeCanonical(h, f.name)
		writeCanonical(h, value)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func writeCanonical(w io.Writer, value any) {
	switch v := value.(type) {
	case string:
		fmt.Fprintf(w, "s%d:%s", len(v), v)
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(v)) // Decode admits only modest numbers
		fmt.Fprintf(w, "n%s;", exact.RatString())
	case bool:
		fmt.Fprint(w, v)
	case []any:
		fmt.Fprint(w, "[")
		for _, item := range v {
			writeCanonical(w, item)
		}
		fmt.Fprint(w, "]")
	case map[string]any:
		fmt.Fprint(w, "{")
		for _, key := range slices.Sorted(maps.Keys(v)) {
			writeCanonical(w, key)
			writeCanonical(w, v[key])
		}
		fmt.Fprint(w, "}")
	default:
		fmt.Fprint(w, "null")
	}
}
