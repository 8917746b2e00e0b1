package validate

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
)

// explain turns the validator's tree of errors about v into a list. The
// validator ranges over maps, so everything is sorted to keep prompts repeatable.
func explain(root string, v jsonx.Value, err error) []*field.Error {
	if invalid := (*jsonschema.SchemaValidationError)(nil); errors.As(err, &invalid) {
		err = invalid.Err
	}
	var tree *jsonschema.ValidationError
	if !errors.As(err, &tree) {
		return []*field.Error{field.Errorf(root, "%v", err)}
	}
	var list []*field.Error
	top := &place{path: root, value: v}
	english := message.NewPrinter(language.English)
	for todo := []*jsonschema.ValidationError{tree}; len(todo) > 0; {
		e := todo[0]
		todo = append(todo[1:], e.Causes...)
		if len(e.Causes) > 0 {
			continue
		}
		if unknown, ok := e.ErrorKind.(*kind.AdditionalProperties); ok {
			slices.Sort(unknown.Properties)
		}
		list = append(list, field.Errorf(top.find(e.InstanceLocation), "%s", e.ErrorKind.LocalizedString(english)))
	}
	slices.SortFunc(list, func(a, b *field.Error) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(b.Problem, a.Problem))
	})
	return slices.CompactFunc(list, func(a, b *field.Error) bool { return *a == *b })
}

// A place is a part of a value. Naming one takes the value, since the validator's
// step "0" may be an index or a key.
type place struct {
	path  string
	value jsonx.Value
	parts map[string]*place
}

// find returns the path at the end of the steps.
func (p *place) find(steps []string) string {
	if len(steps) == 0 {
		return p.path
	}
	if p.parts == nil {
		p.parts = map[string]*place{}
		for i, item := range p.value.Items() {
			p.parts[strconv.Itoa(i)] = &place{path: Element(p.path, i), value: item}
		}
		for key, member := range p.value.Members() {
			p.parts[key] = &place{path: Member(p.path, key), value: member}
		}
	}
	return cmp.Or(p.parts[steps[0]], p).find(steps[1:])
}

const maxKeyBytes = 120

var plainKey = regexp.MustCompile(`^[A-Za-z_$][A-Za-z0-9_$-]*$`)

// Member returns the path of an object's member.
func Member(path, key string) string {
	if key = clip.Ellipsis(key, maxKeyBytes); plainKey.MatchString(key) {
		return path + "." + key
	}
	return path + "[" + strconv.Quote(key) + "]"
}

// Element returns the path of an array's element.
func Element(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
