package gemini

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

// A node is a JSON value under construction. It is a string unless it has
// children or a scalar.
type node struct {
	key      string
	children []*node
	byKey    map[string]*node // nil in an array
	scalar   jsonx.Value
	text     strings.Builder
	// done says that the whole value has come.
	done bool
}

var pathStep = regexp.MustCompile(`^(?:\.([^.\[]+)|\['((?:[^'\\]|\\.)*)'\]|\[("(?:[^"\\]|\\.)*")\]|\[(\d+)\])`)

// follow returns the nodes along a JSON path such as "$.rows[0]['first name']",
// n first, making them if need be. It returns nil if the path cannot be followed.
func (n *node) follow(path string) []*node {
	path, rooted := strings.CutPrefix(path, "$")
	if !rooted {
		return nil
	}
	trail := []*node{n}
	for path != "" {
		step := pathStep.FindStringSubmatch(path)
		if step == nil || n.done || len(trail) >= jsonx.MaxDepth/2 {
			return nil
		}
		path = path[len(step[0]):]
		if step[4] != "" {
			n = n.element(step[4])
		} else {
			singleQuoted := jsonx.Value(`"` + strings.ReplaceAll(step[2], `\'`, "'") + `"`)
			n = n.member(step[1] + singleQuoted.Str() + jsonx.Value(step[3]).Str())
		}
		if n == nil {
			return nil
		}
		trail = append(trail, n)
	}
	return trail
}

func (n *node) element(index string) *node {
	i, err := strconv.Atoi(index)
	if err != nil || n.byKey != nil || i > len(n.children) {
		return nil
	}
	if i == len(n.children) {
		n.children = append(n.children, new(node))
	}
	return n.children[i]
}

func (n *node) member(key string) *node {
	if n.byKey == nil && n.children != nil {
		return nil
	}
	if n.byKey == nil {
		n.byKey = map[string]*node{}
	}
	if n.byKey[key] == nil {
		n.byKey[key] = &node{key: key}
		n.children = append(n.children, n.byKey[key])
	}
	return n.byKey[key]
}

// brackets returns what stands before and after the contents of n.
func (n *node) brackets() (opener, closer string) {
	switch {
	case n.byKey != nil:
		return "{", "}"
	case n.children != nil:
		return "[", "]"
	case n.scalar != "":
		return string(n.scalar), ""
	}
	return `"`, `"`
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
	case n.scalar != "":
		w.Raw(n.scalar)
	default:
		w.Str(n.text.String())
	}
}
