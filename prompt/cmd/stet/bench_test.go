package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var logMegabytes = flag.Int("log-mb", 2, "the size of each log in BenchmarkExplain")

// A logShape describes the conversations of a generated log of Anthropic requests.
type logShape struct {
	name string
	// steps is how many requests a conversation has.
	steps int
	// results is how many tool results its first request has, and resultLines the length of each.
	results, resultLines int
	// clock puts the time in the system prompt, so that every request breaks the cache.
	clock bool
}

// BenchmarkExplain reads logs of several shapes. Run one of them under
// /usr/bin/time to see its peak memory.
func BenchmarkExplain(b *testing.B) {
	for _, shape := range []logShape{
		{name: "agents", steps: 400, resultLines: 40},
		{name: "oneshot", steps: 1},
		{name: "clock", steps: 8, resultLines: 2, clock: true},
		{name: "huge", steps: 40, results: 600, resultLines: 1000},
	} {
		b.Run(shape.name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "log.jsonl")
			b.SetBytes(shape.write(b, path, int64(*logMegabytes)*1e6))
			for b.Loop() {
				if status := run([]string{"explain", path}, nil, newConsole(io.Discard, os.Stderr)); status == exitTrouble {
					b.Fatal("the log is unreadable")
				}
			}
		})
	}
}

// write makes a log of at least size bytes, and returns its size.
func (s logShape) write(b *testing.B, path string, size int64) (written int64) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	printf := func(format string, args ...any) {
		n, _ := fmt.Fprintf(out, format, args...) // Flush gives the error
		written += int64(n)
	}
	rules := strings.Repeat("Answer the customer briefly, and quote the order number. ", 60)
	source := strings.Repeat(`\tif err := step(\"next\"); err != nil { return }\n`, s.resultLines)
	for n := 0; written < size; n++ {
		conversation, step, second := n/s.steps, n%s.steps, 0
		if s.clock {
			second = n
		}
		printf(`{"model":"claude-opus-5-5","max_tokens":1024,"tools":[{"name":"read","input_schema":{"type":"object"}}],`)
		printf(`"system":"%s\n\nIt is second %d.","messages":[{"role":"user","content":"Look at order %d."}`, rules, second, conversation)
		for i := range s.results + step {
			id := fmt.Sprintf("toolu_%d_%d", conversation, i)
			printf(`,{"role":"assistant","content":[{"type":"tool_use","id":%q,"name":"read","input":{"page":%d}}]}`, id, i)
			printf(`,{"role":"user","content":[{"type":"tool_result","tool_use_id":%q,"content":"%s %s"}]}`, id, id, source)
		}
		printf("]}\n")
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	return written
}
