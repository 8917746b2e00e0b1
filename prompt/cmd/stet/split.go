package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/stet/stet/internal/jsonx"
)

// A record is one body of a log, or a stretch that is damaged.
type record struct {
	line, column int
	body         []byte // valid until the next record
	err          error
}

// locate gives an error about the record's body its place in the whole log.
func (r record) locate(err error) (line int, problem string) {
	var syntax *jsonx.SyntaxError
	if !errors.As(err, &syntax) {
		return r.line, err.Error()
	}
	column := syntax.Column
	if syntax.Line == 1 {
		column += r.column
	}
	return r.line + syntax.Line - 1, fmt.Sprintf("invalid JSON at column %d: %s", column, syntax.Problem)
}

// A splitter cuts a stream into the objects that stand in it one after another:
// as JSON Lines, in an array, or pretty-printed. It only counts brackets, and
// leaves parsing to its reader. After damage it resumes at the next line that
// opens an object and is indented no more than the last body was.
type splitter struct {
	emit func(record)

	line, column int  // of the next byte, from 0; in a body, the column of its start
	indent       int  // space at the start of this line so far, or -1 once there is more
	margin       int  // the indent of the last body, or -1
	inArray      bool // inside an array of bodies
	skipping     bool

	// The body being read.
	current           record
	open              []byte // its unclosed brackets
	last              byte   // its last byte outside strings and space
	inString, escaped bool
	// doubt is the first place where a new line might have begun another body, or 0.
	// A line that is cut after "[" looks as if it goes on; only later text tells.
	doubt, doubtLine int
	// certain says that such a doubt has proved right, so the next ones are not entertained.
	certain bool
}

// maxDoubt is how much is read in doubt before the body is taken to be cut.
const maxDoubt = 32 << 20

func newSplitter(emit func(record)) *splitter { return &splitter{emit: emit, margin: -1} }

func (s *splitter) write(data []byte) {
	for len(data) > 0 {
		if len(s.open) > 0 {
			data = s.inside(data)
		} else {
			data = s.between(data)
		}
	}
}

// close ends the stream.
func (s *splitter) close() {
	damaged := s.skipping || len(s.open) > 0
	for len(s.open) > 0 {
		s.abandon()
	}
	if s.inArray && !damaged {
		s.emit(record{line: s.line + 1, err: errors.New("the array is not closed, so the log may be cut short")})
	}
}

// between passes over what separates bodies, and returns the rest.
func (s *splitter) between(data []byte) []byte {
	for i, c := range data {
		switch {
		case c == '\n':
			s.line, s.column, s.indent = s.line+1, 0, 0
			continue
		case c == ' ' || c == '\t' || c == '\r':
			if s.indent >= 0 && c != '\r' {
				s.indent++
			}
		case s.indent >= 0 && (c == 0xef || c == 0xbb || c == 0xbf):
			continue // a byte-order mark, also of a file that was appended
		case c == '{' && (!s.skipping || s.indent >= 0 && (s.indent <= s.margin || s.margin < 0)):
			s.current = record{line: s.line + 1, column: s.column, body: append(s.current.body[:0], c)}
			s.open, s.last = append(s.open, c), c
			if s.indent >= 0 || s.margin < 0 {
				s.margin = max(s.indent, 0)
			}
			s.indent, s.skipping, s.inString, s.escaped, s.doubt = -1, false, false, false, 0
			return data[i+1:]
		case s.skipping:
			s.inArray, s.indent = s.inArray && (c != ']' || s.indent != 0), -1
		case c == '[' && !s.inArray, c == ']' && s.inArray:
			s.inArray, s.indent = c == '[', -1
		case c == ',':
			s.indent = -1
		default:
			s.emit(record{line: s.line + 1, err: fmt.Errorf("expected a request body, a JSON object, at column %d", s.column+1)})
			s.skipping, s.indent, s.inArray = true, -1, s.inArray && s.margin >= 0
		}
		s.column++
	}
	return nil
}

// inside reads on in a body, and returns what follows it.
func (s *splitter) inside(data []byte) []byte {
	for i := 0; i < len(data); i++ {
		c := data[i]
		if s.inString && c != '\n' {
			s.inString, s.escaped = c != '"' || s.escaped, c == '\\' && !s.escaped
			continue
		}
		switch c {
		case '\n':
			if s.inString {
				return s.giveUp(data, i)
			}
			s.line, s.indent = s.line+1, 0
			continue
		case ' ', '\t', '\r':
			if s.indent >= 0 && c != '\r' {
				s.indent++
			}
			continue
		case '{', '[':
			if c == '{' && s.indent >= 0 && s.indent <= s.margin {
				legal := s.last == ':' || s.open[len(s.open)-1] == '[' && (s.last == '[' || s.last == ',')
				if !legal || s.certain {
					return s.giveUp(data, i)
				}
				if s.doubt == 0 {
					s.doubt, s.doubtLine = len(s.current.body)+i, s.line
				}
			}
			s.open = append(s.open, c)
		case '}', ']':
			if s.open[len(s.open)-1] != c-2 {
				return s.giveUp(data, i+1)
			}
			s.open = s.open[:len(s.open)-1]
		case '"':
			s.inString = true
		}
		s.last, s.indent = c, -1
		if len(s.open) == 0 {
			s.current.body = append(s.current.body, data[:i+1]...)
			s.finish()
			return data[i+1:]
		}
	}
	s.current.body = append(s.current.body, data...)
	switch {
	case s.doubt > 0 && len(s.current.body)-s.doubt > maxDoubt, len(s.open) > jsonx.MaxDepth:
		s.abandon()
	case len(s.current.body) > maxBodyBytes:
		s.current.err = errTooLarge
		s.abandon()
	}
	return nil
}

func (s *splitter) finish() {
	i := bytes.LastIndexByte(s.current.body, '\n')
	if i >= 0 {
		s.column = 0
	}
	s.column += utf8.RuneCount(s.current.body[i+1:])
	s.emit(s.current)
}

// giveUp abandons the body after n more bytes, and returns the rest.
func (s *splitter) giveUp(data []byte, n int) []byte {
	s.current.body = append(s.current.body, data[:n]...)
	s.abandon()
	return data[n:]
}

// abandon hands on an unfinished body, for the parser to say what is wrong with
// it. Whatever was read in doubt is read again.
func (s *splitter) abandon() {
	var again []byte
	if s.doubt > 0 {
		s.current.body, again = s.current.body[:s.doubt], slices.Clone(s.current.body[s.doubt:])
		s.line, s.indent, s.certain = s.doubtLine, s.margin, true
	}
	s.current.body = bytes.TrimRight(s.current.body, " \t\r\n")
	s.emit(s.current)
	s.open, s.skipping, s.column = s.open[:0], true, max(s.indent, 0)
	s.write(again)
}
