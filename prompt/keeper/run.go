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

var errNoKeepAlive = errors.New("the provider takes no keep-alive for this model with these options")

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
	// Those that the cap holds back go as soon as the others are known to have hit.
	for began := time.Now(); k.start(ctx, now.Add(time.Since(began).Truncate(time.Second)), &sends); {
		sends.Wait()
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	for _, p := range k.pauses {
		if p.left > 0 && !p.sending && (next.IsZero() || p.due().Before(next)) {
			next = p.due()
		}
	}
	return next
}

// start begins to send each keep-alive that is due, and reports whether there was one.
func (k *Keeper) start(ctx context.Context, now time.Time, sends *sync.WaitGroup) bool {
	due := k.takeDue(now)
	for _, p := range due {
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
	return len(due) > 0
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

// reserve sets aside what p's keep-alive costs if it misses. If the cap has no room for
// that, p waits for the keep-alives that are being sent, or stops if they cannot make room.
func (k *Keeper) reserve(p *pause) bool {
	room := cmp.Or(k.MaxDollarsPerHour, defaultDollarsPerHour) - k.spent
	if p.miss > room {
		p.left = 0
		k.giveUp(p.id, "this hour's money would not cover a miss; raise MaxDollarsPerHour")
	}
	if p.miss > room-k.atRisk {
		return false
	}
	p.sending = true
	k.atRisk += p.miss
	return true
}

func (k *Keeper) send(ctx context.Context, p *pause) (wire.Usage, error) {
	warm, ok := p.request.Warm()
	switch {
	case k.Send == nil:
		return wire.Usage{}, errors.New("the Keeper has no Send function")
	case !ok:
		return wire.Usage{}, errNoKeepAlive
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
	var refusal *wire.ProviderError
	switch {
	case usage.Input > 0:
		dollars, _ := p.model.Cost(usage)
		k.spent += dollars
	case !errors.As(err, &refusal) && !errors.Is(err, errNoKeepAlive):
		k.spent += p.miss // it may have been billed
	}
	if err == nil || usage.CacheWrite > 0 {
		p.warmed = now
	}
	p.sending = false
	k.atRisk -= p.miss
	p.left--
	if err != nil {
		p.left = 0
	} else if k.pauses[p.id] == p {
		k.extend(p)
	}
}
