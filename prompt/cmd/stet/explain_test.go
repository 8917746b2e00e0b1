package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/cache"
)

const explainClaude = "explain -format anthropic"

// body returns a request with the given system prompt and number of exchanges.
func body(system string, turns int) string {
	return `{"model":"claude-sonnet-4-6","cache_control":{"type":"ephemeral"},"system":` + string(jsonx.Quote(system)) + `,"messages":[` +
		strings.Repeat(`{"role":"user","content":"a \"{[\" b\\"},{"role":"assistant","content":"é"},`, turns) + `{"role":"user","content":"a \"{[\" b\\"}]}`
}

func indented(text, prefix, indent string) string {
	var out bytes.Buffer
	if err := json.Indent(&out, []byte(text), prefix, indent); err != nil {
		panic(err)
	}
	return out.String()
}

type explanation struct {
	Requests []request
	Summary  struct {
		Requests, Breaks, Unreadable int
		cache.Bill
		Damage []damage
	}
}

func explainJSON(t *testing.T, log string) (explanation, int) {
	t.Helper()
	got := stet(log, explainClaude+" -json")
	var e explanation
	if err := json.Unmarshal([]byte(got.stdout), &e); err != nil {
		t.Fatalf("%v in %s", err, got.stdout)
	}
	return e, got.status
}

func TestExplainStatus(t *testing.T) {
	rules := strings.Repeat("rule ", 2000)
	a, b, late := body(rules+"09:00", 0), body(rules+"09:00", 1), body(rules+"09:01", 2)
	unmarked := strings.ReplaceAll(a+"\n"+b, `"cache_control":{"type":"ephemeral"},`, "")
	for _, tc := range []struct {
		log            string
		status         int
		stdout, stderr string
	}{
		{a, 0, "1 request, 0 breaks", ""},
		{a + "\n" + b, 0, "50% of", ""},
		{unmarked, 0, "missing_marker: advice on 2 requests", ""},
		{a + "\n" + b + "\n" + late, 1, "break: changing_value at system", ""},
		{a + "\n{\"mod\n" + b, 2, "2 requests, 0 breaks", "line 2: invalid JSON at column 6"},
		{a + "\n{\"mod\n" + late, 1, "1 break", "line 2"},
		{"", 2, "", "no request body"},
		{"[]", 2, "", "no request body"},
		{`{"contents":[]}`, 2, "", `no "messages" array`},
	} {
		stet(tc.log, explainClaude).want(t, tc.status, tc.stdout, tc.stderr)
		if _, status := explainJSON(t, tc.log); status != tc.status {
			t.Errorf("with -json the status is %d, not %d", status, tc.status)
		}
	}
	stet(`{"contents":[]}`, "explain -format gemini").want(t, 0, "Give one with -model", "")
	stet(a+b, explainClaude+" -model claude-haiku-4-5").want(t, 0, "below_minimum", "")
}

func TestShapesOfALog(t *testing.T) {
	bodies := []string{body("at 1", 0), body("at 1", 1), body("at 2", 2)}
	each := func(prefix, indent, between string) string {
		var out []string
		for _, b := range bodies {
			out = append(out, prefix+indented(b, prefix, indent))
		}
		return strings.Join(out, between)
	}
	array := "[" + strings.Join(bodies, ",") + "]"
	want, _ := explainJSON(t, strings.Join(bodies, "\n"))
	for name, log := range map[string]string{
		"windows":         "\ufeff" + strings.Join(bodies, "\r\n\r\n") + "\r\n",
		"appended files":  "\ufeff" + strings.Join(bodies, "\n\ufeff"),
		"run together":    strings.Join(bodies, ""),
		"array":           array,
		"array by line":   "[\n" + strings.Join(bodies, ",\n") + "\n]\n",
		"pretty array":    indented(array, "", "\t"),
		"pretty":          each("", "  ", "\n"),
		"pretty, shifted": each("    ", "  ", "\n\n"),
		"no indent":       each("", "", "\n"),
	} {
		got, status := explainJSON(t, log)
		if status != 1 || got.Summary.Bill != want.Summary.Bill || got.Summary.Unreadable != 0 || got.Requests[2].Break.Cause != cache.ChangingValue {
			t.Errorf("%s: status %d, %+v; want %+v", name, status, got.Summary, want.Summary)
		}
	}
}

// split returns the lines on which whole objects and damage begin.
func split(log string) (whole, damaged []int) {
	s := scanner{in: strings.NewReader(log), line: 1}
	for r, ok := s.next(); ok; r, ok = s.next() {
		if r.err == nil {
			whole = append(whole, r.line)
		} else {
			damaged = append(damaged, r.line)
		}
	}
	return whole, damaged
}

func TestLineCutAnywhere(t *testing.T) {
	good := body("s", 1)
	for n := 1; n < len(good); n++ {
		cut := good[:n]
		log := strings.Join([]string{cut, good, cut, good, cut}, "\r\n")
		if whole, damaged := split(log); !slices.Equal(whole, []int{2, 4}) || !slices.Equal(damaged, []int{1, 3, 5}) {
			t.Fatalf("%s\nbodies on lines %v and damage on %v", log, whole, damaged)
		}
		if whole, damaged := split("[\n " + good + ",\n " + cut + "\n " + good + "\n]"); !slices.Equal(whole, []int{2, 4}) || len(damaged) != 1 {
			t.Fatalf("%s\nin an array: bodies on lines %v and damage on %v", cut, whole, damaged)
		}
	}
}

func TestRecordAcrossTwoReads(t *testing.T) {
	const members = `"a":[true,-1.5e3,"\ud83d\ude00é"]}` + "\n{}"
	for n := range len(members) {
		if whole, damaged := split("{" + strings.Repeat(" ", chunkBytes-n) + members); len(whole) != 2 || damaged != nil {
			t.Errorf("at %d: objects on lines %v and damage on %v", n, whole, damaged)
		}
		if whole, damaged := split(q(`{"z":0,`+strings.Repeat(" ", chunkBytes-n)+members[:len(members)-3]) + "\n{}"); len(whole) != 2 || damaged != nil {
			t.Errorf("in a string, at %d: objects on lines %v and damage on %v", n, whole, damaged)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	good := body("s", 1)
	pretty := indented(good, "", "  ") // 21 lines, with "system" on the sixth
	for _, tc := range []struct {
		log      string
		requests int
		line     int
		problem  string
	}{
		{good + "\n[INFO] starting\n" + good, 2, 2, "expected an object"},
		{good + "\n7\n" + good, 2, 2, "expected an object"},
		{good + "\n" + strings.Replace(good, `"s"`, `"s`, 1) + "\n" + good, 2, 2, "invalid JSON"},
		{good + "\n" + `{"level":"info"}` + "\n" + good, 2, 2, `no "messages"`},
		{pretty + "\n" + strings.Replace(pretty, `"s"`, `"s`, 1) + "\n" + pretty, 2, 27, "column 16"},
		{pretty + "\n" + strings.Replace(pretty, `"s"`, `s`, 1) + "\n" + pretty, 2, 27, "column 13"},
		{"[" + good + `,{"a":b},` + good + "]", 1, 1, fmt.Sprint("column ", len([]rune(good))+8)},
		{"body=" + q(good)[:50] + "\nbody=" + q(good), 1, 1, "invalid JSON"},
		{"[" + good + ",\n" + good, 2, 2, "not closed"},
		{`{"a":` + strings.Repeat("[", 1000) + "\n" + good, 1, 1, "nested"},
	} {
		got, status := explainJSON(t, tc.log)
		d := got.Summary.Damage
		if status != 2 || len(got.Requests) != tc.requests || len(d) != 1 || d[0].Line != tc.line || !strings.Contains(d[0].Problem, tc.problem) {
			t.Errorf("%s\ngot status %d, %+v; want %q on line %d", tc.log, status, got.Summary, tc.problem, tc.line)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add("{\"a\":[\n{}\n{\"b\":\"\\\"\"}\n")
	f.Add("[\n {\"a\":1},\n {\"a\":\n]")
	f.Add(`a {b} c="{\"d\":1}" {"log":{"entries":[{`)
	f.Fuzz(func(t *testing.T, log string) {
		whole, _ := split(log)
		if lines := strings.Count(log, "\n") + 1; !slices.IsSorted(whole) || len(whole) > 0 && whole[len(whole)-1] > lines {
			t.Errorf("bodies on lines %v of %d", whole, lines)
		}
	})
}

func TestProgressOnlyOnATerminal(t *testing.T) {
	log := strings.Repeat(body(strings.Repeat("x", 1<<20), 0)+"\n", 9)
	if got := stet(log, explainClaude); got.stderr != "" {
		t.Errorf("wrote %q to a pipe", got.stderr)
	}
	var stdout, stderr bytes.Buffer
	out := newConsole(&stdout, &stderr)
	out.stderrIsTerminal = true
	run(append(strings.Fields(explainClaude), writeFile(t, log)), nil, out)
	if !regexp.MustCompile(`^8 MB of 9 \(\d+%\), \d requests\r\x1b\[K$`).Match(stderr.Bytes()) {
		t.Errorf("progress was %q", &stderr)
	}
}

func page(t *testing.T, log string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "out.html")
	stet(log, explainClaude+" -html", path).want(t, 1, "break", "")
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestPage(t *testing.T) {
	const markup = `</div><script>alert(1)</script><img src=x>`
	html := page(t, body("Use tabs.", 0)+"\n"+body("Use "+markup+".", 1)+"\nnot json")
	for _, want := range []string{"1 break in 2 requests", "<del>tabs</del>", "<ins>&lt;/div&gt;&lt;script&gt;", "Keep the system prompt", `href="#request-2"`, `id="request-2"`, "Line 3: "} {
		if !strings.Contains(html, want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if found := regexp.MustCompile(`<script|<img|<link|https?:|url\(|ZgotmplZ`).FindString(html); found != "" {
		t.Errorf("the page holds %s", found)
	}
	if bars := strings.Count(html, `class="stack"`); bars != 2 {
		t.Errorf("%d bars, want 2", bars)
	}
}

func TestPageOfALongLog(t *testing.T) {
	var log strings.Builder
	for i := range 5000 {
		log.WriteString(body(fmt.Sprint("at ", i), 0) + "\n")
	}
	html := page(t, log.String())
	if len(html) > 300<<10 || !strings.Contains(html, "average of 16 requests") || !strings.Contains(html, "Another 4,899") || !strings.Contains(html, "4,993–5,000") {
		t.Errorf("a page of %d bytes does not sum up the log", len(html))
	}
}

func TestBarsAddUp(t *testing.T) {
	var sum summary
	sum.add(request{Number: 1, Step: cache.Step{
		Bill:  cache.Bill{Input: 1000, Read: 100, Written: 600, Uncached: 300},
		Break: &cache.Break{Kept: 100, Lost: 700},
	}})
	if got, want := sum.Bars[0], (bar{First: 1, Last: 1, Read: 100, Lost: 700, Uncached: 200, Breaks: 1, Example: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPageNeverOverwritesTheLog(t *testing.T) {
	file := writeFile(t, sound)
	stet("", explainClaude, "-html", file, file).want(t, 2, "", "overwrite")
	if data, _ := os.ReadFile(file); string(data) != sound {
		t.Errorf("the log is now %q", data)
	}
}
