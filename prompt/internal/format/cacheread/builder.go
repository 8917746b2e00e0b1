package cacheread

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A Builder makes an outline from a format's walk through a body. The format
// calls Start, and then adds the tools, the system prompt and the messages.
type Builder struct {
	Outline
	// model digests the server and the model, which key the whole cache.
	model digest.Sum
	// begun counts the sections that have begun.
	begun wire.Section
	// next has what the next block shares with the others of its message.
	next Block
	// speaker is the role that opened the newest turn.
	speaker history.Role
}

func newBuilder(model *wire.Model, body jsonx.Node) *Builder {
	b := &Builder{model: digest.Of(model.Issuer(), cmp.Or(ModelID(body), model.ID))}
	b.StripsThinking = model.Cache.StripsThinking
	elements := 0
	for _, member := range body.Members() {
		for range member.Items() {
			elements++
		}
	}
	// Most messages have one or two blocks. The bound is for arrays that hold none.
	b.Blocks = make([]Block, 0, min(8+elements*3/2, 1<<12))
	return b
}

// Start gives the format's vocabulary, and the body's settings that key the cache.
func (b *Builder) Start(v *Vocabulary, settings []wire.CacheSetting) {
	b.Vocabulary = v
	b.Settings = settings
}

// MarkEnd records a top-level marker, which the provider puts on the last block.
func (b *Builder) MarkEnd(marker jsonx.Value) {
	b.Managed = true
	b.MarksEnd = true
	b.TTL = TTL(marker)
}

// Hold records a member that refers to content which the provider holds. With
// continues, the earlier messages are among that content.
func (b *Builder) Hold(member string, continues bool) {
	b.Partial = true
	b.Held = member
	b.Continues = b.Continues || continues
}

// Reject notes a reason why the body is not in the format, unless err is nil.
func (b *Builder) Reject(err error) {
	if b.Foreign == nil {
		b.Foreign = err
	}
}

// RejectHere is like Reject, for the message that is being read.
func (b *Builder) RejectHere(problem string) {
	if b.Foreign == nil {
		b.Foreign = errors.New(b.next.Place.String() + ": " + problem)
	}
}

// Refuse rejects the body if an object has any of the keys, which tell of another format.
func (b *Builder) Refuse(object jsonx.Node, keys ...string) {
	for _, key := range keys {
		if object.Get(key).Exists() {
			b.Reject(fmt.Errorf("%q belongs to another format", key))
		}
	}
}

// MessageList returns the member that holds the messages, which has to be an array.
func (b *Builder) MessageList(body jsonx.Node, key string) jsonx.Node {
	list := body.Get(key)
	if !list.IsArray() {
		b.Reject(fmt.Errorf("it has no %q array", key))
	}
	b.List = list.Span
	return list
}

// begin opens every section up to the given one, each with its settings.
func (b *Builder) begin(section wire.Section) {
	for ; b.begun <= min(section, wire.SectionMessages); b.begun++ {
		opening := Block{Kind: KindSettings, Section: b.begun, Place: Whole("model"), Within: Whole("")}
		opening.Content = b.model.Int(int(b.begun))
		for _, s := range b.Settings {
			if s.From == b.begun {
				opening.Content += digest.Of(s.Path, s.Value) // in any order
				opening.Place = Whole(s.Path)
			}
		}
		b.Blocks = append(b.Blocks, opening)
	}
}

// Speak says where the following blocks are, and whose.
func (b *Builder) Speak(at Place, section wire.Section, role history.Role) {
	b.begin(max(section, wire.SectionTools))
	b.next = Block{Place: at, Section: b.begun - 1, Role: role, turn: b.next.turn}
}

// A Heading says what the blocks of a message have in common.
type Heading struct {
	Role  history.Role
	Label string
	// Opens says that the provider does not merge the message with the one before.
	Opens bool
	// Instructs says that the message is part of the system prompt, if only such messages precede it.
	Instructs bool
	// SameTurn says that the message is in the turn of the one before. See [Pairing].
	SameTurn bool
	// Uncached is that of each [Block].
	Uncached bool
}

// Follows reports whether the newest turn is that of the given role.
func (b *Builder) Follows(role history.Role) bool { return b.speaker == role }

// AddMessage starts an element of the list of messages.
func (b *Builder) AddMessage(at Place, message jsonx.Node, h Heading) {
	section := wire.SectionMessages
	if h.Instructs {
		section = wire.SectionSystem
	}
	b.Speak(at, section, h.Role)
	b.next.Label = h.Label
	b.next.Opens = h.Opens
	b.next.Uncached = h.Uncached
	if !h.SameTurn {
		b.next.turn++
		b.speaker = h.Role
	}
	b.Messages = append(b.Messages, Message{message.Span, h.Role})
	if !message.IsObject() && at.Index >= 0 {
		b.RejectHere("it is not an object")
	}
}

// Add appends a block, and returns it for the format to complete before it adds another.
func (b *Builder) Add(within Place, kind history.Kind, node jsonx.Node) *Block {
	b.Blocks = append(b.Blocks, b.next)
	block := &b.Blocks[len(b.Blocks)-1]
	block.Span = node.Span
	block.Read = node.Value
	block.Written = node.Sum
	block.Within = within
	block.Kind = kind
	block.Content, _ = b.sum(block, node, 0)
	if kind == history.KindText {
		block.Blank = IsBlank(cmp.Or(node.Get("text").Value, node.Value))
	}
	if kind == history.KindThinking {
		block.Opens = false
	} else {
		b.next.Opens = false
	}
	return block
}

// AddTool appends the definition of the named tool.
func (b *Builder) AddTool(at Place, name string, definition jsonx.Node) *Block {
	b.Speak(at, wire.SectionTools, "")
	block := b.Add(Whole(""), KindTool, definition)
	block.Name = name
	block.Content = block.Content.Text(name) // some definitions have their name only as a key
	block.Deferred = definition.Get("defer_loading").Bool()
	return block
}

// AddTyped appends a string, or a block that has a "type", and also returns the
// type. An empty string is no block.
func (b *Builder) AddTyped(within Place, node jsonx.Node) (*Block, string) {
	if node.Value == `""` {
		return new(Block), ""
	}
	typeName := "text"
	if !node.IsString() {
		typeName = node.Get("type").Str()
	}
	if typeName == "" {
		b.RejectHere(`a block has no "type"`)
	}
	return b.Add(within, b.Vocabulary.Kinds[typeName], node), typeName
}

// AddKeyed appends a block whose kind is told by the key of one of its members,
// and also returns that member.
func (b *Builder) AddKeyed(within Place, node jsonx.Node) (*Block, jsonx.Node) {
	var kind history.Kind
	var data jsonx.Node
	for key, member := range node.Members() {
		found := b.Vocabulary.Kinds[b.Vocabulary.key(key)]
		if found != "" && member.Exists() && (kind == "" || kind == history.KindText) {
			kind = found
			data = member
		}
	}
	if node.Get("thought").Bool() {
		kind = history.KindThinking
	}
	return b.Add(within, kind, node), data
}

// SkipLine takes a first line, which the cache does not read, out of the newest block's text.
func (b *Builder) SkipLine(line string) {
	block := &b.Blocks[len(b.Blocks)-1]
	rest := strings.TrimPrefix(cmp.Or(block.Get("text"), block.Value).Str(), line)
	node, _ := jsonx.ParseTree(string(jsonx.Quote(rest))) // it is valid
	block.Read = node.Value
	block.Content = node.Sum
	block.Written = node.Sum
	if rest == "" {
		b.Blocks = b.Blocks[:len(b.Blocks)-1]
	}
}

// MarkLast records a marker that follows the last block and is no part of it.
func (b *Builder) MarkLast(key string, marker jsonx.Value) {
	for i := range slices.Backward(b.Blocks) {
		if b.Blocks[i].Kind != KindSettings {
			b.mark(&b.Blocks[i], key, marker)
			return
		}
	}
	b.Markers++
}

func (b *Builder) mark(block *Block, key string, marker jsonx.Value) {
	b.Markers++
	block.Marker = `"` + key + `":` + string(marker)
	block.TTL = max(block.TTL, cmp.Or(TTL(marker), b.Vocabulary.TTL))
}

// TTL returns the lifetime that a marker names, or 0.
func TTL(marker jsonx.Value) time.Duration {
	text := marker.Get("ttl").Str()
	if text == "" {
		return 0
	}
	ttl, _ := time.ParseDuration(text) // anything else is the default
	return ttl
}

// IsBlank reports whether v is anything but a string with more than white space.
func IsBlank(v jsonx.Value) bool {
	if len(v) > 2 && v[0] == '"' && v[1] > ' ' && v[1] < 0x7f && v[1] != '\\' {
		return false // the usual case needs no decoding
	}
	return strings.TrimSpace(v.Str()) == ""
}

// finish sets aside what is not cached, and chains the digests of the rest.
func (b *Builder) finish() *Outline {
	b.begin(wire.SectionMessages)
	if slices.ContainsFunc(b.Blocks, func(block Block) bool { return block.Uncached || block.Deferred }) {
		b.setAside()
	}
	var prefix digest.Sum
	for i := range b.Blocks {
		block := &b.Blocks[i]
		block.CanMark = block.CanMark && !block.Blank
		block.Sum = block.Content.Text(string(block.Role)).Text(block.Label)
		if block.Kind != history.KindThinking || !b.StripsThinking {
			prefix = prefix.Sum(block.Sum).Bool(block.Opens)
		}
		block.Prefix = prefix
	}
	return &b.Outline
}

// setAside moves blocks to Aside, and each deferred tool to the block that loads it.
func (b *Builder) setAside() {
	all := b.Blocks
	b.Blocks = make([]Block, 0, len(all))
	deferred := map[string]*Block{}
	shown := 0 // the blocks of Aside from here on have no user message after them
	for i := range all {
		block := &all[i]
		if block.Uncached || block.Deferred {
			b.Aside = append(b.Aside, *block)
			deferred[block.Name] = block
			continue
		}
		for ; block.Role == history.RoleUser && shown < len(b.Aside); shown++ {
			b.Aside[shown].Uncached = false
		}
		for _, name := range block.loads {
			if tool := deferred[name]; tool != nil && tool.Deferred {
				delete(deferred, name)
				tool.Section = block.Section
				tool.Role = block.Role
				tool.turn = block.turn
				tool.Marker = ""
				tool.CanMark = false
				b.Blocks = append(b.Blocks, *tool)
			}
		}
		b.Blocks = append(b.Blocks, *block)
	}
}
