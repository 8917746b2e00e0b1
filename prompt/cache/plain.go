package cache

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A plain reader serves for a format that is no [wire.CacheReader]. It learns
// the format's layout by having the format encode a request of known words.
type plain struct {
	// These are the keys that lead to each part of a body. They are nil if it has no such part.
	model, tools, system, messages []string
	// toolName leads from a tool to its name.
	toolName []string
	// content is the key of a message's blocks, and speaker that of its role.
	content, speaker string
	// roles translates the values of speaker.
	roles map[jsonx.Value]history.Role
	// markers are the keys that a cache marker adds to a block.
	markers []string
}

// The known words.
const (
	probeModel  = "probe-model"
	probeTool   = "probe_tool"
	probeSystem = "probe system"
	probeText   = "probe text"
)

func probe(model wire.Model) (wire.CacheReader, error) {
	model.ID = probeModel
	say := func(role history.Role, marked bool) wire.Message {
		return wire.Message{Role: role, Blocks: []wire.Block{{Kind: history.KindText, Text: probeText, Mark: marked}}}
	}
	encode := func(m wire.Message) jsonx.Value {
		return jsonx.Value(append(model.Format.AppendMessage([]byte("["), &model, &m), ']')).Index(0)
	}
	asked := say(history.RoleUser, false)
	envelope, err := model.Format.Envelope(&wire.Request{
		Model:    &model,
		System:   []wire.Block{{Kind: history.KindText, Text: probeSystem}},
		Tools:    []history.Tool{{Name: probeTool, Description: "A tool.", Schema: `{"type":"object"}`}},
		Messages: []wire.Message{asked},
	})
	if err != nil {
		return nil, fmt.Errorf("the format is no wire.CacheReader, and did not encode a sample: %w", err)
	}
	body := jsonx.Value(append(model.Format.AppendMessage(slices.Clone(envelope.Before), &model, &asked), envelope.After...))

	p := &plain{roles: map[jsonx.Value]history.Role{}}
	p.model, _ = locate(body, probeModel)
	p.messages, _ = locate(body, probeText)
	if p.system, _ = locate(body, probeSystem); slices.Equal(p.system, p.messages) {
		p.system = nil
	}
	var tool jsonx.Value
	p.tools, tool = locate(body, probeTool)
	p.toolName, _ = locate(tool, probeTool)

	question, answer := encode(asked), encode(say(history.RoleAssistant, false))
	for key, v := range question.Members() {
		switch other := answer.Get(key); {
		case strings.Contains(string(v), probeText):
			p.content = key
		case other.Exists() && other != v:
			p.speaker = key
			p.roles[v] = history.RoleUser
			p.roles[other] = history.RoleAssistant
		}
	}
	if _, ok := model.Format.(wire.Marker); ok {
		p.markers = addedKeys(question, encode(say(history.RoleUser, true)))
	}
	return p, nil
}

// locate returns the keys that lead to word, as far as the first array, and
// the element of that array which holds the word.
func locate(v jsonx.Value, word string) (keys []string, element jsonx.Value) {
	for key, member := range v.Members() {
		if strings.Contains(string(member), word) {
			keys, element = locate(member, word)
			return append([]string{key}, keys...), element
		}
	}
	for _, element := range v.Items() {
		if strings.Contains(string(element), word) {
			return nil, element
		}
	}
	return nil, ""
}

// addedKeys returns the keys that only the marked message has, apart from those that lead to its text.
func addedKeys(unmarked, marked jsonx.Value) []string {
	var added []string
	for key, v := range marked.Members() {
		if strings.Contains(string(v), probeText) {
			added = append(added, addedKeys(unmarked, v)...)
		} else if !strings.Contains(string(unmarked), string(jsonx.Quote(key))+":") {
			added = append(added, key)
		}
	}
	for _, v := range marked.Items() {
		added = append(added, addedKeys(unmarked, v)...)
	}
	return added
}

func (p *plain) CacheOutline(body string, _ *wire.Model) (wire.CacheOutline, error) {
	var o wire.CacheOutline
	top := jsonx.Value(body)
	if p.messages == nil || !top.Get(p.messages...).IsArray() {
		return o, fmt.Errorf("it has no %q array", strings.Join(p.messages, "."))
	}
	if p.model != nil {
		o.Model = top.Get(p.model...).Str()
	}
	for section, keys := range [...][]string{wire.SectionTools: p.tools, wire.SectionSystem: p.system, wire.SectionMessages: p.messages} {
		if keys == nil {
			continue
		}
		v := top.Get(keys...)
		from := wire.CacheItem{Section: wire.Section(section), Path: strings.Join(keys, "."), Index: -1, JSON: string(v)}
		if v.Exists() && !v.IsArray() {
			o.Items = append(o.Items, from)
		}
		for i, element := range v.Items() {
			from.Index = i
			from.JSON = string(element)
			o.Items = append(o.Items, from)
		}
	}
	return o, nil
}

func (p *plain) CacheBlocks(from wire.CacheItem) ([]wire.CacheBlock, error) {
	v := jsonx.Value(from.JSON)
	switch from.Section {
	case wire.SectionTools:
		tool := p.block("", v, "")
		tool.Tool = v.Get(p.toolName...).Str()
		return []wire.CacheBlock{tool}, nil
	case wire.SectionSystem:
		return []wire.CacheBlock{p.block("", v, history.RoleSystem)}, nil
	}

	role, known := p.roles[v.Get(p.speaker)]
	if !known {
		role = history.Role(v.Get(p.speaker).Str())
	}
	var blocks []wire.CacheBlock
	content := v.Get(p.content)
	if content.Exists() && !content.IsArray() {
		blocks = append(blocks, p.block(selector(p.content), content, role))
	}
	for i, element := range content.Items() {
		blocks = append(blocks, p.block(itemPath(selector(p.content), i), element, role))
	}
	// Whatever else a message holds is one more block.
	if rest := v.Without(p.content, p.speaker); rest != "{}" || blocks == nil {
		blocks = append(blocks, p.block("", v.Without(p.content), role))
	}
	blocks[0].Opens = true
	return blocks, nil
}

func (p *plain) block(path string, v jsonx.Value, role history.Role) wire.CacheBlock {
	b := wire.CacheBlock{Path: path, JSON: string(v), Role: role}
	var texts []string
	b.Canonical = string(p.canonical(v, &b.Marked, &texts))
	b.Text = strings.Join(texts, "\n")
	if b.Marked && b.Canonical == "{}" {
		b.Canonical = ""
	}
	return b
}

// canonical returns v in one spacing and without markers. A format may wrap text in
// order to mark it, so where there are markers a container of one value is that value.
func (p *plain) canonical(v jsonx.Value, marked *bool, texts *[]string) jsonx.Value {
	if v.IsString() {
		*texts = append(*texts, v.Str())
		return jsonx.Quote(v.Str())
	}
	if !v.IsObject() && !v.IsArray() {
		return v
	}
	var w jsonx.Writer
	var values []jsonx.Value
	w.Lit(string(v[:1]))
	keys, children := children(v)
	for i, child := range children {
		if keys != nil && slices.Contains(p.markers, keys[i]) {
			*marked = *marked || child.IsObject() || len(p.markers) == 1
			continue
		}
		if keys != nil {
			w.Key(keys[i])
		}
		values = append(values, p.canonical(child, marked, texts))
		w.Open(string(values[len(values)-1]))
	}
	if len(p.markers) > 0 && len(values) == 1 && values[0].IsString() {
		return values[0]
	}
	return w.Lit(string(v[len(v)-1:])).Value()
}
