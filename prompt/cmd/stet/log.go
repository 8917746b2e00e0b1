package main

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
)

// A damage is a part of a log that cannot be read.
type damage struct {
	Line    int    `json:"line"`
	Problem string `json:"problem"`
}

// A tally is what reading a log has come to.
type tally struct {
	Requests   int `json:"requests"`
	Unreadable int `json:"unreadable"`
	// Damage has the first few of the unreadable parts.
	Damage []damage `json:"damage,omitempty"`
	// Skipped counts the sound records that hold no request.
	Skipped int `json:"skipped"`
}

const maxDamage = 100

var errNoRequest = errors.New("no request body could be read")

// A logReader hands on each request of a log, and names what it cannot read.
type logReader struct {
	*tally
	command string
	in      *input
	out     *console
	// take gets each request. Its error is about that request alone.
	take func(*entry) error

	// bare says that the last request had no record around it. In such a log, anything
	// else is damage, and in other logs it is to be expected.
	bare bool
	// damagedLine is the line of the latest damage since the last request, or 0.
	damagedLine int
	// firstSkipped is why the first record was passed over, if one was.
	firstSkipped string
}

func (l *logReader) read() error {
	// With bodies of tens of megabytes, the collector would let the heap double.
	const softLimit = 184 << 20
	const progressBytes = 8 << 20
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, softLimit))
	defer debug.SetMemoryLimit(before)

	s := scanner{in: l.in, line: 1}
	var shown int64
	for r, ok := s.next(); ok; r, ok = s.next() {
		l.record(r)
		if s.read-shown >= progressBytes {
			shown = s.read
			l.out.progress(l.progress(s.read))
		}
	}
	switch {
	case !errors.Is(s.err, io.EOF):
		return s.err
	case l.Requests > 0:
		return nil
	case l.Skipped+l.Unreadable == 0:
		return l.in.fault(fmt.Errorf("%w: it is empty", errNoRequest))
	}
	return l.in.fault(fmt.Errorf("%w%s", errNoRequest, l.firstSkipped))
}

// exitStatus returns the status of a command that has found the given number of faults.
func (t *tally) exitStatus(faults int) int {
	switch {
	case faults > 0:
		return exitFindings
	case t.Unreadable > 0:
		return exitTrouble
	}
	return exitFine
}

func (l *logReader) progress(done int64) string {
	text := fmt.Sprintf("%d MB", done/1e6)
	if info := l.in.info; info != nil && info.Size() >= done {
		text += fmt.Sprintf(" of %d (%d%%)", info.Size()/1e6, 100*done/info.Size())
	}
	return text + ", " + plural(l.Requests, "request")
}

func (l *logReader) record(r record) {
	e, err := entryOf(r)
	isOther := errors.As(err, new(noRequestError))
	// A lone object is meant as a request, so check can say what it lacks.
	if err == nil || isOther && e != nil && r.alone && l.command == "check" {
		err = l.take(e)
		isOther = false
	}
	switch {
	case err == nil:
		l.Requests++
		l.bare = !e.wrapped
		l.damagedLine = 0
	case isOther && l.damagedLine > 0, r.line == l.damagedLine: // it is the rest of a damaged record
	case isOther && !l.bare:
		if l.Skipped++; l.Skipped == 1 {
			l.firstSkipped = fmt.Sprintf("; line %d: %v", r.line, err)
		}
	default:
		l.damagedLine = r.line
		l.Unreadable++
		if len(l.Damage) < maxDamage {
			l.Damage = append(l.Damage, damage{r.line, err.Error()})
		}
		l.out.warnf("stet %s: %s: line %d: %v", l.command, l.in.name, r.line, err)
	}
}
