package toolreg

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/history"
)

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
