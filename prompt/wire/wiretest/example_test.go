package wiretest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/prompt/wire/wiretest"
)

// acme is the whole format of an imaginary provider.
type acme struct{}

type part struct {
	Kind history.Kind `json:"kind"`
	Text string       `json:"text,omitempty"`
	ID   string       `json:"id,omitempty"`
	Name string       `json:"name,omitempty"`
	Args string       `json:"args,omitempty"`
}

type turn struct {
	Role  history.Role `json:"role"`
	Parts []part       `json:"parts"`
}

func parts(blocks []wire.Block) (out []part) {
	for _, b := range blocks {
		out = append(out, part{b.Kind, b.Text, b.ID, b.Name, b.Args})
		out = append(out, parts(b.Content)...)
	}
	return out
}

func (acme) Name() string { return "acme" }

func (acme) Envelope(r *wire.Request) (wire.Envelope, error) {
	fields := map[string]any{"model": r.Model.ID, "system": parts(r.System), "tools": r.Tools}
	if r.Params.Extra != "" {
		var extra map[string]json.RawMessage
		if err := json.Unmarshal([]byte(r.Params.Extra), &extra); err != nil {
			return wire.Envelope{}, err
		}
		for name, value := range extra {
			fields[name] = value
		}
	}
	head, err := json.Marshal(fields)
	before := append(bytes.TrimSuffix(head, []byte("}")), `,"turns":[`...)
	return wire.Envelope{Before: before, After: []byte("]}"), Path: "/v1/answer"}, err
}

func (acme) AppendMessage(dst []byte, _ *wire.Model, m *wire.Message) []byte {
	if !bytes.HasSuffix(dst, []byte("[")) {
		dst = append(dst, ',')
	}
	element, _ := json.Marshal(turn{m.Role, parts(m.Blocks)}) // strings cannot fail
	return append(dst, element...)
}

func (acme) Decode(body []byte) (wire.Reply, error) {
	var answer struct {
		Parts []part
		Error string
	}
	switch err := json.Unmarshal(body, &answer); {
	case err != nil:
		return wire.Reply{}, err
	case answer.Error != "":
		return wire.Reply{}, &wire.ProviderError{Message: answer.Error}
	case answer.Parts == nil:
		return wire.Reply{}, errors.New("acme: the reply has no parts")
	}
	reply := wire.Reply{Stop: wire.StopEnd}
	for _, p := range answer.Parts {
		reply.Message.Blocks = append(reply.Message.Blocks, history.Block{Kind: p.Kind, Text: p.Text, ID: p.ID, Name: p.Name, Args: p.Args})
		if p.Kind == history.KindCall {
			reply.Stop = wire.StopToolCalls
		}
	}
	return reply, nil
}

func ExampleTestFormat() {
	err := wiretest.TestFormat(wire.Model{ID: "acme-1", Format: acme{}},
		wiretest.Sample{Body: `{"parts":[{"kind":"text","text":"Hello."}]}`, Text: "Hello."},
		wiretest.Sample{
			Body:  `{"parts":[{"kind":"call","id":"c1","name":"lookup","args":"{}"}]}`,
			Calls: []string{"lookup"}, Replayed: []string{`"id":"c1"`},
		},
		wiretest.Sample{Body: `{"error":"overloaded"}`, IsError: true},
	)
	fmt.Println(err)
	// Output: <nil>
}
