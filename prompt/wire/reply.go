package wire

import (
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/stet/stet/prompt/history"
)

// A Reply is a provider's answer.
type Reply struct {
	// Message is what the host appends to its history.
	Message history.Message
	// Stop says why the reply ended.
	Stop Stop
	// Usage counts the tokens of the request and the reply.
	Usage Usage
	// ID is the provider's id for the response, if it gives one.
	ID string
	// Extra is a JSON object of what else the provider said about the reply, in
	// its own form: why it refused, say, or the sources that it grounded the
	// answer in. It is empty if there is nothing, and is never sent back.
	Extra string
	// Notices tells of anything that the provider says it dropped or missed.
	Notices []Notice
}

// LogValue keeps the message's receipt out of logs, as [history.Message.LogValue] does.
func (r Reply) LogValue() slog.Value {
	return slog.GroupValue(slog.String("id", r.ID), slog.Any("stop", r.Stop), slog.Any("usage", r.Usage), slog.Any("message", r.Message))
}

// A Stop says why a reply ended. A reason that has no constant is passed on in
// the provider's words. Only [StopEnd] marks a finished answer.
type Stop string

// The reasons that providers share.
const (
	// StopEnd means that the model finished its answer.
	StopEnd Stop = "end"
	// StopToolCalls means that the model waits for the results of its calls.
	StopToolCalls Stop = "tool_calls"
	// StopMaxTokens means that the reply was cut at a token limit. A call that the
	// limit may have cut is left out of the message.
	StopMaxTokens Stop = "max_tokens"
	// StopRefusal means that the model or the provider declined to answer. The
	// message has no calls.
	StopRefusal Stop = "refusal"
	// StopInvalid means that the model's output was malformed, or broke its schema.
	// The message is no answer and has no calls. Asking again may succeed.
	StopInvalid Stop = "invalid"
	// StopPaused means that the turn is unfinished. Send the conversation again
	// to continue.
	StopPaused Stop = "paused"
	// StopPromptCut means that the server read only part of the request. The message
	// is no answer and has no calls. Asking again helps only with a shorter request.
	StopPromptCut Stop = "prompt_cut"
	// StopInterrupted means that the stream broke off.
	StopInterrupted Stop = "interrupted"
)

// Usage counts tokens, in the same way for every provider.
type Usage struct {
	// Input is the whole prompt, including CacheRead and CacheWrite.
	Input int `json:"input"`
	// CacheRead is the part of Input that was read from the cache.
	CacheRead int `json:"cache_read"`
	// CacheWrite is the part of Input that was written to the cache.
	CacheWrite int `json:"cache_write"`
	// Output is the whole reply, including Thinking.
	Output int `json:"output"`
	// Thinking is the part of Output that was reasoning, if the provider says.
	Thinking int `json:"thinking"`

	// CacheWriteLong is the part of CacheWrite that was written with the model's
	// longer cache lifetime, which costs more.
	CacheWriteLong int `json:"cache_write_long,omitempty"`
	// WebSearches counts the web searches that the provider ran.
	WebSearches int `json:"web_searches,omitempty"`
	// WebFetches counts the pages that the provider fetched.
	WebFetches int `json:"web_fetches,omitempty"`
	// ServerToolInput is the part of Input that the provider's own tools added while
	// the model worked, if the provider counts it apart. The request did not hold it.
	ServerToolInput int `json:"server_tool_input,omitempty"`
	// CompactionInput is the tokens that the provider read to write a summary of
	// its own. They are billed in addition to Input.
	CompactionInput int `json:"compaction_input,omitempty"`
	// CompactionCacheRead is the part of CompactionInput that was read from the cache.
	CompactionCacheRead int `json:"compaction_cache_read,omitempty"`
	// CompactionCacheWrite is the part of CompactionInput that was written to the cache.
	CompactionCacheWrite int `json:"compaction_cache_write,omitempty"`
	// CompactionOutput is the tokens of that summary, in addition to Output.
	CompactionOutput int `json:"compaction_output,omitempty"`

	// Advisor counts the tokens of a second model that the first consulted. They are
	// billed in addition, at the price of Advisor.Model.
	Advisor *Usage `json:"advisor,omitempty"`

	// Tier is the service that the provider gave: "batch", "flex", "priority", "fast"
	// or a name of its own. It is empty for the standard service.
	Tier string `json:"tier,omitempty"`
	// Charged is the cost in US dollars, if the provider states it.
	Charged float64 `json:"charged,omitempty"`
	// Time is when the request was sent, if the compiler was told. Some prices depend on it.
	Time time.Time `json:"time,omitzero"`

	// Model is the id of the model that served the request, if the provider says.
	Model string `json:"model,omitempty"`
	// Raw is the provider's own usage object, as JSON text.
	Raw string `json:"raw,omitempty"`
}

// A StatusError is a response whose HTTP status is not one of success.
type StatusError struct {
	// StatusCode is the HTTP status, such as 429.
	StatusCode int
	// Header is the response's header, which may have a Retry-After.
	Header http.Header
	// Err is what the body says. It wraps a [*ProviderError] if the body is the provider's own.
	Err error
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered with status %d: %v", e.StatusCode, e.Err)
}

// Unwrap returns e.Err.
func (e *StatusError) Unwrap() error { return e.Err }
