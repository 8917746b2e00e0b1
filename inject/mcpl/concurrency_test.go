//go:build go1.25

package mcpl_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stet/stet/inject/mcpl"
)

func TestSilentServerCostsFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent, other := connect(t, everything, mcpl.Config{}), connect(t, everything, mcpl.Config{})
		silent.during = func(ctx context.Context, _ string) error {
			<-ctx.Done()
			return ctx.Err()
		}
		equal(t, silent.modules.Add("other", other.Server), nil)

		start := time.Now()
		results, err := silent.modules.Gather(t.Context(), turn)
		if err != nil || !errors.Is(results[0].Err, context.DeadlineExceeded) || texts(results[1]) != "before,after" {
			t.Errorf("Gather = %+v, %v", results, err)
		}
		equal(t, time.Since(start), 5*time.Second)

		if err := silent.SetPolicy(t.Context(), withSystem); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("SetPolicy = %v", err)
		}
		equal(t, slices.Contains(silent.Grant(), mcpl.InjectSystem), false)
		silent.Start(t.Context(), turn)
		equal(t, silent.logged("lifecycle notification lost"), 1)
		equal(t, time.Since(start), 15*time.Second)
	})
}

func TestSlowReplyDoesNotUndoAReduction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := connect(t, everything, mcpl.Config{})
		reply := make(chan struct{})
		p.during = func(context.Context, string) error {
			<-reply
			return nil
		}
		var updates sync.WaitGroup
		for _, policy := range []mcpl.Policy{withSystem, without("*")} {
			updates.Go(func() { p.setPolicy(policy) })
			synctest.Wait()
		}
		for range 2 {
			equal(t, p.Grant(), nil)
			reply <- struct{}{}
			synctest.Wait()
		}
		updates.Wait()
		equal(t, p.Grant(), nil)
		if last := p.sent(mcpl.MethodUpdate)[2]; !strings.HasPrefix(last, `{"effectiveCapabilities":[],`) {
			t.Errorf("the server was last told %s", last)
		}
	})
}
