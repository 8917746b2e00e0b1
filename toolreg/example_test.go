package toolreg_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/toolreg"
)

func Example() {
	reg, err := toolreg.New(toolreg.Config{
		ReadVerb: "describe", CallVerb: "run",
		Builtins: []toolreg.Document{{
			Name: "weather", Description: "Forecast for a city.",
			Input: `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`,
		}},
	})
	if err != nil {
		log.Fatal(err)
	}

	var msgs []history.Message
	for _, args := range []string{`{"tool":"weather"}`, `{"tool":"weather","input":{"city":"Oslo"}}`} {
		for _, tool := range reg.Tools(msgs, "") {
			fmt.Print(tool.Name, " ")
		}
		call := history.Call("call_1", "run", args)
		msgs = append(msgs, history.Assistant(call))

		if route := reg.Route(call); route.Result != nil {
			fmt.Printf("→ answer %.27s…\n", route.Result.Text)
		} else {
			fmt.Println("→ run", route.Tool.Name, route.Input)
		}
	}
	// Output:
	// describe run → answer {"summary":"Nothing was run…
	// weather describe run → run weather {"city":"Oslo"}
}

func ExampleRegistry_With() {
	reg, err := toolreg.New(toolreg.Seed())
	if err != nil {
		log.Fatal(err)
	}
	// What a model wrote to ~/tools/double.
	doc, err := toolreg.ParseDocument(`{
		"description": "Double a number.",
		"source": "export default ({n}) => ({n: 2 * n})",
		"input": {"type": "object", "properties": {"n": {"type": "number", "minimum": "0"}}}
	}`)
	if err != nil {
		log.Fatal(err)
	}
	doc.Name = "double"
	_, err = reg.With(doc)
	fmt.Println(err)
	// Output:
	// tool "double": input.properties.n.minimum: got string, want number
}
