package inject

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
)

// A Registry holds a host's modules. One Registry serves any number of
// conversations and agents, and all its methods may be called concurrently.
//
// The zero Registry is ready to use. Set its fields before first use, and do not
// copy it afterwards.
type Registry struct {
	// Logger is told of failures, dropped injections and deprecated positions.
	// The default is [slog.Default].
	Logger *slog.Logger

	// IsChannel reports whether id names a channel that the host knows, open or
	// closed. In a turn with a Channel, an injection whose namespace is the id of
	// another channel is left out. If IsChannel is nil, nothing is left out.
	IsChannel func(id string) bool

	mu      sync.Mutex
	sources []*source // never edited in place, so that a gather can keep it
	revoked []string  // likewise

	warned sync.Map // names of the sources that got the deprecation line
}

// Add registers a module under a name, which the model sees as the source of its
// injections. Stored conversations know the source by that name, so keep it the
// same from run to run. The module takes part from the next gather on.
func (r *Registry) Add(name string, module Module, opts ...Option) error {
	if strings.TrimSpace(name) == "" {
		return errors.New("inject: a module needs a name")
	}
	s, err := newSource(name, module, opts)
	if err != nil {
		return fmt.Errorf("inject: adding %q: %w", name, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index(name) >= 0 {
		return fmt.Errorf("inject: adding %q: the name is taken: choose another, or call Remove first", name)
	}
	r.sources = append(slices.Clip(r.sources), s)
	if i := slices.Index(r.revoked, name); i >= 0 {
		r.revoked = slices.Concat(r.revoked[:i], r.revoked[i+1:])
	}
	return nil
}

// Remove stops the named module and reports whether it was registered. Its
// calls are cancelled, and gathers under way drop its answer. The model is then
// told that the module's state no longer holds, but the module's earlier text
// stays in the prompt.
func (r *Registry) Remove(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.remove(name)
}

// Revoke is like [Registry.Remove], and also takes all the source's text out of
// each conversation at its next request, at the cost of a cache break.
//
// Until the name is added again, every gather ends with a Result made by the
// function [Revoke]. The name need not be registered: after a restart, call
// Revoke again to reach the conversations that have been idle since.
func (r *Registry) Revoke(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remove(name)
	if !slices.Contains(r.revoked, name) {
		r.revoked = append(slices.Clip(r.revoked), name)
	}
}

// OnlyRequired returns a Registry of the modules that are [Required] at present,
// or nil if there are none. It serves a request that is to get no other context.
func (r *Registry) OnlyRequired() *Registry {
	sources, _ := r.snapshot()
	sources = slices.DeleteFunc(slices.Clone(sources), func(s *source) bool { return !s.required })
	if len(sources) == 0 {
		return nil
	}
	return &Registry{Logger: r.Logger, IsChannel: r.IsChannel, sources: sources}
}

func (r *Registry) remove(name string) bool {
	i := r.index(name)
	if i < 0 {
		return false
	}
	r.sources[i].stop()
	r.sources = slices.Concat(r.sources[:i], r.sources[i+1:])
	return true
}

func (r *Registry) index(name string) int {
	return slices.IndexFunc(r.sources, func(s *source) bool { return s.name == name })
}

func (r *Registry) snapshot() (sources []*source, revoked []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sources, r.revoked
}
