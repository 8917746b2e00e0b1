package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"
)

// A trace is a conversation reduced to times and token counts.
type trace struct {
	// base is the tokens of the system prompt and tools.
	base     int
	requests []traced
}

// A traced request says what happened before it, and how it was answered.
type traced struct {
	// gap is the time since the previous request started.
	gap time.Duration
	// size is the tokens of the whole prompt.
	size int
	// human says that a person spoke before it, and reset that only the base is left of the last prompt.
	human, reset bool
	// calls says that the reply called a tool.
	calls bool
	// output is the tokens of the reply, and thinking the part of them that is thought.
	output, thinking int
}

// The flags of a request in a trace file.
const (
	flagHuman     = 1
	flagCompacted = 2
	flagNoCall    = 8
)

// maxTokens and maxGap bound the numbers in a trace file.
const (
	maxTokens = 10_000_000
	maxGap    = 365 * 24 * time.Hour
)

// readTraces reads one JSON object for each conversation, as in
//
//	{"base":17217,"requests":[[0,1,71175,169],[19,0,1587,296]]}
//
// A request is [seconds since the last, flags, new tokens, output tokens]. A fifth
// number is how many tokens of the last prompt were kept, if not all.
func readTraces(r io.Reader) ([]trace, error) {
	in := bufio.NewReader(r)
	if start, _ := in.Peek(3); string(start) == "\ufeff" {
		_, _ = in.Discard(len(start)) // they have been read
	}
	var traces []trace
	for decoder := json.NewDecoder(in); ; {
		t, err := readTrace(decoder)
		switch {
		case errors.Is(err, io.EOF) && len(traces) > 0:
			return traces, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it holds no conversation")
		case err != nil:
			return nil, fmt.Errorf("conversation %d: %w", len(traces)+1, err)
		}
		traces = append(traces, t)
	}
}

func readTrace(decoder *json.Decoder) (trace, error) {
	var line struct {
		Base     int         `json:"base"`
		Requests [][]float64 `json:"requests"`
	}
	if err := decoder.Decode(&line); err != nil {
		return trace{}, err
	}
	if len(line.Requests) == 0 || line.Base < 0 || line.Base > maxTokens {
		return trace{}, fmt.Errorf(`it needs "requests", and a "base" from 0 to %d`, maxTokens)
	}
	t := trace{base: line.Base}
	size := 0.0
	for i, numbers := range line.Requests {
		if len(numbers) != 4 && len(numbers) != 5 {
			return trace{}, fmt.Errorf("request %d has %d numbers, not 4 or 5", i+1, len(numbers))
		}
		gap, flags, added, output := numbers[0], int(numbers[1]), numbers[2], numbers[3]
		previous := size
		if len(numbers) == 5 {
			size = numbers[4]
		}
		size += added
		if min(size, output) < 0 || max(size, output) > maxTokens {
			return trace{}, fmt.Errorf("request %d has a size outside 0 to %d tokens", i+1, maxTokens)
		}
		t.requests = append(t.requests, traced{
			gap:    time.Duration(min(max(gap, 0), maxGap.Seconds()) * float64(time.Second)),
			size:   int(size),
			human:  flags&flagHuman != 0,
			reset:  i > 0 && (flags&flagCompacted != 0 || size < previous),
			calls:  flags&flagNoCall == 0,
			output: int(output),
		})
	}
	return t, nil
}

// cutPauses shortens every pause to at most limit.
func cutPauses(traces []trace, limit time.Duration) {
	for _, t := range traces {
		for i := range t.requests {
			t.requests[i].gap = min(t.requests[i].gap, limit)
		}
	}
}

// scriptedTraces returns coding conversations of up to so many requests, in which the model thinks.
// Pauses and sizes are log-normal: most are small, and a few are very large.
func scriptedTraces(seed uint64, requests int) []trace {
	const conversations, compactAt = 40, 180_000
	random := rand.New(rand.NewPCG(seed, 2))
	around := func(median, spread float64) float64 { return median * math.Exp(spread*random.NormFloat64()) }
	traces := make([]trace, conversations)
	for n := range traces {
		t := &traces[n]
		t.base = 18_000
		last := traced{size: t.base}
		for range 1 + random.IntN(requests) {
			next := traced{human: !last.calls, calls: random.IntN(9) > 0, output: int(around(250, 1))}
			next.thinking = next.output / 3
			seconds, added := around(8, 1.2), min(around(400, 1.4), 25_000)
			if next.human {
				seconds = around(150, 1.7)
				added = around(60, 1)
			}
			next.gap = time.Duration(seconds) * time.Second
			next.size = last.size + last.output + int(added)
			if next.size > compactAt {
				next.reset = true
				next.size = t.base + 10_000
			}
			t.requests = append(t.requests, next)
			last = next
		}
	}
	return traces
}
