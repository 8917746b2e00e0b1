package delegate_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/toolreg/delegate"
)

func Example() {
	var config delegate.Config
	req, err := config.Parse(`{"brief": "How many moons has Mars?",
		"output": {"type": "object", "properties": {"moons": {"type": "integer"}}, "required": ["moons"]}}`)
	if err != nil {
		log.Fatal(err)
	}

	child := []history.Message{history.User(req.Brief)}
	for _, args := range []string{`{"moons":"two"}`, `{"moons":2}`} { // the child's replies
		child = append(child, history.Assistant(history.Call("child_call", "return_result", args)))
		results, outcome := config.Review(req, child)
		child = append(child, history.User(results...))
		fmt.Println(results[0].Text)
		if outcome != nil {
			fmt.Println(outcome.Result("parent_call").Text)
		}
	}
	// Output:
	// The result does not fit the schema:
	// - $.moons: got string, want integer
	// Fix these and send the whole result again. Attempts left: 2.
	// Result delivered. The task has ended.
	// {"status":"succeeded","output":{"moons":2}}
}
