package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/stet/stet/internal/clip"
)

// A console is where a command writes. Its methods keep control characters in
// prompts, file names and errors from reaching a terminal.
type console struct {
	stdout *bufio.Writer
	stderr io.Writer

	stdoutIsTerminal, stderrIsTerminal bool
	showingProgress                    bool
}

func newConsole(stdout, stderr io.Writer) *console {
	return &console{
		stdout: bufio.NewWriter(stdout), stderr: stderr,
		stdoutIsTerminal: isTerminal(stdout), stderrIsTerminal: isTerminal(stderr),
	}
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// printf writes one line to standard output. A failure to write shows in finish.
func (c *console) printf(format string, args ...any) {
	c.clearProgress()
	fmt.Fprintln(c.stdout, printable(fmt.Sprintf(format, args...)))
}

// warnf writes one line to standard error, in its place among the output.
func (c *console) warnf(format string, args ...any) {
	c.clearProgress()
	_ = c.stdout.Flush()
	fmt.Fprintln(c.stderr, printable(fmt.Sprintf(format, args...)))
}

// progress shows a line on a terminal until anything else is written.
func (c *console) progress(text string) {
	if c.stderrIsTerminal {
		c.clearProgress()
		_ = c.stdout.Flush()
		fmt.Fprint(c.stderr, text)
		c.showingProgress = true
	}
}

func (c *console) clearProgress() {
	if c.showingProgress {
		fmt.Fprint(c.stderr, "\r\x1b[K")
		c.showingProgress = false
	}
}

// finish returns status, unless the output could not be written.
func (c *console) finish(status int) int {
	c.clearProgress()
	if err := c.stdout.Flush(); err != nil {
		c.warnf("stet: %v", err)
		return exitTrouble
	}
	return status
}

// printable escapes whatever is not a visible character or a space.
func printable(s string) string {
	return escapeInvisible(s, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

// printableJSON is printable for compact JSON, whose meaning it keeps.
func printableJSON(s string) string {
	return escapeInvisible(s, func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	})
}

func escapeInvisible(s string, escape func(rune) string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(escape(r))
		}
	}
	return b.String()
}

// quoted writes a name from a log, short.
func quoted(name string) string { return strconv.Quote(clip.Ellipsis(name, 64)) }

// number writes n with thousands separators.
func number(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// plural writes a count of things, as in "1 break" or "1,200 breaks".
func plural(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return number(n) + " " + thing + "s"
}
