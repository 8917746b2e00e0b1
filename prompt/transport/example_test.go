package transport_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/stet/stet/prompt/transport"
)

// Give the client to any SDK. Here it adds a cache marker.
func Example() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Println(string(body))
		fmt.Fprint(w, `{"type":"message","role":"assistant","content":[{"type":"text","text":"Hello."}],"stop_reason":"end_turn"}`)
	}))
	defer provider.Close()

	client := &http.Client{Transport: &transport.Transport{}}

	body := `{"model":"claude-sonnet-4-6","max_tokens":99,"messages":[{"role":"user","content":"Hi."}]}`
	resp, err := client.Post(provider.URL+"/v1/messages", "application/json", strings.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	// Output:
	// {"model":"claude-sonnet-4-6","max_tokens":99,"messages":[{"role":"user","content":[{"type":"text","text":"Hi.","cache_control":{"type":"ephemeral"}}]}]}
}

// In a named conversation, a clock in the system prompt no longer breaks the cache:
// the second request keeps the first one's system prompt, and the new time is appended.
func ExampleWithConversation() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		system, messages, _ := strings.Cut(string(body), `"messages"`)
		fmt.Printf("9:00 in the system prompt: %t; 9:05 in the messages: %t\n", strings.Contains(system, "9:00"),
			strings.Contains(messages, "9:05"))
		fmt.Fprint(w, `{"type":"message","role":"assistant","content":[{"type":"text","text":"Hello."}],"stop_reason":"end_turn"}`)
	}))
	defer provider.Close()

	client := &http.Client{Transport: &transport.Transport{Logger: slog.New(slog.DiscardHandler)}}
	ctx := transport.WithConversation(context.Background(), "user-7/chat-42")

	ask := func(now, messages string) {
		body := `{"model":"claude-sonnet-4-6","max_tokens":99,"system":"Be brief.\n\nIt is ` + now + `.","messages":[` + messages + `]}`
		r, err := http.NewRequestWithContext(ctx, http.MethodPost, provider.URL+"/v1/messages", strings.NewReader(body))
		if err != nil {
			log.Fatal(err)
		}
		resp, err := client.Do(r)
		if err != nil {
			log.Fatal(err)
		}
		defer resp.Body.Close()
	}
	ask("9:00", `{"role":"user","content":"Hi."}`)
	ask("9:05", `{"role":"user","content":"Hi."},{"role":"assistant","content":"Hello."},{"role":"user","content":"Am I late?"}`)
	// Output:
	// 9:00 in the system prompt: true; 9:05 in the messages: false
	// 9:00 in the system prompt: true; 9:05 in the messages: true
}
