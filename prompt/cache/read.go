package cache

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

const (
	maxBodyBytes = 516 << 20
	// rememberedBytes is how much of the items of earlier requests a reader keeps.
	rememberedBytes = 4 << 20
	// blockBytes is about what a block costs in memory beside its JSON.
	blockBytes = 256
)

// A reader lays out bodies, and remembers the items that it has seen.
type reader struct {
	// count returns the tokens in a text. If it is nil, they are estimated.
	count  func(string) int
	items  aging[*item]
	counts aging[int]
	// named is the model that the last body named, which the next one probably names too.
	named wire.Model
	// forgetsText says that the requests will be billed, and never diagnosed.
	forgetsText bool
}

// read lays out a body. If model has no ID, the one that the body names is looked up.
func (rd *reader) read(model wire.Model, body []byte) (*request, error) {
	if model.Format == nil {
		return nil, fmt.Errorf("the model %q has no format; take the model from a provider's package", model.ID)
	}
	if len(body) > maxBodyBytes {
		return nil, fmt.Errorf("the body has %d bytes; the limit is %d", len(body), maxBodyBytes)
	}
	v, err := jsonx.ParseObject(string(body))
	if err != nil {
		return nil, err
	}
	r, err := rd.layOut(model, string(v))
	if err != nil {
		return nil, fmt.Errorf("not a request in the %s format: %w", model.Format.Name(), err)
	}
	return r, nil
}

func (rd *reader) layOut(model wire.Model, body string) (*request, error) {
	b, err := rd.outline(model, body)
	if err != nil {
		return nil, err
	}
	rd.items.age(rememberedBytes)
	rd.counts.age(rememberedBytes)

	items := b.outline.Items
	b.detach()
	b.blocks = make([]block, 0, len(items)*5/4+8)
	seed := digest.Of(b.model.Issuer(), b.model.ID)
	for _, from := range items {
		id := seed.Int(int(from.Section)).Text(from.Path).Text(from.JSON)
		it, known := rd.items.get(id)
		if !known {
			it, err = newItem(b.format, from, rd.counter(b.outline.TokenScale))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", itemPath(from.Path, from.Index), err)
			}
			if !rd.forgetsText {
				it.JSON = strings.Clone(from.JSON)
			}
		}
		rd.items.put(id, it, it.bytes())
		b.bytes += it.bytes()
		b.add(it, from.Index)
	}
	b.finish()
	return b.request, nil
}

// outline starts a request, under the rules of the model that the body names if model has no ID.
func (rd *reader) outline(model wire.Model, body string) (*builder, error) {
	catalog, ok := model.Format.(wire.Catalog)
	if !ok || model.ID != "" {
		return newBuilder(model, body)
	}
	guess := model
	if rd.named.Format != nil && rd.named.Format.Name() == model.Format.Name() {
		guess = rd.named
	}
	b, err := newBuilder(guess, body)
	switch {
	case err != nil || b.outline.Model == guess.ID:
		return b, err
	case b.outline.Model == "":
		return newBuilder(model, body)
	}
	rd.named = catalog.Model(strings.Clone(b.outline.Model))
	return newBuilder(rd.named, body)
}

// counter returns the function that counts the tokens of a text.
func (rd *reader) counter(scale float64) func(string) int {
	if rd.count == nil {
		return func(text string) int { return scaled(estimate(text), scale) }
	}
	// A message is read again when its marker moves, and the host's count may be slow.
	return func(text string) int {
		id := digest.Of(text)
		tokens, known := rd.counts.get(id)
		if !known {
			tokens = max(rd.count(text), 0)
		}
		rd.counts.put(id, tokens, blockBytes)
		return tokens
	}
}

// A builder puts the blocks of one request in order.
type builder struct {
	*request
	format wire.CacheReader
	// opened counts the sections that have begun.
	opened wire.Section
	// deferred holds the tools that stay out of the prompt until a block loads them.
	deferred map[string]block
}

func newBuilder(model wire.Model, body string) (*builder, error) {
	format, ok := model.Format.(wire.CacheReader)
	if !ok {
		var err error
		if format, err = probe(model); err != nil {
			return nil, err
		}
	}
	outline, err := format.CacheOutline(body, &model)
	return &builder{request: &request{model: model, outline: outline}, format: format}, err
}

// detach makes the outline independent of the body.
func (b *builder) detach() {
	o := &b.outline
	o.Items = nil
	o.Model = strings.Clone(o.Model)
	o.Held = strings.Clone(o.Held)
	id := o.Model
	if id == "" {
		id = b.model.ID
	}
	o.Settings = slices.Concat([]wire.CacheSetting{{Path: "model", Value: string(jsonx.Quote(id))}}, o.Settings)
	for i := range o.Settings {
		o.Settings[i].Path = strings.Clone(o.Settings[i].Path)
		o.Settings[i].Value = strings.Clone(o.Settings[i].Value)
	}
}

// open begins every section up to the given one, each with its settings.
func (b *builder) open(section wire.Section) {
	for ; b.opened <= min(section, wire.SectionMessages); b.opened++ {
		sum := digest.Of("settings").Int(int(b.opened))
		if b.opened == wire.SectionTools {
			sum = sum.Text(b.model.Issuer())
		}
		for _, s := range b.outline.Settings {
			if s.From == b.opened {
				sum += digest.Of(s.Path, s.Value) // in any order
			}
		}
		b.blocks = append(b.blocks, block{content: &content{kind: kindSettings, digest: sum, sum: sum}, section: b.opened})
	}
}

func (b *builder) add(it *item, index int) {
	b.open(max(it.Section, wire.SectionTools))
	for i := range it.contents {
		c := &it.contents[i]
		next := block{content: c, index: index, section: b.opened - 1, opens: c.opensItem, marked: c.hasMarker, ttl: c.markerTTL}
		switch {
		case c.onlyMarker:
			b.mark(c.markerTTL, func(*block) bool { return true })
		case c.uncached || c.deferred:
			b.setAside(next)
		default:
			if c.role == history.RoleUser {
				b.tail = 0
			}
			b.load(&next)
			b.blocks = append(b.blocks, next)
		}
	}
}

// setAside takes a block that is outside the cached prefix.
func (b *builder) setAside(aside block) {
	if aside.marked {
		b.stray = append(b.stray, aside.path())
	}
	if aside.uncached {
		b.tail += aside.tokens
		return
	}
	if b.deferred == nil {
		b.deferred = map[string]block{}
	}
	b.deferred[aside.tool] = aside
}

// load adds the deferred tools that a block brings into the prompt.
func (b *builder) load(by *block) {
	for _, name := range by.loads {
		tool, ok := b.deferred[name]
		if !ok {
			continue
		}
		delete(b.deferred, name)
		spoken := *tool.content
		spoken.role = by.role
		b.blocks = append(b.blocks, block{content: &spoken, index: tool.index, section: by.section})
	}
}

// mark puts a marker on the newest block that can take one.
func (b *builder) mark(ttl time.Duration, can func(*block) bool) {
	for i := len(b.blocks) - 1; i >= 0; i-- {
		if last := &b.blocks[i]; last.kind != kindSettings && can(last) {
			last.marked = true
			last.ttl = max(last.ttl, ttl)
			return
		}
	}
}

// finish gives each block its key and its position in tokens.
func (b *builder) finish() {
	b.open(wire.SectionMessages)
	if b.outline.MarksEnd {
		b.mark(b.outline.TTL, markable)
	}
	b.blocks = withoutThinking(b.blocks, b.strippedUpTo())

	var key digest.Sum
	var role history.Role
	toolTokens := b.outline.ToolTokens
	for i := range b.blocks {
		next := &b.blocks[i]
		key = key.Sum(next.sum).Bool(next.opens)
		b.tokens += next.tokens
		if next.kind == kindTool {
			b.tokens += toolTokens
			toolTokens = 0
		}
		if next.kind != kindSettings && (next.opens || next.role != role) {
			role = next.role
			b.tokens += messageTokens
		}
		next.key = key
		next.end = b.tokens
	}
	b.tokens += b.tail
	b.replies = countReplies(b.blocks)
}
