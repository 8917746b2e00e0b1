package dialect

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

var definitionKeys = []string{"$defs", "definitions"}

// references resolves and follows the references of one schema.
type references struct {
	// tree indexes the parts of the schema that pointers have passed through.
	tree  place
	named map[string]jsonx.Value

	// circular holds what is known of each reference that has been followed.
	circular map[string]bool
	// work is how many more bytes may be read in following references, and room
	// how many more may be copied. Both keep a hostile schema cheap.
	work, room int

	// hoisted lists the references whose targets are copied to $defs, with their names there.
	hoisted node
}

type place struct {
	value    jsonx.Value
	children map[string]*place
}

func newReferences(root jsonx.Value) references {
	return references{tree: place{value: root}, work: 64*len(root) + 1<<20, room: len(root) + 1<<16}
}

func (at *place) child(step string) *place {
	if at.children == nil {
		at.children = map[string]*place{}
		for key, v := range at.value.Members() {
			at.children[key] = &place{value: v}
		}
		for i, v := range at.value.Items() {
			at.children[strconv.Itoa(i)] = &place{value: v}
		}
	}
	return at.children[step]
}

// pointer splits a reference such as "#/$defs/Node" into its steps.
func pointer(ref string) (steps []string, ok bool) {
	if unescaped, err := url.PathUnescape(ref); err == nil {
		ref = unescaped
	}
	steps = strings.Split(ref, "/")
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return steps[1:], steps[0] == "#"
}

// resolve returns the schema that ref points at, or "".
func (r *references) resolve(ref string) jsonx.Value {
	if base, fragment, _ := strings.Cut(ref, "#"); base != "" && len(r.byName(base)) == len(r.tree.value) {
		ref = "#" + fragment
	}
	if target := r.tree.find(ref); isSchema(target) {
		return target
	}
	return r.byName(ref)
}

// Target returns what a reference such as "#/$defs/Node" points at in root, or "".
func Target(root jsonx.Value, ref string) jsonx.Value { return (&place{value: root}).find(ref) }

func (at *place) find(ref string) jsonx.Value {
	steps, ok := pointer(ref)
	if !ok {
		return ""
	}
	for _, step := range steps {
		at = at.child(step)
		if at == nil {
			return ""
		}
	}
	return at.value
}

// byName returns the schema with the given identifier or "#anchor", or "".
func (r *references) byName(name string) jsonx.Value {
	if r.named == nil {
		r.named = map[string]jsonx.Value{}
		Walk(r.tree.value, func(sub jsonx.Value) {
			for key, v := range sub.Members() {
				switch {
				case v.Str() == "":
				case key == "$id" || key == "id":
					r.named[strings.TrimSuffix(v.Str(), "#")] = sub
				case key == "$anchor":
					r.named["#"+v.Str()] = sub
				}
			}
		})
	}
	return r.named[strings.TrimSuffix(name, "#")]
}

// loops reports whether following ref can lead in a circle that rule forbids,
// which is Finite, Guarded or Acyclic.
func (r *references) loops(ref string, rule Rule) bool {
	if found, known := r.circular[ref]; known {
		return found
	}
	if r.circular == nil {
		r.circular = map[string]bool{}
	}
	r.circular[ref] = true // if it is met on the way
	r.circular[ref] = r.leadsToLoop(r.resolve(ref), rule)
	return r.circular[ref]
}

func (r *references) leadsToLoop(s jsonx.Value, rule Rule) bool {
	if !s.IsObject() {
		return false
	}
	r.work -= len(s)
	if r.work < 0 {
		return true
	}
	if ref := s.Get("$ref"); ref.IsString() && r.loops(ref.Str(), rule) {
		return true
	}
	next := subschemas(s)
	if rule != Acyclic {
		next = unavoidable(parseNode(s), rule)
	}
	return slices.ContainsFunc(next, func(sub jsonx.Value) bool { return r.leadsToLoop(sub, rule) })
}

// unavoidable lists the parts of n that do not end a recursion under rule.
func unavoidable(n *node, rule Rule) []jsonx.Value {
	if hasType(n.get("type"), "null") || n.get("nullable").Bool() {
		return nil
	}
	parts := items(n.get("allOf"))
	properties := parseNode(n.get("properties"))
	for _, name := range names(n.get("required")) {
		parts = append(parts, properties.get(name))
	}
	if n.get("minItems").Int() > 0 {
		parts = append(parts, n.get("items"))
	}
	branches := append(items(n.get("anyOf")), items(n.get("oneOf"))...)
	if rule == Guarded {
		parts = append(parts, n.get("additionalProperties"))
		// A value that is merely nullable ends a recursion; a wider union does not.
		if len(branches) == 2 && slices.ContainsFunc(branches, func(sub jsonx.Value) bool { return hasType(sub.Get("type"), "null") }) {
			return parts
		}
	} else if len(branches) > 1 {
		return parts
	}
	return append(parts, branches...)
}

// hoist arranges for the target of ref to be copied to $defs. It returns the
// reference to the copy, or "" if there is no room for one.
func (r *references) hoist(ref string) string {
	if !r.hoisted.hasAny(ref) {
		size := len(r.resolve(ref))
		if size > r.room {
			return ""
		}
		r.room -= size
		name := notPlain.ReplaceAllString(path.Base(ref), "") + "_" + strconv.Itoa(len(r.hoisted.keys)+1)
		for defs := r.tree.child("$defs"); defs != nil && defs.child(name) != nil; {
			name += "_"
		}
		r.hoisted.set(ref, jsonx.Quote(name))
	}
	return "#/$defs/" + r.hoisted.get(ref).Str()
}

var notPlain = regexp.MustCompile(`[^A-Za-z0-9]`)

func (p *pass) reference(n *node) {
	if !n.get("$ref").IsString() {
		return
	}
	ref := n.get("$ref").Str()
	switch {
	case p.refs.resolve(ref) == "":
		if p.has(LocalRefs) {
			p.loosen(n, "$ref", "the reference %.80q is external or dangling", ref)
		}
		return
	case p.has(Acyclic):
		if p.refs.loops(ref, Acyclic) {
			p.fault(Unfit, "$ref", "the recursive reference %.80q is not supported", ref)
		}
	case p.has(Finite|Guarded) && p.mayCloseLoop(ref) && p.refs.loops(ref, max(p.Rules&Finite, p.Rules&Guarded)):
		p.loosen(n, "$ref", "no optional property or array ends the recursion through the reference %.80q", ref)
		return
	}
	if p.staysPut(ref) {
		return
	}
	if p.has(TopRefs | DefsRefs) {
		p.fault(Equivalent, "$ref", "the reference %.80q does not point at an entry of $defs", ref)
	}
	if !p.rewriting {
		return
	}
	if moved := p.refs.hoist(ref); moved != "" {
		n.set("$ref", jsonx.Quote(moved))
	} else {
		p.loosen(n, "$ref", "the references point at too many overlapping parts")
	}
}

// mayCloseLoop rules out a reference that merely leads into the definitions, so
// that a loop is cut inside them and the outermost level survives.
func (p *pass) mayCloseLoop(ref string) bool {
	inDefinitions := len(p.path) > 0 && (strings.HasPrefix(p.path[0], ".$defs.") || strings.HasPrefix(p.path[0], ".definitions."))
	steps, _ := pointer(ref)
	return inDefinitions || len(steps) != 2 || !slices.Contains(definitionKeys, steps[0])
}

// staysPut reports whether no repair can move the target of ref.
func (p *pass) staysPut(ref string) bool {
	switch steps, ok := pointer(ref); {
	case !ok:
		return false
	case len(steps) == 0:
		return !p.has(noRootRefs)
	case len(steps) != 2 || steps[1] == "" || strings.Contains(steps[1], "/") && p.has(DefsRefs):
		return false
	default:
		return steps[0] == "$defs" || steps[0] == "definitions" && !p.has(DefsRefs)
	}
}

// addHoisted puts the copies that references now point at in the $defs of root.
func (p *pass) addHoisted(root jsonx.Value) jsonx.Value {
	if len(p.refs.hoisted.keys) == 0 {
		return root
	}
	defs := parseNode(root.Get("$defs"))
	for i := 0; i < len(p.refs.hoisted.keys); i++ { // a copy may add to the list
		ref := p.refs.hoisted.keys[i]
		target := p.refs.resolve(ref)
		if target.IsObject() {
			target = target.Without(definitionKeys...)
		}
		name := p.refs.hoisted.get(ref).Str()
		defs.set(name, p.child(".$defs."+name, target))
	}
	return root.With(defs.value(), "$defs")
}
