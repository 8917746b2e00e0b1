package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// startProxy runs c until the test ends, and returns its URL.
func startProxy(t *testing.T, c *proxyCommand) string {
	t.Helper()
	c.listen = ":0"
	if err := c.validate(); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	reader, stderr := io.Pipe()
	done := make(chan error)
	go func() {
		err := c.serve(ctx, stderr)
		stderr.Close()
		done <- err
	}()
	t.Cleanup(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	line, _ := bufio.NewReader(reader).ReadString('\n')
	go func() { _, _ = io.Copy(io.Discard, reader) }()
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line)
	if address == "" {
		t.Fatalf("the proxy is not on loopback: %s", line)
	}
	return address
}

func TestProxy(t *testing.T) {
	const (
		body  = `{"model":"claude-sonnet-4-6", "max_tokens":9, "messages":[{"role":"user","content":"hi"}]}`
		reply = `{"type":"message","role":"assistant","content":[],"stop_reason":"end_turn","usage":{"input_tokens":7,"output_tokens":1}}`
	)
	for mode, marks := range map[string]bool{"observe": false, "repair": true} {
		t.Run(mode, func(t *testing.T) {
			upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				got, _ := io.ReadAll(r.Body)
				if strings.Contains(string(got), "cache_control") != marks || !marks && string(got) != body {
					t.Errorf("the upstream got %s", got)
				}
				if r.URL.String() != "/base/v1/messages?key=secret-1" || r.Header.Get("X-Api-Key") != "secret-2" {
					t.Errorf("the upstream got %s with %v", r.URL, r.Header)
				}
				fmt.Fprint(w, reply)
			}))
			defer upstream.Close()
			other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				t.Error("a request reached a server that is not the upstream")
			}))
			defer other.Close()
			log := filepath.Join(t.TempDir(), "log.jsonl")
			if err := os.WriteFile(log, nil, 0o644); err != nil {
				t.Fatal(err)
			}
			proxy, _ := url.Parse(startProxy(t, &proxyCommand{upstream: upstream.URL + "/base", mode: mode, log: log}))

			// The request names another server, as from a host that takes this for a forward proxy.
			client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
			defer client.CloseIdleConnections()
			r, _ := http.NewRequest(http.MethodPost, other.URL+"/v1/messages?key=secret-1", strings.NewReader(body))
			r.Header.Set("X-Api-Key", "secret-2")
			resp, err := client.Do(r)
			if err != nil {
				t.Fatal(err)
			}
			defer resp.Body.Close()
			if got, _ := io.ReadAll(resp.Body); string(got) != reply {
				t.Errorf("the host got %s", got)
			}

			text, _ := os.ReadFile(log)
			if !strings.Contains(string(text), `"usage":{"input":7`) || strings.Contains(string(text), "secret") {
				t.Errorf("the log is %s", text)
			}
			if info, _ := os.Stat(log); info.Mode().Perm() != 0o600 {
				t.Errorf("the log has mode %v", info.Mode())
			}
		})
	}
}

func TestProxyStaysUnderItsUpstream(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request reached a server that is not the upstream")
	}))
	defer other.Close()
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Got", r.RequestURI)
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	}))
	defer upstream.Close()
	proxy := strings.TrimPrefix(startProxy(t, &proxyCommand{upstream: upstream.URL + "/base", mode: "repair"}), "http://")
	otherHost := other.Listener.Addr().String()
	for line, want := range map[string]string{ // what the upstream gets, or nothing if the proxy refuses
		"POST /v1/messages":                  "/base/v1/messages",
		"POST /model/a%2Fb..c/converse?x=..": "/base/model/a%2Fb..c/converse?x=..",
		"POST //" + otherHost + "/v1":        "/base//" + otherHost + "/v1",
		"POST " + other.URL + "/v1":          "/base/v1",
		"POST /../admin":                     "",
		"POST /v1/%2e%2e/%2E%2E/admin":       "",
		"POST a:" + other.URL:                "",
		"CONNECT " + otherHost:               "",
	} {
		conn, err := net.Dial("tcp", proxy)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\nContent-Length: 2\r\n\r\n{}", line, otherHost)
		resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if got := resp.Header.Get("Got"); got != want || (resp.StatusCode == http.StatusBadRequest) != (want == "") {
			t.Errorf("%s: the status is %d, and the upstream got %q; want %q", line, resp.StatusCode, got, want)
		}
	}
}

// An empty address, as from a shell variable that is not set, would mean every interface.
func TestProxyRefusesAnEmptyAddress(t *testing.T) {
	c := proxyCommand{upstream: "http://127.0.0.1:1", mode: "observe"}
	if err := c.validate(); err == nil {
		t.Errorf("it would listen on %q", c.listen)
	}
}

func TestProxyRefusesBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"":                                       "-upstream is required",
		"-upstream 127.0.0.1:1":                  "http or https URL",
		"-upstream http://me:secret@127.0.0.1:1": "no user or password",
		"-upstream http://127.0.0.1:1 -mode mend":   "use observe or repair",
		"-upstream http://127.0.0.1:1 -listen what": "choose another address",
	} {
		var stderr strings.Builder
		status := run(strings.Fields("proxy "+args), strings.NewReader(""), newConsole(io.Discard, &stderr))
		if got := stderr.String(); status != exitTrouble || !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("stet proxy %s: status %d and %q; want %q", args, status, got, want)
		}
	}
}
