package transport

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// A fault is something that stet's rules say a provider would refuse. The rules may
// be out of date, so a fault is repaired only once the provider has refused the request.
type fault struct {
	wire.Finding
	// steps are those of the path, and kind is the same for faults that break one rule.
	steps []string
	kind  string
	// block is the one that has the fault, if any, and within the steps inside it.
	block  *block
	within []string
	// unpaired says that the fault is a mismatch of calls and results.
	unpaired bool
	problem  cacheread.Problem
}

var pathStep = regexp.MustCompile(`[^.\[\]]+`)

func (r *request) faults() []fault {
	blocks := map[string]*block{}
	for b := range r.blocks {
		blocks[strings.Join(pathStep.FindAllString(b.Path(), -1), ".")] = b
	}
	problems := map[wire.Finding]cacheread.Problem{}
	for _, m := range r.outline.Unpaired() {
		problems[m.Finding()] = m.Problem
	}
	findings, _ := r.format.Check([]byte(r.text), r.model) // the body is known to be an object

	var faults []fault
	for _, finding := range findings {
		f := fault{Finding: finding, steps: pathStep.FindAllString(finding.Path, -1)}
		if len(f.steps) == 0 || finding.Path == "model" && r.model.ID != "" { // the URL names it
			continue
		}
		for n := len(f.steps); n > 0 && f.block == nil; n-- {
			f.block, f.within = blocks[strings.Join(f.steps[:n], ".")], f.steps[n:]
		}
		f.kind = "in " + strings.Join(slices.DeleteFunc(slices.Clone(f.steps), isIndex), ".") // a copy, since it outlives the body
		if f.problem, f.unpaired = problems[finding]; f.unpaired {
			f.kind = f.Remedy
		}
		faults = append(faults, f)
	}
	return append(faults, r.repeatedRoles()...)
}

// sameRole is the kind of a fault that Check leaves out, since only some models of a server refuse it.
const sameRole = "same role"

func (r *request) repeatedRoles() (faults []fault) {
	messages := r.messages()
	for i := 1; i < len(messages) && r.model.Traits.Alternate && !r.isGemini(); i++ {
		m, last := messages[i], messages[i-1]
		if m.Role == last.Role && len(m.blocks) > 0 && m.Len() == 2 && last.Len() == 2 && m.blocks[0].Within.Member == r.content {
			finding := wire.Finding{Path: m.blocks[0].Place.String(), Problem: "two messages in a row have one role", Remedy: "merge them"}
			faults = append(faults, fault{Finding: finding, steps: []string{r.list, strconv.Itoa(i)}, kind: sameRole, block: m.blocks[0]})
		}
	}
	return faults
}

func isIndex(step string) bool { return strings.Trim(step, digits) == "" }

// A repairer makes the edits that cure some faults of a request.
type repairer struct {
	*editor
	renames renames
	notices []wire.Notice
	// badIDs has the call ids that are refused, or repeated.
	badIDs map[string]bool
	// removed has the blocks that are taken out.
	removed map[*block]bool
	// whole is the request as the compiler would write it, once that is needed.
	whole *request
}

// repair returns r with the chosen faults repaired as far as they can be. Each step
// reads what the last one wrote, since one repair may move or cure what another would edit.
func (r *request) repair(chosen func(fault) bool) (*repairer, error) {
	p := &repairer{editor: r.edit(), badIDs: map[string]bool{}}
	p.renames = renames{tools: map[string]string{}, params: map[string]string{}}
	faults := slices.DeleteFunc(r.faults(), func(f fault) bool { return !chosen(f) })
	for _, step := range []func([]fault){p.pair, p.cureAll, p.merge, p.respell} {
		p.removed, p.whole = map[*block]bool{}, nil
		step(faults)
		p.removeBlocks()
		next, err := p.withText(p.done())
		if err != nil {
			return nil, err
		}
		if next != p.request {
			p.editor = next.edit()
			faults = slices.DeleteFunc(next.faults(), func(f fault) bool { return !chosen(f) })
		}
	}
	return p, nil
}

func (p *repairer) cureAll(faults []fault) {
	changes := func() int {
		return len(p.splices) + len(p.lists) + len(p.removed) + len(p.badIDs) + len(p.renames.tools)
	}
	for _, f := range faults {
		if f.unpaired || f.kind == sameRole {
			continue
		}
		before := changes()
		if p.cure(f); changes() > before {
			p.notices = append(p.notices, noticeOfFault(f))
		}
	}
}

// merge moves the blocks of each message that repeats a role into the one before.
func (p *repairer) merge(faults []fault) {
	into := map[int]int{}
	for _, f := range faults {
		if f.kind != sameRole {
			continue
		}
		i := messageOf(f.block)
		first, merged := into[i-1]
		if !merged {
			first = i - 1
		}
		into[i] = first
		content := p.messages[i].Get(p.content)
		if content.IsString() {
			content = jsonx.Value("[" + p.textBlock(content) + "]")
		}
		p.add(p.messages[first].Span, p.content, false, string(content[1:len(content)-1]))
		p.replace(p.messages[i].Span, "")
		p.notices = append(p.notices, noticeOfFault(f))
	}
}

var (
	idKeys     = []string{"tool_use_id", "tool_call_id", "toolUseId", "call_id", "id"}
	schemaKeys = []string{"input_schema", "inputSchema", "parameters", "parametersJsonSchema", "parameters_json_schema"}
	// hostsChoice matches the settings that change what a reply means, or where it is kept. A refusal of one is the host's.
	hostsChoice = regexp.MustCompile(`(?i)tool_?choice|function_?call|format|schema|^store|retention|safe|guardrail|cached_?content|^model$|^stream$`)
)

// cure repairs a fault that is not one of pairing.
func (p *repairer) cure(f fault) {
	b, last := f.block, f.steps[len(f.steps)-1]
	marker := slices.IndexFunc(f.steps, cacheread.IsMarker)
	isPaired := b != nil && (b.Kind == history.KindCall || b.Kind == history.KindResult)
	switch {
	case marker >= 0 && f.steps[marker] == "cachePoint":
		p.replace(spanAt(p.root.Span, f.steps[:marker]), "")
	case marker >= 0:
		p.set(spanAt(p.root.Span, f.steps[:marker]), f.steps[marker], "")
	case last == "name" && len(f.within) <= 2 && (isPaired || b != nil && b.Kind == cacheread.KindTool):
		if sent := legal.Name(b.Name, p.model.Traits.ToolName); sent != b.Name {
			p.renames.tools[sent] = b.Name
		}
	case isPaired && slices.Contains(idKeys, last) && spanAt(b.Span, f.within).Str() == b.ID:
		p.badIDs[b.ID] = true
	case isPaired && strings.HasSuffix(f.Remedy, "it after the results"):
		p.displace(f)
	case b != nil && (b.Blank || b.Kind == history.KindThinking):
		p.removed[b] = true
	case b != nil && b.Kind == cacheread.KindTool:
		p.cureTool(f)
	case f.steps[0] == p.list && len(f.steps) > 1:
		if i, err := strconv.Atoi(f.steps[1]); err == nil && i < len(p.messages) {
			p.cureMessage(i, f)
		}
	case !isPromptMember(f.steps[0]) && !hostsChoice.MatchString(f.Path), f.steps[0] == "toolConfig" && p.root.Get("toolConfig").Value == "":
		if fixed := p.compiledWhole(); fixed != nil {
			p.adopt(p.root.Span, fixed.root.Value, f.steps)
		}
	case f.Path == "tools" && p.root.Get("tools").Value == "[]":
		p.set(p.root.Span, "tools", "")
	}
}

func isPromptMember(key string) bool {
	return slices.Contains([]string{
		"messages", "input", "contents", "system", "systemInstruction", "system_instruction", "instructions", "tools", "functions", "toolConfig",
	}, key)
}

// cureTool gives a tool the part of its definition that the compiler would send.
func (p *repairer) cureTool(f fault) {
	whole := p.compiledWhole()
	if whole == nil {
		return
	}
	name, steps := legal.Name(f.block.Name, p.model.Traits.ToolName), f.within
	for fixed := range whole.blocks {
		if fixed.Kind != cacheread.KindTool || fixed.Name != name {
			continue
		}
		// One part of a schema may refer to another.
		if i := slices.IndexFunc(steps, func(step string) bool { return slices.Contains(schemaKeys, step) }); i >= 0 {
			steps = steps[:i+1]
			maps.Copy(p.renames.params, schema.Renamed(schemaOf(f.block), schemaOf(fixed)))
			p.adopt(dataOf(f.block), dataOf(fixed).Value, []string{"strict"})
		}
		p.adopt(f.block.Span, fixed.Value, steps)
		return
	}
}

func schemaOf(tool *block) jsonx.Value {
	found := firstOf(dataOf(tool), schemaKeys...)
	return cmp.Or(found.Get("json"), found.Value)
}

// cureMessage repairs a fault in message i, or in where that stands.
func (p *repairer) cureMessage(i int, f fault) {
	m := &p.messages[i]
	ofRole := f.steps[len(f.steps)-1] == "role"
	opens := !slices.ContainsFunc(p.messages[:i], func(m message) bool { return !m.isSystem() })
	switch {
	case len(m.blocks) == 0 && (m.isReply() || m.Role == history.RoleUser):
		p.replace(m.Span, "")
	case m.isReply() && opens && (ofRole || p.isGemini()):
		p.addUserBlocks(i, p.textBlock(jsonx.Quote(words.OpeningTurn())))
	case m.isReply() && i == len(p.messages)-1 && (ofRole || len(f.steps) == 2):
		p.addUserBlocks(i+1, p.textBlock(jsonx.Quote(words.ClosingTurn())))
	case ofRole && m.Role == history.RoleUser && i > 0 && p.messages[i-1].opensWithResult():
		p.addMessages(i, p.encode(history.RoleAssistant, textOnly(words.ResultsReceived)))
	case ofRole && m.Role == "developer" && opens:
		p.set(m.Span, "role", `"system"`)
	case m.isSystem() && len(f.steps) == 2 && p.model.Traits.SystemMessages == wire.BeforeReply:
		p.moveBeforeReply(i)
	case m.isSystem() && ofRole:
		p.set(m.Span, "role", `"user"`)
	default:
		p.cureContent(i, f)
	}
}

// moveBeforeReply puts a system message between a user's message and the next reply.
func (p *repairer) moveBeforeReply(i int) {
	at, follows := i+1, i > 0 && p.messages[i-1].Role == history.RoleUser
	for ; at < len(p.messages) && !p.messages[at].isReply(); at++ {
		follows = follows || p.messages[at].Role == history.RoleUser
	}
	if !follows {
		p.addUserBlocks(at, p.textBlock(jsonx.Quote(words.ClosingTurn())))
	}
	p.replace(p.messages[i].Span, "")
	p.addMessages(at, string(p.messages[i].Value))
}

// cureContent compiles message i apart from the rest, and takes the faulty part from the result.
func (p *repairer) cureContent(i int, f fault) {
	m, start := p.messages[i], i
	for start > 0 && p.messages[start].opensWithResult() {
		start-- // results need their calls
	}
	var w jsonx.Writer
	w.Open("{")
	for key, member := range p.root.Members() {
		if !isPromptMember(key) {
			w.Key(key).Lit(string(member.Value))
		}
	}
	w.Key(p.list).Lit("[")
	for _, m := range p.messages[start : i+1] {
		w.Open(string(m.Value))
	}
	compiled := p.recompile(w.Lit("]}").Buf)
	if compiled == nil {
		return
	}
	shown := func(m message) []*block {
		return slices.DeleteFunc(slices.Clone(m.blocks), func(b *block) bool { return b.Blank || b.Kind == history.KindThinking })
	}
	own := shown(m)
	for _, fixed := range slices.Backward(compiled.messages()) {
		blocks := shown(fixed)
		if fixed.Role != m.Role || len(blocks) != len(own) || m.Role == cacheread.RoleTool && len(own) > 0 && blocks[0].ID != own[0].ID {
			continue
		}
		if n := slices.Index(own, f.block); n >= 0 {
			p.adopt(f.block.Span, blocks[n].Value, f.within)
		} else {
			p.adopt(m.Span, fixed.Value, f.steps[2:])
		}
		return
	}
}

func (p *repairer) compiledWhole() *request {
	if p.whole == nil {
		p.whole = p.recompile([]byte(p.text))
	}
	return p.whole
}

// recompile returns a body as the compiler would write it, or nil if it cannot.
func (r *request) recompile(body []byte) *request {
	conv, err := r.format.Import(body)
	if err != nil {
		return nil
	}
	for _, m := range conv.History {
		for i := range m.Blocks {
			m.Blocks[i].Verbatim = true // the host's text is not to be escaped
		}
	}
	model := r.model
	model.Cache.Markers, model.Window = 0, 0
	conv.Model = model.ID // its replies are this model's, whatever alias the body uses
	c, in, err := prompt.Import(model, conv, prompt.MaxResultBytes(math.MaxInt32, escape.Text{}))
	if err != nil {
		return nil
	}
	compiled, err := c.Compile(in)
	if err != nil {
		return nil
	}
	out, _ := r.withText(string(compiled.Body)) // the compiler writes an object
	return out
}

// removeBlocks takes out the removed blocks, and any message that is left with nothing.
func (p *repairer) removeBlocks() {
	for _, m := range p.messages {
		left := slices.ContainsFunc(m.blocks, func(b *block) bool { return !p.removed[b] })
		if !left && len(m.blocks) > 0 && !p.grown[m.At] {
			p.replace(m.Span, "")
		}
	}
	for b := range p.removed {
		holder := p.root.Span
		if b.Place.Member == p.list {
			holder = p.messages[messageOf(b)].Span
		} else if b.Place.Index < 0 && b.Within.Member == "" {
			p.set(holder, b.Place.Member, "")
			continue
		}
		p.remove(holder, b, b.Span)
	}
}
