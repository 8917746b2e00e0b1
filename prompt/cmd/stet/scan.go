package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
)

// A record is one JSON object of a log, or an error in place of one.
type record struct {
	jsonx.Node
	line int
	// prefix is the start of any text before the object on its line.
	prefix string
	// alone says that the object is the whole input.
	alone bool
	err   error
}

// A scanner cuts a log into records. They may follow each other in any layout,
// stand in a list, or have text around them. After damage it goes on at the next line.
type scanner struct {
	in io.Reader
	// text has been read and not yet scanned. It starts at line and column.
	text         string
	line, column int
	read         int64
	// err is what ended the reading, which is io.EOF at the end of the input.
	err error

	inList, begun bool
	// prefix is the text of this line that has been passed over, and hasObject
	// says that an object followed some of it.
	prefix    string
	hasObject bool
}

const (
	chunkBytes     = 1 << 20
	maxPrefixBytes = 256
)

var (
	errText   = noRequestError("expected an object, such as a request body")
	errPython = errors.New("the request is printed as a Python dict, which is not JSON; log it with json.dumps")

	listStart       = regexp.MustCompile(`^\[\s*(\{\s*"|\])`)
	mentionsRequest = regexp.MustCompile(`["'](model|messages|contents|role)\\?["']\s*:`)
)

// next returns the next record, or reports that the input has ended.
func (s *scanner) next() (record, bool) {
	for {
		if len(s.text) < chunkBytes/16 { // so that what follows can look ahead
			s.more()
		}
		if s.text == "" {
			open := s.inList
			s.inList = false
			return record{line: s.line, err: errors.New("the list is not closed, so the log may be cut short")}, open
		}
		if s.skipSeparators() || s.enterList() {
			continue
		}
		if r, ok := s.scanLine(); ok {
			s.begun = true
			return r, true
		}
	}
}

// more reads on, unless the input has ended or the text is longer than any record may be.
func (s *scanner) more() bool {
	size := min(max(len(s.text), chunkBytes), maxBodyBytes+1-len(s.text))
	if s.err != nil || size <= 0 {
		return false
	}
	var b strings.Builder
	b.Grow(len(s.text) + size)
	b.WriteString(s.text)
	n, err := io.CopyN(&b, s.in, int64(size))
	s.text = b.String()
	s.read += n
	s.err = err
	return true
}

func (s *scanner) skip(n int) {
	passed := s.text[:n]
	s.text = s.text[n:]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		s.line += strings.Count(passed, "\n")
		s.column = 0
		s.prefix = ""
		s.hasObject = false
		passed = passed[last+1:]
	}
	s.column += utf8.RuneCountInString(passed)
}

// skipSeparators passes over what may stand between records, such as the
// byte-order mark of a file that was appended. It reports whether there was any.
func (s *scanner) skipSeparators() bool {
	n := len(s.text) - len(strings.TrimLeft(s.text, " \t\r\n\ufeff,]}"))
	s.inList = s.inList && !strings.Contains(s.text[:n], "]")
	if strings.Contains(s.text[:n], "\r") { // which may be all that ends a line
		s.prefix = ""
	}
	s.skip(n)
	return n > 0
}

// enterList passes over the opening of a list of records, which may be too long to
// read whole: an array, the entries of a HAR file, or the requests of a batch.
func (s *scanner) enterList() bool {
	if s.inList || s.prefix != "" {
		return false
	}
	n := 0
	switch start := strings.TrimLeft(s.text[1:], " \t\r\n"); {
	case s.text[0] == '[' && listStart.MatchString(s.text):
		n = 1
	case strings.HasPrefix(start, `"log"`):
		n = listAt(s.text, "log", "entries")
	case strings.HasPrefix(start, `"requests"`):
		n = listAt(s.text, "requests")
	}
	s.skip(n)
	s.inList = n > 0
	s.begun = s.begun || s.inList
	return s.inList
}

// listAt returns the offset after the bracket of the array at a path, or 0.
func listAt(text string, path ...string) int {
	d := json.NewDecoder(strings.NewReader(text))
	for _, key := range path {
		if open, _ := d.Token(); open != json.Delim('{') {
			return 0
		}
		for name, _ := d.Token(); name != key; name, _ = d.Token() {
			if name == json.Delim('}') || d.Decode(new(json.RawMessage)) != nil {
				return 0
			}
		}
	}
	if open, _ := d.Token(); open != json.Delim('[') {
		return 0
	}
	return int(d.InputOffset())
}

// scanLine reads to the end of the line or of the next object on it. It reports
// false if that gave no record.
func (s *scanner) scanLine() (record, bool) {
	n := strings.IndexAny(s.text, "{\r\n")
	if n < 0 {
		n = len(s.text)
	}
	isQuoted := n > 0 && strings.HasPrefix(s.text[n-1:], `"{\`)
	if isQuoted {
		n--
	}
	s.prefix += clip.Bytes(s.text[:n], max(maxPrefixBytes-len(s.prefix), 0))
	s.skip(n)
	r := record{line: s.line, prefix: s.prefix}
	switch {
	case isQuoted:
		r = s.quotedObject(r)
	case !strings.HasPrefix(s.text, "{"):
		r.err = errText
		return r, !s.hasObject
	case s.prefix != "" && !opensObject(s.text):
		s.skip(1)
		return r, false
	default:
		r = s.object(r)
	}
	s.hasObject = isQuoted || r.prefix != ""
	return r, true
}

// opensObject reports whether the brace that starts text is followed by a key.
func opensObject(text string) bool {
	rest := strings.TrimLeft(text[1:], " \t\r\n")
	return strings.HasPrefix(rest, `"`) || strings.HasPrefix(rest, "'")
}

// restOfLine returns the text up to the end of the line, or as much as a record may have.
func (s *scanner) restOfLine() string {
	for {
		line, _, whole := strings.Cut(s.text, "\n")
		if whole || !s.more() {
			return line
		}
	}
}

func (s *scanner) object(r record) record {
	for {
		node, err := jsonx.ParseFirst(s.text)
		if err == nil {
			s.skip(len(node.Value))
			r.Node = node
			r.alone = !s.begun && r.prefix == "" && s.endsHere()
			return r
		}
		// The error may only be that the text ends, if it is on the last line.
		if strings.Contains(s.text[err.Offset:], "\n") || !s.more() {
			return s.damaged(r, err)
		}
	}
}

func (s *scanner) endsHere() bool {
	for strings.TrimSpace(s.text) == "" {
		if !s.more() {
			return true
		}
	}
	return false
}

// quotedObject reads an object in a string, as a text logger such as slog's writes it.
func (s *scanner) quotedObject(r record) record {
	literal := s.literal()
	text, unquoteErr := strconv.Unquote(literal)
	if unquoteErr != nil {
		text = jsonx.Value(literal).Str() // JSON has escapes that Go lacks
	}
	node, err := jsonx.ParseFirst(text)
	if err != nil {
		return s.damaged(r, err)
	}
	s.skip(len(literal))
	r.Node = node
	return r
}

// literal returns the string that starts the text, or the line if the string is not closed on it.
func (s *scanner) literal() string {
	for {
		literal, _, cut := strings.Cut(s.text[:jsonx.StringEnd(s.text, 0)], "\n")
		if cut || len(literal) < len(s.text) || !s.more() {
			return literal
		}
	}
}

// damaged says what is wrong with the object that starts the text, and passes over its first line.
func (s *scanner) damaged(r record, err *jsonx.SyntaxError) record {
	line := s.restOfLine()
	if err.Line > 1 && strings.HasPrefix(s.text[len(line):], "\n{") {
		// The line was cut where a value may follow, so the next record was taken for that.
		_, err = jsonx.ParseFirst(strings.TrimSpace(line))
	}
	column := err.Column
	if err.Line == 1 {
		column += s.column
	}
	isRequest := mentionsRequest.MatchString(clip.Bytes(s.text, max(len(line), err.Offset)))
	switch {
	case err.Offset >= maxBodyBytes:
		r.err = errTooLarge
	case isRequest && strings.HasPrefix(line, "{'"):
		r.err = errPython
	case !isRequest && r.prefix != "":
		r.err = errText
	default:
		r.line += err.Line - 1
		r.err = fmt.Errorf("invalid JSON at column %d: %s", column, err.Problem)
	}
	for ; line != ""; line = s.restOfLine() {
		s.skip(len(line))
	}
	s.inList = false // its end may have been lost
	return r
}
