// Package llamatest runs llama.cpp's server for a test, with a tiny generated model.
//
// The model answers in random letters and never calls a tool, but the server
// parses, templates and caches its prompts as it does any model's. One byte of
// text is one token.
package llamatest

import (
	"bytes"
	"cmp"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stet/stet/internal/testing/testenv"
)

// Present reports whether [Start] would find a server to start.
func Present() bool {
	_, err := exec.LookPath(cmp.Or(os.Getenv("STET_LLAMA_SERVER"), "llama-server"))
	return err == nil
}

// Start returns the base URL of a new server on loopback, which stops when the
// test ends. Its cache is empty, and holds only the latest request.
//
// The program is the one that STET_LLAMA_SERVER names, or else llama-server on PATH.
// Any args follow the usual ones.
func Start(t testing.TB, args ...string) string {
	t.Helper()
	named := os.Getenv("STET_LLAMA_SERVER")
	program, err := exec.LookPath(cmp.Or(named, "llama-server"))
	if err != nil && named != "" {
		t.Fatalf("STET_LLAMA_SERVER: %v", err)
	} else if err != nil {
		testenv.Missing(t, "needs llama.cpp: put llama-server on PATH, or its path in STET_LLAMA_SERVER")
	}
	weights := filepath.Join(t.TempDir(), "tiny.gguf")
	if err := os.WriteFile(weights, model(), 0o644); err != nil {
		t.Fatal(err)
	}

	port := freePort(t)
	cmd := exec.CommandContext(t.Context(), program, "--model", weights,
		"--host", "127.0.0.1", "--port", port, "--offline", "--no-ui",
		"--parallel", "1", "--cache-ram", "0", // otherwise older prompts are reused too
		"--ctx-size", strconv.Itoa(contextLen),
		"--predict", "16", // the model never stops by itself
		// The rest is for speed.
		"--threads", "1", "--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32", "--ubatch-size", "64")
	cmd.Args = append(cmd.Args, args...)
	var output bytes.Buffer
	cmd.Stdout = &output
	cmd.Stderr = &output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() { <-exited })

	url := "http://127.0.0.1:" + port
	for deadline := time.After(2 * time.Minute); !healthy(url); {
		select {
		case <-exited:
			t.Fatalf("%s ended with %v:\n%s", program, cmd.ProcessState, &output)
		case <-deadline:
			_ = cmd.Process.Kill()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return url
}

func freePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func healthy(url string) bool {
	client := http.Client{Timeout: 5 * time.Second}
	resp, err := client.Get(url + "/health")
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}
