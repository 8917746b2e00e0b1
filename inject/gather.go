package inject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/stet/stet/internal/clip"
)

// Gather asks all modules at once and returns a Result for each, in the order in
// which they were added. The results are the caller's own, ready to be
// prompt.Input.Context. A module's failure is logged, and is an [*Error] in its
// Result.
//
// Gather waits no longer than the longest timeout. A deadline on ctx shortens
// every timeout, and the answers that came in time are still returned. Gather
// itself fails only if ctx is cancelled or a [Required] module fails.
func (r *Registry) Gather(ctx context.Context, turn Turn) ([]Result, error) {
	sources, _ := r.snapshot()
	calls := make([]*call, 0, len(sources))
	required, callCtx := errgroup.WithContext(ctx)
	for _, s := range sources {
		if !s.serves(turn.Agent) {
			continue
		}
		c := s.start(callCtx, turn)
		calls = append(calls, c)
		if s.required {
			// A required module is awaited separately, so that its failure ends the
			// other calls at once.
			required.Go(func() error {
				c.wait()
				if c.answer.err != nil && s.life.Err() == nil {
					return c.answer.err
				}
				return nil
			})
		}
	}
	for _, c := range calls {
		if !c.source.required {
			c.wait()
		}
	}
	err := required.Wait()
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, err
	}

	// Sources and grants are read again, since they may have changed meanwhile.
	current, revoked := r.snapshot()
	results := make([]Result, 0, len(calls)+len(revoked))
	for _, c := range calls {
		if slices.Contains(current, c.source) {
			results = append(results, r.collect(ctx, turn, c))
		}
	}
	for _, name := range revoked {
		results = append(results, Revoke(name))
	}
	return results, nil
}

// collect keeps the part of an answer that the source may say in this turn.
func (r *Registry) collect(ctx context.Context, turn Turn, c *call) Result {
	s, a := c.source, c.answer
	result := Result{Source: s.name, Took: a.took, Required: s.required, Revoked: c.revoked(), Skipped: a.skipped}
	result.Stands = s.oncePerTurn && !a.skipped && a.err == nil
	if a.err != nil {
		result.Err = a.err
		attrs := []slog.Attr{slog.String("conversation", turn.Conversation), slog.Any("error", a.err)}
		if a.err.Stack != "" {
			attrs = append(attrs, slog.String("stack", a.err.Stack))
		}
		r.warn(ctx, s, "no context from source", attrs...)
		return result
	}
	for _, in := range a.injections {
		if in.IsBlank() {
			continue
		}
		if err := s.check(in, result.Revoked); err != nil {
			r.warn(ctx, s, "injection dropped", slog.String("namespace", clip.Ellipsis(in.Namespace, 100)), slog.Any("error", err))
			continue
		}
		if in.Position == beforeUser {
			r.warnDeprecated(ctx, s)
		}
		if r.inScope(turn, in.Namespace) {
			result.Injections = append(result.Injections, in)
		}
	}
	return result
}

func (r *Registry) inScope(turn Turn, namespace string) bool {
	return turn.Channel == "" || namespace == turn.Channel || r.IsChannel == nil || !r.IsChannel(namespace)
}

func (r *Registry) warnDeprecated(ctx context.Context, s *source) {
	if _, warned := r.warned.LoadOrStore(s.name, true); warned {
		return
	}
	r.warn(ctx, s, fmt.Sprintf("[deprecated] %s injects at beforeUser, which still works. "+
		"Each request places that text anew, before the newest user message or last if there is none, "+
		"so it moves and breaks the prompt cache. "+
		"Use afterUser, which stays in the prompt unless PlacedEachCompile is set.", s.label))
}

func (r *Registry) warn(ctx context.Context, s *source, message string, attrs ...slog.Attr) {
	attrs = append([]slog.Attr{slog.String("source", s.name)}, attrs...)
	cmp.Or(r.Logger, slog.Default()).LogAttrs(ctx, slog.LevelWarn, message, attrs...)
}
