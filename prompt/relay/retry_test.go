package relay_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/relay"
)

func TestRetryable(t *testing.T) {
	c, _ := prompt.New(openai.Chat("acme-1"))
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Go.")}})
	if err != nil {
		t.Fatal(err)
	}
	quota := func(id string) string {
		return `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"` + id + `"}]}]}}`
	}
	var client relay.Client
	for _, c := range []struct {
		status int
		body   string
		want   bool
	}{
		{200, `{"choices":[{"message":{"content":"Yes."},"finish_reason":"stop"}]}`, false},
		{200, "data: {\"choices\":[{\"delta\":{\"content\":\"Y\"}}]}\n\n", true},
		{502, "<html>Bad gateway</html>", true},
		{404, "<html>Not found</html>", false},
		{429, `{"error":{"message":"Slow down."}}`, true},
		{500, `{"error":{"message":"Oops."}}`, true},
		{400, `{"error":{"message":"The tool 'rate limit' is unknown."}}`, false},
		{500, `{"error":{"type":"exceed_context_size_error"}}`, false},
		{429, `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, false},
		{429, `{"error":{"type":"rate_limit_error","details":{"error_code":"contract_spend_limit_reached"}}}`, false},
		{429, `{"error":{"code":"rate_limit_exceeded","message":"Rate limit reached on requests per day (RPD)"}}`, false},
		{429, quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier"), false},
		{429, quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier"), true},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		client.BaseURL = server.URL
		if _, err := client.Send(t.Context(), req); relay.Retryable(err) != c.want {
			t.Errorf("%d %s: %v: want %v", c.status, c.body, err, c.want)
		}
		server.Close()
	}

	dropping := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer dropping.Close()
	client.BaseURL = dropping.URL
	if _, err := client.Send(t.Context(), req); !relay.Retryable(err) {
		t.Errorf("a dropped connection: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := client.Send(ctx, req); err == nil || relay.Retryable(err) {
		t.Errorf("a cancelled context: %v", err)
	}
}
