package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
)

// A found body has not yet been read in any format.
type found struct {
	wrapping
	body jsonx.Value
	// data holds the body too, and is valid until the next record.
	data []byte
}

// A noRequestError says that a record is sound, but holds no request.
type noRequestError struct{ problem string }

func (e noRequestError) Error() string { return e.problem }

// maxWrapping is how deep in a record a body is looked for.
const maxWrapping = 6

// unwrap returns the request bodies in a record.
func unwrap(r record) ([]found, error) {
	bodies, err := findBodies(r)
	for i := range bodies {
		bodies[i].data = bytesOf(bodies[i].body, r)
	}
	return bodies, err
}

// bytesOf returns a body as bytes. A body can be huge, so it borrows the record's own where it can.
func bytesOf(body jsonx.Value, r record) []byte {
	const openingBytes = 64
	at := bytes.Index(r.body, []byte(body[:min(len(body), openingBytes)]))
	if end := at + len(body); at >= 0 && end <= len(r.body) && string(r.body[at:end]) == string(body) {
		return r.body[at:end:end]
	}
	return []byte(body)
}

func findBodies(r record) ([]found, error) {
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

// unwrapText finds the bodies in a line of a text log, where they may be quoted.
func unwrapText(line string, column int) ([]found, error) {
	const maxOthers = 16 // objects that are no request
	var bodies []found
	var fault error
	at, prefixAt := 0, 0
	for others := 0; others < maxOthers; {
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
		prefix := line[prefixAt:start]
		if more := search(v, wrapping{wrapped: true, time: timeIn(prefix), path: pathIn(prefix)}, 0); more != nil {
			bodies = append(bodies, more...)
			prefixAt = at
			continue
		}
		others++
		var syntax *jsonx.SyntaxError
		if fault == nil && errors.As(err, &syntax) && mentionsRequest.MatchString(string(text)) {
			fault = &jsonx.SyntaxError{Line: 1, Column: utf8.RuneCountInString(line[:start]) + syntax.Column, Problem: syntax.Problem}
		}
	}
	switch {
	case bodies != nil:
		return bodies, fault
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
	keyed := withPlainKeys(object)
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
			return []found{{wrapping: outer, body: withoutWrapping(object)}}
		}
		w.model = cmp.Or(first(keyed, modelKeys).Str(), w.model)
		return []found{{wrapping: w, body: v}}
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

// whyNoRequest says why a JSON object holds no request that can be read.
func whyNoRequest(v jsonx.Value) error {
	object := withPlainKeys(cacheread.ObjectOf(v))
	request := withPlainKeys(cacheread.ObjectOf(object.Get("request")))
	w := wrapping{}.within(object).within(request)
	if isNoGeneration(w.path) {
		return noRequestError{"it is not a request for a reply"}
	}
	if text := cutBody(v, 0); text != "" {
		_, err := jsonx.ParseObject(text)
		return fmt.Errorf("the request in this record is not whole, as when a logger shortens long values (%s)", err.Error())
	}
	if messages := object.Get("messages"); messages.IsString() || messages == "{}" {
		return errors.New("the record's messages were left out or redacted; turn on the logging of prompts")
	}
	if format, _ := routeOf(w.host, w.path); format != "" && request.Get("method") == `"POST"` {
		return errors.New("the record is of a request to a model, but lacks its body; export the log with its content")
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
