package loopback

import (
	"bytes"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// Args are arguments that do not survive being decoded into a map and encoded again.
const Args = `{"z":1.0,"id":9007199254740993}`

// A Route is one way of sending requests through an SDK.
type Route struct {
	Model   wire.Model
	Options []prompt.Option
	// Send sends req to the server, with retries on.
	Send func(t *testing.T, s *Server, req *prompt.Request) (wire.Reply, error)
	// Target is where requests arrive, if not at their Path.
	Target string

	// Answer calls the tool "lookup" with [Args], for 12 tokens of input.
	Answer Answer
	// Returns lists parts of Answer that the next request has to hold exactly.
	Returns []string
}

// Test checks that requests arrive exactly, also when retried, that the reply
// returns exactly in a request that extends the last, and that failures are errors.
func (r Route) Test(t *testing.T) {
	c, err := prompt.New(r.Model, r.Options...)
	if err != nil {
		t.Fatal(err)
	}
	in := prompt.Input{
		System:  []system.Section{{Name: "role", Text: escape.Const("You look things up.")}},
		Tools:   []history.Tool{{Name: "lookup", Schema: `{"type":"object","properties":{"z":{"minimum":1.0},"id":{}}}`}},
		History: []history.Message{history.UserText("Is a < b && c > d?\u2028é😀")},
	}
	compile := func(clock string) *prompt.Request {
		in.Context = []inject.Result{{Source: "clock", Injections: []inject.Injection{{Namespace: "time", Text: clock}}}}
		req, err := c.Compile(in)
		if err != nil {
			t.Fatal(err)
		}
		if req.Header == nil {
			req.Header = http.Header{}
		}
		req.Header.Set("X-Probe", "arrives") // not every format needs a header
		return req
	}

	s := Start(t, Failure(http.StatusServiceUnavailable), r.Answer, r.Answer, Failure(http.StatusBadRequest))
	first := compile("09:00")
	reply, err := r.Send(t, s, first)
	calls := reply.Message.Calls()
	if err != nil || len(calls) != 1 || calls[0].Args != Args || reply.Stop != wire.StopToolCalls || reply.Usage.Input != 12 {
		t.Fatalf("got the reply %+v and the error %v", reply, err)
	}
	in.History = append(in.History, reply.Message, history.User(history.Result(calls[0].ID, "found")))
	second := compile("09:05")
	if _, err := r.Send(t, s, second); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Send(t, s, second); err == nil || !strings.Contains(err.Error(), "400") {
		t.Errorf("a refused request gives the error %v", err)
	}

	got := s.Requests()
	for i, want := range []*prompt.Request{first, first, second, second} {
		r.compare(t, got[i], want)
	}
	before := WithoutMarkers(got[1].Body)
	after := WithoutMarkers(got[2].Body)
	if !bytes.HasPrefix(after, before[:bytes.LastIndexByte(before, ']')]) || second.Report().Break != nil {
		t.Errorf("the second request does not extend the first:\n%s\n%s", before, after)
	}
	for _, part := range r.Returns {
		if !bytes.Contains(after, []byte(part)) {
			t.Errorf("the second request lacks %s:\n%s", part, after)
		}
	}

	if events := r.Answer; events.ContentType == "text/event-stream" {
		events.Body = events.Body[:strings.Index(events.Body, "\n\n")+2]
		if reply, err := r.Send(t, Start(t, events), first); err == nil || reply.Stop != wire.StopInterrupted {
			t.Errorf("a stream that ends after one event gives the stop %q and the error %v", reply.Stop, err)
		}
	}
}

var marker = regexp.MustCompile(`,"(cache_control|prompt_cache_breakpoint)":\{[^}]*\}`)

// WithoutMarkers returns a body that stet wrote without its cache markers.
func WithoutMarkers(body []byte) []byte { return marker.ReplaceAll(body, nil) }

func (r Route) compare(t *testing.T, got Request, want *prompt.Request) {
	t.Helper()
	if !bytes.Equal(got.Body, want.Body) {
		t.Errorf("the body arrives as\n%s\nbut was compiled as\n%s", got.Body, want.Body)
	}
	if got.Target != r.Target && (r.Target != "" || got.Target != want.Path) {
		t.Errorf("the request arrives at %s; its path is %s", got.Target, want.Path)
	}
	for name, values := range want.Header {
		if !slices.Equal(got.Header[name], values) {
			t.Errorf("the header %s arrives as %q, want %q", name, got.Header[name], values)
		}
	}
}
