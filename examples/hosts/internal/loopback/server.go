// Package loopback stands in for a provider in tests: a server on this machine
// that gives scripted answers and records what it was sent.
package loopback

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// An Answer is one scripted response.
type Answer struct {
	Status      int
	ContentType string
	Body        string
}

// JSON returns a whole reply.
func JSON(body string) Answer { return Answer{http.StatusOK, "application/json", body} }

// Failure returns an error with the given status.
func Failure(status int) Answer {
	return Answer{status, "application/json", fmt.Sprintf(`{"error":{"type":"api_error","message":"scripted %d"}}`, status)}
}

// Events returns a stream of server-sent events. One with a "type" is named after it.
func Events(events ...string) Answer {
	var body strings.Builder
	for _, data := range events {
		var event struct{ Type string }
		if json.Unmarshal([]byte(data), &event) == nil && event.Type != "" {
			body.WriteString("event: " + event.Type + "\n")
		}
		body.WriteString("data: " + data + "\n\n")
	}
	return Answer{http.StatusOK, "text/event-stream", body.String()}
}

// A Request is what the server received.
type Request struct {
	// Target is the path and the query.
	Target string
	Header http.Header
	Body   []byte
}

// A Server speaks HTTPS. Give an SDK its URL and its Client.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	requests []Request
}

// Start returns a server that gives the answers in order and closes with the test.
func Start(t testing.TB, answers ...Answer) *Server {
	return Serve(t, func(n int, _ Request) Answer {
		if n >= len(answers) {
			t.Errorf("request %d, with %d answers scripted", n+1, len(answers))
			return Failure(http.StatusBadRequest)
		}
		return answers[n]
	})
}

// Serve is like [Start], for answers that depend on the request. They are counted from 0.
func Serve(t testing.TB, answer func(n int, r Request) Answer) *Server {
	s := new(Server)
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			t.Errorf("reading a request: %v", err)
		}
		received := Request{r.RequestURI, r.Header, body}
		s.mu.Lock()
		n := len(s.requests)
		s.requests = append(s.requests, received)
		s.mu.Unlock()

		a := answer(n, received)
		w.Header().Set("Content-Type", a.ContentType)
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(a.Status)
		_, _ = io.WriteString(w, a.Body) // a client may hang up
	}))
	t.Cleanup(s.Close)
	return s
}

// Requests returns what has been received so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Bodies returns the body of each request that has been received so far.
func (s *Server) Bodies() [][]byte {
	var bodies [][]byte
	for _, r := range s.Requests() {
		bodies = append(bodies, r.Body)
	}
	return bodies
}
