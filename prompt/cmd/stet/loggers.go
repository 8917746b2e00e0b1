package main

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/framing"
	"github.com/stet/stet/prompt/wire"
)

// These are the paths at which loggers keep things. The first of a list that a
// record has is used. The transport's own paths also suit a log made by hand.
var (
	bodyPaths = []string{
		"request.postData.text",     // HAR
		"request.body",              // claude-trace
		"request",                   // stet's transport, and Gemini's batches
		"body",                      // OpenAI's batches
		"params",                    // Anthropic's batches
		"input.inputBodyJson",       // Bedrock's invocation log
		"proxy_server_request.body", // LiteLLM's proxy
		"proxy_server_request",
		"request_body", // gateways' access logs
	}
	timePaths   = []string{"startedDateTime", "request.timestamp", "startTime", "timestamp", "ts", "time"} // the last may be a duration
	urlPaths    = []string{"request.url", "url", "path"}
	statusPaths = []string{"response.status_code", "response.status", "status_code", "status"}
	answerPaths = []string{
		"usage", "response.content.text", "response.body", "response.body_raw", "response", "response_body", "output.outputBodyJson",
	}
)

// An entry is a request body, with what its record says of it.
type entry struct {
	record
	body jsonx.Node
	// wrapped says that the body is not the whole of its record or line.
	wrapped    bool
	time       time.Time
	host, path string // of the URL
	// failure is the status of a request that did not succeed.
	failure string
}

// A noRequestError says that a record is sound, but holds no request.
type noRequestError string

func (e noRequestError) Error() string { return string(e) }

func first(n jsonx.Node, paths []string) jsonx.Value {
	for _, path := range paths {
		if v := n.Find(path); v.Exists() {
			return v.Value
		}
	}
	return ""
}

var (
	pathInText = regexp.MustCompile(`POST\s+"?((?:https?://[^/\s]+)?/[^\s?"]*)`)
	// noReply matches the paths that take bodies like prompts, and generate nothing.
	noReply = regexp.MustCompile(`(?i)(count[-_]?tokens(:\w+)?|input_tokens|tokenize|embeddings|embedContents?|moderations|/audio/\w+)$`)
)

// entryOf finds the request in a record.
func entryOf(r record) (*entry, error) {
	if r.err != nil {
		return nil, r.err
	}
	e := &entry{record: r, time: timeOf(first(r.Node, timePaths)), failure: failureOf(first(r.Node, statusPaths))}
	if e.time.IsZero() {
		e.time = timeIn(r.prefix)
	}
	address := first(r.Node, urlPaths).Str()
	if match := pathInText.FindStringSubmatch(r.prefix); address == "" && match != nil {
		address = match[1]
	}
	if u, err := url.Parse(address); err == nil {
		e.host = u.Hostname()
		e.path = strings.TrimSuffix(u.EscapedPath(), "/")
	}
	if noReply.MatchString(e.path[max(len(e.path)-32, 0):]) {
		return nil, noRequestError("it is not a request for a reply")
	}
	var err error
	e.body, err = e.findBody()
	e.wrapped = r.prefix != "" || len(e.body.Value) != len(r.Value)
	return e, err
}

func (e *entry) findBody() (jsonx.Node, error) {
	r := e.Node
	for _, path := range bodyPaths {
		body := r.Find(path)
		if body.IsString() {
			text := body.Str()
			var err error
			if body, err = jsonx.ParseTree(text); err != nil && strings.HasPrefix(text, "{") && mentionsRequest.MatchString(text) {
				return r, fmt.Errorf("the request in this record is not whole, as when a logger shortens long values (%w)", err)
			}
		}
		if hasPrompt(body) {
			return body, nil
		}
	}
	parameters, messages := r.Get("model_parameters"), r.Get("messages")
	format, _ := routeOf(e.host, e.path)
	switch {
	case parameters.IsObject() && messages.IsArray(): // LiteLLM takes the body apart
		body := jsonx.Merge(parameters.Without("extra_body", "extra_headers"), parameters.Value.Get("extra_body"))
		return jsonx.ParseTree(string(body.With(cmp.Or(r.Get("model").Value, `""`), "model").With(messages.Value, "messages")))
	case parameters.IsObject():
		return r, errors.New("the record's messages were left out or redacted; turn on the logging of prompts")
	case hasPrompt(r):
		return r, nil
	case format != "" && r.Find("request.method").Is("POST"):
		return r, errors.New("the record is of a request to a model, but lacks its body; export the log with its content")
	}
	return r, noRequestError(`it has no "messages" array or other prompt; a record may have its body under "request" or "body"`)
}

// has reports whether an object has any of the keys.
func has(n jsonx.Node, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return n.Get(key).Exists() })
}

// hasPrompt reports whether an object is a request to a model, in any API.
func hasPrompt(n jsonx.Node) bool {
	input := n.Get("input")
	if n.Get("messages").IsArray() || n.Get("contents").IsArray() || input.IsArray() || n.Get("promptVariables").Exists() {
		return true
	}
	// These say too little by themselves, and a reply or a record about a request may repeat them.
	hints := has(n, "prompt", "previous_response_id", "conversation")
	hints = hints && !has(n, "response", "output", "usage")
	return (hints || input.IsString()) && has(n, "model", "agent") && !has(n, "request")
}

// failureOf returns a status that tells of failure, or else "".
func failureOf(status jsonx.Value) string {
	text := strings.ToLower(cmp.Or(status.Str(), string(status)))
	code, _, _ := strings.Cut(text, " ") // as in "429 Too Many Requests"
	if jsonx.Value(code).Int() >= 300 || text == "failure" || text == "failed" || text == "error" {
		return strings.Clone(text)
	}
	return ""
}

// timeInText matches a date that starts with its year, and a time of day with any zone.
var timeInText = regexp.MustCompile(`(\d{4})[-/](\d\d)[-/](\d\d)[T ](\d\d:\d\d:\d\d(?:[.,]\d+)?)(?: ?([+-]\d\d)(?::?(\d\d))?\b)?`)

// timeIn returns the first time in a text, or zero. A time with no zone is taken as UTC.
func timeIn(text string) time.Time {
	m := timeInText.FindStringSubmatch(text)
	if m == nil {
		return time.Time{}
	}
	zone := "Z"
	if m[5] != "" {
		zone = m[5] + ":" + cmp.Or(m[6], "00")
	}
	t, _ := time.Parse(time.RFC3339, strings.Join(m[1:4], "-")+"T"+m[4]+zone) // zero if it is no time
	return t
}

// timeOf reads a time as text, or as seconds or a smaller unit since 1970.
func timeOf(v jsonx.Value) time.Time {
	const latest = 1e10 // seconds, in the year 2286
	seconds, err := strconv.ParseFloat(cmp.Or(v.Str(), string(v), "0"), 64)
	if err != nil || !(seconds > 0 && seconds < latest*1e9) {
		return timeIn(v.Str())
	}
	for seconds >= latest {
		seconds /= 1000
	}
	return time.UnixMilli(int64(seconds*1000 + 0.5)).UTC()
}

// reportedUsage returns the usage that the provider reported, or nil if the record has none.
func reportedUsage(format wire.Format, r record) *wire.Usage {
	for _, path := range answerPaths {
		answer := r.Find(path)
		if !answer.Exists() {
			continue
		}
		text := cmp.Or(answer.Str(), string(answer.Value))
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil { // as a HAR file may have it
			text = string(decoded)
		}
		u := usageIn(format, text)
		if u.Input == 0 { // a gateway may answer in a format other than the request's
			for _, other := range formats() {
				if v := usageIn(other, text); u.Input == 0 || v.CacheRead > u.CacheRead {
					u = v
				}
			}
		}
		if u.Input > 0 && u.CacheRead >= 0 && u.CacheWrite >= 0 && u.CacheRead+u.CacheWrite <= u.Input {
			return &u
		}
	}
	return nil
}

// emptyReply has the members by which each format knows a reply, with no content.
const emptyReply = `{"type":"message","role":"assistant","content":[],"stop_reason":"end_turn","status":"completed",` +
	`"choices":[{"message":{"role":"assistant","content":""},"finish_reason":"stop"}],` +
	`"candidates":[{"finishReason":"STOP"}],"stopReason":"end_turn"}`

// usageIn reads a reply, a stream, a provider's usage object or stet's own.
func usageIn(format wire.Format, text string) (u wire.Usage) {
	v := jsonx.Value(text)
	if v.Get("cache_read").Exists() {
		_ = json.Unmarshal([]byte(text), &u) // what cannot be read counts as no usage
		return u
	}
	reply, _ := framing.Read(format, strings.NewReader(text), nil) // a stream that fails midway has still told of its prompt
	if usage := cmp.Or(v.Get("usage"), v.Get("usageMetadata"), v); reply.Usage.Input == 0 && usage.IsObject() {
		body := jsonx.Value(emptyReply).With(usage, "usage").With(usage, "usageMetadata")
		for _, output := range []jsonx.Value{"[]", `{"message":{"role":"assistant","content":[]}}`} {
			if reply, _ = format.Decode([]byte(body.With(output, "output"))); reply.Usage.Input > 0 {
				break
			}
		}
	}
	u = reply.Usage
	u.Model = strings.Clone(u.Model)
	u.Raw = ""
	return u
}
