package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
)

type outcome struct {
	status         int
	stdout, stderr string
}

// stet runs a command line. FILE arguments cannot hold spaces, so they come in more.
func stet(stdin, line string, more ...string) outcome {
	var stdout, stderr bytes.Buffer
	status := run(append(strings.Fields(line), more...), strings.NewReader(stdin), newConsole(&stdout, &stderr))
	return outcome{status, stdout.String(), stderr.String()}
}

func (o outcome) want(t *testing.T, status int, stdout, stderr string) {
	t.Helper()
	if o.status != status || !strings.Contains(o.stdout, stdout) || !strings.Contains(o.stderr, stderr) {
		t.Errorf("got status %d\nstdout: %s\nstderr: %s\nwant status %d, with %q and %q", o.status, o.stdout, o.stderr, status, stdout, stderr)
	}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "input.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantPrintable(t *testing.T, text string) {
	t.Helper()
	if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		t.Errorf("%q is not safe for a terminal", text)
	}
}

const (
	sound      = `{"model":"claude-sonnet-4-6","max_tokens":50,"temperature":0.5,"messages":[{"role":"user","content":"hi"}]}`
	unanswered = `{"model":"claude-sonnet-4-6","max_tokens":50,"tools":[{"name":"read","input_schema":{"type":"object"}}],"messages":[
		{"role":"user","content":"hi"},
		{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"read","input":{}}]},
		{"role":"user","content":"stop"}]}`
	toClaude = " -to anthropic -model claude-sonnet-4-6"
)

func TestHelp(t *testing.T) {
	for _, line := range []string{"-h", "--help", "help", "help help"} {
		stet("", line).want(t, 0, explainUsage, "")
	}
	for name, usage := range map[string]string{"compile": compileUsage, "check": checkUsage, "explain": explainUsage} {
		stet("", name+" -h").want(t, 0, usage, "")
		stet("", "help "+name).want(t, 0, "-model M\n", "")
	}
}

func TestBadUsage(t *testing.T) {
	for line, want := range map[string]string{
		"":                                       "Usage:",
		"compil":                                 `unknown command "compil"`,
		"check -format openai":                   formatNames(),
		"check -formt x":                         "usage: stet check",
		"check -format gemini a b":               "expected one file",
		"check -format gemini no-such-file":      "no-such-file",
		"check -format gemini .":                 "read .",
		"explain -format gemini -html -":         "name of a file",
		"explain -format gemini -html no/such/x": "no/such/x",
		"compile -to gemini":                     "-model is required",
		"compile -model m":                       "-to is required",
		"compile -from x" + toClaude:             `unknown format "x" for -from`,
	} {
		got := stet(sound, line)
		if got.want(t, 2, "", want); got.stdout != "" {
			t.Errorf("%s: printed %q", line, got.stdout)
		}
	}
}

func TestWaysToNameTheInput(t *testing.T) {
	file := writeFile(t, unanswered)
	for _, got := range []outcome{
		stet(unanswered, "check -format anthropic"),
		stet(unanswered, "check - --format=anthropic"),
		stet("", "check -format anthropic", file),
		stet("", "check -format anthropic --", file),
		stet("", "check", file, "-format", "anthropic"),
		stet("\ufeff\r\n"+strings.ReplaceAll(unanswered, "\n", "\r\n"), "check -format anthropic"),
	} {
		got.want(t, 1, "messages[1]", "1 finding")
	}
}

func TestUTF16(t *testing.T) {
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + strings.Replace(sound, "hi", "hé 🙂", 1))) {
			data = order.AppendUint16(data, unit)
		}
		stet(string(data), "compile -from anthropic"+toClaude).want(t, 0, "hé 🙂", "")
		stet(string(data), "explain").want(t, 0, "1 request", "")
	}
}

func TestUnreadableInput(t *testing.T) {
	for _, line := range []string{"check -format anthropic", "compile -from anthropic" + toClaude, "compile" + toClaude} {
		for input, want := range map[string]string{
			" \n":                "empty",
			"{\n\"messages\": [": "column 14",
			"{\x00}\x00":         "UTF-8",
			"\x1f\x8b":           "gunzip",
			"7":                  "expected an object",
		} {
			stet(input, line).want(t, 2, "", want)
		}
		file := writeFile(t, sound)
		if err := os.Truncate(file, maxBodyBytes+1); err != nil {
			t.Fatal(err)
		}
		if strings.HasPrefix(line, "check") { // which takes a log of any size
			stet("{"+strings.Repeat(" ", maxBodyBytes)+"}", line).want(t, 2, "", "128 MiB")
			continue
		}
		stet("", line, file).want(t, 2, "", "128 MiB")
	}
}

func TestCheckTakesTheModel(t *testing.T) {
	const prefill = `{"model":"claude-sonnet-4-6","max_tokens":5,"messages":[{"role":"user","content":"hi"},{"role":"assistant","content":"Well"}]}`
	stet(sound, "check -format anthropic").want(t, 0, "", "no findings")
	stet(prefill, "check -format anthropic").want(t, 1, "fix: ", "")
	stet(prefill, "check -format anthropic -model claude-sonnet-4-5").want(t, 0, "", "")
}

func TestCompileRepairsForEveryFormat(t *testing.T) {
	for format, model := range map[string]string{
		"anthropic": "claude-sonnet-4-6", "bedrock": "us.anthropic.claude-sonnet-4-6", "gemini": "gemini-2.5-flash",
		"openai-responses": "gpt-5", "openai-chat": "gpt-4o",
	} {
		got := stet(unanswered, "compile -from anthropic -to "+format+" -model "+model)
		got.want(t, 0, "stop", "missing_result")
		got.want(t, 0, "", "POST /")
		stet(got.stdout, "check -format "+format+" -model "+model).want(t, 0, "", "")
		stet(got.stdout+got.stdout, "explain -format "+format+" -model "+model).want(t, 0, "2 requests, 0 breaks", "")
	}
}

func TestCompileKeepsParameters(t *testing.T) {
	stet(sound, "compile -strict -from anthropic"+toClaude).want(t, 0, `"temperature":0.5`, "Anthropic-Version: ")
}

func TestCompileReportsEveryLoss(t *testing.T) {
	const body = `{"model":"gpt-4o","stop":["END"],"seed":3,"n":2,"messages":[{"role":"user","name":"alice","content":"Yes."}]}`
	got := stet(body, "compile -from openai-chat"+toClaude)
	got.want(t, 0, `"stop_sequences":["END"]`, "seed")
	got.want(t, 0, "alice", `"n"`)
	stet(body, "compile -strict -from openai-chat"+toClaude).want(t, 1, "", "seed")
}

func TestCompileStrict(t *testing.T) {
	got := stet(unanswered, "compile -strict -from anthropic"+toClaude)
	if got.want(t, 1, "", "missing_result"); got.stdout != "" {
		t.Errorf("printed %s", got.stdout)
	}
}

func TestCompileOwnJSON(t *testing.T) {
	const hello = `{"v":1,"role":"user","blocks":[{"kind":"text","text":"Hello"}]}`
	example := compileHelp[strings.Index(compileHelp, `{"system"`):strings.Index(compileHelp, "Exit status")]
	for input, want := range map[string]string{
		example:           "Tells the time.",
		"[" + hello + "]": "Hello",
		`{"system":"One.","history":[` + hello + `]}`:                                                                "One.",
		`{"system":["One.",{"name":"b","text":"Two."},{"text":{"text":"Three."}}],"history":[` + hello + `]}`:        `One.\n\nTwo.\n\nThree.`,
		`{"tools":[{"name":"a","schema":{"type":"object","properties":{"z":{},"a":{}}}}],"history":[` + hello + `]}`: `{"z":{},"a":{}}`,
	} {
		stet(input, "compile"+toClaude).want(t, 0, want, "tokens")
	}
	for input, want := range map[string]string{
		sound:                              `unknown key "model"`,
		`{"system":"s","messages":[]}`:     "-from",
		`[{"role":"user","content":"hi"}]`: `history[0]: unknown field "content"; if this is`,
		`{"history":{}}`:                   "history: expected an array",
		`[{"role":5}]`:                     `history[0]: "role" cannot be a JSON number`,
		`["hi"]`:                           "history[0]: expected an object",
		`[null]`:                           "history[0] is null",
		`[{"v":99,"later":1}]`:             "newer release",
	} {
		stet(input, "compile"+toClaude).want(t, 2, "", want)
	}
}

func TestPromptsCannotSteerTheTerminal(t *testing.T) {
	const hostile = `\u001b]0;x\u0007\u009b2J\u202e\r`
	body := strings.NewReplacer(`"hi"`, `"`+hostile+`"`, `"a"`, `"`+hostile+`"`, `"read"`, `"`+hostile+`"`).Replace(unanswered)
	log := body + strings.ReplaceAll(body, "2J", "3J") + strings.ReplaceAll(body, "claude", hostile) + "\x1b[2J"
	for _, got := range []outcome{
		stet(body, "check -format anthropic"),
		stet(log, "explain -format anthropic"),
		stet(log, "explain -format anthropic -json"),
		stet("", "check -format anthropic", "\x1b[2J"),
	} {
		if wantPrintable(t, got.stdout+got.stderr); !strings.Contains(got.stdout+got.stderr, "2J") {
			t.Errorf("the text is not shown at all: %+v", got)
		}
	}

	var screen bytes.Buffer
	out := newConsole(&screen, &screen)
	out.stdoutIsTerminal = true
	run(strings.Fields("compile -from anthropic"+toClaude), strings.NewReader(body), out)
	wantPrintable(t, screen.String())
	if first, _, _ := strings.Cut(screen.String(), "\n"); !json.Valid([]byte(first)) {
		t.Errorf("the body is no longer JSON: %s", first)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestOutputThatCannotBeWritten(t *testing.T) {
	var stderr bytes.Buffer
	status := run(strings.Fields("compile -from anthropic"+toClaude), strings.NewReader(sound), newConsole(fullDisk{}, &stderr))
	outcome{status, "", stderr.String()}.want(t, 2, "", "no space left")
}
