package mcpl

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"mime"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
)

// maxItems bounds the injections of an answer and the blocks of an injection,
// since a few bytes of JSON can ask for a struct or a log line each.
const maxItems = 256

// Inject calls the server's context hook, if it may observe or inject. It leaves
// the timeout to ctx, which a registry sets. An answer under an unknown or
// disabled feature set counts as empty.
func (s *Server) Inject(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
	inject.Declare(ctx, s.Terms())
	perms := s.permissions()
	if !slices.ContainsFunc(perms.grant, func(c Capability) bool { return covers("contextHooks.beforeInference", c) }) {
		return nil, nil
	}
	s.hooks.Add(1)
	defer s.hooks.Add(-1)
	result, err := send(ctx, s, MethodBeforeInference, s.question(turn, perms))
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return s.read(ctx, result)
}

// question returns as much of the turn as the server may know.
func (s *Server) question(turn inject.Turn, perms permissions) BeforeInferenceParams {
	params := BeforeInferenceParams{ids: idsOf(turn), Model: ModelInfo{ID: turn.Model, ContextWindow: turn.Window}}
	if s.config.Model != nil {
		params.Model = s.config.Model(turn.Model)
	}
	if params.Model.Capabilities == nil {
		params.Model.Capabilities = []string{}
	}
	if !perms.grant.allows(Observe) {
		return params
	}
	params.ContextTokens = turn.Tokens
	if turn.UserText != "" {
		params.UserMessage = &turn.UserText
	}
	if perms.recentMessages && turn.Past != nil {
		for _, m := range turn.Past.Recent {
			params.RecentMessages = append(params.RecentMessages, Message{Role: m.Role, Text: m.Text})
		}
	}
	return params
}

func idsOf(turn inject.Turn) ids {
	return ids{InferenceID: cmp.Or(turn.ID, rand.Text()), ConversationID: turn.Conversation, TurnIndex: turn.Index}
}

// read decodes a [BeforeInferenceResult] one injection at a time, so that a bad
// one costs only itself.
func (s *Server) read(ctx context.Context, result jsonx.Value) ([]inject.Injection, error) {
	if result == "" || result != "null" && !result.IsObject() {
		return nil, errors.New("unreadable answer: it is not an object")
	}
	perms := s.permissions() // as they are now, not as they were when the server was asked
	featureSet := result.Get("featureSet").Str()
	if err := perms.checkSet(featureSet); err != nil {
		s.log(ctx, slog.LevelDebug, "answer skipped", err)
		return nil, nil
	}
	list := result.Get("contextInjections")
	switch {
	case list.Exists() && !list.IsArray():
		return nil, errors.New("unreadable answer: contextInjections is not an array")
	case list.Index(maxItems) != "":
		return nil, fmt.Errorf("answer %w: it has over %d injections", inject.ErrTooLarge, maxItems)
	}
	var injections []inject.Injection
	for i, item := range list.Items() {
		in, err := readInjection(item, perms.grant)
		if err == nil {
			err = s.manifest.checkUse(featureSet, needs[in.Position])
		}
		if err != nil {
			s.log(ctx, slog.LevelWarn, "injection dropped", fmt.Errorf("contextInjections[%d]: %w", i, err))
			continue
		}
		injections = append(injections, in)
	}
	return injections, nil
}

func readInjection(item jsonx.Value, grant grant) (inject.Injection, error) {
	const absent = -1
	wire := ContextInjection{Position: absent}
	switch err := json.Unmarshal([]byte(item), &wire); {
	case err != nil:
		return inject.Injection{}, err
	case wire.Position == absent || wire.Content == nil:
		return inject.Injection{}, errors.New("it needs both a position and content")
	case !grant.allows(needs[wire.Position]):
		return inject.Injection{}, denied(needs[wire.Position], "is not granted")
	}
	text, media := wire.Content.convert()
	return inject.Injection{
		Namespace: wire.Namespace,
		Position:  wire.Position,
		Text:      text,
		Media:     media,
		Note:      wire.Position != inject.System,
	}, nil
}

const maxStubURIBytes = 2 << 10

// convert returns the text blocks joined by line breaks, and the media. A block
// that cannot be shown leaves a line that says so.
func (c Content) convert() (string, []inject.Media) {
	var lines []string
	var media []inject.Media
	for _, block := range c {
		if block.Type == "text" {
			if strings.TrimSpace(block.Text) != "" {
				lines = append(lines, block.Text)
			}
		} else if m, ok := block.media(); ok {
			media = append(media, m)
		} else {
			lines = append(lines, block.stub())
		}
	}
	return strings.Join(lines, "\n"), media
}

// media returns an image or recording given by its data, or an image on the web.
func (b Block) media() (inject.Media, bool) {
	if b.Disposition != "" || b.Type != "image" && b.Type != "audio" {
		return inject.Media{}, false
	}
	mimeType, _, err := mime.ParseMediaType(b.MIMEType)
	typed := err == nil && strings.HasPrefix(mimeType, b.Type+"/")
	if b.Data != "" {
		data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(b.Data, "=\r\n"))
		return inject.Media{Type: mimeType, Data: data}, typed && err == nil && len(data) > 0
	}
	if !typed {
		mimeType = "image/*"
	}
	u, err := url.Parse(b.URI)
	onWeb := err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != ""
	return inject.Media{Type: mimeType, URL: b.URI}, b.Type == "image" && onWeb
}

func (b Block) stub() string {
	kind := clip.Ellipsis(cmp.Or(b.Type, "untyped"), 40)
	switch {
	case b.Disposition != "": // a signed URI is a credential
		return fmt.Sprintf("[%s not shown: its server withholds it]", kind)
	case b.URI != "":
		return fmt.Sprintf("[%s not shown: %s]", kind, clip.Ellipsis(b.URI, maxStubURIBytes))
	case b.Type == "image" || b.Type == "audio":
		return fmt.Sprintf("[%s not shown: its data or MIME type is missing or invalid]", kind)
	}
	return fmt.Sprintf("[%s block not shown]", kind)
}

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
