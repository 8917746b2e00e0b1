package space

import (
	"container/list"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/prompt/system"
)

// A Key says whose index a [Cache] holds.
type Key struct {
	// Account is the account that owns the agent.
	Account string
	// Agent names the agent within the account.
	Agent string
	// Callables are the tools granted to the run, in any order. Nil, which grants
	// all, is a different key from an empty list.
	Callables []string
}

type cacheKey struct{ account, agent, callables string }

func (k Key) canonical() cacheKey {
	key := cacheKey{account: k.Account, agent: k.Agent}
	if k.Callables != nil {
		key.callables = fmt.Sprintf("%q", slices.Compact(slices.Sorted(slices.Values(k.Callables))))
	}
	return key
}

// A Cache keeps indexes until the host invalidates them. The zero Cache is ready
// to use and safe for concurrent use. It must not be copied.
type Cache struct {
	// MaxEntries bounds the cache, which drops what was used least recently.
	// The default is 1024. Set it before the first use.
	MaxEntries int

	mu      sync.Mutex
	entries map[cacheKey]*cached // built or being built
	recent  list.List            // the keys of built entries, newest first
}

// A cached is one build. Package singleflight cannot replace it: its waiters
// get a result even after Forget, and can give up only through DoChan, where a
// panic in the host's build ends the process.
type cached struct {
	done    chan struct{} // closed once section and err are set
	section system.Section
	err     error

	// Guarded by Cache.mu.
	stale bool // overtaken by an invalidation, or abandoned by its builder
	place *list.Element
}

// Get returns the section for key, calling build if the cache has none. Callers
// that arrive during a build share its result or its error. An error is not
// cached. If the caller that started a build gives up, another caller builds
// instead.
//
// A result that is invalidated while it is being built is discarded: Get builds
// again, for as long as ctx allows.
func (c *Cache) Get(ctx context.Context, key Key, build func(context.Context) (system.Section, error)) (system.Section, error) {
	k := key.canonical()
	for ctx.Err() == nil {
		entry, mine := c.claim(k)
		if mine {
			c.fill(ctx, k, entry, build)
		}
		select {
		case <-ctx.Done():
		case <-entry.done:
			c.mu.Lock()
			stale := entry.stale
			c.mu.Unlock()
			if !stale {
				return entry.section, entry.err
			}
		}
	}
	return system.Section{}, ctx.Err()
}

func (c *Cache) claim(k cacheKey) (entry *cached, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entry = c.entries[k]; entry != nil {
		if entry.place != nil {
			c.recent.MoveToFront(entry.place)
		}
		return entry, false
	}
	if c.entries == nil {
		c.entries = map[cacheKey]*cached{}
	}
	c.entries[k] = &cached{done: make(chan struct{})}
	return c.entries[k], true
}

func (c *Cache) fill(ctx context.Context, k cacheKey, entry *cached, build func(context.Context) (system.Section, error)) {
	abandoned := true // stays so if build panics
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		close(entry.done)
		switch {
		case entry.stale:
		case abandoned || entry.err != nil:
			entry.stale = abandoned
			c.remove(k)
		default:
			entry.place = c.recent.PushFront(k)
			if c.recent.Len() > fallback.Limit(c.MaxEntries, 1024) {
				c.remove(c.recent.Back().Value.(cacheKey))
			}
		}
	}()
	entry.section, entry.err = build(ctx)
	// A build that was cut short may have taken its memory for empty.
	abandoned = ctx.Err() != nil
}

func (c *Cache) remove(k cacheKey) {
	if place := c.entries[k].place; place != nil {
		c.recent.Remove(place)
	}
	delete(c.entries, k)
}

// Invalidate forgets an agent's indexes. Call it after each write to the agent's
// memory, tools or triggers.
func (c *Cache) Invalidate(account, agent string) {
	c.invalidate(func(k cacheKey) bool { return k.account == account && k.agent == agent })
}

// InvalidateAccount forgets the indexes of all of an account's agents.
func (c *Cache) InvalidateAccount(account string) {
	c.invalidate(func(k cacheKey) bool { return k.account == account })
}

func (c *Cache) invalidate(matches func(cacheKey) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for k, entry := range c.entries {
		if matches(k) {
			entry.stale = true
			c.remove(k)
		}
	}
}
