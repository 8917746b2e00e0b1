package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/internal/testing/traffic"
)

type fullExplanation struct {
	Requests []request
	Summary  struct {
		Requests, Breaks, Unreadable, Conversations, Skipped, Failed int
		Formats                                                      []string
		Damage                                                       []damage
		Note                                                         string
		Money                                                        money
		Causes                                                       []struct {
			Cause   cache.Cause
			Dollars float64
		}
	}
}

func explainAny(t *testing.T, log string) (fullExplanation, int) {
	t.Helper()
	got := stet(log, "explain -json")
	var e fullExplanation
	if err := json.Unmarshal([]byte(got.stdout), &e); err != nil {
		t.Fatalf("%v in %s", err, got.stdout)
	}
	return e, got.status
}

func q(s string) string { return string(jsonx.Quote(s)) }

var (
	longRules = strings.Repeat("rule ", 2000)
	nine      = time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC)
)

// chatMessages returns the messages of turn n of a conversation whose system prompt has a clock.
func chatMessages(n int) string {
	return fmt.Sprintf(`[{"role":"system","content":"At 09:0%d. %s"},`, n, longRules) +
		strings.Repeat(`{"role":"user","content":"hi"},{"role":"assistant","content":"ok"},`, n) + `{"role":"user","content":"hi"}]`
}

func chatBody(n int) string { return `{"model":"gpt-4.1","messages":` + chatMessages(n) + `}` }

func TestWrappedRequests(t *testing.T) {
	const usage = `{"prompt_tokens":2100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":128}}`
	const reply = `{"choices":[{"message":{"role":"assistant","content":"ok"},"finish_reason":"stop"}],"usage":` + usage + `}`
	const stream = `data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}` + "\n\n" +
		`data: {"choices":[],"usage":` + usage + "}\n\ndata: [DONE]\n\n"
	const url = `"https://example.invalid/v1/chat/completions?key=x"`
	const harEntry = `{"startedDateTime":"RFC","time":12.5,"request":{"url":` + url + `,"postData":{"text":QUOTED}},"response":{"status":200,"content":`
	const other = `{"request":{"url":"https://example.invalid/v1/embeddings","postData":{"text":"{\"model\":\"e\",\"input\":\"x\"}"}}},`

	for _, tc := range []struct {
		name, open, record, between, close string
		timed, usage                       bool
	}{
		{"stet", "", `{"time":"RFC","format":"openai-chat","status":200,"request":BODY,"usage":{"input":2100,"cache_read":128}}`, "\n", "", true, true},
		{"HAR", `{"log":{"version":"1.2","pages":[{"id":"a"}],"entries":[` + other, harEntry + `{"text":` + q(reply) + `}}}`, ",", `],"comment":""}}`, true, true},
		{"HAR of streams", `{"log":{"entries":[`,
			harEntry + `{"encoding":"base64","text":"` + base64.StdEncoding.EncodeToString([]byte(stream)) + `"}}}`, ",", `]}}`, true, true},
		{"batch", "", `{"custom_id":"a","url":"/v1/chat/completions","body":BODY}`, "\n", "", false, false},
		{"batch in one object", `{"requests":[`, `{"custom_id":"a","params":BODY}`, ",", "]}", false, false},
		{"an array of records", `[`, `{"ts":MILLIS,"request":BODY}`, ",", "]", true, false},
		{"trace", "", `{"request":{"timestamp":SECONDS.0,"url":` + url + `,"body":BODY},"response":{"body_raw":` + q(stream) + `}}`, "\n", "", true, true},
		{"LiteLLM", "", `{"startTime":SECONDS,"model":"gpt-4.1","messages":MESSAGES,"model_parameters":{},"response":` + reply + `}`, "\n", "", true, true},
		{"an access log", "", `{"timestamp":"RFC","request_body":QUOTED,"response_body":` + q(reply) + `}`, "\n", "", true, true},
		{"members added to the body", "", `{"timestamp":"RFC","model":"gpt-4.1","messages":MESSAGES,"usage":` + usage + `}`, "\n", "", true, true},
		{"slog as JSON", `{"level":"INFO","msg":"started"}` + "\n", `{"time":"RFC","level":"DEBUG","msg":"request","body":QUOTED}`, "\n", "", true, false},
		{"slog as text", "", `time=RFC level=DEBUG msg=request body=GOQUOTED n=1`, "\nlevel=INFO msg=done\n", "", true, false},
		{"an array of strings", "[", `QUOTED`, ",", "]", false, false},
		{"prefix", "[INFO] starting\n", `[PLAIN,000] DEBUG {worker 1} {"try":1} request: BODY (sent)`, "\r\nwaiting\r\n", "", true, false},
		{"old line ends", "", "PLAIN request: BODY", "\r", "\r", true, false},
		{"prefix and pretty", "", "PLAIN request: PRETTY", "\n", "", true, false},
	} {
		var records []string
		for n := range 2 {
			at := nine.Add(time.Duration(n) * time.Minute)
			records = append(records, strings.NewReplacer(
				"BODY", chatBody(n), "GOQUOTED", strconv.Quote(chatBody(n)), "QUOTED", q(chatBody(n)), "PRETTY", indented(chatBody(n), "", "  "),
				"MESSAGES", chatMessages(n), "RFC", at.In(time.FixedZone("", 3600)).Format(time.RFC3339), "PLAIN", at.Format(time.DateTime),
				"SECONDS", fmt.Sprint(at.Unix()), "MILLIS", fmt.Sprint(at.UnixMilli()),
			).Replace(tc.record))
		}
		log := tc.open + strings.Join(records, tc.between) + tc.close
		logs := []string{log}
		if json.Valid([]byte(log)) {
			logs = append(logs, indented(log, "", " "))
		}
		for _, log := range logs {
			got, status := explainAny(t, log)
			if status != 1 || len(got.Requests) != 2 || got.Summary.Unreadable != 0 || !slices.Equal(got.Summary.Formats, []string{"openai-chat"}) {
				t.Errorf("%s: status %d, %+v", tc.name, status, got.Summary)
				continue
			}
			r := got.Requests[1]
			if r.Break.Cause != cache.ChangingValue || r.Time.Equal(nine.Add(time.Minute)) != tc.timed || r.Findings != nil ||
				(r.Reported != nil && r.Reported.CacheRead == 128) != tc.usage {
				t.Errorf("%s: got %+v", tc.name, r)
			}
			stet(log, "check").want(t, 0, "", "no findings in 2 requests")
		}
	}
}

func TestLongListsAreReadPieceByPiece(t *testing.T) {
	entry := `{"request":{"postData":{"text":"[{"}}}`
	log := `{"log":{"version":"1.2","creator":{"name":"a [b]"},"entries":[` + entry + ",\n" + entry + `],"more":[{"a":1}]}}` + "\n" + entry
	if whole, damaged := split(log); !slices.Equal(whole, []int{1, 2, 2, 3}) || damaged != nil {
		t.Errorf("records on lines %v and damage on %v", whole, damaged)
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	good, cut := chatBody(0), chatBody(1)[:80]
	for log, want := range map[string]string{
		`DEBUG Request options: {'method': 'post', 'json_data': {'messages': [{'role': 'user'}]}}`: "Python dict",
		`{'model': 'gpt-4.1', 'messages': []}`:                                                     "Python dict",
		"request: " + good + "\nrequest: " + cut:                                                   "line 2: invalid JSON at column 90",
		`{"body":` + q(good) + "}\n" + `{"body":` + q(cut+"...") + "}":                             "shortens long values",
		`{"model":"gpt-4.1","messages":"redacted","model_parameters":{}}`:                          "redacted",
		`{"log":{"entries":[{"request":{"body":` + good + `}},`:                                    "not closed",
		`{"format":"gemini","request":` + good + `}`:                                               "it reads as openai-chat",
		`{"request":{"method":"POST","url":"/v1/messages"}}`:                                       "lacks its body",
		`{"model":"m","messages":[7]}`:                                                             "name one with -format",
	} {
		stet(log, "explain").want(t, 2, "", want)
	}
	stet(chatBody(1), "explain").want(t, 0, "1 began midway", "")
	backward := `{"time":"2026-01-01T09:01:00Z","request":` + chatBody(1) + "}\n" + `{"time":"2026-01-01T09:00:00Z","request":` + good + "}"
	stet(backward, "explain").want(t, 0, "The times run backward", "")
}

// A recording's format is found from its first body alone. A few bodies are valid in two formats.
func TestFormatsOfRecordedBodies(t *testing.T) {
	for _, m := range formats() {
		right, all := 0, 0
		for _, run := range traffic.Load(t, m.Name()) {
			e := run[0]
			if e.Status != 200 {
				continue
			}
			all++
			body, _ := jsonx.ParseTree(string(e.Request))
			found, err := entryOf(record{Node: body})
			if err != nil || found.wrapped {
				t.Errorf("%s: %v", e.Name, err)
				continue
			}
			if got, err := new(detector).read(found); err == nil && got.model.Format.Name() == m.Name() {
				right++
			} else {
				t.Logf("%s is taken for another format: %.300s", e.Name, e.Request)
			}
		}
		t.Logf("%s: %d of %d", m.Name(), right, all)
		if right < all*98/100 {
			t.Errorf("%s: only %d of %d formats are found", m.Name(), right, all)
		}
	}
}

// claudeLog returns the records of a conversation with a long opening and the given pause between turns.
func claudeLog(turns int, pause time.Duration, system func(turn int) string, more string) string {
	var log strings.Builder
	messages := `{"role":"user","content":` + q(strings.Repeat("text ", 8000)) + `}`
	for n := range turns {
		fmt.Fprintf(&log, `{"time":%q,"request":{"model":"claude-sonnet-4-6","max_tokens":9,%s"system":%s,"messages":[%s]}}`+"\n",
			nine.Add(time.Duration(n)*pause).Format(time.RFC3339), more, q(system(n)), messages)
		messages += fmt.Sprintf(`,{"role":"assistant","content":"Answer %d."},{"role":"user","content":"Question %d?"}`, n, n)
	}
	return log.String()
}

func TestSavings(t *testing.T) {
	const marker = `"cache_control":{"type":"ephemeral"},`
	fixed := func(int) string { return longRules }
	clock := func(n int) string { return fmt.Sprintf("%s\n\nIt is 09:%02d.", longRules, n) }
	// Of twenty requests, one writes the prompt at 1.25 and the others read it at 0.1.
	const cached = (1.25 + 19*0.1) / 20
	for _, tc := range []struct {
		name                string
		log                 string
		cause               cache.Cause
		transport, compiled float64 // as shares of the cost as sent
	}{
		{"sound", claudeLog(20, time.Minute, fixed, marker), "", 1, 1},
		{"no markers", claudeLog(20, time.Minute, fixed, ""), cache.MissingMarker, cached, cached},
		{"a clock", claudeLog(20, time.Minute, clock, marker), cache.ChangingValue, 1, cached / 1.25},
	} {
		got, _ := explainAny(t, tc.log)
		m, causes := got.Summary.Money, got.Summary.Causes
		near := func(a amount, share float64) bool { return math.Abs(a.Dollars/m.Simulated.Dollars-share) < 0.02 }
		if !near(m.Repaired, tc.transport) || !near(m.Compiled, tc.compiled) || m.Uncompiled != 0 || m.Input != m.Simulated {
			t.Errorf("%s: got %+v", tc.name, m)
		}
		if tc.cause == "" && causes != nil || tc.cause != "" && (len(causes) != 1 || causes[0].Cause != tc.cause || causes[0].Dollars < 0.8*m.Input.Dollars) {
			t.Errorf("%s: the causes are %+v, of $%v", tc.name, causes, m.Input.Dollars)
		}
	}

	log := claudeLog(3, time.Hour, fixed, marker) + strings.ReplaceAll(claudeLog(2, time.Minute, clock, marker), "text", "word")
	got, _ := explainAny(t, log)
	if c := got.Summary.Causes; len(c) != 2 || c[0].Cause != cache.Expired || c[1].Cause != cache.ChangingValue || got.Summary.Conversations != 2 {
		t.Errorf("got %+v", got.Summary)
	}
	stet(log, "explain").want(t, 1, "dearest first:\n  expired ", "")
	if html := page(t, log); !strings.Contains(html, dollars(got.Summary.Money.Compiled.Dollars)) || !strings.Contains(html, "<strong>Expired</strong>") {
		t.Error("the page lacks the money")
	}
}

// One-shot requests that share their instructions, and end them with a line for each customer.
func TestSavingsBetweenConversations(t *testing.T) {
	const cached = (2*1.25 + 38*0.1) / 40 // the second request shows which paragraph changes
	for _, tc := range []struct {
		name, system string
		compiled     float64
	}{
		{"no marker", `"%s\n\nThe customer is number %d."`, cached},
		{"the host's own marker", `[{"type":"text","text":"%s","cache_control":{"type":"ephemeral"}},{"type":"text","text":"Customer %d."}]`, 1},
	} {
		var log strings.Builder
		for n := range 40 {
			system := fmt.Sprintf(tc.system, strings.Repeat("Be brief. ", 3000), n)
			fmt.Fprintf(&log, `{"model":"claude-sonnet-4-6","max_tokens":9,"system":%s,"messages":[{"role":"user","content":"Order %d?"}]}`+"\n", system, n)
		}
		got, _ := explainAny(t, log.String())
		if m := got.Summary.Money; math.Abs(m.Compiled.Dollars/m.Simulated.Dollars-tc.compiled) > 0.02 {
			t.Errorf("%s: got %+v", tc.name, m)
		}
	}
}

// The start of the log has nothing to save, so only the sample can show the saving.
func TestLongLogIsSampled(t *testing.T) {
	const requests = unsampled + samplePeriod
	var log strings.Builder
	for n := range requests {
		system := "Be brief."
		if n >= unsampled-1 {
			system = strings.Repeat("a ", 2500)
		}
		fmt.Fprintf(&log, `{"model":"claude-sonnet-4-6","max_tokens":9,"system":%q,"messages":[{"role":"user","content":"%d?"}]}`+"\n", system, n)
	}
	got, _ := explainAny(t, log.String())
	m := got.Summary.Money
	if share := m.Compiled.Dollars / m.Simulated.Dollars; m.Extrapolated != samplePeriod-sampleRun || share < 0.1 || share > 0.16 {
		t.Errorf("the share is %.2f in %+v", share, m)
	}
}

func TestForgottenConversationIsNoDearerThroughStet(t *testing.T) {
	var log strings.Builder
	first, second, _ := strings.Cut(claudeLog(2, time.Second, func(int) string { return "Be brief." }, ""), "\n")
	log.WriteString(first + "\n")
	for n := range 1600 {
		fmt.Fprintf(&log, `{"model":"claude-sonnet-4-6","max_tokens":9,"messages":[{"role":"user","content":"%d?"}]}`+"\n", n)
	}
	before, _ := explainAny(t, log.String())
	got, _ := explainAny(t, log.String()+second)
	m, earlier := got.Summary.Money, before.Summary.Money
	if extra := m.Compiled.Cost - earlier.Compiled.Cost - (m.Simulated.Cost - earlier.Simulated.Cost); m.Uncompiled != 1 || math.Abs(extra) > 1 {
		t.Errorf("the last request costs %.0f more through stet, in %+v", extra, m)
	}
}

func TestHugeBodiesCountAsSent(t *testing.T) {
	log := body(strings.Repeat("x", maxRecompiledBytes), 0)
	stet(log, "explain -format anthropic").want(t, 0, "1 request could not be compiled, had over 12 MiB", "")
}

func TestReportedUsageAndFailures(t *testing.T) {
	record := func(status, turns int, usage string) string {
		return fmt.Sprintf(`{"status":%d,"path":"/v1/messages","request":%s,"usage":%s}`+"\n", status, body(longRules, turns), usage)
	}
	got, status := explainAny(t, record(529, 0, "null")+
		record(200, 0, `{"input":10000,"cache_read":0,"cache_write":10000,"output":1000}`)+
		record(200, 1, `{"input_tokens":0,"cache_creation_input_tokens":10000,"output_tokens":1000}`))
	// At $3 a million, written at 1.25, with output at $15.
	m, causes := got.Summary.Money, got.Summary.Causes
	if status != 0 || got.Summary.Failed != 1 || math.Abs(m.Input.Dollars-0.075) > 1e-9 || math.Abs(m.OutputDollars-0.03) > 1e-9 {
		t.Errorf("status %d, %+v", status, got.Summary)
	}
	if got.Requests[1].Read != 0 || len(causes) != 1 || causes[0].Cause != unexplainedMiss {
		t.Errorf("read %d after a failure; the causes are %+v", got.Requests[1].Read, causes)
	}
}

func TestProviderOverrulesTheBodies(t *testing.T) {
	record := func(system string, turns, read int) string {
		return fmt.Sprintf(`{"request":%s,"response":{"usage":{"prompt_tokens":3000,"prompt_tokens_details":{"cached_tokens":%d}}}}`+"\n",
			body(system+longRules, turns), read)
	}
	for read, wantStatus := range map[int]int{0: 1, 2990: 0} {
		log := record("a", 0, 0) + record("b", 1, read)
		got, status := explainAny(t, log)
		if r := got.Requests[1]; status != wantStatus || r.Input != 3000 || r.Read != read || (got.Summary.Causes == nil) != (status == 0) {
			t.Errorf("with %d read: status %d, %+v", read, status, r)
		}
		if m := got.Summary.Money; status == 0 && m.Compiled.Dollars < 0.95*m.Simulated.Dollars {
			t.Errorf("a saving is claimed where the provider read everything: %+v", m)
		}
		stet(log, "explain").want(t, wantStatus, "Reported: ", "")
	}
}

func TestShapesOfRealClientsAreNoBreak(t *testing.T) {
	const (
		user   = `{"role":"user","content":"Go."}`
		step   = `,{"role":"assistant","content":"Done."},{"role":"user","content":"More."}`
		effort = `,{"role":"system","content":[],"output_config":{"effort":"high"}}`
		claude = `{"model":"claude-opus-5-5","max_tokens":9,`
		tools  = `"tools":[{"name":"read","input_schema":{"type":"object"}},{"type":"wait_20261101","name":"wait"}],`
	)
	codex := func(id, tool, more string) string {
		return `{"model":"gpt-5.6","input":[{"type":"additional_tools","id":"at_` + id + `","role":"developer","tools":[{"type":"function","name":"` +
			tool + `"}]},{"type":"message","id":"msg_` + id + `","role":"developer","content":"Rules."},` + user + more + `]}`
	}
	glm := func(more string) string {
		return `{"model":"glm-5.3","thinking":{"type":"enabled","clear_thinking":false},"messages":[` + user +
			`,{"role":"assistant","reasoning_content":"Hm.","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]}` +
			`,{"role":"tool","tool_call_id":"a","content":"1"}` + more + `]}`
	}
	for name, log := range map[string]string{
		"new item ids": codex("1", "read", "") + codex("2", "read", step),
		"a billing line": claude + `"system":"x-anthropic-billing-header: cch=1;\nRules.","messages":[` + user + `]}` +
			claude + `"system":[{"type":"text","text":"x-anthropic-billing-header: cch=2;"},{"type":"text","text":"Rules."}],"messages":[` + user + step + `]}`,
		"a compaction":           codex("1", "read", "") + `{"path":"/v1/responses/compact","request":` + codex("1", "read", step) + "}",
		"thinking that is kept":  glm("") + glm(step),
		"a shared effort change": claude + `"system":"Sum up.","messages":[{"role":"user","content":"Text."}` + effort + `]}` + claude + tools + `"messages":[` + user + effort + step + effort + `]}`,
		"a thread":               claude + tools + `"system":"s","messages":[` + user + `]}` + claude + `"thread":{"type":"continue","previous_message_id":"m"},"messages":[` + user + `]}`,
		"the default effort": `{"model":"claude-sonnet-5-6","max_tokens":9,"messages":[` + user + `]}` +
			`{"model":"claude-sonnet-5-6","max_tokens":9,"output_config":{"effort":"medium"},"messages":[` + user + step + `]}`,
		"a tool that runs on": claude + tools + `"messages":[` + user + `]}` + claude + tools + `"messages":[` + user +
			`,{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"read","input":{}}]}` +
			`,{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","status":"running","content":"Started."}]}` +
			`,{"role":"assistant","content":"It runs."},{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"Done."}]}]}`,
	} {
		got := stet(log, "explain")
		if got.status != 0 || !strings.Contains(got.stdout, "2 requests, 0 breaks") || regexp.MustCompile(`thinking_stripped|side_request|finding: mess`).MatchString(got.stdout) {
			t.Errorf("%s: %+v", name, got)
		}
	}
	stet(codex("1", "read", "")+codex("2", "write", step), "explain").want(t, 1, "tools_changed at input[0].tools[0]", "")
}

func TestCheckSaysWhatItCannotJudge(t *testing.T) {
	const chatTool = `"tools":[{"type":"function","function":{"name":"a","parameters":{"type":"object","properties":{}}}}]`
	for body, want := range map[string]string{
		`{"model":"gpt-4.1",` + chatTool + `,"messages":[{"role":"user","content":"hi"}]}`:                 "read as openai-chat\n",
		`{"model":"claude-zeta-9","max_tokens":9,"system":"s","messages":[{"role":"user","content":"a"}]}`: `the model "claude-zeta-9", which stet does not know`,
		strings.Replace(sound, `"hi"`, `[{"type":"hologram"}]`, 1):                                         `the inside of "hologram" blocks`,
		`{"model":"gpt-5","input":[{"type":"hologram"}]}`:                                                  `the inside of "hologram" blocks`,
		`{"model":"local","messages":[{"role":"user","content":[{"type":"hologram"}]}]}`:                   `the inside of "hologram" blocks`,
		`{"contents":[{"parts":[{"text":"a"},{"hologram":{"a":1}}]}]}`:                                     `the inside of "hologram" blocks`,
		`{"messages":[{"role":"user","content":[{"hologram":{}}]}]}`:                                       "names no model",
		`{"model":"gpt-5","previous_response_id":"r","input":"hi"}`:                                        "that the provider holds",
		`{"model":"gpt-5","tools":[{"type":"web_search"}],"input":"hi"}`:                                   `the provider's tool "web_search"`,
	} {
		stet(body, "check").want(t, 0, "", want)
	}
	if got := stet(sound, "check"); strings.Contains(got.stderr, "not judged") {
		t.Errorf("for a plain body: %s", got.stderr)
	}
	for body, want := range map[string]string{
		`{"model":"gemini-3-flash","input":"hi"}`:                               "Interactions API",
		`{"url":"/v1beta/interactions","body":{"model":"m","input":"hi"}}`:      "Interactions API",
		`{"url":"/api/chat","body":{"model":"m","messages":[{"role":"user"}]}}`: "Ollama's own API",
		`{"model":"m","prompt":"Once"}`:                                         "plain completions",
	} {
		for _, line := range []string{"check", "check -format gemini", "explain"} {
			stet(body, line).want(t, 2, "", want)
		}
	}
}

func TestModelFromURL(t *testing.T) {
	got, _ := explainAny(t,
		`{"url":"https://example.invalid/v1beta/models/gemini-2.5-flash:generateContent","body":{"contents":[{"parts":[{"text":"hi"}]}]}}`+
			`{"modelId":"us.anthropic.claude-sonnet-4-6","input":{"inputBodyJson":{"messages":[{"role":"user","content":[{"text":"hi"}]}]}}}`)
	var found []string
	for _, r := range got.Requests {
		found = append(found, r.Format, r.Model)
	}
	if want := []string{"gemini", "gemini-2.5-flash", "bedrock", "us.anthropic.claude-sonnet-4-6"}; !slices.Equal(found, want) {
		t.Errorf("got %q, want %q", found, want)
	}
}

func TestModelWithNoPrice(t *testing.T) {
	const log = `POST https://example.invalid/v1/chat/completions {"model":"mine","messages":[{"role":"user","content":"hi"}]}`
	stet(log, "explain").want(t, 0, "in uncached tokens (no price is known)", "")
	stet(log, "explain").want(t, 0, "Read as openai-chat", "")
}

func TestFindingsInALog(t *testing.T) {
	log := sound + "\n" + strings.Repeat(jsonx.Compact(jsonx.Value(unanswered))+"\n", 2)
	got := stet(log, "check")
	got.want(t, 1, "line 2: messages[1]", "1 finding in 2 of 3 requests")
	if strings.Contains(got.stdout, "line 3") {
		t.Errorf("a finding is repeated: %s", got.stdout)
	}
	stet(log[len(sound):], "explain").want(t, 0, "finding: messages[1]", "")
	stet(sound+"\n{\"mod\n"+sound, "check -format anthropic").want(t, 2, "", "line 2")
	stet(unanswered, "check").want(t, 1, "has no result", "read as anthropic")
	stet(`{"contents":[{"parts":[{"text":"hi"}]}]}`, "check").want(t, 0, "", "no findings")
}

func FuzzExplain(f *testing.F) {
	f.Add(`{"log":{"entries":[{"request":{"postData":{"text":` + q(sound) + `}},"response":{"usage":{"input_tokens":5}}}]}}`)
	f.Add("09:00 request: " + sound + "\nrequest: {\n" + unanswered[1:])
	f.Add(`{"model":"gpt-5","input":"hi"}{"contents":[]}{"ts":1e30,"messages":[],"model_parameters":{}}`)
	f.Fuzz(func(t *testing.T, log string) {
		if got := stet(log, "explain -json"); got.stdout != "" && !json.Valid([]byte(got.stdout)) {
			t.Errorf("the output is not JSON: %s", got.stdout)
		}
		stet(log, "check")
	})
}

func TestRecordsAreNotMisread(t *testing.T) {
	marked := body(longRules, 0)
	// A gateway's "time" may be how long the request took.
	got, _ := explainAny(t, `{"time":0.5,"ts":1767258000,"request":`+marked+`}`)
	if r := got.Requests[0]; !r.Time.Equal(nine) {
		t.Errorf("with a duration, the time is %v", r.Time)
	}
	for status, failed := range map[string]int{`"429 Too Many Requests"`: 1, `"200 OK"`: 0, `"500"`: 1, `529`: 1} {
		if got, _ := explainAny(t, `{"status":`+status+`,"request":`+marked+`}`); got.Summary.Failed != failed {
			t.Errorf("with the status %s, %d failed", status, got.Summary.Failed)
		}
	}
	// A reply of the Responses API repeats most of its request.
	got, _ = explainAny(t, `request: {"model":"gpt-5","previous_response_id":"a","input":"hi"}`+"\n"+
		`reply: {"id":"b","model":"gpt-5","previous_response_id":"a","output":[]}`+"\n"+
		`reply: {"model":"gpt-5","conversation":"c","response":"Hello."}`)
	if got.Summary.Requests != 1 || got.Summary.Skipped != 2 {
		t.Errorf("with replies: %+v", got.Summary)
	}
}
