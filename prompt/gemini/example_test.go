package gemini_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
)

func ExampleModel() {
	c, err := prompt.New(gemini.Model("gemini-3.5-flash"))
	if err != nil {
		log.Fatal(err)
	}
	in := prompt.Input{
		Tools:   []history.Tool{{Name: "clock"}},
		History: []history.Message{history.UserText("What time is it?")},
	}
	req, err := c.Compile(in)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(req.Path)

	// The call has no id of its own, so it is given one to answer.
	reply, err := req.Accept([]byte(`{"candidates":[{"finishReason":"STOP","content":{"role":"model",
		"parts":[{"functionCall":{"name":"clock","args":{}},"thoughtSignature":"c2ln"}]}}]}`))
	if err != nil {
		log.Fatal(err)
	}
	call := reply.Message.Calls()[0]
	in.History = append(in.History, reply.Message, history.User(history.Result(call.ID, "09:00")))
	if req, err = c.Compile(in); err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(req.Body))
	// Output:
	// /v1beta/models/gemini-3.5-flash:generateContent
	// {"tools":[{"functionDeclarations":[{"name":"clock"}]}],"contents":[{"role":"user","parts":[{"text":"What time is it?"}]},{"role":"model","parts":[{"functionCall":{"name":"clock","args":{}},"thoughtSignature":"c2ln"}]},{"role":"user","parts":[{"functionResponse":{"name":"clock","response":{"output":"09:00"}}}]}]}
}
