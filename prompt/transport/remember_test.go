package transport_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/transport"
)

func TestRememberMendsACarelessHost(t *testing.T) {
	for name, habit := range map[string]func(*agent){
		"drops thinking":           func(*agent) {},
		"has a clock":              func(a *agent) { a.system = clockEachRequest },
		"loses old calls":          func(a *agent) { a.view = losesOldCalls },
		"splits parallel calls":    func(a *agent) { a.splitsCalls = true },
		"has an illegal tool name": func(a *agent) { a.tool = "Stock Search" },
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(t *testing.T, p *provider, tr *transport.Transport) {
				a := newAgent(p.Model, "chat")
				habit(a)
				a.run(t, tr, 3)
				if broken := p.breaks(); len(broken) > 0 {
					t.Errorf("requests %v do not begin with the one before", broken)
				}
				last := string(p.bodies[len(p.bodies)-1])
				for i, thinking := range p.signed[:max(len(p.signed)-1, 0)] {
					if !strings.Contains(last, thinking) {
						t.Errorf("the thinking of reply %d is not restored", i)
					}
				}
				if _, clock, _ := strings.Cut(a.system(a.turn, a.requests-1), "\n\n"); !strings.Contains(last, clock) {
					t.Errorf("the model was not told %q", clock)
				}
				if strings.Contains(last, "stream_options") || strings.Contains(last, "prompt_cache_key") {
					t.Error("a setting was added")
				}
			})
		})
	}
}

func sonnet(t *testing.T) *provider {
	t.Helper()
	targets := host.Targets()
	i := slices.IndexFunc(targets, func(to host.Target) bool { return to.Model.ID == "claude-sonnet-4-6" })
	return &provider{Target: targets[i], t: t}
}

func TestTransportsShareAStore(t *testing.T) {
	p := sonnet(t)
	store := new(transport.MemoryStore)
	a := newAgent(p.Model, "chat")
	a.system = clockEachTurn
	for range 3 {
		a.run(t, &transport.Transport{Base: p, Store: store, Logger: quiet}, 1)
	}
	store.Delete("chat")
	a.run(t, &transport.Transport{Base: p, Store: store, Logger: quiet}, 2)
	if got := p.breaks(); !slices.Equal(got, []int{9}) {
		t.Errorf("requests %v break the cache; want only the first after the conversation was deleted", got)
	}
}

func noteEachTurn(t *testing.T) *inject.Registry {
	t.Helper()
	modules := new(inject.Registry)
	must(t, modules.Add("notes", inject.Func(func(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
		return []inject.Injection{{Text: fmt.Sprintf("Note %d for %s.", turn.Index, turn.Conversation)}}, nil
	})))
	return modules
}

func TestModulesInjectOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, p *provider, tr *transport.Transport) {
		tr.Modules = noteEachTurn(t)
		newAgent(p.Model, "chat").run(t, tr, 2)
		last := string(p.bodies[len(p.bodies)-1])
		if strings.Count(last, "Note 0 for chat.") != 1 || strings.Count(last, "Note 1 for chat.") != 1 || len(p.breaks()) > 0 {
			t.Errorf("want each note once and no break; the breaks are %v", p.breaks())
		}
	})
}

func TestRequiredModuleFailsTheRequest(t *testing.T) {
	down := errors.New("down")
	tr := &transport.Transport{Base: sonnet(t), Logger: quiet, Modules: new(inject.Registry)}
	must(t, tr.Modules.Add("policy", inject.Func(func(context.Context, inject.Turn) ([]inject.Injection, error) {
		return nil, down
	}), inject.Required()))
	resp, err := tr.RoundTrip(newPost(t, transport.WithConversation(t.Context(), "chat"), "/v1/messages", hello))
	if !errors.Is(err, down) {
		resp.Body.Close()
		t.Errorf("got %v", err)
	}
}

func TestLargeChangesDoNotPileUp(t *testing.T) {
	p := sonnet(t)
	a := newAgent(p.Model, "chat")
	a.system = func(_, request int) string {
		return "Be brief.\n\n" + prose(fmt.Sprintf("Documents %d.", request), 20_000)
	}
	a.run(t, &transport.Transport{Base: p, Logger: quiet}, 3)
	for i, body := range p.bodies {
		if n := bytes.Count(body, []byte("Documents ")); n > 2 || !bytes.Contains(body, fmt.Appendf(nil, "Documents %d.", i)) {
			t.Errorf("request %d has %d versions of the documents", i, n)
		}
	}
}

func TestSystemPromptKeepsItsText(t *testing.T) {
	for _, system := range []string{"a\n\nb", "\n\na\n\n\n\n\nb\n\n \n\nc\n\n", "a\r\n\r\nb\n", "<attachments>\n\n</attachments>"} {
		p := sonnet(t)
		path, body := encode(t, p.Model, system, nil, []history.Message{history.UserText("hi")})
		post(t, transport.WithConversation(t.Context(), "chat"), &transport.Transport{Base: p, Logger: quiet}, path, body)
		sent := unmarked(t, p.bodies[0]).(map[string]any)["system"]
		if sent != system {
			t.Errorf("the system prompt %q is sent as %q", system, sent)
		}
	}
}

func TestHostsEditOfAReplyStands(t *testing.T) {
	p := sonnet(t)
	tr := &transport.Transport{Base: p, Logger: quiet}
	a := newAgent(p.Model, "chat")
	a.run(t, tr, 1)
	a.msgs[1].Blocks[0].Text = "[removed]"
	a.msgs[len(a.msgs)-1].Blocks[0].Text = "Reply"
	a.run(t, tr, 1)
	if last := string(p.bodies[3]); strings.Contains(last, "Reply 0.") || strings.Contains(last, "Reply 2.") {
		t.Error("a reply that the host had edited was restored")
	}
}

// The conversations differ only in what must stay private to each.
func TestNothingCrossesBetweenConversations(t *testing.T) {
	var base roundTripper = func(r *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(r.Body)
		user := r.Header.Get("User")
		if all, own := bytes.Count(body, []byte("private-")), bytes.Count(body, []byte("private-"+user+".")); all != own {
			t.Errorf("a request of %s has another's text: %s", user, body)
		}
		thinking := `{"type":"thinking","thinking":"private-` + user + `.","signature":"c2ln"}`
		reply := `{"type":"message","role":"assistant","content":[` + thinking + `,{"type":"text","text":"Hello!"}],` +
			`"stop_reason":"end_turn"}`
		return respond(http.StatusOK, "application/json", strings.NewReader(reply)), nil
	}
	tr := &transport.Transport{Base: &base, Logger: quiet, Log: io.Discard}
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Add(1)
		go func() {
			defer wg.Done()
			user := fmt.Sprint(i)
			ctx := t.Context()
			if i%4 > 0 {
				ctx = transport.WithConversation(ctx, user)
			}
			var msgs []history.Message
			for range 4 {
				msgs = append(msgs, history.UserText("hi"))
				path, body := encode(t, anthropic.Model("claude-sonnet-4-6"), "You serve private-"+user+".", nil, msgs)
				r := newPost(t, ctx, path, body)
				r.Header.Set("User", user)
				send(t, tr, r)
				msgs = append(msgs, history.Assistant(history.Text("Hello!")))
			}
		}()
	}
	wg.Wait()
}

func TestMemoryStoreIsBounded(t *testing.T) {
	store := &transport.MemoryStore{MaxBytes: 3000}
	record := strings.Repeat("x", 1000)
	count := func(conversation string) int {
		records, err := store.Load(t.Context(), conversation)
		must(t, err)
		return len(records)
	}
	must(t, store.Append(t.Context(), "a", record))
	must(t, store.Append(t.Context(), "b", record))
	count("a")
	must(t, store.Append(t.Context(), "c", record))
	if err := store.Append(t.Context(), "d", record+record+record); err == nil {
		t.Error("a conversation over the bound gave no error")
	}
	if got := []int{count("a"), count("b"), count("c"), count("d")}; !slices.Equal(got, []int{1, 0, 1, 0}) {
		t.Errorf("the conversations have %v records", got)
	}
}

func TestRememberKeepsTheHostsMarkers(t *testing.T) {
	const marker = `,"cache_control":{"type":"ephemeral","ttl":"1h"}}`
	p := sonnet(t)
	body := `{"model":"claude-sonnet-4-6","max_tokens":9,"system":[{"type":"text","text":"One.\n\nTwo."` + marker +
		`,{"type":"text","text":"It is 09:00."}],"messages":[{"role":"user","content":[{"type":"text","text":"hi"` + marker + `]}]}`
	post(t, transport.WithConversation(t.Context(), "chat"), &transport.Transport{Base: p, Logger: quiet}, "/v1/messages", body)
	sent := string(p.bodies[0])
	if strings.Count(sent, "cache_control") != 2 || !strings.Contains(sent, `Two."`+marker) || !strings.Contains(sent, `"hi"`+marker) {
		t.Errorf("sent %s", sent)
	}
}

// callReply returns a reply that thinks and then calls a tool.
func callReply(thought, id, args string) string {
	return fmt.Sprintf(`{"type":"message","role":"assistant","content":[{"type":"thinking","thinking":%q,"signature":"c2ln"},`+
		`{"type":"tool_use","id":%q,"name":"pay","input":%s}],"stop_reason":"tool_use"}`, thought, id, args)
}

const askToPay = `{"model":"claude-sonnet-4-6","max_tokens":2048,"thinking":{"type":"enabled","budget_tokens":1024},` +
	`"tools":[{"name":"pay","input_schema":{"type":"object"}}],"messages":[{"role":"user","content":"Pay."}]}`

// afterPaying is the follow-up of askToPay from a host that drops thinking.
func afterPaying(id, args string) string {
	return strings.TrimSuffix(askToPay, "]}") + fmt.Sprintf(`,{"role":"assistant","content":[{"type":"tool_use","id":%[1]q,`+
		`"name":"pay","input":%[2]s}]},{"role":"user","content":[{"type":"tool_result","tool_use_id":%[1]q,"content":"Paid."}]}]}`, id, args)
}

func TestEachBranchGetsItsOwnReply(t *testing.T) {
	var bodies []string
	base := answering(&bodies, callReply("Thought a.", "a", `{"sum":1}`), callReply("Thought b.", "b", `{"sum":1}`), helloReply)
	tr := &transport.Transport{Base: base, Logger: quiet}
	ctx := transport.WithConversation(t.Context(), "chat")
	post(t, ctx, tr, "/v1/messages", askToPay)
	post(t, ctx, tr, "/v1/messages", askToPay) // the user asks for another reply
	for _, id := range []string{"a", "b", "a"} {
		post(t, ctx, tr, "/v1/messages", afterPaying(id, `{"sum":1}`))
		if sent := bodies[len(bodies)-1]; strings.Count(sent, "Thought") != 1 || !strings.Contains(sent, "Thought "+id) {
			t.Errorf("branch %s is sent as %s", id, sent)
		}
	}
}

func TestHostsEditOfArgumentsStands(t *testing.T) {
	const asked = `{"sum":900,"card":"4111"}`
	for args, restored := range map[string]bool{
		`{"card": "4111", "sum": 900.0}`: true,
		`{}`:                             true, // the host keeps no arguments
		`{"sum":9,"card":"4111"}`:        false,
		`{"sum":900}`:                    false,
	} {
		var bodies []string
		tr := &transport.Transport{Base: answering(&bodies, callReply("Thought.", "a", asked), helloReply), Logger: quiet}
		ctx := transport.WithConversation(t.Context(), "chat")
		post(t, ctx, tr, "/v1/messages", askToPay)
		post(t, ctx, tr, "/v1/messages", afterPaying("a", args))
		if strings.Contains(bodies[1], "Thought.") != restored || !strings.Contains(bodies[1], `"input":`+args) {
			t.Errorf("the arguments %s are sent as %s", args, bodies[1])
		}
	}
}

func TestConcurrentRequestsOfOneConversation(t *testing.T) {
	var base roundTripper = func(r *http.Request) (*http.Response, error) {
		body, _ := io.ReadAll(r.Body)
		id := r.Header.Get("Branch")
		if bytes.Contains(body, []byte("Paid.")) && !bytes.Contains(body, []byte("Thought "+id+".")) {
			t.Errorf("branch %s is sent as %s", id, body)
		}
		return respond(http.StatusOK, "application/json", strings.NewReader(callReply("Thought "+id+".", id, "{}"))), nil
	}
	tr := &transport.Transport{Base: &base, Logger: quiet}
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Add(1)
		go func() {
			defer wg.Done()
			id := fmt.Sprint("call", i)
			for _, body := range []string{askToPay, afterPaying(id, "{}")} {
				r := newPost(t, transport.WithConversation(t.Context(), "chat"), "/v1/messages", body)
				r.Header.Set("Branch", id)
				send(t, tr, r)
			}
		}()
	}
	wg.Wait()
}

// A flakyStore fails every third call.
type flakyStore struct {
	transport.MemoryStore
	calls int
}

func (s *flakyStore) fails() error {
	if s.calls++; s.calls%3 == 0 {
		return errors.New("down")
	}
	return nil
}

func (s *flakyStore) Load(ctx context.Context, conversation string) ([]string, error) {
	records, _ := s.MemoryStore.Load(ctx, conversation)
	return records, s.fails()
}

func (s *flakyStore) Append(ctx context.Context, conversation, record string) error {
	if err := s.fails(); err != nil {
		return err
	}
	return s.MemoryStore.Append(ctx, conversation, record)
}

func TestConversationOutlivesAFlakyStore(t *testing.T) {
	everywhere(t, func(t *testing.T, p *provider, tr *transport.Transport) {
		tr.Store, tr.Modules = new(flakyStore), saying(t, inject.Injection{Text: "Policy."}, inject.Required())
		a := newAgent(p.Model, "chat")
		a.resultBytes = 0
		a.system = func(_, request int) string { return fmt.Sprintf("It is 09:%02d.", request) }
		a.run(t, tr, 3) // the agent fails the test if it gets a refusal
		for i, body := range p.bodies {
			if !bytes.Contains(body, []byte("Policy.")) || !bytes.Contains(body, []byte(a.system(0, i))) {
				t.Errorf("request %d is %s", i, body)
			}
		}
	})
}
