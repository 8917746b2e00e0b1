package transport

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// repair fixes what the provider would refuse, and returns the faults that are
// gone. It compiles the request, and takes from the result as little as it can.
func (x *exchange) repair() []wire.Finding {
	host := x.sent
	faults := host.findings()
	if len(faults) == 0 {
		return nil
	}
	if host.outline.Partial && host.members["thread"].Exists() {
		// Compiled without the calls that the server holds, the results would become text.
		x.logger.Warn("stet: a request that continues a thread cannot be repaired", "findings", describe(faults))
		return nil
	}
	left := faults
	for _, try := range []func([]wire.Finding) (*attempt, error){host.repairMembers, host.repairWhole} {
		a, err := try(faults)
		if err != nil {
			x.logger.Warn("stet: the request cannot be repaired", "error", err, "findings", describe(faults))
			break
		}
		if len(a.faults) < len(left) {
			left = a.faults
			x.sent = a.repaired.withMarkersOf(host)
			x.compiled = a.compiled
			x.renames = a.renames
		}
		if len(left) == 0 {
			break
		}
	}
	if len(left) > 0 {
		x.logger.Warn("stet: the request has faults that cannot be repaired", "findings", describe(left))
	}
	repaired := slices.DeleteFunc(slices.Clone(faults), func(f wire.Finding) bool { return slices.Contains(left, f) })
	if len(repaired) > 0 {
		x.logger.Info("stet: the request was repaired", "findings", describe(repaired))
	}
	return repaired
}

// A compilation is a body that the compiler wrote.
type compilation struct {
	body     []byte
	compiled *prompt.Request
	renames  renames
}

// An attempt is a request that was repaired from a compilation, and the faults that remain.
type attempt struct {
	*compilation
	repaired *request
	faults   []wire.Finding
}

// repairWhole takes all of the compiler's request.
func (r *request) repairWhole([]wire.Finding) (*attempt, error) {
	fix, err := r.recompile(true)
	if err != nil {
		return nil, err
	}
	repaired, err := newRequest(r.model, fix.body)
	if err != nil {
		return nil, err
	}
	return &attempt{fix, repaired, repaired.findings()}, nil
}

// recompile imports and compiles r. Unless whole is set it leaves out the
// system prompt, which formats tend to re-encode, so that the host's own can be
// kept.
func (r *request) recompile(whole bool) (*compilation, error) {
	conv, err := r.format.Import(r.body)
	if err != nil {
		return nil, err
	}
	if !whole {
		conv.System = nil
	}
	// Nothing is injected, so there is no frame that the host's text could forge.
	for i := range conv.Tools {
		conv.Tools[i].Verbatim = true
	}
	for _, m := range conv.History {
		for i := range m.Blocks {
			m.Blocks[i].Verbatim = true
		}
	}
	c, in, err := r.importInto(conv)
	if err != nil {
		return nil, err
	}
	return r.compile(c, in)
}

// importInto is prompt.Import, for a compiler that cuts no result and places no marker.
func (r *request) importInto(conv wire.Conversation) (*prompt.Compiler, prompt.Input, error) {
	model := r.model
	model.Cache.Markers = 0
	conv.Model = model.ID // its replies are this model's, whatever alias the body uses
	conv.Params.CacheTTL = 0
	conv.Params.Extra = renameChoice(conv, model.Traits.ToolName)
	return prompt.Import(model, conv, prompt.MaxResultBytes(math.MaxInt32, escape.Text{}))
}

// unasked lists the members that a format may add, and that would change what the
// host gets back or which cache it reads.
var unasked = []string{"model", "stream", "stream_options", "prompt_cache_key"}

// compile makes the request that takes the place of r.
func (r *request) compile(c *prompt.Compiler, in prompt.Input) (*compilation, error) {
	compiled, err := c.Compile(in)
	if err != nil {
		return nil, err
	}
	var w jsonx.Writer
	w.Buf = append(make([]byte, 0, len(compiled.Body)), '{')
	for key, member := range jsonx.Value(compiled.Body).Members() {
		if !slices.Contains(unasked, key) {
			w.Key(key).Lit(string(member))
		}
	}
	for _, key := range unasked {
		if member := r.members[key]; member.Value != "" {
			w.Key(key).Lit(string(member.Value))
		}
	}
	return &compilation{w.Lit("}").Buf, compiled, findRenames(in, compiled)}, nil
}

// repairMembers takes from the compiler's request only the top-level members that are at
// fault. Repairing one member can put another at fault, so it goes on until no new member is blamed.
func (r *request) repairMembers(faults []wire.Finding) (*attempt, error) {
	fix, err := r.recompile(false)
	if err != nil {
		return nil, err
	}
	fixed := membersOf(jsonx.Span{Value: jsonx.Value(fix.body)})
	blamed := map[string]bool{}
	for key, member := range fixed {
		blamed[key] = fix.renames.occurIn(string(member.Value))
	}
	s := preserver{
		keepMarkers:   !slices.ContainsFunc(faults, isMarkerFault),
		keepArguments: !slices.ContainsFunc(faults, func(f wire.Finding) bool { return strings.HasSuffix(f.Path, ".arguments") }),
	}
	out := r
	for first := true; blame(blamed, faults) || first; first = false {
		next, err := newRequest(r.model, r.takeMembers(fixed, blamed, s))
		if err != nil {
			break
		}
		out = next
		faults = out.findings()
	}
	return &attempt{fix, out, faults}, nil
}

// blame adds the top-level member of each fault, and reports whether any is new.
func blame(blamed map[string]bool, faults []wire.Finding) bool {
	added := false
	for _, f := range faults {
		if path := splitPath(f.Path); len(path) > 0 && !blamed[path[0]] {
			blamed[path[0]] = true
			added = true
		}
	}
	return added
}

func splitPath(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

func isMarkerFault(f wire.Finding) bool {
	return slices.ContainsFunc(splitPath(f.Path), cacheread.IsMarker)
}

// takeMembers returns r's body with the blamed members as in fix, which has no system prompt.
func (r *request) takeMembers(fix members, blamed map[string]bool, s preserver) []byte {
	// The system prompt is a member of its own, or the first few messages.
	system := map[string]int{}
	for _, b := range r.outline.Blocks {
		if b.Section == wire.SectionSystem && b.Kind != cacheread.KindSettings {
			system[b.Place.Member] = b.Place.Index
		}
	}
	w := jsonx.Writer{Buf: make([]byte, 0, len(r.body)+roomToGrow)}
	w.Open("{")
	for _, key := range keysInOrder(r.members) {
		own, fixed := r.members[key].Value, fix[key].Value
		switch last, isSystem := system[key]; {
		case !blamed[key] || isSystem && last < 0:
			w.Key(key).Lit(string(own))
		case isSystem:
			w.Key(key).Lit(string(s.keep(own, prepend(own, last+1, fixed))))
		case fixed != "":
			w.Key(key).Lit(string(s.keep(own, fixed)))
		}
	}
	for _, key := range keysInOrder(fix) {
		if blamed[key] && r.members[key].Value == "" {
			w.Key(key).Lit(string(fix[key].Value))
		}
	}
	return w.Lit("}").Buf
}

// roomToGrow is how many bytes a repair adds at most, as a rule.
const roomToGrow = 4096

func keysInOrder(body members) []string {
	return slices.SortedFunc(maps.Keys(body), func(a, b string) int { return body[a].At - body[b].At })
}

// prepend returns the first n elements of the array front, followed by those of rest.
func prepend(front jsonx.Value, n int, rest jsonx.Value) jsonx.Value {
	w := jsonx.Writer{Buf: make([]byte, 0, len(rest)+roomToGrow)}
	w.Open("[")
	for i, item := range front.Items() {
		if i == n {
			break
		}
		w.Open(string(item))
	}
	for _, item := range rest.Items() {
		w.Open(string(item))
	}
	return w.Lit("]").Value()
}
