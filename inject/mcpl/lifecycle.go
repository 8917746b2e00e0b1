package mcpl

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/stet/stet/inject"
)

// An Inference is a request to the model that a server may be following. Only
// the first of its methods to be called has an effect, so Abort can be deferred.
type Inference struct {
	server *Server
	ids    ids
	open   atomic.Bool // the server is owed a last phase
}

// lifecycleParams hold no content.
type lifecycleParams struct {
	ids
	Phase string `json:"phase"`
	Usage Usage  `json:"usage,omitzero"`
}

// Start tells a server with [InferenceLifecycle] that the turn's inference has
// started. Give the turn an ID, so that the server can match it with its hook.
//
// Notifications are best effort: each has 5 seconds even if ctx is done, and one
// that cannot be sent is logged.
func (s *Server) Start(ctx context.Context, turn inject.Turn) *Inference {
	inference := &Inference{server: s, ids: idsOf(turn)}
	inference.open.Store(s.notify(ctx, lifecycleParams{ids: inference.ids, Phase: "started"}))
	return inference
}

// Complete reports that the model answered. A zero usage is left out.
func (i *Inference) Complete(ctx context.Context, usage Usage) { i.end(ctx, "completed", usage) }

// Abort reports that the host gave up on the inference.
func (i *Inference) Abort(ctx context.Context) { i.end(ctx, "aborted", Usage{}) }

// Fail reports that the inference ended in an error.
func (i *Inference) Fail(ctx context.Context) { i.end(ctx, "failed", Usage{}) }

func (i *Inference) end(ctx context.Context, phase string, usage Usage) {
	if i.open.Swap(false) {
		i.server.notify(ctx, lifecycleParams{ids: i.ids, Phase: phase, Usage: usage})
	}
}

// notify sends a phase if the grant allows it, and reports whether it does.
func (s *Server) notify(ctx context.Context, params lifecycleParams) bool {
	if !s.permissions().grant.allows(InferenceLifecycle) {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if _, err := send(ctx, s, methodLifecycle, params); err != nil {
		s.log(ctx, slog.LevelWarn, "lifecycle notification lost", err)
	}
	return true
}
