package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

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

// A found body has not yet been read in any format.
type found struct {
	wrapping
	body jsonx.Value
}

// A noRequestError says that a record is sound, but holds no request.
type noRequestError struct{ problem string }

func (e noRequestError) Error() string { return e.problem }

// maxWrapping is how deep in a record a body is looked for.
const maxWrapping = 6

// The keys under which loggers keep things, in lower case and without punctuation.
// The first of a list that a record has is used.
var (
	bodyKeys      = []string{"request", "requestbody", "body", "params", "postdata", "proxyserverrequest", "inputbodyjson", "payload", "req"}
	parameterKeys = []string{"modelparameters", "optionalparams", "invocationparams"}
	timeKeys      = []string{"starteddatetime", "starttime", "startedat", "requesttime", "timestamp", "time", "ts", "createdat", "loggedat", "date"}
	urlKeys       = []string{"url", "path", "uri", "endpoint"}
	modelKeys     = []string{"model", "modelid"}
	nameKeys      = []string{"conversation", "conversationid", "threadid"}
	statusKeys    = []string{"status", "statuscode"}
	answerKey     = regexp.MustCompile(`^(response|resp$|output|result|reply)`)
)

func plainKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '@' || r == '.' {
			return -1
		}
		return r
	}, strings.ToLower(key))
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

// unwrap returns the request bodies in a record.
func unwrap(r record) ([]found, error) {
	switch {
	case r.err != nil:
		return nil, r.err
	case r.isText:
		return unwrapText(string(r.body), r.column)
	}
	text := string(r.body)
	v, err := jsonx.ParseObject(text)
	switch {
	case err != nil && r.prefix != "" && !mentionsRequest.MatchString(text):
		return nil, notAnObject(0)
	case err != nil && pythonDict.MatchString(text):
		return nil, errPython
	case err != nil:
		return nil, err
	}
	if bodies := search(v, wrapping{wrapped: r.prefix != "", time: timeIn(r.prefix)}, 0); bodies != nil {
		return bodies, nil
	}
	return nil, whyNoRequest(v)
}

var (
	mentionsRequest = regexp.MustCompile(`"(model|messages|contents|role)\\?"\s*:`)
	pythonDict      = regexp.MustCompile(`[{,]\s*'(model|messages|contents|role)'\s*:`)
	objectStart     = regexp.MustCompile(`"\{\s*(\\[nrt]\s*)*\\"|\{\s*"`)
	errPython       = errors.New("the request is printed as a Python dict, which is not JSON; log it with json.dumps")
)

func notAnObject(column int) error {
	return noRequestError{fmt.Sprintf("expected a request body, a JSON object, at column %d", column+1)}
}

// unwrapText finds a body in a line of a text log, where it may be quoted.
func unwrapText(line string, column int) ([]found, error) {
	const maxObjects = 16
	var fault error
	at := 0
	for range maxObjects {
		match := objectStart.FindStringIndex(line[at:])
		if match == nil {
			break
		}
		start := at + match[0]
		text := jsonx.Value("[" + line[start:]).Index(0)
		at = start + max(len(text), 1)
		if text.IsString() {
			text = jsonx.Value(unquote(text))
		}
		v, err := jsonx.ParseObject(string(text))
		if err == nil {
			if bodies := search(v, wrapping{wrapped: true, time: timeIn(line[:start]), path: pathIn(line[:start])}, 0); bodies != nil {
				return bodies, nil
			}
			continue
		}
		if syntax := new(*jsonx.SyntaxError); fault == nil && mentionsRequest.MatchString(string(text)) && errors.As(err, syntax) {
			fault = &jsonx.SyntaxError{Line: 1, Column: utf8.RuneCountInString(line[:start]) + (*syntax).Column, Problem: (*syntax).Problem}
		}
	}
	switch {
	case pythonDict.MatchString(line):
		return nil, errPython
	case fault != nil:
		return nil, fault
	}
	return nil, notAnObject(column)
}

// unquote reads a string as Go or JSON quotes it.
func unquote(quoted jsonx.Value) string {
	if text, err := strconv.Unquote(string(quoted)); err == nil {
		return text
	}
	return quoted.Str()
}

// search returns the bodies in v, which may be an object, a list, or JSON in a string.
func search(v jsonx.Value, w wrapping, depth int) []found {
	if depth > maxWrapping {
		return nil
	}
	v = decoded(v)
	var bodies []found
	for _, element := range v.Items() {
		bodies = append(bodies, search(element, w, depth+1)...)
	}
	if !v.IsObject() {
		return bodies
	}

	object := cacheread.ObjectOf(v)
	keyed := slices.Clone(object)
	for i := range keyed {
		keyed[i].Key = plainKey(keyed[i].Key)
	}
	outer := w.within(keyed)
	if isNoGeneration(outer.path) {
		return nil
	}
	for _, key := range bodyKeys {
		if bodies := search(keyed.Get(key), outer, depth+1); bodies != nil {
			return bodies
		}
	}
	if parameters := first(keyed, parameterKeys); parameters.IsObject() {
		if body := assemble(keyed, parameters); body != "" {
			return search(body, outer, depth+1)
		}
	}
	if isBody(object, w) {
		if first(keyed, timeKeys).Exists() || keyed.Get("response").Exists() {
			return []found{{outer, withoutWrapping(object)}}
		}
		w.model = cmp.Or(first(keyed, modelKeys).Str(), w.model)
		return []found{{w, v}}
	}
	for _, m := range keyed {
		if !answerKey.MatchString(m.Key) && !slices.Contains(bodyKeys, m.Key) {
			if bodies := search(m.Value, outer, depth+1); bodies != nil {
				return bodies
			}
		}
	}
	return nil
}

// decoded returns the object that a string holds as JSON, or else v.
func decoded(v jsonx.Value) jsonx.Value {
	if !strings.HasPrefix(string(v), `"{`) {
		return v
	}
	if object, err := jsonx.ParseObject(v.Str()); err == nil {
		return object
	}
	return v
}

// isBody reports whether an object has a prompt, as a request of some format does.
func isBody(object cacheread.Object, w wrapping) bool {
	// A string is too little to go by, unless there is more to tell of a request.
	hinted := object.Get("model").Exists() || w.path != "" || !w.wrapped && first(object, timeKeys) == ""
	for _, m := range object {
		if m.Value.IsString() && hinted && holdsPrompt(m.Key, `"text"`) {
			return !decoded(m.Value).IsObject()
		}
		if m.Value.IsArray() && holdsPrompt(m.Key, "[]") {
			return true
		}
	}
	return false
}

// assemble puts together a body that a logger such as LiteLLM took apart, or returns "".
func assemble(record cacheread.Object, parameters jsonx.Value) jsonx.Value {
	messages := cmp.Or(record.Get("messages"), record.Get("input").Get("messages"), record.Get("input"))
	if !messages.IsArray() {
		return ""
	}
	body := jsonx.Merge(parameters.Without("extra_body", "extra_headers"), parameters.Get("extra_body"))
	if tools := cmp.Or(record.Get("tools"), record.Get("input").Get("tools")); tools.IsArray() {
		body = body.With(tools, "tools")
	}
	if model := record.Get("model"); model.IsString() {
		body = body.With(model, "model")
	}
	return body.With(messages, "messages")
}

// withoutWrapping returns a body to which a logger has added members of its own.
func withoutWrapping(object cacheread.Object) jsonx.Value {
	var w jsonx.Writer
	w.Open("{")
	for _, m := range object {
		key := plainKey(m.Key)
		if key != "response" && key != "usage" && !slices.Contains(timeKeys, key) && !slices.Contains(statusKeys, key) {
			w.Key(m.Key).Lit(string(m.Value))
		}
	}
	return w.Lit("}").Value()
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

// whyNoRequest says why a JSON object holds no request that can be read.
func whyNoRequest(v jsonx.Value) error {
	object := cacheread.ObjectOf(v)
	for i := range object {
		object[i].Key = plainKey(object[i].Key)
	}
	if isNoGeneration(wrapping{}.within(object).within(cacheread.ObjectOf(object.Get("request"))).path) {
		return noRequestError{"it is not a request for a reply"}
	}
	if text := cutBody(v, 0); text != "" {
		_, err := jsonx.ParseObject(text)
		return fmt.Errorf("the request in this record is not whole, as when a logger shortens long values (%s)", err.Error())
	}
	if messages := object.Get("messages"); messages.IsString() || messages == "{}" {
		return errors.New("the record's messages were left out or redacted; turn on the logging of prompts")
	}
	return noRequestError{`it has no "messages" array or other prompt, and wraps no request body`}
}

// cutBody returns a string in v that starts as a request body does, but is not valid JSON.
func cutBody(v jsonx.Value, depth int) string {
	if strings.HasPrefix(string(v), `"{`) && decoded(v) == v && mentionsRequest.MatchString(string(v)) {
		return v.Str()
	}
	for key, member := range v.Members() {
		if depth < maxWrapping && !answerKey.MatchString(plainKey(key)) {
			if text := cutBody(member, depth+1); text != "" {
				return text
			}
		}
	}
	return ""
}
