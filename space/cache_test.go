package space_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/space"
)

// builds reports whether getting key had to build.
func builds(t *testing.T, c *space.Cache, key space.Key) (built bool) {
	t.Helper()
	if _, err := c.Get(t.Context(), key, func(context.Context) (system.Section, error) {
		built = true
		return system.Section{}, nil
	}); err != nil {
		t.Fatal(err)
	}
	return built
}

func key(account, agent string, callables ...string) space.Key {
	return space.Key{Account: account, Agent: agent, Callables: callables}
}

func TestCacheKeyAndInvalidation(t *testing.T) {
	var c space.Cache
	keys := []space.Key{key("x", "a", "p", "q"), key("x", "a", "p q"), key("x", "a"), key("x", "b"), key("y", "a")}
	expect := func(rebuilt int) {
		t.Helper()
		for i, k := range keys {
			if got := builds(t, &c, k); got != (i < rebuilt) {
				t.Errorf("%+v: built %v", k, got)
			}
		}
	}
	expect(5)
	expect(0)
	if builds(t, &c, key("x", "a", "q", "p", "q")) {
		t.Error("the order of callables matters")
	}
	c.Invalidate("x", "a")
	expect(3)
	c.InvalidateAccount("x")
	expect(4)
}

func TestCacheDropsTheLeastRecentlyUsed(t *testing.T) {
	c := space.Cache{MaxEntries: 2}
	for _, agent := range []string{"a", "b", "a", "c"} {
		builds(t, &c, key("x", agent))
	}
	if builds(t, &c, key("x", "a")) || builds(t, &c, key("x", "c")) || !builds(t, &c, key("x", "b")) {
		t.Error("want a and c kept, and b dropped")
	}
}

func TestCacheKeepsNoFailure(t *testing.T) {
	var c space.Cache
	broken := errors.New("broken")
	if _, err := c.Get(t.Context(), key("x", "error"), func(context.Context) (system.Section, error) { return system.Section{}, broken }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := c.Get(ctx, key("x", "cancel"), func(context.Context) (system.Section, error) {
		cancel()
		return system.Section{Name: "partial"}, nil
	}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	func() {
		defer func() { _ = recover() }()
		_, _ = c.Get(t.Context(), key("x", "panic"), func(context.Context) (system.Section, error) { panic("in the host") })
	}()
	for _, agent := range []string{"error", "cancel", "panic"} {
		if !builds(t, &c, key("x", agent)) {
			t.Errorf("the %s was kept", agent)
		}
	}
}

func TestCacheNeverServesAnOvertakenBuild(t *testing.T) {
	var c space.Cache
	state := "old"
	build := func(context.Context) (system.Section, error) {
		read := state
		if state == "old" {
			state = "new"
			c.Invalidate("x", "a")
		}
		return system.Section{Name: read}, nil
	}
	for range 2 {
		if got, _ := c.Get(t.Context(), key("x", "a"), build); got.Name != "new" {
			t.Errorf("served %q", got.Name)
		}
	}
}

func TestCacheShowsEachWriterItsWrite(t *testing.T) {
	c := space.Cache{MaxEntries: 1}
	var version atomic.Int64
	var group sync.WaitGroup
	for g := range 8 {
		group.Add(1)
		go func() {
			defer group.Done()
			for range 200 {
				written := version.Add(1)
				c.Invalidate("x", "a")
				got, err := c.Get(t.Context(), key("x", "a", strconv.Itoa(g%2)), func(context.Context) (system.Section, error) {
					return system.Section{Name: strconv.FormatInt(version.Load(), 10)}, nil
				})
				if seen, _ := strconv.ParseInt(got.Name, 10, 64); err != nil || seen < written {
					t.Errorf("wrote %d, saw %d, error %v", written, seen, err)
				}
			}
		}()
	}
	group.Wait()
}
