package main

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/prompt/anthropic"
)

func TestReadTraces(t *testing.T) {
	const file = `{"id":"a","base":100,"requests":[[0,1,1000,10],[19,8,50,20],[400,3,30,5,100]]}` + "\n"
	want := []trace{{base: 100, requests: []traced{
		{size: 1000, human: true, calls: true, output: 10},
		{gap: 19 * time.Second, size: 1050, output: 20},
		{gap: 400 * time.Second, size: 130, human: true, reset: true, calls: true, output: 5},
	}}}
	for _, text := range []string{file, "\ufeff\r\n" + strings.ReplaceAll(file, ",", ",\r\n  ") + "\r\n"} {
		if got, err := readTraces(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %+v, %v", text, got, err)
		}
	}
	for text, cause := range map[string]string{
		"":                                  "no conversation",
		file + `{"base":1}`:                 `conversation 2: it needs "requests"`,
		`{"requests":[[0,1,2]]}`:            "not 4 or 5",
		`{"requests":[[0,1,1e12,0]]}`:       "size outside",
		file + `{"requests":[[0,1,1000,10]`: "conversation 2: unexpected EOF",
	} {
		if _, err := readTraces(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives the error %v, want %q", text, err, cause)
		}
	}
}

// The expected bills are worked out by hand from the published prices. They leave out
// the second request, which is one read under every policy.
func TestBillsOfOnePause(t *testing.T) {
	const size, read, short, long = 100_000, 0.05, 1.25, 2.0
	conversation := trace{base: 10_000, requests: []traced{
		{size: size, human: true, calls: true},
		{size: size + 50, calls: true},
		{size: size + 100, gap: 10 * time.Minute},
	}}
	b, err := billTraces(t.Context(), []trace{conversation}, anthropic.Model(defaultClaude), policies())
	if err != nil {
		t.Fatal(err)
	}
	bridged := short + 2*read + read
	for key, want := range map[string]float64{
		"5m":           short + short,
		"1h":           long + read,
		"opencode":     bridged + 6*read,
		"pi":           bridged + 6*read,
		"clairvoyant":  bridged,
		"now":          short + long,
		"keeper":       bridged + 6*read,
		"keeper_end":   bridged,
		"keeper_late":  bridged + 6*read,
		"keeper_never": bridged + 24*read,
	} {
		if got := b.total(key)/size - read; math.Abs(got-want) > 0.005 {
			t.Errorf("%s costs %.3f prompts, want %.3f", key, got, want)
		}
	}
}

func TestScriptsAsJSON(t *testing.T) {
	var out bytes.Buffer
	if err := (config{claude: defaultClaude, requests: 20, seed: 1, json: true}).run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	var totals map[string]float64
	if err := json.Unmarshal(out.Bytes(), &totals); err != nil || len(totals) != len(policies()) {
		t.Fatalf("got %s, %v", &out, err)
	}
	for _, p := range policies() {
		if p.fold == nil && totals[p.key] < 0.999*totals["clairvoyant"] {
			t.Errorf("%s beats the clairvoyant: %v", p.key, totals)
		}
	}
	if totals["keeper_end"] >= totals["5m"] {
		t.Errorf("the keeper saves nothing: %v", totals)
	}
}
