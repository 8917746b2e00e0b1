package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/typed"
)

const dummyKey = "dummy-key"

// A block is one content block of a streamed reply, as JSON: its start, and the deltas that follow.
type block struct {
	start  string
	deltas []string
}

func text(pieces ...string) block {
	b := block{start: `{"type":"text","text":""}`}
	for _, piece := range pieces {
		b.deltas = append(b.deltas, fmt.Sprintf(`{"type":"text_delta","text":%q}`, piece))
	}
	return b
}

// toolUse returns a call. Kind is tool_use, or server_tool_use for a tool that the provider runs.
func toolUse(kind, id, name, args string) block {
	return block{
		start:  fmt.Sprintf(`{"type":%q,"id":%q,"name":%q,"input":{}}`, kind, id, name),
		deltas: []string{fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, args)},
	}
}

// A provider plays Anthropic's API. It streams its replies in order, and keeps the request bodies.
type provider struct {
	t       *testing.T
	replies [][]block

	mu     sync.Mutex
	bodies []string
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.URL.Path != "/v1/messages" || r.Header.Get("X-Api-Key") != dummyKey {
		p.t.Errorf("bad request: path %s, header %v, read error %v", r.URL.Path, r.Header, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.bodies) == len(p.replies) {
		http.Error(w, "the test has no more replies", http.StatusBadRequest)
		return
	}
	reply := p.replies[len(p.bodies)]
	p.bodies = append(p.bodies, string(body))

	w.Header().Set("Content-Type", "text/event-stream")
	event := func(kind, fields string) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fields)
	}
	event("message_start", fmt.Sprintf(`,"message":{"role":"assistant","content":[],"usage":{"input_tokens":%d}}`, len(body)/4))
	stop := "end_turn"
	for i, b := range reply {
		index := `,"index":` + strconv.Itoa(i)
		event("content_block_start", index+`,"content_block":`+b.start)
		for _, delta := range b.deltas {
			event("content_block_delta", index+`,"delta":`+delta)
		}
		event("content_block_stop", index)
		if strings.HasPrefix(b.start, `{"type":"tool_use"`) {
			stop = "tool_use"
		}
	}
	event("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":10}`, stop))
	event("message_stop", "")
}

// A screen keeps each write apart, which shows whether text was printed piece by piece.
type screen []string

func (s *screen) Write(data []byte) (int, error) {
	*s = append(*s, string(data))
	return len(data), nil
}

// A session is what one run of the assistant printed, sent and returned.
type session struct {
	printed  screen
	requests []string
	err      error
}

// play runs the assistant with the given flags and input, against a provider that has the given replies.
func play(t *testing.T, flags []string, input string, replies ...[]block) session {
	t.Helper()
	p := &provider{t: t, replies: replies}
	server := httptest.NewServer(p)
	defer server.Close()
	t.Setenv("ANTHROPIC_API_KEY", dummyKey)
	defaults := []string{"-url", server.URL, "-skills", "skills", "-model", "claude-opus-5-5", "-budget", "100000"}
	if err := flag.CommandLine.Parse(append(defaults, flags...)); err != nil {
		t.Fatal(err)
	}

	var s session
	s.err = run(t.Context(), strings.NewReader(input), &s.printed)
	p.mu.Lock()
	defer p.mu.Unlock()
	s.requests = p.bodies
	if len(s.requests) != len(replies) {
		t.Fatalf("%d requests, want %d; run returned %v", len(s.requests), len(replies), s.err)
	}
	return s
}

// wantPrinted checks that the run succeeded and printed want. A leading reply with no text adds a blank line, which is ignored.
func (s session) wantPrinted(t *testing.T, want string) {
	t.Helper()
	got := strings.TrimLeft(strings.Join(s.printed, ""), "\n")
	if got != want || s.err != nil {
		t.Errorf("printed %q with error %v, want %q", got, s.err, want)
	}
}

// wantSent checks how many times each request holds part.
func (s session) wantSent(t *testing.T, part string, want ...int) {
	t.Helper()
	var got []int
	for _, body := range s.requests {
		got = append(got, strings.Count(body, part))
	}
	if !slices.Equal(got, want) {
		t.Errorf("the requests hold %q %v times, want %v", part, got, want)
	}
}

// wantCacheKept checks that each request begins with the previous request.
func (s session) wantCacheKept(t *testing.T) {
	t.Helper()
	var bodies [][]byte
	for _, body := range s.requests {
		bodies = append(bodies, []byte(body))
	}
	prompttest.ExtendsBodies(t, anthropic.Model(*model), bodies...)
}

const skillInstructions = "Plan at most two activities a day"

var loadSkill = toolUse("tool_use", "toolu_skill", "load_skill", `{"name":"trip-plan"}`)

func TestTextIsStreamed(t *testing.T) {
	s := play(t, nil, "Hello\n", []block{text("Where ", "to?")})

	s.wantPrinted(t, "Where to?\n")
	s.wantSent(t, `"stream":true`, 1)
	if !slices.Contains(s.printed, "Where ") {
		t.Errorf("the writes were %q, want each piece written alone", s.printed)
	}
}

func TestSkillIsLoadedOnDemand(t *testing.T) {
	s := play(t, nil, "Plan a trip\nTo Porto\n",
		[]block{loadSkill},
		[]block{text("Where to?")},
		[]block{text("Good choice.")},
	)

	s.wantPrinted(t, "Where to?\nGood choice.\n")
	s.wantSent(t, "Use when the user wants to plan a trip.", 1, 1, 1)
	s.wantSent(t, skillInstructions, 0, 1, 1)
	s.wantCacheKept(t)
}

func TestMissingSkillsFolderIsAnError(t *testing.T) {
	s := play(t, []string{"-skills", "no-such-folder"}, "Hello\n")

	if !errors.Is(s.err, fs.ErrNotExist) {
		t.Errorf("run returned %v, want fs.ErrNotExist", s.err)
	}
}

// dateResult matches a result of the tool today, for the call toolu_date.
var dateResult = regexp.MustCompile(`"tool_use_id":"toolu_date","content":"\w+day, \d+ \w+ \d{4}"`)

func TestDeferredToolIsFoundByTheProvider(t *testing.T) {
	search := toolUse("server_tool_use", "srvtoolu_1", "tool_search_tool_bm25", `{"query":"date"}`)
	found := block{start: `{"type":"tool_search_tool_result","tool_use_id":"srvtoolu_1","content":` +
		`{"type":"tool_search_tool_search_result","tool_references":[{"type":"tool_reference","tool_name":"today"}]}}`}
	s := play(t, nil, "What day is it?\n",
		[]block{search, found, toolUse("tool_use", "toolu_date", "today", `{}`)},
		[]block{text("A good one.")},
	)

	s.wantPrinted(t, "A good one.\n")
	s.wantSent(t, `"defer_loading":true`, 1, 1)
	s.wantSent(t, `"tool_name":"today"`, 0, 1)
	s.wantCacheKept(t)
	if !dateResult.MatchString(s.requests[1]) {
		t.Errorf("the last request has no date: %s", s.requests[1])
	}
}

func TestDeferredToolIsFoundWithoutToolSearch(t *testing.T) {
	s := play(t, []string{"-model", "claude-sonnet-4-0"}, "What day is it?\n",
		[]block{toolUse("tool_use", "toolu_load", "load_deferred_tools", `{"names":["today"]}`)},
		[]block{toolUse("tool_use", "toolu_date", "call_deferred_tool", `{"name":"today","arguments":{}}`)},
		[]block{text("A good one.")},
	)

	s.wantPrinted(t, "A good one.\n")
	s.wantSent(t, today.Description, 1, 2, 2) // in the index, and then also in the loaded definition
	s.wantCacheKept(t)
	if !dateResult.MatchString(s.requests[2]) {
		t.Errorf("the last request has no date: %s", s.requests[2])
	}
}

func TestTypedReplyIsParsed(t *testing.T) {
	s := play(t, nil, "/todo\nThanks\n",
		[]block{text(`{"tasks":["Book the tr`, `ain","Pack"]}`)},
		[]block{text("Have fun.")},
	)

	s.wantPrinted(t, "[ ] Book the train\n[ ] Pack\nHave fun.\n")
	s.wantSent(t, `"type":"json_schema"`, 1, 0)
}

func TestTypedReplyMustFitTheSchema(t *testing.T) {
	s := play(t, nil, "/todo\n", []block{text(`{"tasks":["Pack",7]}`)})

	var mismatch *typed.MismatchError
	if !errors.As(s.err, &mismatch) || mismatch.Path != "$.tasks[1]" {
		t.Errorf("run returned %v, want a mismatch at $.tasks[1]", s.err)
	}
	if len(s.printed) > 0 {
		t.Errorf("printed %q, want nothing", s.printed)
	}
}

func TestLongConversationIsFolded(t *testing.T) {
	const summary = "The user plans two days in Porto."
	firstDay := "Day one." + strings.Repeat(" Walk by the river.", 500)
	secondDay := "Day two." + strings.Repeat(" Sit by the harbor.", 500)
	s := play(t, []string{"-budget", "4500"}, "Plan a trip\nAnd then?\nThanks\n",
		[]block{loadSkill},
		[]block{text(firstDay)},
		[]block{text(secondDay)},
		[]block{text(summary)},
		[]block{text("Have fun.")},
	)

	s.wantPrinted(t, firstDay+"\n"+secondDay+"\nHave fun.\n") // the summary is not shown
	s.wantSent(t, summary, 0, 0, 0, 0, 1)
	s.wantSent(t, "Day one.", 0, 0, 1, 1, 0)
	s.wantSent(t, skillInstructions, 0, 1, 1, 1, 1) // the skill outlasts the fold
}
