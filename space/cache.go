package space

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/prompt/system"
)

// A Key says whose index a [Cache] holds.
type Key struct {
	// Account is the account that owns the agent.
	Account string
	// Agent names the agent within the account.
	Agent string
	// Callables are the tools granted to the run, in any order.
	Callables []string
}

type cacheKey struct{ account, agent, callables string }

func (k Key) canonical() cacheKey {
	return cacheKey{k.Account, k.Agent, fmt.Sprintf("%q", slices.Compact(slices.Sorted(slices.Values(k.Callables))))}
}

// A Cache keeps indexes until the host invalidates them. The zero Cache is ready
// to use and safe for concurrent use. It must not be copied.
type Cache struct {
	// MaxEntries bounds the cache, which drops what was used least recently.
	// The default is 1024. Set it before the first use.
	MaxEntries int

	mu      sync.Mutex
	entries map[cacheKey]*cached
	uses    int64
}

// A cached is the place of one index.
type cached struct {
	building *semaphore.Weighted // guards section
	section  *system.Section     // nil until a build succeeds
	lastUse  int64               // guarded by Cache.mu
	stale    atomic.Bool
}

// Get returns the section for key, calling build if the cache has none. Callers
// that arrive during a build wait for its result. An error is not cached: the
// next caller builds again.
//
// A result that is invalidated while it is being built is discarded: Get builds
// again, for as long as ctx allows.
func (c *Cache) Get(ctx context.Context, key Key, build func(context.Context) (system.Section, error)) (system.Section, error) {
	for {
		entry := c.entry(key.canonical())
		if section, err := entry.get(ctx, build); err != nil || !entry.stale.Load() {
			return section, err
		}
	}
}

func (e *cached) get(ctx context.Context, build func(context.Context) (system.Section, error)) (system.Section, error) {
	if err := e.building.Acquire(ctx, 1); err != nil {
		return system.Section{}, err
	}
	defer e.building.Release(1)
	if e.section == nil {
		section, err := build(ctx)
		// A build that was cut short may have taken its memory for empty.
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return system.Section{}, err
		}
		e.section = &section
	}
	return *e.section, nil
}

func (c *Cache) entry(k cacheKey) *cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[cacheKey]*cached{}
	}
	if c.entries[k] == nil {
		if len(c.entries) >= fallback.Limit(c.MaxEntries, 1024) {
			byUse := func(a, b cacheKey) int { return cmp.Compare(c.entries[a].lastUse, c.entries[b].lastUse) }
			delete(c.entries, slices.MinFunc(slices.Collect(maps.Keys(c.entries)), byUse))
		}
		c.entries[k] = &cached{building: semaphore.NewWeighted(1)}
	}
	c.uses++
	c.entries[k].lastUse = c.uses
	return c.entries[k]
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
			entry.stale.Store(true)
			delete(c.entries, k)
		}
	}
}
