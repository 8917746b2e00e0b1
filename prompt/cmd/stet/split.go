package main

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/stet/stet/internal/jsonx"
)

// A record is one JSON object of a log, a line of other text, or a stretch that is damaged.
type record struct {
	line, column int
	body         []byte // valid until the next record
	// isText says that body is a line that does not open with an object.
	isText bool
	// prefix is the text before an object that opens at the end of a line.
	prefix string
	// quiet says that the record follows damage or text, and so is not reported
	// separately.
	quiet bool
	err   error
}

// locate gives an error about the record's body its place in the whole log.
func (r record) locate(err error) damage {
	var syntax *jsonx.SyntaxError
	if !errors.As(err, &syntax) {
		return damage{r.line, err.Error()}
	}
	column := syntax.Column
	if syntax.Line == 1 {
		column += r.column
	}
	return damage{r.line + syntax.Line - 1, fmt.Sprintf("invalid JSON at column %d: %s", column, syntax.Problem)}
}

// A splitter cuts a stream into the objects that stand in it one after another:
// as JSON Lines, in an array, or pretty-printed. It only counts brackets, and
// leaves parsing to its reader. After damage it resumes at the next line that
// opens an object and is indented no more than the last object was.
type splitter struct {
	emit func(record)

	line     int  // of the next byte, from 0
	column   int  // of the next byte, or in a record of its start
	indent   int  // space at the start of this line so far, or -1 once there is more
	margin   int  // the indent of the last object, or -1
	inArray  bool // inside an array of records
	skipping bool
	// around counts the objects around that array, if it is the list of a file such as a HAR.
	around int

	current record
	object  objectScan
	// certain says that an earlier object turned out to be cut short. From then
	// on, a brace at the margin is always taken to begin a new object.
	certain bool
}

// An objectScan is how far an object has been read.
type objectScan struct {
	open     []byte // its unclosed brackets
	last     byte   // its last byte outside strings and space
	inString bool
	escaped  bool
	// isEnd says that it is only the end of the objects around a list.
	isEnd bool
	// doubt is the first place where a new line might have begun another object, or 0.
	// A line that is cut after "[" looks as if it goes on; only later text tells.
	doubt     int
	doubtLine int
}

// maxDoubt is how much is read in doubt before the object is taken to be cut.
const maxDoubt = 32 << 20

// listStart matches the start of a file that is one object around a list of
// records: a HAR, a batch, or a page of an API. Such a list is read piece by piece.
var listStart = regexp.MustCompile(`(?s)^\{\s*(?:"log"\s*:\s*\{.*"entries"|"(?:requests|data|entries|records|logs)")\s*:\s*$`)

// maxListStart is how far into an object such a list may open.
const maxListStart = 1 << 20

func newSplitter(emit func(record)) *splitter { return &splitter{emit: emit, margin: -1} }

func (s *splitter) write(data []byte) {
	for len(data) > 0 {
		switch {
		case s.current.isText:
			data = s.inText(data)
		case len(s.object.open) > 0:
			data = s.inObject(data)
		default:
			data = s.between(data)
		}
	}
}

// close ends the stream.
func (s *splitter) close() {
	damaged := s.skipping || len(s.object.open) > 0 || s.current.isText
	for len(s.object.open) > 0 || s.current.isText {
		if s.current.isText {
			s.endText()
		} else {
			s.abandon()
		}
	}
	if s.inArray && !damaged {
		s.emit(record{line: s.line + 1, err: errors.New("the array is not closed, so the log may be cut short")})
	}
}

// between passes over what separates records, and returns the rest.
func (s *splitter) between(data []byte) []byte {
	for i, c := range data {
		switch {
		case c == '\n':
			s.newLine()
			s.column = 0
			continue
		case c == ' ' || c == '\t' || c == '\r':
			s.space(c)
		case s.indent >= 0 && (c == 0xef || c == 0xbb || c == 0xbf):
			continue // a byte-order mark, also of a file that was appended
		case c == '{' && (!s.skipping || s.indent >= 0 && (s.indent <= s.margin || s.margin < 0)):
			s.openObject(record{})
			return data[i+1:]
		case s.skipping && (s.indent != 0 || s.inArray || c == '"' || c == '}' || c == ']'):
			s.inArray = s.inArray && (c != ']' || s.indent != 0)
			s.indent = -1
		case c == ']' && s.inArray && s.around > 0:
			s.leaveList()
			return data[i+1:]
		case c == '[' && !s.inArray && !s.skipping, c == ']' && s.inArray:
			s.inArray = c == '['
			s.indent = -1
		case c == ',':
			s.indent = -1
		default:
			s.current = record{line: s.line + 1, column: s.column, body: s.current.body[:0], isText: true, quiet: s.skipping}
			s.inArray = s.inArray && s.margin >= 0 && s.object.last != '['
			return data[i:]
		}
		if c > ' ' {
			s.object.last = c
		}
		s.column++
	}
	return nil
}

func (s *splitter) newLine() {
	s.line++
	s.indent = 0
}

func (s *splitter) space(c byte) {
	if s.indent >= 0 && c != '\r' {
		s.indent++
	}
}

// openObject starts a record after its opening brace.
func (s *splitter) openObject(r record) {
	r.line = s.line + 1
	r.column = s.column
	r.body = append(s.current.body[:0], '{')
	s.current = r
	s.object = objectScan{open: append(s.object.open[:0], '{'), last: '{'}
	if s.indent >= 0 || s.margin < 0 {
		s.margin = max(s.indent, 0)
	}
	s.indent = -1
	s.skipping = false
}

// inText reads on in a line of text, and returns what follows it.
func (s *splitter) inText(data []byte) []byte {
	n := bytes.IndexByte(data, '\n')
	if n < 0 {
		n = len(data)
	}
	if s.current.column+len(s.current.body)+n > maxBodyBytes {
		s.current.err = errTooLarge
	}
	if s.current.err == nil {
		s.current.body = append(s.current.body, data[:n]...)
	}
	if n < len(data) {
		s.endText()
	}
	return data[n:]
}

// endText hands on a line of text, unless it opens a pretty-printed object.
func (s *splitter) endText() {
	text := bytes.TrimRight(s.current.body, " \t\r")
	if prefix, opens := bytes.CutSuffix(text, []byte("{")); opens && s.current.err == nil && !bytes.Contains(prefix, []byte(`{"`)) {
		s.column += utf8.RuneCount(prefix)
		s.indent = 0
		s.openObject(record{prefix: string(prefix), quiet: s.current.quiet})
		return
	}
	s.current.body = text
	s.emit(s.current)
	s.current.isText = false
	s.skipping = true
	s.indent = -1
}

// inObject reads on in an object, and returns what follows it.
func (s *splitter) inObject(data []byte) []byte {
	o := &s.object
	for i := 0; i < len(data); i++ {
		c := data[i]
		if o.inString && c != '\n' {
			o.inString = c != '"' || o.escaped
			o.escaped = c == '\\' && !o.escaped
			continue
		}
		switch c {
		case '\n':
			if o.inString {
				return s.giveUp(data, i)
			}
			s.newLine()
			continue
		case ' ', '\t', '\r':
			s.space(c)
			continue
		case '{':
			if s.indent >= 0 && s.indent <= s.margin && !o.isEnd && !s.mayNest(i) {
				return s.giveUp(data, i)
			}
			o.open = append(o.open, c)
		case '[':
			if s.entersList(data[:i]) {
				return data[i+1:]
			}
			o.open = append(o.open, c)
		case '}', ']':
			if o.open[len(o.open)-1] != c-2 {
				return s.giveUp(data, i+1)
			}
			o.open = o.open[:len(o.open)-1]
		case '"':
			o.inString = true
		}
		o.last = c
		s.indent = -1
		if len(o.open) == 0 {
			s.current.body = append(s.current.body, data[:i+1]...)
			s.finish()
			return data[i+1:]
		}
	}
	s.current.body = append(s.current.body, data...)
	switch {
	case o.doubt > 0 && len(s.current.body)-o.doubt > maxDoubt, len(o.open) > jsonx.MaxDepth:
		s.abandon()
	case len(s.current.body) > maxBodyBytes:
		s.current.err = errTooLarge
		s.abandon()
	}
	return nil
}

// mayNest reports whether a brace at the margin, n bytes on, can be part of the object.
func (s *splitter) mayNest(n int) bool {
	o := &s.object
	valid := o.last == ':' || o.open[len(o.open)-1] == '[' && (o.last == '[' || o.last == ',')
	if !valid || s.certain {
		return false
	}
	if o.doubt == 0 {
		o.doubt = len(s.current.body) + n
		o.doubtLine = s.line
	}
	return true
}

// entersList reports whether the bracket after more opens a list of records, and if so enters it.
func (s *splitter) entersList(more []byte) bool {
	const keyBytes = 16
	o := &s.object
	if s.inArray || o.isEnd || string(o.open) != "{" && string(o.open) != "{{" || len(s.current.body)+len(more) > maxListStart {
		return false
	}
	// Nearly every object fails on its first key, so that is tried alone.
	start := slices.Concat(s.current.body[:min(len(s.current.body), 4*keyBytes)], more[:min(len(more), 4*keyBytes)])
	if bytes.Contains(start, []byte(`"log"`)) {
		start = slices.Concat(s.current.body, more)
	} else if len(s.current.body)+len(more) > 4*keyBytes {
		return false
	}
	if !listStart.Match(start) {
		return false
	}
	s.around = len(o.open)
	s.inArray = true
	s.indent = -1
	s.margin = -1
	s.advance(append(start, '['))
	s.object = objectScan{open: o.open[:0]}
	return true
}

// leaveList goes on in the objects around a list that has ended.
func (s *splitter) leaveList() {
	s.current = record{line: s.line + 1, column: s.column, body: s.current.body[:0], quiet: true}
	s.object = objectScan{open: bytes.Repeat([]byte("{"), s.around), isEnd: true}
	s.around = 0
	s.inArray = false
	s.indent = -1
}

// advance moves the column past the text of a record.
func (s *splitter) advance(text []byte) {
	i := bytes.LastIndexByte(text, '\n')
	if i >= 0 {
		s.column = 0
	}
	s.column += utf8.RuneCount(text[i+1:])
}

func (s *splitter) finish() {
	s.advance(s.current.body)
	if !s.object.isEnd {
		s.emit(s.current)
	}
}

// giveUp abandons the object after n more bytes, and returns the rest.
func (s *splitter) giveUp(data []byte, n int) []byte {
	s.current.body = append(s.current.body, data[:n]...)
	s.abandon()
	return data[n:]
}

// abandon hands on an unfinished object, for the parser to say what is wrong with
// it. Whatever was read in doubt is read again.
func (s *splitter) abandon() {
	o := &s.object
	var again []byte
	if o.doubt > 0 {
		again = slices.Clone(s.current.body[o.doubt:])
		s.current.body = s.current.body[:o.doubt]
		s.line = o.doubtLine
		s.indent = s.margin
		s.certain = true
	}
	s.current.body = bytes.TrimRight(s.current.body, " \t\r\n")
	if o.isEnd {
		s.current.err = errors.New("the object around the list is not closed, so the log may be cut short")
	}
	s.emit(s.current)
	o.open = o.open[:0]
	s.skipping = true
	s.column = max(s.indent, 0)
	s.write(again)
}
