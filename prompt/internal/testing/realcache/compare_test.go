package realcache

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/testing/llamatest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

var compare = flag.Bool("compare", false, "measure the prompt tokens that each way of placing context makes the server compute")

// TestCompare sends one conversation, placing its clock and plan in several ways.
// The baselines are written with encoding/json and do not use the compiler.
func TestCompare(t *testing.T) {
	if !*compare {
		t.Skip("a measurement that takes about a minute: run it with -compare -v")
	}
	const stored, framed, plain = "stored in history", "stet, with the host's frames", "stet, with plain text in its own frames"
	ways := []struct {
		name string
		way  way
	}{
		{"clock in the system prompt, plan at the tail (Seed)", &baseline{place: seedsWay}},
		{"re-anchored before the newest user message", &baseline{place: reanchored}},
		{"fixed system prompt, context at the tail", &baseline{place: atTail}},
		{stored, &baseline{place: asStored, storesContext: true}},
		{framed, &compiled{}},
		{plain, &compiled{plain: true}},
	}

	table := "| Placement | Sent | Computed | Last prompt | Follow-ups that reused all |\n|---|--:|--:|--:|--:|\n"
	byFollowUps := map[string]int{}
	for _, w := range ways {
		t.Run(w.name, func(t *testing.T) {
			usage := converse(t, llamatest.Start(t), w.way)
			sent, computed := 0, 0
			for _, u := range usage {
				sent += u.Input
				computed += u.Input - u.CacheRead
			}
			byFollowUps[w.name] = computed - usage[0].Input
			last := len(usage) - 1
			table += fmt.Sprintf("| %s | %d | %d | %d | %d of %d |\n", w.name, sent, computed, usage[last].Input, last-len(misses(usage)), last)
		})
	}
	t.Log("prompt tokens, as counted by llama-server:\n" + table)

	// The compiler's first request also has the guide. After that, these rows add the
	// same text, and storing context in the history is the least possible.
	for name, n := range byFollowUps {
		if name != plain && float64(byFollowUps[framed]) > 1.02*float64(n) {
			t.Errorf("stet's follow-ups computed %d tokens, over 2%% more than the %d of %q", byFollowUps[framed], n, name)
		}
	}
}

// A way is one way of building the requests of a conversation.
type way interface {
	user(text string, now state)
	ask(t *testing.T, url string, now state) wire.Usage
	called(call history.Block, result string)
	answered(text string)
}

// converse plays the workload. The server writes one token for each request, and
// the script's reply is stored instead, so that all ways hold the same conversation.
func converse(t *testing.T, url string, w way) []wire.Usage {
	var usage []wire.Usage
	for turn := range turns {
		now := stateAt(turn)
		w.user(question(turn), now)
		for step := range stepsPerTurn - 1 {
			usage = append(usage, w.ask(t, url, now))
			c := call(turn, step)
			w.called(c, sized("Output of "+c.ID+".", 200))
		}
		usage = append(usage, w.ask(t, url, now))
		w.answered(sized(fmt.Sprintf("Answer %d.", turn), 80))
	}
	return usage
}

// A state is the context of one turn. In frames, the two parts take 180 bytes.
type state struct{ clock, plan string }

const clockTag, planTag escape.Tag = "clock", "plan_state"

func stateAt(turn int) state {
	return state{fmt.Sprintf("2026-03-02 09:%02d UTC", turn), sized(fmt.Sprintf("Step %02d is running.", turn), 116)}
}

func (s state) clockFrame() escape.Text { return escape.Frame(clockTag, escape.Trust(s.clock)) }
func (s state) planFrame() escape.Text  { return escape.Frame(planTag, escape.Trust(s.plan)) }
func (s state) frames() string          { return s.clockFrame().String() + "\n" + s.planFrame().String() }

// compiled is the way of a host that uses the compiler.
type compiled struct {
	plain    bool
	messages []history.Message
	request  *prompt.Request
	reply    wire.Reply
}

func (c *compiled) user(text string, _ state) {
	c.messages = append(c.messages, history.UserText(text))
}

func (c *compiled) ask(t *testing.T, url string, now state) wire.Usage {
	clock, plan := inject.Injection{Trusted: now.clockFrame()}, inject.Injection{Trusted: now.planFrame()}
	if c.plain {
		clock, plan = inject.Injection{Text: now.clock}, inject.Injection{Text: now.plan}
	}
	compiler, err := prompt.New(openai.LlamaCpp("tiny"), prompt.MaxTokens(1), prompt.Tags(clockTag), prompt.Strict())
	check(t, err)
	c.request, err = compiler.Compile(prompt.Input{
		System:  []system.Section{{Text: escape.Trust(rules())}},
		Tools:   tools(),
		History: c.messages,
		Context: []inject.Result{{Source: "clock", Injections: []inject.Injection{clock}}, {Source: "plan", Injections: []inject.Injection{plan}}},
	})
	check(t, err)
	c.reply, err = c.request.Accept(post(t, url+c.request.Path, c.request.Header, c.request.Body))
	check(t, err)
	return c.reply.Usage
}

func (c *compiled) called(call history.Block, result string) {
	c.store(call)
	c.messages = append(c.messages, history.User(history.Result(call.ID, result)))
}

func (c *compiled) answered(text string) { c.store(history.Text(text)) }

func (c *compiled) store(scripted history.Block) {
	c.reply.Message = history.Assistant(scripted)
	c.messages = append(c.messages, c.request.AcceptReply(c.reply).Message)
}

// A baseline is the way of a host that writes Chat Completions bodies itself.
type baseline struct {
	place         func(messages []chatMessage, now state) (system string, placed []chatMessage)
	storesContext bool
	messages      []chatMessage
}

// seedsWay has the clock last in the system prompt, where it costs least.
func seedsWay(messages []chatMessage, now state) (string, []chatMessage) {
	return rules() + "\n" + now.clockFrame().String(), append(messages, chatMessage{Role: "user", Content: now.planFrame().String()})
}

func reanchored(messages []chatMessage, now state) (string, []chatMessage) {
	for i, m := range slices.Backward(messages) {
		if m.Role == "user" {
			messages[i].Content = now.frames() + "\n" + m.Content
			break
		}
	}
	return rules(), messages
}

func atTail(messages []chatMessage, now state) (string, []chatMessage) {
	return rules(), append(messages, chatMessage{Role: "user", Content: now.frames()})
}

func asStored(messages []chatMessage, _ state) (string, []chatMessage) { return rules(), messages }

func (b *baseline) user(text string, now state) {
	if b.storesContext {
		text += "\n" + now.frames()
	}
	b.messages = append(b.messages, chatMessage{Role: "user", Content: text})
}

func (b *baseline) ask(t *testing.T, url string, now state) wire.Usage {
	system, messages := b.place(slices.Clone(b.messages), now)
	request := chatRequest{MaxTokens: 1, Messages: append([]chatMessage{{Role: "system", Content: system}}, messages...)}
	for _, tool := range tools() {
		request.Tools = append(request.Tools, chatTool{
			Type: "function", Function: chatFunction{Name: tool.Name, Description: tool.Description, Parameters: json.RawMessage(tool.Schema)},
		})
	}
	body, err := json.Marshal(request)
	check(t, err)

	var answer struct {
		Timings struct {
			Reused   int `json:"cache_n"`
			Computed int `json:"prompt_n"`
		}
	}
	check(t, json.Unmarshal(post(t, url+"/v1/chat/completions", http.Header{"Content-Type": {"application/json"}}, body), &answer))
	return wire.Usage{Input: answer.Timings.Reused + answer.Timings.Computed, CacheRead: answer.Timings.Reused}
}

func (b *baseline) called(call history.Block, result string) {
	b.messages = append(b.messages,
		chatMessage{Role: "assistant", Calls: []chatTool{{ID: call.ID, Type: "function", Function: chatFunction{Name: call.Name, Arguments: call.Args}}}},
		chatMessage{Role: "tool", CallID: call.ID, Content: result})
}

func (b *baseline) answered(text string) {
	b.messages = append(b.messages, chatMessage{Role: "assistant", Content: text})
}

type chatRequest struct {
	MaxTokens int           `json:"max_tokens"`
	Tools     []chatTool    `json:"tools"`
	Messages  []chatMessage `json:"messages"`
}

type chatMessage struct {
	Role    string     `json:"role"`
	Content string     `json:"content,omitempty"`
	Calls   []chatTool `json:"tool_calls,omitempty"`
	CallID  string     `json:"tool_call_id,omitempty"`
}

// A chatTool is a tool's definition or a call to it.
type chatTool struct {
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}
