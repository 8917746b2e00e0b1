package main

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/stet/stet/inject/mcpl"
)

const initializeResult = `{
	"protocolVersion": "2025-11-25",
	"serverInfo": {"name": "memory", "version": "1.0.0"},
	"capabilities": {"experimental": {"mcpl": {
		"version": "0.5",
		"contextHooks": {"beforeInference": {"observe": true, "inject": {"afterUser": true}}},
		"inferenceLifecycle": true,
		"featureSets": {"memory.recall": {
			"description": "Recalls facts about the user's message",
			"uses": ["contextHooks.beforeInference.observe", "contextHooks.beforeInference.inject.afterUser"]
		}}
	}}}
}`

var memories = []struct{ topic, fact string }{
	{"deploy", "Deploys are frozen on Fridays."},
	{"database", "The database is PostgreSQL 17."},
}

// A memoryServer recalls facts on the topics that the user mentions.
type memoryServer struct{ enabled bool }

// serve runs the server on standard input and output until the host hangs up.
func serve() {
	handler := jsonrpc2.HandlerWithError(new(memoryServer).handle)
	<-jsonrpc2.NewConn(context.Background(), newLines(os.Stdin, os.Stdout), handler).DisconnectNotify()
}

func (s *memoryServer) handle(ctx context.Context, conn *jsonrpc2.Conn, req *jsonrpc2.Request) (any, error) {
	switch {
	case req.Notif:
		return nil, nil
	case req.Params == nil:
		return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeInvalidParams, Message: "no params"}
	case req.Method == "initialize":
		return json.RawMessage(initializeResult), nil
	case req.Method == mcpl.MethodUpdate:
		var params mcpl.UpdateParams
		if err := json.Unmarshal(*req.Params, &params); err != nil {
			return nil, err
		}
		s.enabled = slices.Contains(params.Enabled, "memory.recall")
		return mcpl.UpdateResult{Accepted: true}, nil
	case req.Method == mcpl.MethodBeforeInference:
		var params mcpl.BeforeInferenceParams
		if err := json.Unmarshal(*req.Params, &params); err != nil {
			return nil, err
		}
		return s.recall(params.UserMessage), nil
	}
	return methodNotFound(ctx, conn, req)
}

func (s *memoryServer) recall(message *string) mcpl.BeforeInferenceResult {
	result := mcpl.BeforeInferenceResult{FeatureSet: "memory.recall", ContextInjections: []mcpl.ContextInjection{}}
	for _, m := range memories {
		if s.enabled && message != nil && strings.Contains(*message, m.topic) {
			result.ContextInjections = append(result.ContextInjections, mcpl.ContextInjection{
				Namespace: m.topic,
				Content:   mcpl.Content{{Type: "text", Text: m.fact}},
			})
		}
	}
	return result
}
