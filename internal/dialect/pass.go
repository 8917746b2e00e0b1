package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
)

const (
	maxFaults    = 16  // of each effect
	maxNesting   = 200 // of JSON, leaving room for the request around the schema
	maxStepBytes = 80  // of a key in a path
)

// A pass applies a dialect's rules to each part of a schema, once.
type pass struct {
	Dialect
	root jsonx.Value
	// rewriting says that the schema changes anyway, so that parts may move and
	// the forms of other drafts may go.
	rewriting bool
	wrapper   string

	refs       references
	path       []string
	levels     int
	properties int
	// rootMoved says that "#" no longer means what it did.
	rootMoved bool
	// widened says that some part now accepts more than it did.
	widened bool

	faults []Fault
	counts [Unfit + 1]int
}

func newPass(d Dialect, root jsonx.Value) *pass {
	return &pass{Dialect: d, root: root, refs: newReferences(root)}
}

func (p *pass) has(rules Rule) bool { return p.Rules&rules != 0 }

// atRoot reports whether the schema being visited will be the root of the result.
func (p *pass) atRoot() bool { return len(p.path) == 0 && p.wrapper == "" }

func (p *pass) run() jsonx.Value {
	containers := strings.Count(string(p.root), "{") + strings.Count(string(p.root), "[")
	if containers > maxNesting && nesting(p.root) > maxNesting {
		p.fault(Unfit, "", "the schema is nested more than %d deep", maxNesting)
		return p.root
	}
	p.rootMoved = p.wrapper != "" || p.has(noRootRefs)
	out := p.schema(p.root)
	if p.wrapper != "" {
		out = wrap(out, p.wrapper)
	}
	out = p.addHoisted(out)
	if p.MaxProperties > 0 && p.properties > p.MaxProperties {
		p.fault(Unfit, "", "the schema has more than %d properties", p.MaxProperties)
	}
	if p.MaxBytes > 0 && len(out) > p.MaxBytes && len(jsonx.Compact(out)) > p.MaxBytes {
		p.fault(Unfit, "", "the schema has more than %d bytes", p.MaxBytes)
	}
	return out
}

// schema returns the repaired form of whatever stands where a schema belongs.
func (p *pass) schema(s jsonx.Value) jsonx.Value {
	if !s.IsObject() {
		s = p.asObject(s)
	}
	if !s.IsObject() {
		return s
	}
	n := parseNode(s)
	if p.has(WellFormed) {
		p.wellFormed(n)
	} else if p.has(NoTuples) {
		p.tuple(n)
	}
	if p.atRoot() {
		p.rootRules(n)
	}
	p.reference(n)
	if p.rewriting {
		p.dropIdentifiers(n)
	}
	p.keywords(n)
	p.unions(n)
	p.shape(n)
	p.children(n)
	if p.has(AllRequired) {
		p.requireAll(n)
	}
	p.describeMoved(n)
	if p.rewriting && n.get("nullable") == "true" && !p.atRoot() {
		n.remove("nullable")
		return nullable(n.value())
	}
	return n.value()
}

func (p *pass) children(n *node) {
	for _, key := range n.keys {
		v := n.get(key)
		switch kind := kinds[key]; {
		case v == "":
		case kind == schemaOrFlag && isBool(v):
		case kind == oneSchema || kind == schemaOrFlag:
			n.set(key, p.child("."+key, v))
		case kind == schemaList && v.IsArray():
			var list []jsonx.Value
			changed := false
			for i, sub := range v.Items() {
				list = append(list, p.child("."+key+"["+strconv.Itoa(i)+"]", sub))
				changed = changed || list[i] != sub
			}
			if changed {
				n.set(key, array(list...))
			}
		case kind == schemaMap && v.IsObject():
			n.set(key, p.namedChildren(key, v))
		}
	}
}

func (p *pass) namedChildren(key string, object jsonx.Value) jsonx.Value {
	members := parseNode(object)
	if key == "properties" {
		p.properties += len(members.keys)
		p.levels++
		defer func() { p.levels-- }()
		if p.MaxLevels > 0 && p.levels > p.MaxLevels {
			p.fault(Unfit, key, "objects are nested more than %d deep", p.MaxLevels)
		}
	}
	for _, name := range members.keys {
		sub := members.get(name)
		if key != "dependencies" || !isNameList(sub) {
			members.set(name, p.child("."+key+"."+clip.Ellipsis(name, maxStepBytes), sub))
		}
	}
	return members.value()
}

func (p *pass) child(step string, s jsonx.Value) jsonx.Value {
	p.path = append(p.path, step)
	out := p.schema(s)
	p.path = p.path[:len(p.path)-1]
	return out
}

// fault records a fault in a keyword of the schema being visited or, if key is
// empty, in that schema as a whole.
func (p *pass) fault(effect Effect, key, format string, args ...any) {
	p.widened = p.widened || effect == Loosened
	p.counts[effect]++
	if p.counts[effect] > maxFaults {
		return
	}
	path := strings.Join(p.path, "")
	if key != "" {
		path += "." + key
	}
	p.faults = append(p.faults, Fault{path, fmt.Sprintf(format, args...), effect})
}

// companions lists the keywords whose meaning depends on another.
var companions = map[string][]string{
	"if":                {"then", "else"},
	"contains":          {"minContains", "maxContains"},
	"prefixItems":       {"items"},
	"patternProperties": {"additionalProperties"},
}

// loosen records a fault, and moves its keyword into the description.
func (p *pass) loosen(n *node, key, format string, args ...any) {
	p.fault(Loosened, key, format, args...)
	n.move(key)
	for _, companion := range companions[key] {
		n.move(companion)
	}
}

func (p *pass) describeMoved(n *node) {
	if n.moved == nil {
		return
	}
	p.widened = p.widened || slices.ContainsFunc(n.moved.keys, constrains)
	if p.Describe == nil {
		return
	}
	text := p.Describe(n.moved.value())
	if old := n.get("description").Str(); old != "" {
		text = old + "\n" + text
	}
	n.set("description", jsonx.Quote(text))
}

// wrap makes s the one property of an object, which takes over its definitions.
func wrap(s jsonx.Value, name string) jsonx.Value {
	out := jsonx.Value(`{"type":"object"}`).With(array(jsonx.Quote(name)), "required")
	for _, key := range definitionKeys {
		if defs := s.Get(key); defs != "" {
			out = out.With(defs, key)
			s = s.Without(key)
		}
	}
	return out.With(s, "properties", name)
}

// nesting returns how deeply the arrays and objects of v nest.
func nesting(v jsonx.Value) int {
	depth, deepest := 0, 0
	inString := false
	for i := 0; i < len(v); i++ {
		switch c := v[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

// Walk visits s and every schema object inside it, parents first. It does not
// follow references.
func Walk(s jsonx.Value, visit func(sub jsonx.Value)) {
	if !s.IsObject() {
		return
	}
	visit(s)
	for _, sub := range subschemas(s) {
		Walk(sub, visit)
	}
}

// subschemas lists what stands directly in s where a schema belongs.
func subschemas(s jsonx.Value) []jsonx.Value {
	var subs []jsonx.Value
	for key, member := range s.Members() {
		switch kinds[key] {
		case schemaMap:
			for _, sub := range member.Members() {
				subs = append(subs, sub)
			}
		case oneSchema, schemaOrFlag, schemaList:
			if member.IsObject() {
				subs = append(subs, member)
			}
			subs = append(subs, items(member)...)
		}
	}
	return subs
}
