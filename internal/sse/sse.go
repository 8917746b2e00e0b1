// Package sse reads server-sent events.
package sse

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
)

// MaxEventBytes is the size of the largest event.
const MaxEventBytes = 256 << 20

// Stray is the name under which [Read] gives lines that are no field of an event.
// No event can have this name.
const Stray = "\n"

// Read calls event for each event of r until either fails or r ends. The data
// is valid only during the call. A last event need not end in a blank line, so
// it may be cut short: complete says whether it did.
func Read(r io.Reader, event func(name string, data []byte, complete bool) error) error {
	return read(r, MaxEventBytes, event)
}

func read(r io.Reader, limit int, event func(name string, data []byte, complete bool) error) error {
	tooLong := func() error {
		return fmt.Errorf("an event of the stream is over the limit of %d bytes: %w", limit, bufio.ErrTooLong)
	}
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, limit)
	lines.Split(splitLines())
	var (
		name        string
		data, stray []byte
	)
	dispatch := func(complete bool) (err error) {
		if len(stray) > 0 {
			err = event(Stray, stray, complete)
		}
		if len(data) > 1 && err == nil {
			err = event(name, data[1:], complete)
		}
		name = ""
		data, stray = data[:0], stray[:0]
		return err
	}
	for lines.Scan() {
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 0:
			if err := dispatch(true); err != nil {
				return err
			}
		case string(field) == "event":
			name = string(value)
		case string(field) == "data":
			data = append(append(data, '\n'), value...)
		case !Begins(line):
			stray = append(stray, line...)
		}
		if len(data)+len(stray) > limit {
			return tooLong()
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return tooLong()
	}
	err := dispatch(false)
	return cmp.Or(lines.Err(), err) // a failed read explains an event that is cut short
}

// splitLines returns a split function for lines that end in CRLF, LF or CR. It
// gives a line at its CR, since the next byte may be long in coming.
func splitLines() bufio.SplitFunc {
	afterCR := false
	searched := 0 // a long line comes in many reads, and each byte is looked at once
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			start = 1
		}
		line := data[start:]
		if end := bytes.IndexAny(line[searched:], "\r\n"); end >= 0 {
			end, searched = searched+end, 0
			afterCR = line[end] == '\r'
			return start + end + 1, line[:end], nil
		}
		if atEOF && len(line) > 0 {
			searched = 0
			return len(data), line, nil
		}
		searched = len(line)
		return 0, nil, nil
	}
}

// Begins reports whether text begins with a comment or a field of an event, or is
// cut short within the field's name.
func Begins(text []byte) bool {
	return slices.ContainsFunc([]string{":", "event:", "data:", "id:", "retry:"}, func(field string) bool {
		return bytes.HasPrefix(text, []byte(field)) || bytes.HasPrefix([]byte(field), text)
	})
}
