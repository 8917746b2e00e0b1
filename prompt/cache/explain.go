package cache

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// A Break is a cache break: the place where a request stops repeating the
// previous request. The wording of Detail and Fix may change between releases.
type Break struct {
	// Cause is the likeliest reading of the difference.
	Cause Cause `json:"cause"`
	// Path locates the first difference, as in "messages[2].content[0].text". It is
	// in the later request or, for something that is gone, in the earlier one.
	Path string `json:"path"`
	// Before is an excerpt of the earlier request at that place, or empty if it has
	// nothing there. It is prompt text: escape it for display.
	Before string `json:"before"`
	// After is an excerpt of the later request at that place, or empty if it has
	// nothing there. It is prompt text too.
	After string `json:"after"`
	// Kept counts the tokens of the earlier request before that place.
	Kept int `json:"kept"`
	// Lost counts the tokens of the earlier request from that place on.
	Lost int `json:"lost"`

	// Detail says what changed.
	Detail string `json:"detail"`
	// Fix says how to avoid the break.
	Fix string `json:"fix"`
}

// String describes the break in a few lines that are safe to print on a terminal.
func (b Break) String() string {
	return fmt.Sprintf("%s at %s: %s (about %d tokens lost)\n  - %q\n  + %q\n  fix: %s",
		b.Cause, b.Path, b.Detail, b.Lost, b.Before, b.After, b.Fix)
}

// Explain returns the place where the request body next stops repeating
// previous, or nil if next begins with all of previous. If model has no ID, the
// model that each body names is looked up. The error is for a body that is not
// a request in the model's format.
func Explain(model wire.Model, previous, next []byte) (*Break, error) {
	var rd reader
	a, err := rd.read(model, previous)
	if err != nil {
		return nil, fmt.Errorf("cache: the earlier body: %w", err)
	}
	b, err := rd.read(model, next)
	if err != nil {
		return nil, fmt.Errorf("cache: the later body: %w", err)
	}
	return explain(a, b), nil
}

// shared returns the index of the first block, from start on, in which two requests differ.
func shared(prev, next *request, start int) int {
	i := start
	for i < len(prev.blocks) && i < len(next.blocks) && prev.blocks[i].equal(&next.blocks[i]) {
		i++
	}
	return i
}

// losesThinking reports whether the requests part at block i only because the
// provider takes out thinking, whether or not the host sent it again.
func losesThinking(prev, next *request, i int) bool {
	return i < len(prev.blocks) && prev.blocks[i].kind == history.KindThinking && next.strippedUpTo() >= i
}

// explain describes where next stops extending prev, if it does.
func explain(prev, next *request) *Break {
	i := commonBlocks(prev, next)
	if losesThinking(prev, next, i) {
		stripped := *prev
		stripped.blocks = withoutThinking(slices.Clone(prev.blocks), len(prev.blocks))
		prev = &stripped
		i = shared(prev, next, i)
	}
	// A request that continues what the provider holds may leave out the tools and system prompt too.
	bare := len(next.part(wire.SectionTools))+len(next.part(wire.SectionSystem)) == 0
	extends := func(i int) bool {
		if i == len(prev.blocks) {
			return true
		}
		b := &prev.blocks[i]
		return next.outline.Continues && (b.isMessage() || bare && b.kind != cacheread.KindSettings)
	}
	if extends(i) {
		return nil
	}
	kept := prev.before(i)
	if matchesTokens(next.model.Cache) && i < len(next.blocks) {
		kept += sharedPieces(&prev.blocks[i], &next.blocks[i])
	}
	// A cache key is often a digest of the tools and system prompt, which are then the cause.
	if onlyRouteChanged(prev, next, i) {
		if j := shared(prev, next, i+1); !extends(j) && (&change{prev: prev, next: next, at: j}).section() < wire.SectionMessages {
			i = j
		}
	}
	c := &change{prev: prev, next: next, at: i}
	v := c.diagnose()
	b := &Break{Cause: v.cause, Detail: v.detail, Fix: fixes[v.cause], Kept: kept, Lost: prev.tokens - prev.tail - kept}
	path, before, after := c.show(v.inside)
	b.Path = strings.Clone(path)
	b.Before = strings.Clone(before)
	b.After = strings.Clone(after)
	return b
}

// isMessage reports whether a block is in the list of messages, which may open with the system prompt.
func (b *block) isMessage() bool {
	return b.kind != cacheread.KindSettings && (b.section == wire.SectionMessages || b.section == wire.SectionSystem && b.index >= 0)
}

// onlyRouteChanged reports whether two requests differ at block i in nothing but the name of their cache.
func onlyRouteChanged(prev, next *request, i int) bool {
	if prev.blocks[i].kind != cacheread.KindSettings {
		return false
	}
	pairs := changedSettings(prev, next, prev.blocks[i].section)
	return len(pairs) > 0 && !slices.ContainsFunc(pairs, func(pair [2]wire.CacheSetting) bool { return !pair[0].Routes })
}

// sharedPieces returns the tokens with which two different blocks both begin.
func sharedPieces(a, b *block) int {
	tokens := 0
	for i := 0; a.role == b.role && i < min(len(a.pieces), len(b.pieces)) && a.pieces[i].sum == b.pieces[i].sum; i++ {
		tokens = a.pieces[i].tokens
	}
	return tokens
}
