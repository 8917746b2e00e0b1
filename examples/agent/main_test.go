package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stet/stet/internal/testing/llamatest"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/typed"
	"github.com/stet/stet/prompt/wire"
)

// A setup is a project directory, and beside it a conversation file.
type setup struct{ dir, file string }

func newSetup(t *testing.T) setup {
	t.Setenv("STET_API_KEY", "dummy")
	top := t.TempDir()
	s := setup{filepath.Join(top, "project"), filepath.Join(top, "conversation.json")}
	check(t, os.Mkdir(s.dir, 0o755))
	return s
}

func (s setup) ask(t *testing.T, url, format string, rest ...string) (stdout, stderr string, err error) {
	var out, log strings.Builder
	args := []string{"-url", url, "-format", format, "-model", "tiny", "-max-tokens", "4", "-dir", s.dir, "-file", s.file}
	err = run(t.Context(), append(args, rest...), &out, &log, now)
	return out.String(), log.String(), err
}

func now() time.Time { return time.Date(2026, 3, 2, 9, 30, 0, 0, time.UTC) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRealServerKeepsItsCacheFromRunToRun(t *testing.T) {
	url := llamatest.Start(t)
	counts := regexp.MustCompile(` input=(\d+) cached=(\d+) `)
	for _, format := range []string{"anthropic", "openai-chat", "openai-responses"} {
		t.Run(format, func(t *testing.T) {
			s, previous := newSetup(t), 0
			for turn := range 3 {
				out, log, err := s.ask(t, url+"/v1/", format, fmt.Sprint("-stream=", turn == 1), fmt.Sprint("Question ", turn))
				if err != nil && !strings.Contains(err.Error(), `stopped with "max_tokens"`) { // the tiny model never finishes
					t.Fatal(err)
				}
				found := counts.FindStringSubmatch(log)
				if strings.TrimSpace(out) == "" || found == nil {
					t.Fatalf("want an answer and its counts, got %q and %q", out, log)
				}
				input, _ := strconv.Atoi(found[1])
				if cached, _ := strconv.Atoi(found[2]); cached < previous || input <= previous {
					t.Errorf("turn %d had %d tokens and reused %d, after a prompt of %d", turn, input, cached, previous)
				}
				previous = input
			}
		})
	}
}

// scripted serves the replies in order, the last one for ever, and records the requests.
func scripted(t *testing.T, replies ...string) (url string, bodies func() [][]byte) {
	received := make(chan []byte, 2*maxSteps)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/messages" || r.Header.Get("X-Api-Key") != "dummy" || r.Header.Get("Anthropic-Version") == "" {
			t.Errorf("request to %s with headers %v", r.URL, r.Header)
		}
		body, _ := io.ReadAll(r.Body)
		reply := replies[min(len(received), len(replies)-1)]
		received <- body
		switch reply {
		case overloaded:
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusServiceUnavailable)
		case limitTooHigh:
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() (all [][]byte) {
		for len(received) > 0 {
			all = append(all, <-received)
		}
		return all
	}
}

const (
	answer     = `{"type":"message","role":"assistant","stop_reason":"end_turn","content":[{"type":"text","text":"Done.\u001b[2J"}]}`
	overloaded = `{"type":"error","error":{"type":"overloaded_error","message":"Try later."}}`
)

func reads(paths ...string) string {
	var calls []string
	for i, path := range paths {
		calls = append(calls, fmt.Sprintf(`{"type":"tool_use","id":"c%d","name":"read_file","input":{"path":%q}}`, i, path))
	}
	return `{"type":"message","role":"assistant","stop_reason":"tool_use","content":[` + strings.Join(calls, ",") + `]}`
}

func TestToolLoop(t *testing.T) {
	s := newSetup(t)
	check(t, os.WriteFile(filepath.Join(s.dir, "note.txt"), []byte("inside the project"), 0o644))
	check(t, os.WriteFile(filepath.Join(s.dir, "big.txt"), make([]byte, maxFileBytes+1), 0o644))
	check(t, os.WriteFile(filepath.Join(s.dir, "..", "other.txt"), []byte("outside the project"), 0o644))
	url, received := scripted(t, reads("note.txt", "../other.txt", "big.txt", "missing.txt"), answer)

	for _, question := range []string{"Read them.", "Thanks."} {
		out, _, err := s.ask(t, url, "anthropic", question)
		check(t, err)
		if want := "Done.\uFFFD[2J\n"; out != want {
			t.Errorf("printed %q, want %q", out, want)
		}
	}
	bodies := received()
	if len(bodies) != 3 {
		t.Fatalf("got %d requests, want 3", len(bodies))
	}
	prompttest.ExtendsBodies(t, anthropic.Model("tiny"), bodies...)
	if got := string(bodies[1]); !strings.Contains(got, "inside the project") || strings.Contains(got, "outside the project") || strings.Count(got, `"is_error":true`) != 3 {
		t.Errorf("want the note and three errors in %s", got)
	}
	if left, _ := filepath.Glob(s.file + ".*"); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

func TestDeferredTool(t *testing.T) {
	s := newSetup(t)
	check(t, os.WriteFile(filepath.Join(s.dir, "note.txt"), nil, 0o644))
	const call = `{"type":"message","role":"assistant","stop_reason":"tool_use","content":[{"type":"tool_use","id":%q,"name":%[1]q,"input":%s}]}`
	url, received := scripted(t, fmt.Sprintf(call, "load_deferred_tools", `{"names":["list_files"]}`),
		fmt.Sprintf(call, "call_deferred_tool", `{"name":"list_files","arguments":{}}`), answer)
	_, _, err := s.ask(t, url, "anthropic", "What is here?")
	check(t, err)
	bodies := received()
	prompttest.ExtendsBodies(t, anthropic.Model("tiny"), bodies...)
	if last := string(bodies[len(bodies)-1]); !strings.Contains(last, "note.txt") || strings.Contains(last, "is_error") {
		t.Errorf("want the listing and no error in %s", last)
	}
}

func TestTypedAnswer(t *testing.T) {
	const schema = `{"type":"object","required":["files"],"properties":{"files":{"type":"integer"}}}`
	says := func(text string) string { return strings.Replace(answer, `Done.\u001b[2J`, text, 1) }
	url, _ := scripted(t, says(`Here: {\"files\":3}`), says(`{\"files\":\"many\"}`))
	if out, _, err := newSetup(t).ask(t, url, "anthropic", "-schema", schema, "Count."); err != nil || out != "{\"files\":3}\n" {
		t.Errorf("printed %q, with the error %v", out, err)
	}
	var mismatch *typed.MismatchError
	if out, _, err := newSetup(t).ask(t, url, "anthropic", "-schema", schema, "Count."); !errors.As(err, &mismatch) || out != "" {
		t.Errorf("an answer that does not fit printed %q, with the error %v", out, err)
	}
}

func TestPrompt(t *testing.T) {
	s := newSetup(t)
	check(t, os.WriteFile(filepath.Join(s.dir, "note.txt"), []byte("Ship on Monday."), 0o644))
	url, received := scripted(t, reads("note.txt"), answer)
	_, _, err := s.ask(t, url, "anthropic", "When do we ship?")
	check(t, err)
	bodies := received()
	prompttest.Body(t, "testdata/request.json", bodies[len(bodies)-1])
}

func TestSkillsAndRulesOutlastAFold(t *testing.T) {
	s := newSetup(t)
	check(t, os.CopyFS(s.dir, fstest.MapFS{
		"AGENTS.md":                      {Data: []byte("the root's rule")},
		"docs/AGENTS.md":                 {Data: []byte("the folder's rule")},
		"docs/plan.txt":                  {Data: []byte("Ship on Monday.")},
		"web/AGENTS.md":                  {Data: []byte("an untouched rule")},
		".agents/skills/ship/SKILL.md":   {Data: []byte("---\r\nname: ship\r\ndescription: the description\r\n---\r\nthe skill's steps")},
		".agents/skills/broken/SKILL.md": {Data: []byte("no front matter")},
	}))
	loads := strings.Replace(reads("ship"), `"read_file","input":{"path"`, `"load_skill","input":{"name"`, 1)
	url, received := scripted(t, loads, reads("docs/plan.txt"), answer)
	long := strings.Repeat("Tell me more. ", 200)
	for _, args := range [][]string{{"Ship it."}, {long}, {long}, {"-fold", long}, {"-budget", "2000", long}} {
		_, log, err := s.ask(t, url, "anthropic", args...)
		check(t, err)
		if n := strings.Count(log, ".agents/skills/broken/SKILL.md"); n != 1 {
			t.Errorf("the broken skill is named %d times in %s", n, log)
		}
	}

	bodies := received()
	if len(bodies) != 9 {
		t.Fatalf("got %d requests, want 7 and two for summaries", len(bodies))
	}
	prompttest.ExtendsBodies(t, anthropic.Model("tiny"), bodies[:6]...)
	texts := []string{"the root's rule", "the description", "the skill's steps", "the folder's rule", "Ship on Monday.", "an untouched rule"}
	for request, want := range map[int]string{0: "110000", 1: "111000", 4: "111110", 6: "111100", 8: "111100"} {
		got := ""
		for _, text := range texts {
			got += strconv.Itoa(strings.Count(string(bodies[request]), text))
		}
		if got != want {
			t.Errorf("request %d has %q so many times: %s, want %s", request, texts, got, want)
		}
	}
}

func TestStream(t *testing.T) {
	var events string
	for _, event := range []string{
		`{"type":"message_start","message":{"type":"message","role":"assistant","content":[]}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"One\r"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"\ntwo\u001b"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`,
		`{"type":"message_stop"}`,
	} {
		events += "data: " + event + "\n\n"
	}
	url, received := scripted(t, events)
	out, _, err := newSetup(t).ask(t, url, "anthropic", "-stream", "Count.")
	check(t, err)
	if body := string(received()[0]); out != "One\ntwo\uFFFD\n" || !strings.Contains(body, `"stream":true`) {
		t.Errorf("printed %q after the request %s", out, body)
	}
}

func TestPausedReplyIsContinued(t *testing.T) {
	const paused = `{"type":"message","role":"assistant","stop_reason":"pause_turn","content":[{"type":"text","text":"So far."}]}`
	url, received := scripted(t, paused, answer)
	out, _, err := newSetup(t).ask(t, url, "anthropic", "Go on.")
	check(t, err)
	if n := len(received()); n != 2 || !strings.HasPrefix(out, "So far.\nDone.") {
		t.Errorf("printed %q after %d requests, want both replies after 2", out, n)
	}
}

func TestEndlessToolLoopStops(t *testing.T) {
	url, received := scripted(t, reads("missing.txt"))
	if _, _, err := newSetup(t).ask(t, url, "anthropic", "Go."); err == nil || len(received()) != maxSteps {
		t.Errorf("want an error after %d requests, got %v", maxSteps, err)
	}
}

const limitTooHigh = `{"error":{"type":"invalid_request_error","message":"max_tokens: 9000 > 4096, which is the maximum allowed"}}`

func TestARefusalAndAFaultAreSurvived(t *testing.T) {
	s := newSetup(t)
	url, bodies := scripted(t, limitTooHigh, overloaded, answer)
	for range 2 {
		_, _, err := s.ask(t, url, "anthropic", "-max-tokens", "9000", "Hello?")
		check(t, err)
	}
	var lowered []bool
	for _, body := range bodies() {
		lowered = append(lowered, strings.Contains(string(body), `"max_tokens":4096`))
	}
	if want := []bool{false, true, true, true}; !slices.Equal(lowered, want) {
		t.Errorf("got the lower limit in %v of the requests, want %v", lowered, want)
	}
}

func TestFailuresLeaveTheFileAlone(t *testing.T) {
	url, _ := scripted(t, overloaded)
	for _, c := range []struct{ saved, format, question, want string }{
		{"\uFEFF[{\"role\": \"user\", \"blocks\": [{\"kind\": \"text\", \"text\": \"Hi.\"}]}]\r\n", "anthropic", "Hello?", "Try later."},
		{`[{"role":`, "anthropic", "Hello?", "not a saved conversation"},
		{"", "morse", "Hello?", "unknown format"},
		{"", "anthropic", " ", "a question"},
	} {
		s := newSetup(t)
		check(t, os.WriteFile(s.file, []byte(c.saved), 0o600))
		_, _, err := s.ask(t, url, c.format, c.question)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
		var refused *wire.ProviderError
		if errors.As(err, &refused) != (c.want == "Try later.") {
			t.Errorf("%v: only the server's error should be a ProviderError", err)
		}
		if now, _ := os.ReadFile(s.file); string(now) != c.saved {
			t.Errorf("after %v the file holds %q", err, now)
		}
	}
}
