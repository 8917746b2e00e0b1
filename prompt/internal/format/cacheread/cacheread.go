// Package cacheread holds what the formats share in implementing [wire.CacheReader].
package cacheread

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A Member is one member of an object.
type Member struct {
	Key   string
	Value jsonx.Value
}

// An Object holds an object's members, so that looking up several scans its text once.
type Object []Member

// ObjectOf returns the members of v.
func ObjectOf(v jsonx.Value) Object {
	object := make(Object, 0, 8)
	for key, value := range v.Members() {
		object = append(object, Member{key, value})
	}
	return object
}

// Get returns the named member.
func (o Object) Get(key string) jsonx.Value {
	for _, m := range o {
		if m.Key == key {
			return m.Value
		}
	}
	return ""
}

// Require returns an error unless the named member is an array.
func (o Object) Require(key string) error {
	if !o.Get(key).IsArray() {
		return fmt.Errorf("it has no %q array", key)
	}
	return nil
}

// Refuse returns an error if o has any of the keys, which tell of another format.
func (o Object) Refuse(keys ...string) error {
	for _, key := range keys {
		if o.Get(key).Exists() {
			return fmt.Errorf("%q belongs to another format", key)
		}
	}
	return nil
}

// AppendItems appends each element of an array, or a value that is no array as one item.
func AppendItems(items []wire.CacheItem, section wire.Section, path string, v jsonx.Value) []wire.CacheItem {
	if v.Exists() && !v.IsArray() {
		return append(items, wire.CacheItem{Section: section, Path: path, Index: -1, JSON: string(v)})
	}
	for i, element := range v.Items() {
		items = append(items, wire.CacheItem{Section: section, Path: path, Index: i, JSON: string(element)})
	}
	return items
}

// Message returns the members of an item that has to be an object.
func Message(item wire.CacheItem) (Object, error) {
	v := jsonx.Value(item.JSON)
	if !v.IsObject() {
		return nil, errors.New("it is not an object")
	}
	return ObjectOf(v), nil
}

// Speak gives all blocks one speaker. With opens, they start a message of their own.
func Speak(blocks []wire.CacheBlock, role history.Role, label string, opens bool) []wire.CacheBlock {
	for i := range blocks {
		blocks[i].Role = role
		blocks[i].Label = label
		blocks[i].Opens = opens && i == 0
	}
	return blocks
}

// TTL returns the lifetime that a marker names, or 0.
func TTL(marker jsonx.Value) time.Duration {
	ttl, _ := time.ParseDuration(marker.Get("ttl").Str()) // anything else is the default
	return ttl
}

// Typed reads content that is a string, a block with a "type", or a list of such blocks.
func (v *Vocabulary) Typed(path string, content jsonx.Value) ([]wire.CacheBlock, error) {
	switch {
	case content.IsString() && content != `""`:
		return []wire.CacheBlock{v.Block(path, history.KindText, content)}, nil
	case content.IsObject():
		block, err := v.typedBlock(path, content)
		return []wire.CacheBlock{block}, err
	}
	var blocks []wire.CacheBlock
	for i, element := range content.Items() {
		block, err := v.typedBlock(codec.Index(path, i), element)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

func (v *Vocabulary) typedBlock(path string, block jsonx.Value) (wire.CacheBlock, error) {
	name := block.Get("type").Str()
	if name == "" {
		return wire.CacheBlock{}, errors.New(`a block has no "type"`)
	}
	return v.Block(path, v.Kinds[name], block), nil
}

// Keyed reads a block whose kind is told by the key of one of its members.
func (v *Vocabulary) Keyed(path string, block jsonx.Value) wire.CacheBlock {
	var kind history.Kind
	for key, member := range block.Members() {
		found := v.Kinds[v.key(key)]
		if found != "" && member.Exists() && (kind == "" || kind == history.KindText) {
			kind = found
		}
	}
	return v.Block(path, kind, block)
}

// Tool reads the definition of the named tool.
func (v *Vocabulary) Tool(name string, definition jsonx.Value) wire.CacheBlock {
	block := v.Block("", "", definition)
	block.Tool = name
	block.Deferred = v.Deferral != "" && definition.Get(v.Deferral).Bool()
	return block
}

// Settings collects the settings that are part of a cache key.
type Settings struct {
	Vocabulary *Vocabulary
	List       []wire.CacheSetting
}

// Add lists a setting, unless it is absent or has one of the canonical values in defaults.
func (s *Settings) Add(from wire.Section, path string, value jsonx.Value, defaults ...jsonx.Value) {
	if !value.Exists() || slices.Contains(defaults, value) {
		return
	}
	form := (&normalizer{Vocabulary: s.Vocabulary}).normalize(value, path, false)
	if form != "{}" && form != "[]" && !slices.Contains(defaults, form) {
		s.List = append(s.List, wire.CacheSetting{Path: path, Value: string(form), From: from})
	}
}
