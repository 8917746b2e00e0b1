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
	id   string
	part jsonx.Value // the pieces so far, merged, without their arguments
	args node

	// open leads from args to the value that came last. These are the nodes
	// whose JSON text has been begun for the host and not yet closed.
	open []*node
	// shown is the JSON text that the host has yet to see.
	shown strings.Builder
}

func isPartial(call jsonx.Value) bool {
	return get(call, "willContinue").Bool() || get(call, "partialArgs").Exists()
}

// add takes one piece. After the last it returns the whole part.
func (c *partialCall) add(piece jsonx.Value) (jsonx.Value, error) {
	key, call := find(piece, "functionCall")
	if c.isOther(call) {
		return "", fmt.Errorf("functionCall: a call of %.80q began inside another call; send the request again", call.Get("name").Str())
	}
	for _, arg := range repeated(get(call, "partialArgs")) {
		if err := c.addArg(arg); err != nil {
			return "", err
		}
	}
	rest := set(set(call, "", "partialArgs"), "", "willContinue")
	for _, name := range []string{"id", "name"} {
		if rest.Get(name).Str() == "" {
			rest = rest.Without(name)
		}
	}
	c.part = jsonx.Merge(c.part, piece.With(rest, key))
	switch {
	case get(call, "willContinue").Bool():
		return "", nil
	case c.args.children == nil:
		return c.part, nil
	}
	c.moveTo(nil)
	var args strings.Builder
	c.args.write(&args)
	return set(c.part, jsonx.Value(args.String()), "functionCall", "args"), nil
}

// isOther reports whether a piece belongs to another call than c.
func (c *partialCall) isOther(call jsonx.Value) bool {
	own := get(c.part, "functionCall")
	differs := func(field string) bool {
		mine, theirs := own.Get(field).Str(), call.Get(field).Str()
		return mine != "" && theirs != "" && mine != theirs
	}
	startsAgain := call.Get("name").Str() != "" && call.Get("id").Str() == "" &&
		get(call, "willContinue").Bool() && !get(call, "partialArgs").Exists()
	return differs("id") || differs("name") || startsAgain && c.args.children != nil
}

func (c *partialCall) addArg(arg jsonx.Value) error {
	path := get(arg, "jsonPath").Str()
	trail := c.args.follow(path)
	if len(trail) < 2 {
		return fmt.Errorf("functionCall.partialArgs: cannot follow the jsonPath %.80q", path)
	}
	n, value := trail[len(trail)-1], valueOf(arg)
	if n.done {
		if value == "" || value == `""` || value == n.scalar || value.IsString() && value.Str() == n.text.String() {
			return nil // the piece was sent again
		}
		return fmt.Errorf("functionCall.partialArgs: %.80q got two values; send the request again", path)
	}
	if value == "" || value.IsString() {
		n.text.WriteString(value.Str())
	} else {
		n.scalar = value
	}
	n.done = !get(arg, "willContinue").Bool() && (n.scalar != "" || n.text.Len() > 0)
	c.moveTo(trail)
	if n.scalar == "" {
		c.shown.WriteString(inQuotes(value.Str()))
	}
	return nil
}

func valueOf(arg jsonx.Value) jsonx.Value {
	for name, value := range arg.Members() {
		switch camel(name) {
		case "stringValue", "numberValue", "boolValue":
			if value.Exists() {
				return value
			}
		case "nullValue":
			return "null"
		}
	}
	return ""
}

// moveTo shows the JSON text that leads from the last value to the one at the end of trail.
func (c *partialCall) moveTo(trail []*node) {
	common := 0
	for common < min(len(trail), len(c.open)) && trail[common] == c.open[common] {
		common++
	}
	for i := len(c.open) - 1; i >= common; i-- {
		_, closer := c.open[i].brackets()
		c.shown.WriteString(closer)
	}
	for i := common; i < len(trail); i++ {
		if i > 0 {
			c.shown.WriteString(trail[i-1].lead(trail[i], i == common))
		}
		opener, _ := trail[i].brackets()
		c.shown.WriteString(opener)
	}
	c.open = trail
}

func (c *partialCall) takeShown() string {
	text := c.shown.String()
	c.shown.Reset()
	return text
}

// inQuotes returns text as it stands between the quotes of a call's arguments.
func inQuotes(text string) string {
	quoted := readable(jsonx.Quote(text))
	return quoted[1 : len(quoted)-1]
}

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

// write appends the JSON text of n.
func (n *node) write(text *strings.Builder) {
	opener, closer := n.brackets()
	text.WriteString(opener)
	for i, child := range n.children {
		text.WriteString(n.lead(child, i > 0))
		child.write(text)
	}
	if opener == `"` {
		text.WriteString(inQuotes(n.text.String()))
	}
	text.WriteString(closer)
}

// lead returns what stands before a child of n: any comma, and any key.
func (n *node) lead(child *node, follows bool) (text string) {
	if follows {
		text = ","
	}
	if n.byKey != nil {
		text += `"` + inQuotes(child.key) + `":`
	}
	return text
}
