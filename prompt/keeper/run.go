package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stet/stet/prompt/wire"
)

// Run sends keep-alives as they fall due, until ctx is done. It returns once every
// call of Send has returned, and leaves no goroutine behind.
func (k *Keeper) Run(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var sends sync.WaitGroup
	defer sends.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			// Without its monotonic reading the time also counts a machine's sleep, as the provider does.
			k.start(ctx, time.Now().Round(0), &sends)
		}
	}
}

// Tick is for a host with its own clock or scheduler, in place of [Keeper.Run]. It
// sends the keep-alives that are due at now, and waits for their replies. It returns
// when the next one is due, or the zero time if none is.
func (k *Keeper) Tick(ctx context.Context, now time.Time) (next time.Time) {
	var sends sync.WaitGroup
	k.start(ctx, now, &sends)
	sends.Wait()

	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.pauses {
		if p.left > 0 && !p.sending && (next.IsZero() || p.due().Before(next)) {
			next = p.due()
		}
	}
	return next
}

// start begins to send each keep-alive that is due.
func (k *Keeper) start(ctx context.Context, now time.Time, sends *sync.WaitGroup) {
	for _, p := range k.takeDue(now) {
		sends.Add(1)
		go func() {
			defer sends.Done()
			usage, err := k.send(ctx, p)
			k.finish(p, now, usage, err)
			if err != nil && ctx.Err() == nil {
				k.giveUp(p.id, err.Error())
			}
		}()
	}
}

// takeDue returns the pauses whose keep-alive is due and within the cap, and forgets those
// whose cache has expired: a late keep-alive would pay to write the whole prompt.
func (k *Keeper) takeDue(now time.Time) []*pause {
	k.mu.Lock()
	defer k.mu.Unlock()
	var due []*pause
	for id, p := range k.pauses {
		switch {
		case p.sending:
		case now.After(p.expiry()):
			delete(k.pauses, id)
		case p.left > 0 && !now.Before(p.due()):
			due = append(due, p)
		}
	}
	if len(due) > 0 && now.Sub(k.hour) >= time.Hour {
		k.hour = now
		k.spent = 0
	}
	// The shortest pause is the likeliest to end, so it has first call on the money.
	slices.SortFunc(due, func(a, b *pause) int { return b.sent.Compare(a.sent) })
	return slices.DeleteFunc(due, func(p *pause) bool { return !k.reserve(p) })
}

// reserve sets aside the cost of p's keep-alive, or stops p if the cap does not allow it.
func (k *Keeper) reserve(p *pause) bool {
	if k.spent+p.dollars > cmp.Or(k.MaxDollarsPerHour, defaultDollarsPerHour) {
		p.left = 0
		k.giveUp(p.id, "this hour's money is spent; raise MaxDollarsPerHour")
		return false
	}
	k.spent += p.dollars
	p.sending = true
	return true
}

func (k *Keeper) send(ctx context.Context, p *pause) (wire.Usage, error) {
	warm, ok := p.request.Warm()
	switch {
	case k.Send == nil:
		return wire.Usage{}, errors.New("the Keeper has no Send function")
	case !ok:
		return wire.Usage{}, errors.New("the provider takes no keep-alive for this model with these options")
	}
	ctx, cancel := context.WithTimeout(ctx, margin)
	defer cancel()
	reply, err := k.Send(ctx, p.id, warm)
	if usage := reply.Usage; err == nil && usage.CacheRead < usage.Input/2 {
		err = fmt.Errorf("a keep-alive read only %d of its %d tokens from the cache", usage.CacheRead, usage.Input)
	}
	return reply.Usage, err
}

// finish records the outcome of the keep-alive that was sent at now.
func (k *Keeper) finish(p *pause, now time.Time, usage wire.Usage, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if usage.Input > 0 { // or else the estimate stands
		dollars, _ := p.request.Model().Cost(usage)
		k.spent += dollars - p.dollars
	}
	if err == nil || usage.CacheWrite > 0 {
		p.warmed = now
	}
	p.sending = false
	p.left--
	if err != nil {
		p.left = 0
	}
}
