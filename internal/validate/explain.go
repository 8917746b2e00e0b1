package validate

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
)

const (
	maxFieldBytes   = 120
	maxProblemBytes = 240
)

// A Problem says which part of a schema or a value is wrong.
type Problem struct {
	// Field is a path such as "$.stops[0]".
	Field   string
	Problem string
}

// Problemf returns a Problem of bounded size.
func Problemf(field, format string, args ...any) *Problem {
	return &Problem{clip.Ellipsis(field, maxFieldBytes), clip.Ellipsis(fmt.Sprintf(format, args...), maxProblemBytes)}
}

// explain turns the validator's tree of errors about v into a list. The
// validator ranges over maps, so everything is sorted to keep prompts repeatable.
func explain(root string, v jsonx.Value, err error) []*Problem {
	var tree *jsonschema.ValidationError
	if !errors.As(err, &tree) {
		return []*Problem{Problemf(root, "%v", cmp.Or(errors.Unwrap(err), err))}
	}
	var list []*Problem
	paths := pointers{"": {root, v}}
	for todo := []*jsonschema.ValidationError{tree}; len(todo) > 0; {
		e := todo[0]
		todo = append(todo[1:], e.Causes...)
		if len(e.Causes) > 0 {
			continue
		}
		message := e.Message
		if names, ok := strings.CutPrefix(message, "additionalProperties "); ok {
			sorted := slices.Sorted(strings.SplitSeq(strings.TrimSuffix(names, " not allowed"), ", "))
			message = "unknown properties: " + strings.Join(sorted, ", ")
		}
		list = append(list, Problemf(paths.find(e.InstanceLocation).path, "%s", message))
	}
	slices.SortFunc(list, func(a, b *Problem) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(b.Problem, a.Problem))
	})
	return slices.CompactFunc(list, func(a, b *Problem) bool { return *a == *b })
}

// pointers maps JSON pointers to paths. That takes the value, since /0 may be an
// index or a key.
type pointers map[string]place

type place struct {
	path  string
	value jsonx.Value
}

func (p pointers) find(pointer string) place {
	pointer, _ = url.PathUnescape(pointer)
	return p.lookup(pointer)
}

func (p pointers) lookup(pointer string) place {
	if found, ok := p[pointer]; ok {
		return found
	}
	up := pointer[:max(strings.LastIndexByte(pointer, '/'), 0)]
	parent := p.lookup(up)
	for i, item := range parent.value.Items() {
		p[up+"/"+strconv.Itoa(i)] = place{Element(parent.path, i), item}
	}
	for key, value := range parent.value.Members() {
		token := strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
		p[up+"/"+token] = place{Member(parent.path, key), value}
	}
	return cmp.Or(p[pointer], parent)
}

var plainKey = regexp.MustCompile(`^[A-Za-z_$][A-Za-z0-9_$-]*$`)

// Member returns the path of an object's member.
func Member(path, key string) string {
	if key = clip.Ellipsis(key, maxFieldBytes); plainKey.MatchString(key) {
		return path + "." + key
	}
	return path + "[" + strconv.Quote(key) + "]"
}

// Element returns the path of an array's element.
func Element(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
