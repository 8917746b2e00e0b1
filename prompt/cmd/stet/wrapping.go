package main

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
)

// A wrapping is what the record around a request body says of it.
type wrapping struct {
	// wrapped says that there is such a record, or text before the body.
	wrapped      bool
	time         time.Time
	host, path   string // of the URL
	format       string
	model        string
	conversation string
	// failure is the status of a request that did not succeed.
	failure string
	// answers holds whatever may be the provider's reply or its usage.
	answers []jsonx.Value
}

// The keys under which loggers keep things, in lower case and without punctuation.
// The first of a list that a record has is used.
var (
	bodyKeys = []string{
		"request", "requestbody", "body", "params", "postdata", "proxyserverrequest", "inputbodyjson", "payload", "req",
	}
	parameterKeys = []string{"modelparameters", "optionalparams", "invocationparams"}
	timeKeys      = []string{
		"starteddatetime", "starttime", "startedat", "requesttime", "timestamp", "time", "ts", "createdat", "loggedat", "date",
	}
	urlKeys    = []string{"url", "path", "uri", "endpoint"}
	modelKeys  = []string{"model", "modelid"}
	nameKeys   = []string{"conversation", "conversationid", "threadid"}
	statusKeys = []string{"status", "statuscode"}
	answerKey  = regexp.MustCompile(`^(response|resp$|output|result|reply)`)
)

func plainKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '@' || r == '.' {
			return -1
		}
		return r
	}, strings.ToLower(key))
}

// withPlainKeys returns a copy of an object, with its keys in the form of the
// lists above.
func withPlainKeys(object cacheread.Object) cacheread.Object {
	keyed := slices.Clone(object)
	for i := range keyed {
		keyed[i].Key = plainKey(keyed[i].Key)
	}
	return keyed
}

// first returns the member with the first of the keys that an object has.
func first(object cacheread.Object, keys []string) jsonx.Value {
	for _, key := range keys {
		if v := object.Get(key); v.Exists() {
			return v
		}
	}
	return ""
}

// within returns w with what one more layer of a record says. Inner layers know better.
func (w wrapping) within(layer cacheread.Object) wrapping {
	w.wrapped = true
	for _, key := range timeKeys {
		if t := timeOf(layer.Get(key)); !t.IsZero() {
			w.time = t
			break
		}
	}
	if u, err := url.Parse(first(layer, urlKeys).Str()); err == nil && strings.Contains(u.Path, "/") {
		w.host = u.Hostname()
		w.path = strings.TrimSuffix(u.EscapedPath(), "/")
	}
	w.format = cmp.Or(layer.Get("format").Str(), w.format)
	w.model = cmp.Or(first(layer, modelKeys).Str(), w.model)
	w.conversation = cmp.Or(first(layer, nameKeys).Str(), w.conversation)
	w.failure = cmp.Or(failureOf(first(layer, statusKeys)), w.failure)

	w.answers = slices.Clip(w.answers)
	for _, m := range layer {
		if m.Key == "usage" || answerKey.MatchString(m.Key) {
			w.answers = append(w.answers, m.Value)
			status := cmp.Or(m.Value.Get("status_code"), m.Value.Get("statusCode"), m.Value.Get("status"))
			w.failure = cmp.Or(failureOf(status), w.failure)
		}
	}
	return w
}

// failureOf returns a status that tells of failure, or else "".
func failureOf(status jsonx.Value) string {
	text := strings.ToLower(cmp.Or(status.Str(), string(status)))
	code, err := strconv.Atoi(text)
	if err == nil && code >= 300 || text == "failure" || text == "failed" || text == "error" {
		return strings.Clone(text)
	}
	return ""
}

var noGeneration = regexp.MustCompile(`(?i)(count[-_]?tokens(:\w+)?|input_tokens|tokenize|embeddings|embedContents?|moderations|/audio/\w+)$`)

// isNoGeneration reports whether a path takes bodies that look like prompts, but are not cached.
func isNoGeneration(path string) bool { return path != "" && noGeneration.MatchString(path) }

var pathInText = regexp.MustCompile(`POST\s+"?(?:https?://[^/\s]+)?(/[^\s?"]*)`)

func pathIn(text string) string {
	if match := pathInText.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
