package realcache

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/history"
)

// Each turn is three requests: two are answered by a tool call, and the last in words.
const (
	turns        = 20
	stepsPerTurn = 3
)

// sized pads text with prose to exactly n bytes, which is n tokens.
func sized(text string, n int) string {
	const prose = " The quick brown fox jumps over the lazy dog."
	return (text + strings.Repeat(prose, n/len(prose)+1))[:n-1] + "."
}

func rules() string            { return sized("You are a careful coding agent.", 1500) }
func question(turn int) string { return sized(fmt.Sprintf("Question %d.", turn), 60) }

func tools() []history.Tool {
	const schema = `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`
	return []history.Tool{
		{Name: "list", Description: "List a directory.", Schema: schema},
		{Name: "read", Description: "Read a file.", Schema: schema},
		{Name: "remove", Description: "Remove a file.", Schema: schema},
	}
}

func call(turn, step int) history.Block {
	return history.Call(fmt.Sprintf("call_%d_%d", turn, step), "read", fmt.Sprintf(`{"path":"file%d_%d.go"}`, turn, step))
}

// post sends a request body, and returns the body of the answer.
func post(t *testing.T, url string, header http.Header, body []byte) []byte {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	check(t, err)
	req.Header = header
	req.Close = true // after a stream, the server closes the connection without saying so
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	check(t, err)
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", resp.Status, answer)
	}
	return answer
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
