package gemini

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

// A partialCall gathers a call whose arguments are streamed value by value, as
// Vertex AI does under streamFunctionCallArguments.
type partialCall struct {
	part jsonx.Value // the pieces so far, merged, without their arguments
	args node
}

func isPartial(call jsonx.Value) bool {
	return get(call, "willContinue").Bool() || get(call, "partialArgs").Exists()
}

// add takes one piece. After the last it returns the whole part.
func (c *partialCall) add(piece jsonx.Value) (jsonx.Value, error) {
	key, call := find(piece, "functionCall")
	for _, arg := range repeated(get(call, "partialArgs")) {
		path := get(arg, "jsonPath").Str()
		n := c.args.at(path)
		if n == nil {
			return "", fmt.Errorf("functionCall.partialArgs: cannot follow the jsonPath %.80q", path)
		}
		for name, value := range arg.Members() {
			switch camel(name) {
			case "stringValue":
				n.isText = true
				n.text.WriteString(value.Str())
			case "numberValue", "boolValue":
				n.scalar = value
			case "nullValue":
				n.scalar = "null"
			}
		}
	}
	rest := set(set(call, "", "partialArgs"), "", "willContinue")
	c.part = jsonx.Merge(c.part, piece.With(rest, key))
	switch {
	case get(call, "willContinue").Bool():
		return "", nil
	case c.args.children == nil:
		return c.part, nil
	}
	var w jsonx.Writer
	c.args.write(&w)
	return set(c.part, w.Value(), "functionCall", "args"), nil
}

// A node is a JSON value under construction.
type node struct {
	key      string
	children []*node
	byKey    map[string]*node // nil in an array
	scalar   jsonx.Value
	text     strings.Builder
	isText   bool
}

var pathStep = regexp.MustCompile(`^(?:\.([^.\[]+)|\['((?:[^'\\]|\\.)*)'\]|\[("(?:[^"\\]|\\.)*")\]|\[(\d+)\])`)

// at returns the node at a JSON path such as "$.rows[0]['first name']", making
// it if need be, or nil if the path cannot be followed.
func (n *node) at(path string) *node {
	path, ok := strings.CutPrefix(path, "$")
	for depth := 0; ok && depth < jsonx.MaxDepth/2; depth++ {
		if path == "" {
			return n
		}
		step := pathStep.FindStringSubmatch(path)
		if step == nil {
			break
		}
		path = path[len(step[0]):]
		if step[4] != "" {
			i, _ := strconv.Atoi(step[4])
			if n.byKey != nil || i > len(n.children) {
				break
			}
			if i == len(n.children) {
				n.children = append(n.children, new(node))
			}
			n = n.children[i]
			continue
		}
		key := step[1] + jsonx.Value(`"`+strings.ReplaceAll(step[2], `\'`, "'")+`"`).Str() + jsonx.Value(step[3]).Str()
		if n.byKey == nil {
			n.byKey, n.children = map[string]*node{}, nil
		}
		if n.byKey[key] == nil {
			n.byKey[key] = &node{key: key}
			n.children = append(n.children, n.byKey[key])
		}
		n = n.byKey[key]
	}
	return nil
}

func (n *node) write(w *jsonx.Writer) {
	switch {
	case n.byKey != nil:
		w.Open("{")
		for _, child := range n.children {
			child.write(w.Key(child.key))
		}
		w.Lit("}")
	case n.children != nil:
		w.Open("[")
		for _, child := range n.children {
			child.write(w)
		}
		w.Lit("]")
	case n.scalar != "" && !n.isText:
		w.Raw(n.scalar)
	default:
		w.Str(n.text.String())
	}
}
