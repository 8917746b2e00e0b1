package shared

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// ParseReply checks a reply or an event, and returns any error that it reports.
func ParseReply(body []byte) (jsonx.Value, error) {
	v, err := codec.Parse(body)
	switch {
	case err != nil:
		if list, _ := jsonx.Parse(string(body[:min(len(body), codec.MaxBodyBytes)])); list.Index(0).Get("error").Exists() {
			return "", codec.Error(list.Index(0)) // Gemini puts its error in a list
		}
		return "", err
	case !Hollow(v.Get("error")):
		return v, codec.Error(v)
	case v.Get("object") == `"error"` || v.Get("type") == `"error"`,
		v.Get("message").IsString() && v.Get("choices") == "" && v.Get("output") == "":
		return v, &wire.ProviderError{
			Type: v.Get("type").Str(), Code: TextOf(v.Get("code")), Message: TextOf(v.Get("message")), Param: v.Get("param").Str(),
		}
	case v.Get("detail").Exists(): // a validation error of vLLM or Mistral
		return v, &wire.ProviderError{Message: TextOf(v.Get("detail"))}
	}
	return v, nil
}

// IsDone reports whether an event is the marker that some servers end a stream with.
func IsDone(data []byte) bool { return string(bytes.TrimSpace(data)) == "[DONE]" }

// StopOf returns why a reply that ran to its end stopped. The provider's own
// word does not tell: a forced call and a refusal both end in "stop".
func StopOf(m history.Message) wire.Stop {
	stop := wire.StopEnd
	for _, b := range m.Blocks {
		switch {
		case b.Kind == history.KindCall || awaitsHost(b, m.Blocks):
			return wire.StopToolCalls
		case b.Kind == history.KindText && strings.Contains(b.Raw, `"refusal":null`):
			stop = wire.StopRefusal
		}
	}
	return stop
}

// awaitsHost reports whether b is an item, other than a function call, that the
// host has to answer. The provider answers those that it runs in the same reply.
func awaitsHost(b history.Block, reply []history.Block) bool {
	if b.Kind != history.KindOpaque {
		return false
	}
	item := jsonx.Value(b.Raw)
	switch b.Name {
	case "mcp_approval_request":
		return true
	case "tool_search_call", "video_read_call", "video_metadata_call":
		return item.Get("execution") == `"client"`
	case "shell_call", "local_shell_call", "apply_patch_call", "computer_call":
		return !slices.ContainsFunc(reply, func(other history.Block) bool {
			return other.Name == b.Name+"_output" && jsonx.Value(other.Raw).Get("call_id") == item.Get("call_id")
		})
	}
	return false
}

// WithholdCalls takes out of a reply the calls that must not run. Unfinished says
// that the reply already lacks a last call, which was never completed.
func WithholdCalls(r *wire.Reply, unfinished bool) {
	ranToEnd := r.Stop != wire.StopMaxTokens && r.Stop != wire.StopRefusal
	var kept []history.Block
	for i, b := range r.Message.Blocks {
		if b.Kind == history.KindCall && isCut(b) || !ranToEnd && awaitsHost(b, r.Message.Blocks) {
			r.Notices = append(r.Notices, codec.Notice(wire.Repair, wire.BlockDropped, "",
				"the call of %.80q is left out and must not run, since the model did not finish", b.Name))
			unfinished = unfinished || i == len(r.Message.Blocks)-1
			continue
		}
		kept = append(kept, b)
	}
	r.Message.Blocks = kept
	codec.WithholdCalls(r, unfinished || r.Stop == wire.StopToolCalls && StopOf(r.Message) != wire.StopToolCalls)
}

// isCut reports whether a call shows that it is not whole. Some servers report
// an ordinary end when the token limit falls within a call.
func isCut(call history.Block) bool {
	if jsonx.Value(call.Raw).Get("status") == `"incomplete"` {
		return true
	}
	var args json.RawMessage
	return errors.Is(json.NewDecoder(strings.NewReader(call.Args)).Decode(&args), io.ErrUnexpectedEOF)
}

// ReadUsage reads a usage object, given the names of its two main counts.
func ReadUsage(v jsonx.Value, input, output string) wire.Usage {
	details := v.Get(input + "_details")
	u := wire.Usage{
		Input:          v.Get(input).Int(),
		CacheRead:      details.Get("cached_tokens").Int(),
		CacheWrite:     details.Get("cache_write_tokens").Int(),
		CacheWriteLong: details.Get("cache_write_tokens_details", "ttl_12h_tokens").Int(),
		Output:         v.Get(output).Int(),
		Thinking:       v.Get(output+"_details", "reasoning_tokens").Int(),
		WebSearches: cmp.Or(
			v.Get("server_tool_use", "web_search_requests").Int(),             // OpenRouter
			v.Get("server_side_tool_usage_details", "web_search_calls").Int(), // xAI
			v.Get("num_search_queries").Int(),                                 // Perplexity
		),
	}
	u.Charged = chargeOf(v)
	if v.IsObject() {
		u.Raw = jsonx.Compact(v)
	}
	if v.Get("total_tokens").Int() == u.Input+u.Output+u.Thinking { // xAI counts reasoning apart
		u.Output += u.Thinking
	}
	return u
}

// chargeOf returns the dollars that a usage object says were charged, or 0.
func chargeOf(usage jsonx.Value) float64 {
	number := func(path ...string) float64 {
		n, _ := strconv.ParseFloat(string(usage.Get(path...)), 64)
		return n
	}
	const ticksPerDollar = 1e10
	charge := cmp.Or(
		number("cost"),                             // OpenRouter
		number("cost", "total_cost"),               // Perplexity
		number("cost_in_usd_ticks")/ticksPerDollar, // xAI
	)
	if usage.Get("is_byok").Bool() { // the cost is OpenRouter's fee, and the provider bills the rest
		charge += number("cost_details", "upstream_inference_cost")
	}
	return charge
}
