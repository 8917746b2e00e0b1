//go:build go1.25

package inject_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stet/stet/inject"
)

// Time is virtual in these tests, and synctest fails one that leaves a goroutine behind.

// after answers with the turn's ID once d has passed, whatever its context says.
func after(d time.Duration) inject.Func {
	return func(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
		<-time.After(d)
		return []inject.Injection{{Text: turn.ID, Position: beforeUser}}, nil
	}
}

// waits answers as soon as it is too late.
var waits inject.Func = func(ctx context.Context, _ inject.Turn) ([]inject.Injection, error) {
	<-ctx.Done()
	return []inject.Injection{{Text: "late", Position: beforeUser}}, nil
}

// A hanger ignores its context until it is released.
type hanger struct {
	release chan struct{}
	calls   atomic.Int64
}

func (m *hanger) Inject(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
	m.calls.Add(1)
	<-m.release
	return []inject.Injection{{Text: turn.ID}}, nil
}

func TestOrderIsRegistrationOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.add("slow", after(3*time.Second))
		h.add("quick", after(time.Second))
		h.add("middle", after(2*time.Second))
		start := time.Now()
		h.want(inject.Turn{ID: "1"}, "slow:1", "quick:1", "middle:1")
		equal(t, time.Since(start), 3*time.Second)
	})
}

func TestTimeouts(t *testing.T) {
	for name, tt := range map[string]struct {
		declared time.Duration
		opt      inject.Option
		want     time.Duration
	}{
		"default":         {want: 15 * time.Second},
		"set":             {opt: inject.Timeout(time.Second), want: time.Second},
		"capped":          {opt: inject.Timeout(time.Hour), want: 30 * time.Second},
		"declared":        {declared: 5 * time.Second, want: 5 * time.Second},
		"declared capped": {declared: time.Hour, want: 30 * time.Second},
		"host wins":       {declared: 5 * time.Second, opt: inject.Timeout(time.Second), want: time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHost(t)
				h.add("m", declarer{waits, &inject.Terms{Timeout: tt.declared}}, tt.opt)
				start := time.Now()
				if err := h.want(inject.Turn{}, "m!")[0].Err; !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("Err = %v", err)
				}
				equal(t, time.Since(start), tt.want)
			})
		})
	}
}

func TestALateModuleTookItsOwnTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.add("slow", after(10*time.Second))
		h.add("late", after(time.Minute), inject.Timeout(time.Second))
		equal(t, h.want(inject.Turn{ID: "1"}, "slow:1", "late!")[1].Took, time.Second)
		<-time.After(time.Minute)
	})
}

func TestLateAnswerLandsNowhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.add("late", after(1500*time.Millisecond), inject.Timeout(time.Second))
		first := h.want(inject.Turn{ID: "1"}, "late!")
		h.want(inject.Turn{ID: "2"}, "late!") // the first answer arrives meanwhile
		<-time.After(time.Minute)
		equal(t, summarize(first), []string{"late!"})
		h.wantLogged("[deprecated]", 0)
	})
}

func TestHostDeadlineKeepsWhatCameInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.add("hangs", waits)
		h.add("panics", inject.Func(panics))
		h.add("late", after(3*time.Second))
		h.add("fine", says("x"))
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()
		start := time.Now()
		results, err := h.Gather(ctx, inject.Turn{})
		equal(t, err, nil)
		equal(t, time.Since(start), 2*time.Second)
		equal(t, summarize(results), []string{"hangs!", "panics!", "late!", "fine:x"})
		<-time.After(time.Minute)
	})
}

func TestCancellationFailsTheGather(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.add("m", waits)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		start := time.Now()
		for range 2 {
			if results, err := h.Gather(ctx, inject.Turn{}); results != nil || !errors.Is(err, context.Canceled) {
				t.Errorf("Gather = %v, %v", results, err)
			}
		}
		equal(t, time.Since(start), time.Second)
	})
}

func TestRequiredModuleFailsTheGatherAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.add("slow", waits, inject.Required())
		h.add("policy", fails(io.EOF), inject.Required())
		start := time.Now()
		results, err := h.Gather(t.Context(), inject.Turn{})
		var failure *inject.Error
		if results != nil || !errors.As(err, &failure) || failure.Source != "policy" || !errors.Is(err, io.EOF) {
			t.Errorf("Gather = %v, %v", results, err)
		}
		equal(t, time.Since(start), 0)
	})
}

func TestChangesDuringAGather(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		terms := new(inject.Terms)
		h := newHost(t)
		h.add("answered", after(0))
		h.add("running", waits, inject.Required())
		h.add("revoked", after(0))
		h.add("narrowed", declarer{after(0), terms})
		time.AfterFunc(time.Second, func() {
			h.Remove("answered")
			h.add("answered", says("new"))
			h.Revoke("revoked")
			terms.SetDenied(beforeUser)
			h.Remove("running")
		})
		start := time.Now()
		got := h.want(inject.Turn{ID: "1"}, "narrowed:", "revoked:")
		equal(t, time.Since(start), time.Second)
		equal(t, got[0].Revoked, []inject.Position{inject.System, beforeUser})
		equal(t, got[1], inject.Revoke("revoked"))
		h.wantLogged("[deprecated]", 0)
	})
}

func TestHungCallsDoNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung := &hanger{release: make(chan struct{})}
		h := newHost(t)
		h.add("hung", hung)
		for i := range 100 {
			err := h.want(inject.Turn{ID: "old"}, "hung!")[0].Err
			equal(t, errors.Is(err, inject.ErrStuck), i >= 8)
		}
		equal(t, hung.calls.Load(), 8)
		close(hung.release)
		h.want(inject.Turn{ID: "new"}, "hung:new")
	})
}

func TestCancelledCallsAreNotAHangUntilTheirTimeout(t *testing.T) {
	for name, end := range map[string]func(context.Context) (context.Context, context.CancelFunc){
		"cancelled": func(ctx context.Context) (context.Context, context.CancelFunc) {
			ctx, cancel := context.WithCancel(ctx)
			time.AfterFunc(time.Millisecond, cancel)
			return ctx, cancel
		},
		"host's deadline": func(ctx context.Context) (context.Context, context.CancelFunc) {
			return context.WithTimeout(ctx, time.Millisecond)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				hung := &hanger{release: make(chan struct{})}
				h := newHost(t)
				h.add("slow", after(2*time.Second))
				h.add("hung", hung)
				for range 20 {
					ctx, cancel := end(t.Context())
					_, _ = h.Gather(ctx, inject.Turn{})
					cancel()
				}
				h.want(inject.Turn{ID: "1"}, "slow:1", "hung!")
				if err := h.want(inject.Turn{ID: "2"}, "slow:2", "hung!")[1].Err; !errors.Is(err, inject.ErrStuck) {
					t.Errorf("after their timeout, the calls that hang give %v", err)
				}
				close(hung.release)
				h.want(inject.Turn{ID: "3"}, "slow:3", "hung:3")
			})
		})
	}
}

func TestBurstOfTimeoutsIsNotAHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t)
		h.add("m", inject.Func(func(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
			if turn.Index == 0 {
				<-ctx.Done()
				<-time.After(10 * time.Millisecond) // cleaning up
			}
			return []inject.Injection{{Text: "x"}}, nil
		}))
		var conversations sync.WaitGroup
		for range 50 {
			conversations.Go(func() {
				h.want(inject.Turn{Index: 0}, "m!")
				h.want(inject.Turn{Index: 1}, "m:x")
			})
		}
		conversations.Wait()
	})
}

func TestManyConversationsWithUnrulyModules(t *testing.T) {
	const conversations, turns = 200, 10
	synctest.Test(t, func(t *testing.T) {
		hung := &hanger{release: make(chan struct{})}
		second := inject.Timeout(time.Second)
		h := newHost(t)
		h.add("hangs", hung, second)
		h.add("panics", inject.Func(panics))
		h.add("waits", waits, second)
		h.add("sometimes late", inject.Func(func(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
			return after(time.Duration(turn.Index%3)*700*time.Millisecond)(ctx, turn)
		}), second)
		h.add("fine", after(time.Millisecond))

		var all sync.WaitGroup
		all.Go(func() {
			for range turns {
				h.add("stops", after(300*time.Millisecond))
				<-time.After(1700 * time.Millisecond)
				h.Remove("stops")
			}
		})
		var mu sync.Mutex
		answered := map[string]int{}
		for c := range conversations {
			all.Go(func() {
				<-time.After(time.Duration(c%20) * 37 * time.Millisecond)
				for i := range turns {
					turn := inject.Turn{Conversation: fmt.Sprint(c), Index: i, ID: fmt.Sprint(c, "/", i)}
					start := time.Now()
					results := h.gather(turn)
					if took := time.Since(start); took > time.Second {
						t.Errorf("turn %s took %v", turn.ID, took)
					}
					got := slices.Delete(summarize(results), 3, 4)[:4]
					equal(t, got, []string{"hangs!", "panics!", "waits!", "fine:" + turn.ID})
					for _, result := range results {
						for _, in := range result.Injections {
							equal(t, in.Text, turn.ID)
							mu.Lock()
							answered[result.Source]++
							mu.Unlock()
						}
					}
				}
			})
		}
		all.Wait()

		for _, name := range []string{"sometimes late", "stops"} {
			if n := answered[name]; n == 0 || n == conversations*turns {
				t.Errorf("%q answered in %d turns, want some but not all", name, n)
			}
		}
		if n := hung.calls.Load(); n > conversations+8 {
			t.Errorf("%d calls hang, want about one for each conversation at most", n)
		}
		h.wantLogged("[deprecated]", 3)
		close(hung.release)
		<-time.After(time.Minute)
	})
}
