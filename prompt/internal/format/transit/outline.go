package transit

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
)

// An Outline is a body as the provider's cache reads it.
type Outline struct {
	Blocks []Block
	// Markers counts the cache markers in the blocks.
	Markers int
	// Managed says that the body steers the cache by a top-level setting.
	Managed bool
	// Partial says that the provider holds some of the conversation.
	Partial bool
}

// A Kind says which part of a prompt a block is in.
type Kind uint8

// The kinds.
const (
	Setting Kind = iota // part of the cache key of all that follows
	Tool
	System
	Input // a message that is not the model's
	Reply
)

// A Place names a top-level member and, unless Index is negative, one of its elements.
type Place struct {
	Member string
	Index  int
}

func (p Place) String() string {
	if p.Index < 0 {
		return p.Member
	}
	return p.Member + "[" + strconv.Itoa(p.Index) + "]"
}

// A Block is the smallest thing that can end a cached prefix.
type Block struct {
	jsonx.Span
	Kind  Kind
	Place Place
	// Sum digests the block's bytes without any marker. A string has the same
	// Sum as a text block that holds it.
	Sum digest.Sum
	// Marker is the marker that the block has, as the text of an object's member.
	Marker  string
	CanMark bool
}

// Add appends a block.
func (o *Outline) Add(kind Kind, at Place, v jsonx.Span, canMark bool) {
	b := Block{Span: v, Kind: kind, Place: at, CanMark: canMark}
	b.Sum = o.sum(&b, v.Value).Int(int(kind))
	o.Blocks = append(o.Blocks, b)
}

// AddSettings appends the named members, whether or not the body has them.
func (o *Outline) AddSettings(body Body, names ...string) {
	for _, name := range names {
		o.Add(Setting, Place{name, -1}, body[name], false)
	}
}

// AddContent appends content that is a string, or a list of blocks that have a type.
func (o *Outline) AddContent(kind Kind, at Place, content jsonx.Span, canMark func(typeName string) bool) {
	if content.IsString() {
		o.Add(kind, at, content, canMark("text") && !IsBlank(content.Value))
	}
	for _, block := range content.Elements() {
		typeName := block.Get("type").Str()
		blank := strings.HasSuffix(typeName, "text") && IsBlank(block.Get("text"))
		o.Add(kind, at, block, canMark(typeName) && !blank)
	}
}

// MarkLast records a marker that follows the last block and is no part of it.
func (o *Outline) MarkLast(marker string) {
	o.Markers++
	for i := len(o.Blocks) - 1; i >= 0; i-- {
		if o.Blocks[i].Kind != Setting {
			o.Blocks[i].Marker = marker
			return
		}
	}
}

// IsBlank reports whether v is anything but a string with more than white space.
func IsBlank(v jsonx.Value) bool {
	if len(v) > 2 && v[0] == '"' && v[1] > ' ' && v[1] < 0x7f && v[1] != '\\' {
		return false // the usual case needs no decoding
	}
	return strings.TrimSpace(v.Str()) == ""
}

// sum digests a block or a list of blocks, and notes the markers that it meets on b.
func (o *Outline) sum(b *Block, v jsonx.Value) digest.Sum {
	var sum digest.Sum
	switch {
	case v.IsArray():
		for i, item := range v.Items() {
			if i > 0 { // a list of one block equals the block
				sum = sum.Int(i)
			}
			sum += o.sum(b, item)
		}
		return sum
	case !v.IsObject():
		return digest.Of("text", string(v))
	}
	for key, member := range v.Members() {
		switch {
		case IsMarker(key) && member.Exists():
			o.Markers++
			b.Marker = `"` + key + `":` + string(member)
		case IsMarker(key), key == "type" && strings.HasSuffix(string(member), `text"`):
		case key == "content" || key == "output" || key == "source":
			sum += digest.Of(key).Sum(o.sum(b, member))
		default:
			sum += digest.Of(key, string(member))
		}
	}
	return sum
}

// SharedMarkers returns wire.Conversation.Marked for a request.
func SharedMarkers(f Format, request jsonx.Value) []int {
	if !slices.ContainsFunc(markerKeys, func(key string) bool { return strings.Contains(string(request), key) }) {
		return nil
	}
	blocks := f.Outline(Index(jsonx.Span{Value: request})).Blocks
	var marked []int
	index := -1
	for i, b := range blocks {
		if b.Kind == Reply || i == len(blocks)-1 {
			break
		}
		if b.Kind == System || b.Kind == Input {
			index++
		}
		if b.Marker != "" {
			marked = append(marked, index)
		}
	}
	return slices.Compact(marked)
}
