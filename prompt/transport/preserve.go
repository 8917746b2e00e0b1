package transport

import (
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/words"
)

// A preserver puts the host's own bytes back wherever the compiler wrote the
// same thing in another way.
type preserver struct {
	// keepMarkers counts a block with a cache marker as the same as one without.
	keepMarkers bool
	// keepArguments counts arguments that are no JSON object as the same as the
	// object that the compiler wraps them in.
	keepArguments bool
}

// keep returns fixed, with the host's bytes for each part that means the same
// as a part of host.
func (s preserver) keep(host, fixed jsonx.Value) jsonx.Value {
	var w jsonx.Writer
	switch {
	case host.IsArray() && fixed.IsArray():
		return s.keepItems(host, fixed)
	case host != "" && s.meaning(host) == s.meaning(fixed):
		return host
	case !host.IsObject() || !fixed.IsObject():
		return fixed
	}
	w.Open("{")
	for key, member := range fixed.Members() {
		w.Key(key).Lit(string(s.keep(host.Get(key), member)))
	}
	return w.Lit("}").Value()
}

func (s preserver) keepItems(host, fixed jsonx.Value) jsonx.Value {
	items, fixedItems := itemsOf(host), itemsOf(fixed)
	// Most items come back from the compiler byte for byte, and need no digest of their meaning.
	inHost, inBoth := map[jsonx.Value]bool{}, map[jsonx.Value]bool{}
	for _, item := range items {
		inHost[item] = true
	}
	for _, item := range fixedItems {
		inBoth[item] = inHost[item]
	}
	identify := func(item jsonx.Value) digest.Sum {
		if inBoth[item] {
			return digest.Of(string(item))
		}
		return s.meaning(item)
	}
	unused := map[digest.Sum][]int{} // the indexes of the host's items
	for i, item := range items {
		sum := identify(item)
		unused[sum] = append(unused[sum], i)
	}
	w := jsonx.Writer{Buf: make([]byte, 0, len(fixed))}
	w.Open("[")
	next := 0 // the host's item that a changed one most likely comes from
	for _, item := range fixedItems {
		sum := identify(item)
		if same := unused[sum]; len(same) > 0 {
			next = same[0]
			unused[sum] = same[1:]
			item = items[next]
		} else if next < len(items) {
			item = s.keep(items[next], item)
		}
		next++
		w.Open(string(item))
	}
	return w.Lit("]").Value()
}

func itemsOf(array jsonx.Value) []jsonx.Value {
	var items []jsonx.Value
	for _, item := range array.Items() {
		items = append(items, item)
	}
	return items
}

// meaning digests what v says to a provider. Key order, spacing and escapes make
// no difference, and content that is a string equals a list of one text block.
func (s preserver) meaning(v jsonx.Value) digest.Sum {
	var sum digest.Sum
	switch {
	case v.IsString():
		return digest.Of("string", strings.ReplaceAll(v.Str(), `\u003c`, "<")) // as the compiler escapes a tag
	case v.IsArray():
		for _, item := range v.Items() {
			if !s.keepMarkers || !item.Get("cachePoint").Exists() {
				sum = sum.Sum(s.meaning(item))
			}
		}
		return sum.Int('[')
	case !v.IsObject():
		return digest.Of(string(v))
	}
	for key, member := range v.Members() {
		switch {
		case s.keepMarkers && cacheread.IsMarker(key), key == "type" && member == `"message"`:
		case s.keepArguments && key == "arguments" && member.IsString():
			sum += digest.Of(key, wrapped(member.Str()))
		case (key == "content" || key == "output") && member.Len() == 1 && s.isPlainText(member.Index(0)):
			sum += digest.Of(key).Sum(s.meaning(member.Index(0).Get("text")))
		default:
			sum += digest.Of(key).Sum(s.meaning(member))
		}
	}
	return sum.Int('{')
}

// wrapped returns arguments as the compiler sends them.
func wrapped(args string) string {
	if _, err := jsonx.ParseObject(args); err == nil {
		return args
	}
	if strings.TrimSpace(args) == "" {
		return "{}"
	}
	return words.InvalidArgs(args)
}

// isPlainText reports whether block has a type, text, and nothing else that counts.
func (s preserver) isPlainText(block jsonx.Value) bool {
	found := 0
	for key, member := range block.Members() {
		switch {
		case key == "text", key == "type" && (member == `"text"` || member == `"input_text"`):
			found++
		case !s.keepMarkers || !cacheread.IsMarker(key):
			return false
		}
	}
	return found == 2
}

// meaningOfBlock is the meaning of a block without its marker.
func meaningOfBlock(block jsonx.Value) digest.Sum {
	s := preserver{keepMarkers: true}
	if s.isPlainText(block) {
		block = block.Get("text")
	}
	return s.meaning(block)
}
