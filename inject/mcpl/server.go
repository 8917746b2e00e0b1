// Package mcpl makes an [inject.Module] of a server that speaks MCPL 0.5. MCPL
// is an extension of the Model Context Protocol (MCP) in which servers add
// context to a host's requests.
//
// The host keeps its own JSON-RPC connection and lends it as a [Conn]. It puts
// [HostManifest] in its initialize request, and passes the capabilities from the
// server's reply to [Connect]:
//
//	server, err := mcpl.Connect(ctx, "memory", conn, capabilities, mcpl.Config{})
//	...
//	err = modules.Add("memory", server)
//
// # Grants
//
// A server may do what it advertises and the host's [Policy] allows. The zero
// Policy allows everything but [InjectSystem]. A server without [Observe] is
// never sent the user's text. Each injection is checked against the grant as it
// stands when the answer arrives. An injection is dropped and logged if it is
// denied, unreadable, or at a position that its feature set does not list in
// its uses. The rest of the answer is kept.
//
// [Server.SetPolicy] changes the grant at any time. When a position is taken
// away, the text that the server put there is removed from each conversation at
// its next request.
//
// # What reaches the model
//
// A server's text is always escaped as untrusted, and its source is the name
// that the host gave the server. Injections are notes, which stay in the prompt
// when the server stops repeating them. Only injections at the system position
// are state, which ends when the server stops returning it. That position takes
// two permissions: InjectSystem in the Policy, and [inject.Grant] in the
// registry.
//
// # What is left to the host
//
// Push events, channels, tools and inference requests travel on the host's
// connection. [Server.Authorize] says whether to serve such a request.
package mcpl

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/jsonx"
)

// A Conn is the host's JSON-RPC 2.0 connection to one server.
type Conn interface {
	// Send sends a request and returns its result, or the server's error. For a
	// notification it returns nil once that is written. Send is called
	// concurrently and must return when ctx is done.
	Send(ctx context.Context, req Request) (json.RawMessage, error)
}

// A Request is a JSON-RPC request, less the id, which is the connection's to choose.
type Request struct {
	// Method is [MethodBeforeInference], [MethodUpdate] or "inference/lifecycle".
	Method string
	// Params is the JSON of the method's parameters.
	Params json.RawMessage
	// Notification is set if the request has no id and gets no answer.
	Notification bool
}

// Config holds the settings for one server. The zero Config is ready to use.
type Config struct {
	// Policy is the first policy. [Server.SetPolicy] replaces it.
	Policy Policy
	// Model describes the model that a turn names. By default a server is told its id
	// and its window.
	Model func(id string) ModelInfo
	// MaxAnswerBytes limits the JSON of a result. A longer result is not decoded
	// and fails with [inject.ErrTooLarge]. The default is 12 MiB. The Conn must
	// itself limit what it reads into memory.
	MaxAnswerBytes int
	// Logger is told of dropped injections, lost notifications and a degraded
	// server, and at the debug level of skipped answers. The default is [slog.Default].
	Logger *slog.Logger
}

const timeout = 5 * time.Second

// A Server is one connection to an MCPL server, as an [inject.Module]. It is made
// by [Connect] and is safe for concurrent use.
type Server struct {
	name     string
	conn     Conn
	config   Config
	manifest manifest
	terms    inject.Terms
	hooks    atomic.Int64        // calls of the context hook that are under way
	updating *semaphore.Weighted // keeps updates in order on the wire

	mu      sync.Mutex
	wanted  permissions // from the newest policy
	current permissions // the part of wanted that the server has acknowledged
}

// Connect tells an initialized server what it is granted, and waits up to 5
// seconds for its reply. The name is for logs and errors; use the same one in
// the registry. Capabilities is that member of the server's initialize result.
//
// The error wraps [ErrNotMCPL] or a [*RefusedError] if the server will not take
// part. The connection stays the host's to use and to close.
func Connect(ctx context.Context, name string, conn Conn, capabilities json.RawMessage, config Config) (*Server, error) {
	s := &Server{
		name:     name,
		conn:     conn,
		config:   config,
		terms:    inject.Terms{Kind: "MCPL server", Timeout: timeout},
		updating: semaphore.NewWeighted(1),
	}
	var err error
	switch {
	case conn == nil:
		err = errors.New("the connection is nil")
	case config.MaxAnswerBytes < 0:
		err = errors.New("MaxAnswerBytes is negative: leave it zero for the default")
	default:
		s.manifest, err = parseManifest(capabilities)
	}
	if err != nil {
		return nil, s.wrap(err)
	}
	if err := s.SetPolicy(ctx, config.Policy); err != nil {
		return nil, err
	}
	return s, nil
}

// SetPolicy replaces the policy and tells the server, waiting up to 5 seconds.
//
// Permissions that a valid policy removes are gone at once, even for answers
// under way and even if SetPolicy fails. Permissions that it adds apply only
// after the server's reply. If the server refuses, the error wraps a
// [*RefusedError] and the server keeps nothing but [Tools] until it accepts a
// policy.
func (s *Server) SetPolicy(ctx context.Context, policy Policy) error {
	if err := policy.validate(); err != nil {
		return s.wrap(err)
	}
	wanted := policy.apply(s.manifest)
	s.mu.Lock()
	s.wanted = wanted
	s.setCurrent(s.current)
	s.mu.Unlock()
	if err := s.update(ctx); err != nil {
		return s.wrap(fmt.Errorf("%s: %w", MethodUpdate, err))
	}
	return nil
}

// update offers the server the newest policy, which may be newer than the caller's.
func (s *Server) update(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := s.updating.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.updating.Release(1)

	s.mu.Lock()
	offered := s.wanted
	s.mu.Unlock()
	raw, err := send(ctx, s, MethodUpdate, offered.update(s.manifest))
	if err != nil {
		return err
	}
	result := UpdateResult{Accepted: true} // a bare reply is an acknowledgement
	if err := json.Unmarshal([]byte(cmp.Or(raw, "{}")), &result); err != nil {
		return err
	}
	if unavailable := raw.Get("unavailableFeatures"); unavailable.Len() > 0 || raw.Get("mode").Str() == "degraded" {
		s.log(ctx, slog.LevelWarn, "server is degraded under its grant", fmt.Errorf("unavailableFeatures: %.1000s", unavailable))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if !result.Accepted {
		s.setCurrent(s.current.intersect(Policy{EnabledCapabilities: []Capability{Tools}}.apply(s.manifest)))
		return &RefusedError{Fallback: result.Fallback, Reason: result.Reason}
	}
	s.setCurrent(offered)
	return nil
}

// setCurrent puts as much of p in force as the newest policy allows. s.mu is held.
func (s *Server) setCurrent(p permissions) {
	s.current = p.intersect(s.wanted)
	var denied []inject.Position
	for position, c := range needs {
		if !s.current.grant.allows(c) {
			denied = append(denied, position)
		}
	}
	s.terms.SetDenied(denied...)
}

func (s *Server) permissions() permissions {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// Grant returns the capabilities that the server has now.
func (s *Server) Grant() []Capability { return slices.Clone(s.permissions().grant) }

// Terms implements [inject.Declarer]: a timeout of 5 seconds, and the positions
// that the grant lacks.
func (s *Server) Terms() *inject.Terms { return &s.terms }

// Authorize reports whether the host may serve a request from the server that
// needs c and is labelled with featureSet. Only push events and inference
// requests must have a label. A feature set serves only for the capabilities that
// it lists in its uses. The error is an [*Error] to send back.
//
// A hook must not cause an inference, and the host cannot tell which requests
// come from a hook. So inference requests are denied while any hook of this
// server is running.
func (s *Server) Authorize(c Capability, featureSet string) error {
	perms := s.permissions()
	infers := covers(InferenceRequest, c)
	switch {
	case !perms.grant.allows(c):
		return denied(c, "is not granted")
	case infers && s.hooks.Load() > 0:
		return denied(c, "is not available while a context hook is running")
	case featureSet != "" || infers || c == PushEvents:
		return cmp.Or(perms.checkSet(featureSet), s.manifest.checkUse(featureSet, c))
	}
	return nil
}

func denied(c Capability, why string) error {
	return &Error{codeCapabilityDenied, fmt.Sprintf("%s %s", c, why), ErrorData{Capability: c}}
}

type anyParams interface {
	BeforeInferenceParams | UpdateParams | lifecycleParams
}

// send returns the server's result, which is empty for a notification.
func send[P anyParams](ctx context.Context, s *Server, method string, params P) (jsonx.Value, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return "", err
	}
	raw, err := s.conn.Send(ctx, Request{Method: method, Params: encoded, Notification: method == methodLifecycle})
	switch limit := fallback.Limit(s.config.MaxAnswerBytes, 12<<20); {
	case err != nil || len(raw) == 0:
		return "", err
	case len(raw) > limit:
		return "", fmt.Errorf("answer %w: %d bytes, and Config.MaxAnswerBytes is %d", inject.ErrTooLarge, len(raw), limit)
	}
	result, err := jsonx.Parse(string(raw))
	if err != nil {
		return "", fmt.Errorf("unreadable answer: %w", err)
	}
	return result, nil
}

func (s *Server) wrap(err error) error { return fmt.Errorf("MCPL server %q: %w", s.name, err) }

func (s *Server) log(ctx context.Context, level slog.Level, message string, err error) {
	cmp.Or(s.config.Logger, slog.Default()).LogAttrs(ctx, level, message, slog.String("source", s.name), slog.Any("error", err))
}
