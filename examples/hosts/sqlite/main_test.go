package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/prompttest"
)

// TestMain lets the test binary be the command, in a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv("STET_BE_COMMAND") != "" {
		main()
		return
	}
	m.Run()
}

const (
	answered = false
	killed   = true
)

// turn runs the command in dir and returns the request that it sent. If kill is
// set, the process is killed once the provider has the whole request.
func turn(t *testing.T, dir, notes, question string, kill bool) []byte {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, "NOTES.md"), []byte(notes), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, killProcess := context.WithCancel(t.Context())
	defer killProcess()
	sent := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || len(sent) > 0 {
			t.Errorf("a second request, or the error %v", err)
			return
		}
		sent <- body
		if kill {
			killProcess()
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"id":"msg","type":"message","role":"assistant","content":[%s,{"type":"text","text":"Noted."}],`+
			`"stop_reason":"end_turn","usage":{"input_tokens":12,"output_tokens":3}}`, thinking(notes))
	}))
	defer server.Close()

	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(ctx, self, "-url", server.URL, question)
	var log bytes.Buffer
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "STET_BE_COMMAND=1", "STET_API_KEY=dummy")
	cmd.Stderr = &log
	out, err := cmd.Output()
	if len(sent) == 0 || (err != nil) != kill || (string(out) == "Noted.\n") == kill {
		t.Fatalf("got %d requests, the output %q and the error %v:\n%s", len(sent), out, err, &log)
	}
	return <-sent
}

func thinking(notes string) string {
	return fmt.Sprintf(`{"type":"thinking","thinking":"I read %d bytes.","signature":"c2ln"}`, len(notes))
}

func TestKilledBetweenSendingAndSaving(t *testing.T) {
	const before, during, after = "Buy milk.", "Buy more eggs.", "Call the plumber."
	for name, resumedWith := range map[string]string{"same notes": during, "notes changed meanwhile": after} {
		t.Run(name, func(t *testing.T) {
			dir, model := t.TempDir(), anthropic.Model("claude-opus-5-5")
			first := turn(t, dir, before, "What first?", answered)
			lost := turn(t, dir, during, "What next?", killed)
			resumed := turn(t, dir, resumedWith, "", answered)
			last := turn(t, dir, resumedWith, "And then?", answered)

			prompttest.ExtendsBodies(t, model, first, lost)
			prompttest.ExtendsBodies(t, model, first, resumed, last)
			if bytes.Equal(resumed, lost) != (resumedWith == during) {
				t.Errorf("the lost request is\n%s\nand the resumed one is\n%s", lost, resumed)
			}
			for _, part := range []string{before, resumedWith, "What next?", thinking(before), thinking(resumedWith)} {
				if n := strings.Count(string(last), part); n != 1 {
					t.Errorf("the last request has %s %d times:\n%s", part, n, last)
				}
			}
		})
	}
}
