package wiretest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// The parts of the scripted conversation, each unlike all others.
const (
	rules       = "Answer briefly."
	question    = "Is \"a < b\" & c\\d true?\n\té\u2028😀"
	state       = "Read-only mode is on."
	preamble    = "Let me look."
	description = "Looks a word up."
	schema      = `{"type":"object","properties":{"zebra":{"type":"integer"},"ant":{"type":"integer"}}}`
	args        = `{"zebra":1,"ant":9007199254740993}`
	outcome     = "Found in chapter two."
	failure     = "The index is locked."
	conclusion  = "It is true."
	lateRule    = "The budget is low."
	followUp    = "And the reverse?"
	pixel       = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAADklEQVR4nGJiAAQAAP//AAYAA/rQWa4AAAAASUVORK5CYII="
)

func opening() prompt.Input {
	return prompt.Input{
		System:  []system.Section{{Name: "rules", Text: escape.Const(rules)}},
		Tools:   []history.Tool{{Name: "lookup", Description: description, Schema: schema}},
		History: []history.Message{history.UserText(question)},
		Context: []inject.Result{{Source: "mode", Injections: []inject.Injection{{Text: state}}}},
	}
}

// A step is one request of the script, and what the format was given for it.
type step struct {
	*prompt.Request
	neutral wire.Request
}

// script compiles a conversation of three requests.
func (s suite) script(opts ...prompt.Option) []step {
	image := history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", Data: pixel}}
	turns := [][]history.Message{
		{
			history.Assistant(history.Text(preamble), history.Call("call00001", "lookup", args), history.Call("call00002", "lookup", "{}")),
			history.User(history.Result("call00001", outcome), history.ErrorResult("call00002", failure)),
		},
		{
			history.Assistant(history.Text(conclusion)),
			history.System(history.Frame(escape.Const(lateRule))), history.User(history.Text(followUp), image),
		},
		nil,
	}
	var steps []step
	in := opening()
	for _, turn := range turns {
		req := must(s.compile(in, opts...))
		model := s.model
		steps = append(steps, step{req, wire.Request{Model: &model, System: req.System(), Tools: req.Tools(), Messages: req.Messages()}})
		if turn != nil {
			in.History = append(in.History, req.AcceptReply(wire.Reply{Message: turn[0]}).Message)
			in.History = append(in.History, turn[1:]...)
		}
	}
	return steps
}

// last returns the script's longest request.
func (s suite) last(opts ...prompt.Option) step {
	steps := s.script(opts...)
	return steps[len(steps)-1]
}

func (s suite) compile(in prompt.Input, opts ...prompt.Option) (*prompt.Request, error) {
	req, err := must(prompt.New(s.model, opts...)).Compile(in)
	if err == nil && !isObject(string(req.Body)) {
		return nil, fmt.Errorf("the body is no JSON object: %s", req.Body)
	}
	return req, err
}

// unmarked returns the suite for a model that gets no cache markers.
func (s suite) unmarked() suite {
	s.model.Cache.Markers = 0
	return s
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}

// tokens returns the keys and values of JSON text, decoded and in order.
func tokens(data []byte) []string {
	var all []string
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return all
		}
		if _, isDelim := token.(json.Delim); !isDelim {
			all = append(all, fmt.Sprint(token))
		}
	}
}

// says reports whether a key or a value in data holds text.
func says(data []byte, text string) bool {
	return slices.ContainsFunc(tokens(data), func(token string) bool { return strings.Contains(token, text) })
}
