package wire

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A ProviderError is an error that a provider sent in place of a reply.
type ProviderError struct {
	// Type is the kind of error in the provider's words, as in "overloaded_error".
	Type string
	// Code is the provider's name or number for the cause, if it gives one.
	Code string
	// Message is for people. Providers reword it without notice.
	Message string
	// Param locates the fault in the request, if the provider says where it is.
	Param string
	// RequestID is what the provider's support asks for, if the body has it.
	RequestID string
	// Status is the HTTP status of the response, or 0 if only its body was read.
	Status int
}

func (e *ProviderError) Error() string {
	text := "provider error"
	for _, label := range []string{e.Type, e.Code, e.Param} {
		if label != "" {
			text += fmt.Sprintf(" %q", label)
		}
	}
	text += fmt.Sprintf(": %q", e.Message)
	if e.RequestID != "" {
		text += fmt.Sprintf(" (request %q)", e.RequestID)
	}
	return text
}

// Retryable reports whether the same request may succeed after a wait: the
// provider was overloaded, failed, or limited the rate. It is false for a spent
// budget or daily quota, and for a cause that is not recognised. To judge any
// error, use relay.Retryable.
func (e *ProviderError) Retryable() bool {
	if e.PromptTooLong() || e.hasLabel(spentLabels) || e.says(spentPhrases) || strings.Contains(e.Code, "PerDay") {
		return false
	}
	if e.says([]string{"input is not supported"}) { // llama-server's status for media that its model lacks is 500
		return false
	}
	if e.hasLabel(transientLabels) {
		return true
	}
	status, _ := strconv.Atoi(e.Code)
	if status < 400 || status >= 600 {
		status = e.Status
	}
	if status >= 400 {
		return status == 408 || status == 429 || status >= 500 && status != 501
	}
	// The message of a refusal may quote the request, so its words prove nothing.
	return !e.hasLabel(refusalLabels) && e.says(transientPhrases)
}

// PromptTooLong reports whether the request was refused for its size. The remedy
// is a shorter history, which package fold makes.
func (e *ProviderError) PromptTooLong() bool {
	return e.hasLabel(tooLongLabels) || e.says(tooLongPhrases)
}

// hasLabel reports whether the type or the code is one of labels, whatever its
// case, its underscores and its suffix of "error" or "exception".
func (e *ProviderError) hasLabel(labels []string) bool {
	for _, label := range []string{e.Type, e.Code} {
		label, _, _ = strings.Cut(strings.ToLower(label), ":") // AWS appends a URL
		label = label[strings.LastIndexByte(label, '#')+1:]    // or prepends a namespace
		label = strings.ReplaceAll(label, "_", "")
		label = strings.TrimSuffix(strings.TrimSuffix(label, "exception"), "error")
		if slices.Contains(labels, label) {
			return true
		}
	}
	return false
}

func (e *ProviderError) says(phrases []string) bool {
	message := strings.ToLower(e.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

var (
	transientLabels = []string{
		"api", "overloaded", "ratelimit", "timeout", "requestbodytimeout", // Anthropic
		"server", "serverisoverloaded", "slowdown", "ratelimitexceeded", // OpenAI
		"ratelimited", "ratelimitreached", "engineoverloaded", "servicetiercapacityexceeded", // compatible servers
		"resourceexhausted", "unavailable", "internal", "deadlineexceeded", "aborted", // Google
		"throttling", "serviceunavailable", "internalserver", "modeltimeout", "modelnotready", "modelstream", // AWS
	}
	transientPhrases = []string{
		"too many requests", "too many tokens", "too many connections", "rate limit", "rate exceeded", "overloaded",
		"service unavailable", "temporarily unavailable", "unable to process your request", "not ready to serve",
		"internal server error", "unexpected error during processing", "server had an error", "timed out", "try again later",
	}
	refusalLabels = []string{"invalidrequest", "invalidargument", "validation", "authentication", "permission", "accessdenied"}

	spentLabels = []string{
		"billing", "insufficientquota", "exceededcurrentquota", "usagelimitreached", "402",
		"enforcedspendlimitreached", "contractspendlimitreached", "linkedorganizationspendlimitreached", "budgetexceeded",
	}
	spentPhrases = []string{
		"credit balance", "insufficient balance", "spending cap", "spending limit", "spend limit",
		"per day", "per-day", "per_day", "limit: 0,",
	}

	tooLongLabels = []string{
		"contextlengthexceeded", "modelcontextwindowexceeded", "exceedcontextsize", "modelmaxprompttokensexceeded",
		"requesttoolarge", "requestbodytoolargeafterdecoding", "413",
	}
	tooLongPhrases = []string{
		"prompt is too long", "prompt too long", "input is too long", "input tokens exceeded", "too many input tokens",
		"maximum context length", "maximum prompt length", "maximum model length", "exceed context limit",
		"exceeds the context window", "exceed context window", "exceeds model context window", "exceeds the available context size", "exceeds the maximum number of tokens",
		"exceeded model token limit", "reduce the length of the messages", "range of input length", "prompt exceeds max length",
		"input tokens exceed the configured limit", "request too large", "request payload size exceeds", "too many total text bytes",
	}
)
