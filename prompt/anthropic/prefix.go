package anthropic

import (
	"iter"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A prefix is the part of a request that precedes a block.
type prefix codec.Prefix

// typeOf returns the type of a document or an opaque block, and otherwise "".
func typeOf(b *wire.Block) string {
	switch {
	case b.Kind == history.KindOpaque:
		return b.Name
	case b.Media != nil && !codec.IsImage(b.Media):
		return "document"
	}
	return ""
}

// backward yields the persistent blocks, including those inside results, newest
// first.
func (p prefix) backward() iter.Seq[*wire.Block] {
	return func(yield func(*wire.Block) bool) {
		for i := len(p.Messages) - 1; i >= 0; i-- {
			if !yieldBackward(p.Messages[i].Blocks, yield) {
				return
			}
		}
	}
}

func yieldBackward(blocks []wire.Block, yield func(*wire.Block) bool) bool {
	for i := len(blocks) - 1; i >= 0; i-- {
		if b := &blocks[i]; !b.Moving && (!yieldBackward(b.Content, yield) || !yield(b)) {
			return false
		}
	}
	return true
}

// newest returns the last block of a type, or nil.
func (p prefix) newest(typeName string) *wire.Block {
	for b := range p.backward() {
		if typeOf(b) == typeName {
			return b
		}
	}
	return nil
}

// awaitsServer reports whether some call of a tool that the server runs has no result yet.
func (p prefix) awaitsServer() bool {
	results := 0
	for b := range p.backward() {
		switch serverPart(typeOf(b), "").Kind {
		case claude.ServerResult:
			results++
		case claude.ServerCall:
			if results == 0 {
				return true
			}
			results--
		}
	}
	return false
}

// declares reports whether the provider may know a tool of the given name. It
// may know any name if there is a toolset, whose tools the request does not list.
func (p prefix) declares(name string) bool {
	if slices.ContainsFunc(p.Tools, func(t history.Tool) bool { return t.Name == name }) {
		return true
	}
	for _, t := range p.Tools {
		if own := jsonx.Value(t.Raw).Get("name"); t.Builtin && (!own.Exists() || own.Str() == name) {
			return true
		}
	}
	for b := range p.backward() {
		if b.Kind == history.KindOpaque && (b.Name == "tool_addition" || b.Name == "compaction") && defines(jsonx.Value(b.Raw), name) {
			return true
		}
	}
	return false
}

// defines reports whether a tool addition, or one of those in a summary, defines the named tool.
func defines(block jsonx.Value, name string) bool {
	for _, change := range block.Get("tool_changes").Items() {
		if defines(change, name) {
			return true
		}
	}
	return block.Get("tool", "definition", "name").Str() == name && name != ""
}

// lacksToolOf reports whether a change of tools refers to a tool that is not declared.
func (p prefix) lacksToolOf(change jsonx.Value) (name string, lacks bool) {
	name = change.Get("tool", "name").Str()
	return name, change.Get("tool", "type").Str() == "tool_reference" && !p.declares(name)
}
