package toolreg

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/history"
)

// Tools returns the tools to offer in the request that follows msgs: the
// promoted tools, in the order in which the agent first used them, and then the
// verbs. A builtin is promoted when the agent reads its contract or calls it,
// even with invalid input. A call that a user made promotes nothing.
//
// Where several agents share a history, agent is the [history.Message.Agent]
// whose calls count; otherwise it is empty. Without a [Config.CallVerb], every
// callable tool is offered from the start.
func (r *Registry) Tools(msgs []history.Message, agent string) []history.Tool {
	var offered []Document
	if r.config.CallVerb == "" {
		offered = r.Callables()
	} else {
		offered = r.promoted(msgs, agent)
	}
	var tools []history.Tool
	for _, d := range append(offered, r.verbs()...) {
		t := r.tools[d.Name]
		tools = append(tools, history.Tool{Name: d.Name, Description: r.description(t), Schema: t.input.text})
	}
	return tools
}

func (r *Registry) promoted(msgs []history.Message, agent string) []Document {
	var docs []Document
	for _, m := range msgs {
		if m.Role != history.RoleAssistant || m.Actor == history.ActorUser || agent != "" && m.Agent != agent {
			continue
		}
		for _, call := range m.Calls() {
			t := r.tools[r.touched(call)]
			if t.callable() && (t.doc.Kind == Builtin || r.config.PromoteAuthored) && !slices.Contains(docs, t.doc) {
				docs = append(docs, t.doc)
			}
		}
	}
	return docs
}

// touched returns the name of the tool that a call reads about or runs.
func (r *Registry) touched(call history.Block) string {
	switch call.Name {
	case r.config.CallVerb:
		args, _ := jsonx.Parse(call.Args) // broken arguments name nothing
		return args.Get("tool").Str()
	case r.config.ReadVerb:
		args, _ := jsonx.Parse(call.Args)
		name, _, _ := r.parseAddress(args.Get("address").Str())
		return name
	}
	return call.Name
}

// A Route says what to do about a call.
type Route struct {
	// Result, if not nil, is the registry's own answer. Store it and run nothing.
	Result *history.Block

	// Tool is the tool to run, if Result is nil.
	Tool Document
	// Input is the JSON text to run Tool with. It is valid under the tool's
	// schema.
	Input string
	// Output is the schema of what Tool returns, or nil if it declares none.
	Output *Schema
}

// Route decides what to do about a call from the model. It unwraps the call
// verb, so a tool has the same route before and after its promotion.
//
// The registry itself answers a read of its directory, a name that is unknown or
// not granted (with the listing), and input that does not fit (with the JSON
// object {summary, contract, validationErrors}). None of these is an error
// result: each tells the model what to do next.
func (r *Registry) Route(call history.Block) Route {
	answer := func(text string) Route {
		result := history.Result(call.ID, text)
		return Route{Result: &result}
	}
	t := r.tools[call.Name]
	input := cmp.Or(strings.TrimSpace(call.Args), "{}")
	if !t.available() {
		return answer(r.unknown())
	}
	problems := t.input.Validate(input)
	switch args, _ := jsonx.Parse(input); {
	case problems != nil:
	case call.Name == r.config.ReadVerb:
		if text, ok := r.Read(args.Get("address").Str()); ok {
			return answer(text)
		}
	case call.Name == r.config.CallVerb:
		if t = r.tools[args.Get("tool").Str()]; !t.callable() {
			return answer(r.unknown())
		}
		input = cmp.Or(string(args.Get("input")), "{}")
		problems = t.input.Validate(input)
	}
	if problems != nil {
		return answer(r.expand(t, problems))
	}
	return Route{Tool: t.doc, Input: input, Output: t.output}
}

// expand answers invalid input with the contract's first page, and as many of
// the problems as the result has room for.
func (r *Registry) expand(t tool, problems []*FieldError) string {
	const reserve = len(`"and 1000000000 more"`)
	answer := struct {
		Summary  string   `json:"summary"`
		Contract string   `json:"contract"`
		Errors   []string `json:"validationErrors"`
	}{r.config.InvalidNote.String(), r.page(r.contract(t), t.doc.Name, 1), []string{}}
	room := r.config.MaxResultBytes - escapedSize(jsonx.Value(show.JSON(answer, ""))) - reserve
	for i, problem := range problems {
		if room -= quotedSize(problem.Error()) + len(","); room < 0 {
			answer.Errors = append(answer.Errors, fmt.Sprintf("and %d more", len(problems)-i))
			break
		}
		answer.Errors = append(answer.Errors, problem.Error())
	}
	return show.JSON(answer, "")
}
