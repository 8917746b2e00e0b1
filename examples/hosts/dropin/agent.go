// Package dropin holds one small agent, written with each of the official SDKs and with
// eino, fantasy and langchaingo. Each keeps its own messages and its own tool
// loop, and none imports stet. One line puts stet under any of them:
//
//	agent.Client = &http.Client{Transport: &transport.Transport{}}
//
// That repairs requests and adds cache markers. One more line names the
// conversation, so that stet also remembers what the agent drops:
//
//	ctx = transport.WithConversation(ctx, tenant+"/"+chat)
//
// The tests compare what each agent sends alone with what the provider gets through stet.
package dropin

import (
	"context"
	"encoding/json"
	"net/http"
)

// An Agent answers questions with the help of one tool. Each of its methods
// starts a conversation through one SDK or framework.
type Agent struct {
	// Client sends the requests. It is all that changes when stet is adopted.
	Client *http.Client
	// URL is the provider's address, with no path.
	URL string
	// Key is the provider's API key.
	Key string
	// Model is the model's id.
	Model string
	// Stream asks for streamed replies.
	Stream bool

	// System returns the system prompt for the next question.
	System func() string
	// Tool is the name of the tool.
	Tool string
	// Lookup runs the tool.
	Lookup func(query string) string
}

// A Chat is a conversation. Each call asks a question, and runs the tool loop until there is an answer.
type Chat func(ctx context.Context, question string) (answer string, err error)

const (
	maxTokens      = 4096
	thinkingTokens = 1024
	description    = "Looks a thing up."
)

// arguments are those of the tool, and argumentSchema describes them.
type arguments struct {
	Query string `json:"query"`
}

func argumentSchema() map[string]any {
	return map[string]any{
		"type":       "object",
		"properties": map[string]any{"query": map[string]any{"type": "string"}},
		"required":   []string{"query"},
	}
}

// call runs the tool for a loop that is written by hand.
func (a Agent) call(name, argumentsJSON string) string {
	if name != a.Tool {
		return "There is no such tool."
	}
	var args arguments
	if err := json.Unmarshal([]byte(argumentsJSON), &args); err != nil {
		return err.Error()
	}
	return a.Lookup(args.Query)
}
