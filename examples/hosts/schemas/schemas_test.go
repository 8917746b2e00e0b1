package schemas_test

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/stet/stet/examples/hosts/schemas"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/typed"
	"github.com/stet/stet/prompt/wire"
)

type search struct {
	City  string   `json:"city" jsonschema:"where to look for hotels"`
	Stars uint8    `json:"stars,omitempty"`
	Needs []string `json:"needs,omitempty"`
}

type trip struct {
	Stops []stop `json:"stops" jsonschema:"in the order of travel"`
	Note  string `json:"note,omitempty"`
}

type stop struct {
	Hotel  string   `json:"hotel"`
	Nights uint8    `json:"nights"`
	Price  *float64 `json:"price"`
}

// Each format has the body of a reply that calls the tool, and of one with text.
var formats = []struct {
	model      wire.Model
	call, text string
}{
	{
		anthropic.Model("claude-opus-5-6"),
		`{"type":"message","stop_reason":"tool_use","content":[{"type":"tool_use","id":"a","name":"search","input":%s}]}`,
		`{"type":"message","stop_reason":"end_turn","content":[{"type":"text","text":%q}]}`,
	},
	{
		openai.Chat("gpt-5.2"),
		`{"choices":[{"finish_reason":"tool_calls","message":{"tool_calls":[
			{"id":"a","type":"function","function":{"name":"search","arguments":%q}}]}}]}`,
		`{"choices":[{"finish_reason":"stop","message":{"content":%q}}]}`,
	},
	{
		openai.Responses("gpt-5.5"),
		`{"status":"completed","output":[{"type":"function_call","call_id":"a","name":"search","arguments":%q}]}`,
		`{"status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":%q}]}]}`,
	},
	{
		gemini.Model("gemini-3.5-flash"),
		`{"candidates":[{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"search","args":%s},"thoughtSignature":"c2ln"}]}}]}`,
		`{"candidates":[{"finishReason":"STOP","content":{"parts":[{"text":%q}]}}]}`,
	},
	{
		bedrock.Model("us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
		`{"stopReason":"tool_use","output":{"message":{"content":[{"toolUse":{"toolUseId":"a","name":"search","input":%s}}]}}}`,
		`{"stopReason":"end_turn","output":{"message":{"content":[{"text":%q}]}}}`,
	},
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestInferredSchemas(t *testing.T) {
	searchSchema, searches, err := schemas.For[search]()
	check(t, err)
	tripSchema, trips, err := schemas.For[trip]()
	check(t, err)

	for _, format := range formats {
		t.Run(format.model.Format.Name(), func(t *testing.T) {
			compiler, err := prompt.New(format.model, prompt.Output(tripSchema), prompt.Strict())
			check(t, err)
			in := prompt.Input{
				Tools:   []history.Tool{{Name: "search", Description: "Finds hotels.", Schema: searchSchema}},
				History: []history.Message{history.UserText("Plan a weekend in Oslo.")},
			}
			ask := func(body, says string) wire.Reply {
				req, err := compiler.Compile(in)
				check(t, err)
				checkRequest(t, req)
				reply, err := req.Accept(fmt.Appendf(nil, body, says))
				check(t, err)
				return reply
			}

			reply := ask(format.call, `{"city":"Oslo","stars":null,"needs":["sauna"]}`)
			call := reply.Message.Calls()[0]
			var query search
			check(t, searches.DecodeArgs(call, &query))
			if want := (search{City: "Oslo", Needs: []string{"sauna"}}); !reflect.DeepEqual(query, want) {
				t.Errorf("got %+v, want %+v", query, want)
			}
			in.History = append(in.History, reply.Message, history.User(history.Result(call.ID, "The Fjord has rooms.")))

			var plan trip
			check(t, trips.Decode(ask(format.text, `{"stops":[{"hotel":"Fjord","nights":2,"price":null}],"note":null}`), &plan))
			if want := (trip{Stops: []stop{{Hotel: "Fjord", Nights: 2}}}); !reflect.DeepEqual(plan, want) {
				t.Errorf("got %+v, want %+v", plan, want)
			}

			// Not every provider enforces the bounds of a uint8.
			err = trips.Decode(ask(format.text, `{"stops":[{"hotel":"Fjord","nights":-2,"price":90}]}`), &plan)
			if mismatch := new(typed.MismatchError); !errors.As(err, &mismatch) || mismatch.Path != "$.stops[0].nights" {
				t.Errorf("a reply out of bounds gives %v", err)
			}
		})
	}
}

// checkRequest checks that req is legal, and has both schemas where the provider enforces them.
func checkRequest(t *testing.T, req *prompt.Request) {
	t.Helper()
	model := req.Model()
	if findings, err := model.Format.(wire.Checker).Check(req.Body, model); err != nil || len(findings) > 0 {
		t.Errorf("%v %v in %s", findings, err, req.Body)
	}
	for _, description := range []string{"where to look for hotels", "in the order of travel"} {
		if !bytes.Contains(req.Body, []byte(description)) {
			t.Errorf("%s lacks %q", req.Body, description)
		}
	}
	if system := req.System(); len(system) > 0 {
		t.Errorf("a schema is only described: %v", system)
	}
}
