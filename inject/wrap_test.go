package inject_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/inject"
)

func hangs(ctx context.Context, _ inject.Turn) ([]inject.Injection, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestWrappingKeepsTheSizeBudget(t *testing.T) {
	large := declarer{says(strings.Repeat("x", 70<<10)), &inject.Terms{MaxBytes: 1 << 20}}
	h := newHost(t)
	h.add("func", inject.Func(large.Inject))
	h.add("embedded", struct{ inject.Module }{large})
	h.add("limited", inject.Func(large.Inject), inject.MaxBytes(1000))
	results := h.gather(inject.Turn{})
	if results[0].Err != nil || results[1].Err != nil || !errors.Is(results[2].Err, inject.ErrTooLarge) {
		t.Errorf("got %v, %v and %v; want only the host's own limit to refuse", results[0].Err, results[1].Err, results[2].Err)
	}
}

func TestWrappingKeepsDeniedPositions(t *testing.T) {
	servers := map[string]declarer{"a": {says("one"), new(inject.Terms)}, "b": {says("two"), new(inject.Terms)}}
	servers["a"].terms.SetDenied(inject.AfterUser)
	h := newHost(t)
	h.add("m", inject.Func(func(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
		return servers[turn.Conversation].Inject(ctx, turn)
	}))
	results := h.want(inject.Turn{Conversation: "a"}, "m:")
	equal(t, results[0].Revoked, []inject.Position{inject.AfterUser, inject.System})
	h.want(inject.Turn{Conversation: "b"}, "m:two") // one tenant's terms are not another's
}

func TestWrappingKeepsTheTimeout(t *testing.T) {
	h := newHost(t)
	h.add("m", inject.Func(declarer{hangs, &inject.Terms{Timeout: time.Millisecond}}.Inject))
	if err := h.gather(inject.Turn{})[0].Err; !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "1ms") {
		t.Errorf("got %v", err)
	}
}

func TestAResultSaysHowLongItsModuleTookAndWhetherItIsRequired(t *testing.T) {
	const wait = 5 * time.Millisecond
	h := newHost(t)
	h.add("late", inject.Func(hangs), inject.Timeout(wait))
	h.add("slow", inject.Func(func(context.Context, inject.Turn) ([]inject.Injection, error) {
		time.Sleep(wait)
		return nil, nil
	}), inject.Required())
	h.add("skipped", says("x"), inject.OncePerTurn())
	r := h.gather(inject.Turn{})
	if r[0].Took < wait || r[1].Took < wait || r[2].Took != 0 || r[0].Required || !r[1].Required {
		t.Errorf("got %+v", r)
	}
}
