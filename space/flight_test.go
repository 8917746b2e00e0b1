//go:build go1.25

package space_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/space"
)

func TestCacheBuildsOnceForConcurrentCallers(t *testing.T) {
	for _, firstGivesUp := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			var c space.Cache
			var started atomic.Int32
			release := make(chan struct{})
			get := func(ctx context.Context, want error) {
				got, err := c.Get(ctx, key("x", "a"), func(ctx context.Context) (system.Section, error) {
					started.Add(1)
					select {
					case <-release:
						return system.Section{Name: "built"}, nil
					case <-ctx.Done():
						return system.Section{}, ctx.Err()
					}
				})
				if !errors.Is(err, want) || want == nil && got.Name != "built" {
					t.Errorf("got %q and %v, want error %v", got.Name, err, want)
				}
			}
			impatient, giveUp := context.WithCancel(t.Context())
			want := int32(1)
			if firstGivesUp {
				want++
				go get(impatient, context.Canceled)
				synctest.Wait()
			}
			for range 10 {
				go get(t.Context(), nil)
			}
			synctest.Wait()
			if !firstGivesUp {
				go get(impatient, context.Canceled)
				synctest.Wait()
			}
			giveUp()
			synctest.Wait()
			close(release)
			synctest.Wait()
			if started.Load() != want {
				t.Errorf("%d builds, want %d", started.Load(), want)
			}
		})
	}
}
