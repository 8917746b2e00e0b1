package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stet/stet/prompt/transport"
)

const proxyUsage = "stet proxy -upstream URL [-listen ADDR] [-mode observe|repair] [-log FILE] [-no-markers]"

const proxyHelp = `
Proxy forwards every request to one upstream, so that a host in any language can
try stet by changing its base URL. A request's path is appended to the upstream's.
Usage, cache breaks, repairs and refusals are written to standard error.

In observe mode, bodies pass unchanged both ways. In repair mode, cache markers
are added, and a request that the provider refuses is repaired and sent again.

The log holds whole prompts and no credentials. "stet explain" reads it.

Exit status: 0 stopped by a signal, 2 bad usage or a failure to start.

Example:
  stet proxy -upstream https://api.anthropic.com -log requests.jsonl
  ANTHROPIC_BASE_URL=http://127.0.0.1:8787 ./your-agent
  stet explain requests.jsonl
`

type proxyCommand struct {
	listen, upstream, mode, log string
	noMarkers                   bool

	target *url.URL
}

func (c *proxyCommand) define(flags *flag.FlagSet) (usage, help string) {
	flags.StringVar(&c.listen, "listen", "127.0.0.1:8787", "listen on `ADDR`, a host and port")
	flags.StringVar(&c.upstream, "upstream", "", "forward to `URL` (required)")
	flags.StringVar(&c.mode, "mode", "observe", "the `MODE`: observe or repair")
	flags.StringVar(&c.log, "log", "", "append a line of JSON for each request to `FILE`, which only its owner can read")
	flags.BoolVar(&c.noMarkers, "no-markers", false, "in repair mode, add no cache markers")
	return proxyUsage, proxyHelp
}

func (c *proxyCommand) validate() error {
	target, err := url.Parse(c.upstream)
	switch { // the URL is not quoted, since it may hold a credential
	case c.upstream == "":
		return errors.New("-upstream is required, as in https://api.anthropic.com")
	case err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https":
		return errors.New("-upstream must be an http or https URL, as in https://api.anthropic.com")
	case target.User != nil:
		return errors.New("-upstream must have no user or password; let the host send its own credentials")
	case c.mode != "observe" && c.mode != "repair":
		return fmt.Errorf("unknown mode %q; use observe or repair", c.mode)
	case c.listen == "":
		return errors.New("-listen must be a host and port, as in 127.0.0.1:8787")
	}
	c.target = target
	if strings.HasPrefix(c.listen, ":") {
		c.listen = "127.0.0.1" + c.listen // other interfaces must be asked for by name
	}
	return nil
}

func (c *proxyCommand) run(_ *input, out *console) (int, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := c.serve(ctx, out.stderr); err != nil {
		return exitTrouble, err
	}
	return exitFine, nil
}

// serve runs the proxy until ctx is done.
func (c *proxyCommand) serve(ctx context.Context, stderr io.Writer) error {
	logger := slog.New(slog.NewTextHandler(stderr, nil))
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.DisableCompression = true // the host chooses the encoding
	defer base.CloseIdleConnections()
	stet := &transport.Transport{Base: base, ObserveOnly: c.mode == "observe", NoMarkers: c.noMarkers, Logger: logger}
	if c.log != "" {
		log, err := openPrivate(c.log)
		if err != nil {
			return err
		}
		defer log.Close()
		stet.Log = log
	}
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with -listen", err)
	}
	logger.Info("stet: listening", "url", "http://"+listener.Addr().String(), "upstream", c.target.Host, "mode", c.mode)

	errorLog := slog.NewLogLogger(logger.Handler(), slog.LevelWarn)
	proxy := &httputil.ReverseProxy{Rewrite: c.rewrite, Transport: stet, FlushInterval: -1, ErrorLog: errorLog}
	server := &http.Server{Handler: onlyPlainPaths(proxy), ErrorLog: errorLog, ReadHeaderTimeout: time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// Replies under way get a moment to reach the log.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// onlyPlainPaths refuses a request that would not stay under the upstream's URL.
func onlyPlainPaths(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect || r.URL.Opaque != "" || slices.Contains(strings.Split(r.URL.Path, "/"), "..") {
			http.Error(w, `stet proxy: use the proxy's address as the base URL, with a path that has no ".."`, http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// rewrite sends a request to the upstream, whichever host it names.
func (c *proxyCommand) rewrite(r *httputil.ProxyRequest) {
	r.SetURL(c.target)
	// Usage can be read from gzip, but from no other encoding.
	if accepted := r.Out.Header.Get("Accept-Encoding"); strings.Contains(accepted, "gzip") {
		r.Out.Header.Set("Accept-Encoding", "gzip")
	} else if accepted != "" {
		r.Out.Header.Set("Accept-Encoding", "identity")
	}
}

// openPrivate opens a file for appending. Only its owner can read it, even if it existed.
func openPrivate(name string) (*os.File, error) {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = f.Chmod(0o600)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
