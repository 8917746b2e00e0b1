package wire_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func providerError(t *testing.T, format string, body []byte) *wire.ProviderError {
	t.Helper()
	models := map[string]wire.Model{
		"anthropic":        anthropic.Model(""),
		"bedrock":          bedrock.Model(""),
		"gemini":           gemini.Model(""),
		"openai-chat":      openai.Chat(""),
		"openai-responses": openai.Responses(""),
	}
	_, err := models[format].Format.Decode(body)
	var refusal *wire.ProviderError
	if !errors.As(err, &refusal) {
		t.Fatalf("%s: got %v, want a provider error", body, err)
	}
	return refusal
}

func remedy(e *wire.ProviderError) string {
	var remedies []string
	if e.Retryable() {
		remedies = append(remedies, "retry")
	}
	if e.PromptTooLong() {
		remedies = append(remedies, "shorten")
	}
	return strings.Join(remedies, " and ")
}

func TestRemedyOfAnError(t *testing.T) {
	for _, c := range []struct{ format, want, body string }{
		{"anthropic", "retry", `{"error":{"type":"overloaded_error","message":"Overloaded"}}`},
		{"anthropic", "retry", `{"error":{"type":"api_error","message":"?"}}`},
		{"anthropic", "retry", `{"error":{"type":"rate_limit_error","message":"Reduce the prompt length, or wait."}}`},
		{"anthropic", "retry", `{"error":{"type":"invalid_request_error","details":{"error_code":"request_body_timeout"}}}`},
		{"anthropic", "shorten", `{"error":{"type":"invalid_request_error","message":"prompt is too long: 210000 tokens > 200000 maximum"}}`},
		{"anthropic", "shorten", `{"error":{"type":"request_too_large","message":"Request exceeds the maximum size"}}`},
		{"anthropic", "", `{"error":{"type":"invalid_request_error","message":"Tool reference 'overloaded' not found"}}`},
		{"anthropic", "", `{"error":{"type":"billing_error","message":"Try again later"}}`},
		{"anthropic", "", `{"error":{"type":"authentication_error","message":"invalid x-api-key"}}`},
		{"openai-responses", "retry", `{"error":{"type":"tokens","code":"rate_limit_exceeded","message":"Rate limit reached"}}`},
		{"openai-responses", "retry", `{"error":{"type":"server_error","message":"?"}}`},
		{"openai-responses", "shorten", `{"error":{"type":"invalid_request_error","code":"context_length_exceeded"}}`},
		{"openai-responses", "shorten", `{"error":{"code":"rate_limit_exceeded","message":"Request too large for gpt-4o"}}`},
		{"openai-responses", "", `{"error":{"type":"insufficient_quota","message":"You exceeded your current quota"}}`},
		{"openai-chat", "retry", `{"error":{"code":502,"message":"Provider returned error"}}`},
		{"openai-chat", "shorten", `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`},
		{"openai-chat", "shorten", `{"error":{"code":500,"type":"exceed_context_size_error"}}`},
		{"openai-chat", "", `{"error":{"code":402,"message":"Add credits and try again later"}}`},
		{"gemini", "retry", `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota"}}`},
		{"gemini", "retry", `{"error":{"code":503,"status":"UNAVAILABLE"}}`},
		{"gemini", "", `{"error":{"code":403,"status":"PERMISSION_DENIED"}}`},
		{"bedrock", "retry", `{"message":"Too many tokens, please wait before trying again."}`},
		{"bedrock", "shorten", `{"message":"Input is too long for requested model."}`},
		{"bedrock", "", `{"message":"The provided model identifier is invalid."}`},
	} {
		if got := remedy(providerError(t, c.format, []byte(c.body))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.body, got, c.want)
		}
	}
	for _, label := range []string{"throttlingException", "com.amazon.bedrock#ModelNotReadyException", "modelStreamErrorException"} {
		if !(&wire.ProviderError{Type: label}).Retryable() {
			t.Errorf("%s is not retryable", label)
		}
	}
}

func TestRemedyOfRecordedErrors(t *testing.T) {
	tooLong := []string{"Input Tokens Exceeded", "The input token count (", "However, you requested", "exceeded max context length"}
	counts := map[string]int{}
	for _, format := range []string{"anthropic", "bedrock", "gemini", "openai-chat", "openai-responses"} {
		for _, e := range slices.Concat(traffic.Load(t, format)...) {
			if e.Status != 400 {
				continue
			}
			want := ""
			if slices.ContainsFunc(tooLong, func(words string) bool { return strings.Contains(string(e.Response), words) }) {
				want = "shorten"
			}
			if got := remedy(providerError(t, format, e.Response)); got != want {
				t.Errorf("%s: got %q, want %q", e.Response, got, want)
			}
			counts[want]++
		}
	}
	t.Logf("%d refusals for length, %d for other causes", counts["shorten"], counts[""])
}

func TestErrorNamesItsCauseAndRequest(t *testing.T) {
	got := providerError(t, "anthropic", []byte(`{"type":"error","request_id":"req_1",
		"error":{"type":"invalid_request_error","message":"No.","details":{"error_code":"compaction_block_misplaced"}}}`))
	want := wire.ProviderError{Type: "invalid_request_error", Code: "compaction_block_misplaced", Message: "No.", RequestID: "req_1"}
	if *got != want || !strings.Contains(got.Error(), "req_1") {
		t.Errorf("got %#v", got)
	}
}
