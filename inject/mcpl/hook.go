package mcpl

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/stet/stet/inject"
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
	raw, err := send(ctx, s, MethodBeforeInference, s.question(turn, perms))
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.read(ctx, raw)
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
			params.RecentMessages = append(params.RecentMessages, Message{Role: string(m.Role), Text: m.Text})
		}
	}
	return params
}

func idsOf(turn inject.Turn) ids {
	return ids{InferenceID: cmp.Or(turn.ID, rand.Text()), ConversationID: turn.Conversation, TurnIndex: turn.Index}
}

// read decodes a [BeforeInferenceResult] one injection at a time, so that a bad
// one costs only itself.
func (s *Server) read(ctx context.Context, raw json.RawMessage) ([]inject.Injection, error) {
	result, err := jsonx.Parse(string(raw))
	switch {
	case err != nil:
		return nil, fmt.Errorf("unreadable answer: %w", err)
	case result.Exists() && !result.IsObject():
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
