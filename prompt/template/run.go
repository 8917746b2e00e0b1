package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"text/template"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/seal"
)

// A run is a copy of the files that writes to an output of its own.
type run struct {
	set *template.Template
	out seal.Builder
}

func newRun(set *template.Template) *run {
	r := new(run)
	r.set, _ = set.Clone() // it never fails
	r.set.Option("missingkey=error").Funcs(template.FuncMap{showFunc: r.show, testFunc: test})
	return r
}

func (r *run) execute(name string, data any) (escape.Text, error) {
	defer func() { r.out = seal.Builder{} }()
	if err := r.set.ExecuteTemplate(r, name, data); err != nil {
		if unprintable := new(printError); errors.As(err, &unprintable) {
			err = unprintable // without the mention of showFunc
		}
		return escape.Text{}, err
	}
	draft := r.out.Text()
	draft = sealerFor(draft.HostWords()).Pin(draft)
	return escape.Join("", escape.Text(draft)), nil
}

// Write takes the file's own words.
func (r *run) Write(words []byte) (int, error) {
	r.out.AddHost(string(words))
	return len(words), nil
}

// show takes the value of an action, and leaves text/template nothing to print.
func (r *run) show(place string, v reflect.Value) (string, error) {
	value, err := printable(v)
	if err != nil {
		return "", &printError{place, err}
	}
	if text, ok := value.(escape.Text); ok {
		r.out.Add(seal.Text(text))
	} else {
		r.out.Add(seal.Free(fmt.Sprint(value)))
	}
	return "", nil
}

// A printError is about the value of an action.
type printError struct {
	place string
	err   error
}

func (e *printError) Error() string { return fmt.Sprintf("template: %s: %v", e.place, e.err) }

// printable returns what to print for v, following pointers as text/template does.
func printable(v reflect.Value) (any, error) {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	switch {
	case !v.IsValid():
		return nil, errors.New("the value is nil: test for it with {{with}} or {{if}}")
	case v.Kind() == reflect.Func || v.Kind() == reflect.Chan:
		return nil, fmt.Errorf("a %s cannot be printed", v.Type())
	case v.CanAddr() && v.Type() != reflect.TypeFor[escape.Text]():
		switch pointer := v.Addr().Interface(); pointer.(type) {
		case fmt.Stringer, error:
			return pointer, nil
		}
	}
	return v.Interface(), nil
}

// test returns a condition's value. An empty Text, which as a struct would be
// true, becomes the empty string.
func test(v reflect.Value) reflect.Value {
	if v.IsValid() {
		if text, ok := v.Interface().(escape.Text); ok && text.IsZero() {
			return reflect.ValueOf("")
		}
	}
	return v
}

var (
	closingTag = regexp.MustCompile(`</([\pL_][\pL\pM\pN_.:-]*)\s*>`)
	plainName  = regexp.MustCompile(`^[A-Za-z][\w-]{0,63}$`)
)

// sealerFor reserves the tags that the host's words close. Only a plain name has
// known look-alikes. Any other, such as doc:title, is reserved as it is spelled.
func sealerFor(words string) seal.Sealer {
	var plain, spelled []string
	seen := map[string]bool{}
	for _, match := range closingTag.FindAllStringSubmatch(words, -1) {
		switch name := match[1]; {
		case seen[name]:
		case plainName.MatchString(name):
			plain = append(plain, name)
		default:
			spelled = append(spelled, "<"+name, "</"+name)
		}
		seen[match[1]] = true
	}
	return seal.New(plain, spelled)
}

var contexts = template.FuncMap{"line": line, "json": toJSON, "fence": fence}

func line(v reflect.Value) (escape.Text, error) {
	value, err := printable(v)
	return escape.Line(fmt.Sprint(value)), err
}

func toJSON(value any) (escape.Text, error) {
	if text, ok := value.(escape.Text); ok {
		value = text.String() // not its stored form
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // it would garble URLs
	err := encoder.Encode(value)
	return escape.JSON(strings.TrimSuffix(out.String(), "\n")), err
}

func fence(args ...reflect.Value) (string, error) {
	if len(args) != 1 && len(args) != 2 {
		return "", errors.New(`write {{fence .Code}} or {{fence "go" .Code}}`)
	}
	words := []string{""} // no language
	for _, arg := range args {
		value, err := printable(arg)
		if err != nil {
			return "", err
		}
		words = append(words, fmt.Sprint(value))
	}
	language, code := words[len(words)-2], words[len(words)-1]
	return escape.Fence(language, code), nil
}
