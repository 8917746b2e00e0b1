package cache

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A request is a body laid out in the order in which the provider caches it.
type request struct {
	model  wire.Model
	blocks []block
	tokens int
	// tail counts the tokens that follow the blocks and are never cached.
	tail int
	// held is the field, if any, that refers to content which the provider holds.
	held string
	// partial says that the messages continue a conversation which the provider holds.
	partial bool
	// explicit says that the body turns off the provider's own breakpoint.
	explicit bool
	// ttl is the lifetime of markers that name none, or 0.
	ttl time.Duration
	// stray locates markers on things that are outside the cached prefix.
	stray []string
	// known holds what was worked out about each block, by the digest of its JSON.
	known map[digest.Sum]*content
}

type section uint8

const (
	inHead section = iota
	inTools
	inSystem
	inMessages
)

type kind uint8

const (
	kindOther kind = iota
	kindSetting
	kindTool
	kindText
	kindMedia
	kindCall
	kindResult
	kindThinking
)

const (
	roleUser      = "user"
	roleAssistant = "assistant"
)

// A block is the smallest thing that can end a cached prefix, or a setting that
// is part of the key of all that follows. Every request of a format has the same
// settings in the same order; one left at its default is empty.
type block struct {
	*content
	place
	raw  jsonx.Value
	role string
	// label is anything else that the provider shows of the message, such as a name.
	label string

	sum digest.Sum // of the content and its speaker
	key digest.Sum // of the prefix that ends here
	end int        // tokens in that prefix
	ttl time.Duration

	section section
	kind    kind
	opens   bool // starts a message that the provider does not merge with the last
	marked  bool
}

func (b *block) equal(other *block) bool { return b.sum == other.sum && b.opens == other.opens }

// A place is a JSON path of the form list[index].field[part]. An index of -1 is left out.
type place struct {
	list, field string
	index, part int
}

func field(name string) place           { return place{list: name, index: -1, part: -1} }
func item(list string, index int) place { return place{list: list, index: index, part: -1} }

func (p place) in(field string, part int) place {
	p.field, p.part = field, part
	return p
}

func (p place) path() string {
	path := p.list
	if p.index >= 0 {
		path += "[" + strconv.Itoa(p.index) + "]"
	}
	if p.field != "" {
		path += "." + p.field
	}
	if p.part >= 0 {
		path += "[" + strconv.Itoa(p.part) + "]"
	}
	return path
}

// part returns the blocks of a section, without its settings.
func (r *request) part(s section) []block {
	start := 0
	for start < len(r.blocks) && (r.blocks[start].section != s || r.blocks[start].kind == kindSetting) {
		start++
	}
	end := start
	for end < len(r.blocks) && r.blocks[end].section == s {
		end++
	}
	return r.blocks[start:end]
}

// before returns the tokens that precede block i.
func (r *request) before(i int) int {
	if i == 0 {
		return 0
	}
	return r.blocks[i-1].end
}

// A reader builds a request.
type reader struct {
	*request
	meter   meter
	earlier map[digest.Sum]*content
	// deferred holds the tools that stay out of the prompt until it refers to them.
	deferred map[string]block

	// These apply to the next block that is added.
	section     section
	role, label string
	opens       bool
}

// read lays out a body. It reuses what is known from last, which may be nil.
func read(model wire.Model, count func(string) int, body []byte, last *request) (*request, error) {
	if model.Format == nil {
		return nil, fmt.Errorf("the model has no format; take one from a provider's package, as in anthropic.Model(%q)", model.ID)
	}
	v, err := codec.Parse(body)
	if err != nil {
		return nil, err
	}
	if catalog, ok := model.Format.(wire.Catalog); ok && model.ID == "" {
		if id := v.Get("model").Str(); id != "" {
			model = catalog.Model(strings.Clone(id))
		}
	}
	r := reader{request: &request{model: model}, meter: newMeter(model, count)}
	if last != nil && last.model.ID == model.ID {
		r.earlier = last.known
		r.blocks = make([]block, 0, len(last.blocks)+8)
	}
	r.known = make(map[digest.Sum]*content, len(r.earlier))

	top := membersOf(v)
	switch name := model.Format.Name(); name {
	case "anthropic":
		err = r.anthropic(top)
	case "bedrock":
		err = r.bedrock(top)
	case "gemini":
		err = r.gemini(top)
	case "openai-responses":
		err = r.responses(top)
	case "openai-chat":
		err = r.chat(top)
	default:
		return nil, fmt.Errorf("the cache of format %q is unknown", name)
	}
	if err != nil {
		return nil, fmt.Errorf("not a request in the %s format: %w", model.Format.Name(), err)
	}
	r.finish()
	return r.request, nil
}

// contentOf works out each distinct block once for as long as it is resent.
func (r *reader) contentOf(raw jsonx.Value) *content {
	id := digest.Of(string(raw))
	c := r.earlier[id]
	if c == nil {
		c = r.known[id]
	}
	if c == nil {
		c = newContent(raw, r.meter)
	}
	r.known[id] = c
	return c
}

func (r *reader) add(at place, k kind, raw jsonx.Value) {
	c := r.contentOf(raw)
	for _, name := range c.references {
		if tool, ok := r.deferred[name]; ok {
			delete(r.deferred, name)
			r.add(tool.place, kindTool, tool.raw)
		}
	}
	r.blocks = append(r.blocks, block{
		content: c, place: at, raw: raw, kind: k,
		section: r.section, role: r.role, label: r.label, opens: r.opens,
		sum:    c.digest.Text(r.role).Text(r.label),
		marked: c.hasMarker, ttl: c.markerTTL,
	})
	r.opens = false
}

// setting adds a part of the cache key. Spelling out a default is like omitting it.
func (r *reader) setting(path string, v jsonx.Value, defaults ...jsonx.Value) {
	form := canonical(v)
	if form == "null" || form == "{}" || form == "[]" || slices.Contains(defaults, form) {
		form, v = "", ""
	}
	sum := digest.Of(path, string(form))
	r.blocks = append(r.blocks, block{content: &content{digest: sum}, sum: sum, place: field(path), raw: v, kind: kindSetting, section: r.section})
}

func (r *reader) tool(at place, tool jsonx.Value) {
	if !tool.Get("defer_loading").Bool() {
		r.add(at, kindTool, tool)
		return
	}
	if r.deferred == nil {
		r.deferred = map[string]block{}
	}
	r.deferred[toolName(tool)] = block{place: at, raw: tool}
	if r.contentOf(tool).hasMarker {
		r.stray = append(r.stray, at.path())
	}
}

// mark puts a marker on the newest block that can take one.
func (r *reader) mark(marker jsonx.Value, can func(*block) bool) {
	if !marker.Exists() {
		return
	}
	for i := len(r.blocks) - 1; i >= 0; i-- {
		if b := &r.blocks[i]; b.kind != kindSetting && (can == nil || can(b)) {
			b.marked, b.ttl = true, max(b.ttl, ttlOf(marker))
			return
		}
	}
}

func markable(b *block) bool { return b.kind != kindThinking && !b.blank }

func ttlOf(marker jsonx.Value) time.Duration {
	ttl, _ := time.ParseDuration(marker.Get("ttl").Str()) // anything else is the default
	return ttl
}

// finish gives each block its key and its position in tokens.
func (r *reader) finish() {
	r.blocks = withoutThinking(r.blocks, r.strippedUpTo())
	var key digest.Sum
	role, hasTools := "", false
	for i := range r.blocks {
		b := &r.blocks[i]
		key = key.Sum(b.sum).Bool(b.opens)
		r.tokens += b.tokens
		if b.kind == kindTool && !hasTools {
			hasTools = true
			r.tokens += r.meter.toolPreamble
		}
		if b.kind != kindSetting && (b.opens || b.role != role) {
			role = b.role
			r.tokens += messageTokens
		}
		b.key, b.end = key, r.tokens
	}
	r.tokens += r.tail
}

// strippedUpTo returns the index before which the provider takes out all thinking:
// that of the user's last own block, on the models that do so, or else 0.
func (r *request) strippedUpTo() int {
	for i := len(r.blocks) - 1; i >= 0 && r.model.Cache.StripsThinking; i-- {
		if b := &r.blocks[i]; b.role == roleUser && b.kind != kindResult && b.kind != kindTool {
			return i
		}
	}
	return 0
}

// withoutThinking removes the thinking from the first n blocks, in place.
func withoutThinking(blocks []block, n int) []block {
	kept, opens := blocks[:0], false
	for _, b := range blocks[:n] {
		if opens = opens || b.opens; b.kind != kindThinking {
			b.opens, opens = opens, false
			kept = append(kept, b)
		}
	}
	return append(kept, blocks[n:]...)
}

func toolName(tool jsonx.Value) string {
	for _, name := range []jsonx.Value{tool.Get("name"), tool.Get("function", "name"), tool.Get("toolSpec", "name"), tool.Get("type")} {
		if name.IsString() {
			return name.Str()
		}
	}
	for key := range tool.Members() {
		return key
	}
	return ""
}
