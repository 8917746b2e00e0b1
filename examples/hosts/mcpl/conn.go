package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/stet/stet/inject/mcpl"
)

// rpcConn lends a JSON-RPC connection to package mcpl.
type rpcConn struct{ *jsonrpc2.Conn }

func (c rpcConn) Send(ctx context.Context, req mcpl.Request) (json.RawMessage, error) {
	// The library's writes ignore ctx, so hang up on a server that stops reading.
	watchdog := time.AfterFunc(2*time.Second, func() { c.Close() })
	if req.Notification {
		defer watchdog.Stop()
		return nil, c.Notify(ctx, req.Method, req.Params)
	}
	call, err := c.DispatchCall(ctx, req.Method, req.Params)
	watchdog.Stop()
	if err != nil {
		return nil, err
	}
	var result json.RawMessage
	err = call.Wait(ctx, &result)
	return result, err
}

// lines is MCP's stdio transport: one JSON message on each line.
type lines struct {
	in  *bufio.Scanner
	out io.WriteCloser
}

func newLines(in io.Reader, out io.WriteCloser) lines {
	scanner := bufio.NewScanner(in)
	scanner.Buffer(nil, 16<<20) // a longer message ends the connection
	return lines{scanner, out}
}

func (l lines) ReadObject(v any) error {
	if !l.in.Scan() {
		return cmp.Or(l.in.Err(), io.EOF)
	}
	return json.Unmarshal(l.in.Bytes(), v)
}

func (l lines) WriteObject(v any) error { return json.NewEncoder(l.out).Encode(v) }

func (l lines) Close() error { return l.out.Close() }

// methodNotFound turns a request down.
func methodNotFound(_ context.Context, _ *jsonrpc2.Conn, req *jsonrpc2.Request) (any, error) {
	return nil, &jsonrpc2.Error{Code: jsonrpc2.CodeMethodNotFound, Message: "no method " + req.Method}
}
