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
	Requests   int
	Unreadable int
	// Damage has the first few of the unreadable parts.
	Damage []damage
	// Skipped counts the sound records that hold no request, in a log that wraps its requests.
	Skipped int
}

const maxDamage = 100

// A logReader hands on each request of a log, and names what it cannot read.
type logReader struct {
	*tally
	command string
	in      *input
	out     *console
	// take gets each request and its line. Its error is about that request alone.
	take func(f found, line int) error
	// status says how far the command has come.
	status func() string

	// In a log of bare bodies anything else is damage, and in other logs it is to be
	// expected. Such records wait here until the first request tells which log this is.
	waiting     []damage
	moreWaiting int
	wrapped     bool
	lastDamage  int
}

func (l *logReader) read() error {
	// With bodies of tens of megabytes, the collector would let the heap double.
	const softLimit = 128 << 20
	const progressBytes = 8 << 20
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, softLimit))
	defer debug.SetMemoryLimit(before)

	split := newSplitter(l.record)
	buf := make([]byte, l.in.Size())
	var done, shown int64
	for {
		n, err := l.in.Read(buf)
		split.write(buf[:n])
		if err != nil {
			split.close()
			l.settle()
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
		done += int64(n)
		if done-shown >= progressBytes {
			shown = done
			l.out.progress(l.progress(done))
		}
	}
}

func (l *logReader) progress(done int64) string {
	text := fmt.Sprintf("%d MB", done/1e6)
	if info := l.in.info; info != nil && info.Size() >= done {
		text += fmt.Sprintf(" of %d (%d%%)", info.Size()/1e6, 100*done/info.Size())
	}
	return fmt.Sprintf("%s, %s, %s", text, plural(l.Requests, "request"), l.status())
}

func (l *logReader) record(r record) {
	bodies, err := unwrap(r)
	switch {
	case errors.As(err, new(noRequestError)):
		l.other(r, err)
	case err != nil:
		l.damaged(r.locate(err))
	}
	for _, f := range bodies {
		l.wrapped = l.wrapped || f.wrapped
		l.settle()
		if err := l.take(f, r.line); err != nil {
			l.damaged(r.locate(err))
			continue
		}
		l.Requests++
		l.lastDamage = 0
	}
}

// other takes a record that is sound but holds no request.
func (l *logReader) other(r record, why error) {
	switch {
	case l.wrapped:
		l.Skipped++
	case l.Requests > 0 && !r.quiet:
		l.damaged(r.locate(why))
	case l.Requests > 0:
	case r.quiet || len(l.waiting) == maxDamage:
		l.moreWaiting++
	default:
		l.waiting = append(l.waiting, r.locate(why))
	}
}

// settle decides about the records that wait.
func (l *logReader) settle() {
	waiting := l.waiting
	l.waiting = nil
	if l.wrapped {
		l.Skipped += len(waiting) + l.moreWaiting
		l.moreWaiting = 0
		return
	}
	for _, d := range waiting {
		l.damaged(d)
	}
}

// damaged names damage, unless it is a second symptom on one line.
func (l *logReader) damaged(d damage) {
	if d.Line == l.lastDamage {
		return
	}
	l.lastDamage = d.Line
	l.Unreadable++
	if len(l.Damage) < maxDamage {
		l.Damage = append(l.Damage, d)
	}
	l.out.warnf("stet %s: %s: line %d: %s", l.command, l.in.name, d.Line, d.Problem)
}
