package prompt_test

import (
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/typed"
	"github.com/stet/stet/prompt/wire"
)

// The examples send nothing. Each gives Accept the body that a provider would answer with.
const claudeSaysOK = `{"content":[{"type":"text","text":"OK."}],"stop_reason":"end_turn"}`

func ExampleRequest_AcceptStream() {
	c, err := prompt.New(openai.Chat("gpt-5.6"), prompt.Stream())
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Greet me.")}})
	if err != nil {
		log.Fatal(err)
	}
	body := strings.NewReader(`data: {"choices":[{"index":0,"delta":{"content":"Good"}}]}

data: {"choices":[{"index":0,"delta":{"content":" morning."},"finish_reason":"stop"}]}

data: [DONE]

`)
	reply, err := req.AcceptStream(body, func(d wire.Delta) { fmt.Printf("%q\n", d.Text) })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Message.Text())
	// Output:
	// "Good"
	// " morning."
	// Good morning.
}

func ExampleMemo() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}
	in := prompt.Input{Memo: new(prompt.Memo)} // one for each conversation
	for range 2 {
		in.History = append(in.History, history.UserText("Go on."))
		req, err := c.Compile(in) // reads and encodes only the new messages
		if err != nil {
			log.Fatal(err)
		}
		reply, err := req.Accept([]byte(claudeSaysOK))
		if err != nil {
			log.Fatal(err)
		}
		in.History = append(in.History, reply.Message)
		fmt.Println(len(req.Messages()), "sent")
	}
	// Output:
	// 1 sent
	// 3 sent
}

func ExampleStrict() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"), prompt.Strict())
	if err != nil {
		log.Fatal(err)
	}
	_, err = c.Compile(prompt.Input{History: []history.Message{
		history.UserText("List the files."),
		history.Assistant(history.Call("call_1", "list", "{}")), // its result was never stored
		history.UserText("Well?"),
	}})
	var strict *prompt.StrictError
	if errors.As(err, &strict) {
		notice := strict.Request.Report().Notices[0]
		fmt.Println(notice.Code, "at", notice.Place)
	}
	// Output: missing_result at history[1]
}

func ExampleCarryReplies() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"), prompt.CarryReplies())
	if err != nil {
		log.Fatal(err)
	}
	in := prompt.Input{History: []history.Message{history.UserText("Is 91 prime?")}}
	req, err := c.Compile(in)
	if err != nil {
		log.Fatal(err)
	}
	reply, err := req.Accept([]byte(`{"content":[{"type":"thinking","thinking":"7 x 13","signature":"c2ln"},{"type":"text","text":"No."}]}`))
	if err != nil {
		log.Fatal(err)
	}

	// This host's own message type has room only for text and the receipt.
	kept := history.Assistant(history.Text(reply.Message.Text()))
	kept.Receipt = reply.Message.Receipt
	in.History = append(in.History, kept, history.UserText("Why?"))
	req, err = c.Compile(in)
	if err != nil {
		log.Fatal(err)
	}
	for _, block := range req.Messages()[1].Blocks {
		fmt.Printf("%s: %s\n", block.Kind, block.Text)
	}
	// Output:
	// thinking: 7 x 13
	// text: No.
}

// With Input.Now, the compiler sees that the cache has expired, and so drops
// superseded state while that is free.
func ExampleInput_now() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}
	var in prompt.Input
	start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	for turn, pause := range []time.Duration{0, time.Minute, 2 * time.Minute, 2 * time.Hour} {
		in.Now = start.Add(pause) // time.Now() in a real host
		in.History = append(in.History, history.UserText(strings.Repeat("Go on. ", 200)))
		in.Context = []inject.Result{{Source: "plan", Injections: []inject.Injection{{Text: fmt.Sprint("Step ", turn/2)}}}}
		req, err := c.Compile(in)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("cold: %v, copies of the plan: %d\n", req.Report().Cold, strings.Count(string(req.Body), "Step "))
		reply, err := req.Accept([]byte(claudeSaysOK))
		if err != nil {
			log.Fatal(err)
		}
		in.History = append(in.History, reply.Message)
	}
	// Output:
	// cold: false, copies of the plan: 1
	// cold: false, copies of the plan: 1
	// cold: false, copies of the plan: 2
	// cold: true, copies of the plan: 1
}

// storedConversation returns a question and its reply. A module added a note to the request.
func storedConversation(c *prompt.Compiler) []history.Message {
	in := prompt.Input{
		History: []history.Message{history.UserText("Where is my order?")},
		Context: []inject.Result{{Source: "crm", Injections: []inject.Injection{{Namespace: "ann", Text: "Ann lives in Oslo.", Note: true}}}},
	}
	req, err := c.Compile(in)
	if err != nil {
		log.Fatal(err)
	}
	reply, err := req.Accept([]byte(claudeSaysOK))
	if err != nil {
		log.Fatal(err)
	}
	return append(in.History, reply.Message)
}

func ExampleCompiler_Replay() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Replay(storedConversation(c), 1)
	if err != nil {
		log.Fatal(err)
	}
	for _, message := range req.Messages() {
		fmt.Printf("%s: %s\n", message.Blocks[0].Source, message.Blocks[0].Text)
	}
	// Output:
	// user: Where is my order?
	// module:crm: <injected_context source="crm" namespace="ann">
	// Ann lives in Oslo.
	// </injected_context>
}

func ExampleErase() {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}
	msgs := storedConversation(c)
	fmt.Println(strings.Contains(msgs[1].Receipt, "Oslo"))

	msgs, err = prompt.Erase(msgs, func(source, namespace string) bool { return source == "crm" && namespace == "ann" })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(msgs[1].Receipt, "Oslo")) // now store all of msgs in one write
	// Output:
	// true
	// false
}

func ExampleOutput() {
	const schema = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"), prompt.Output(schema))
	if err != nil {
		log.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("What is the capital of Norway?")}})
	if err != nil {
		log.Fatal(err)
	}
	reply, err := req.Accept([]byte(`{"content":[{"type":"text","text":"{\"city\":\"Oslo\"}"}],"stop_reason":"end_turn"}`))
	if err != nil {
		log.Fatal(err)
	}

	decoder, err := typed.NewDecoder(schema)
	if err != nil {
		log.Fatal(err)
	}
	var answer struct{ City string }
	if err := decoder.Decode(reply, &answer); err != nil {
		log.Fatal(err)
	}
	fmt.Println(answer.City)
	// Output: Oslo
}

func ExampleRoute() {
	c, err := prompt.New(gemini.Model("gemini-3.5-flash"))
	if err != nil {
		log.Fatal(err)
	}
	in := prompt.Input{
		Tools:   []history.Tool{{Name: "close_issue", Description: "Closes an issue.", Deferred: true}},
		History: []history.Message{history.UserText("Close it.")},
	}
	req, err := c.Compile(in)
	if err != nil {
		log.Fatal(err)
	}
	reply, err := req.Accept([]byte(`{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[
		{"functionCall":{"name":"call_deferred_tool","args":{"name":"close_issue","arguments":{"id":7}}}}]}}]}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, call := range reply.Message.Calls() {
		if block, answered := prompt.Route(in.Tools, call); !answered {
			fmt.Println("run", block.Name, block.Args)
		}
	}
	// Output: run close_issue {"id":7}
}
