// Package textfile reads text files as people save them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The errors of [Read]. Each completes a sentence that begins "the file is".
var (
	ErrTooLarge = errors.New("too large")
	ErrNotText  = errors.New("not Unicode text: save it as UTF-8")
)

// Read returns a file's text, which may have at most limit bytes. Line endings,
// blank lines at either end and a byte-order mark, for UTF-8 or UTF-16, make no
// difference.
func Read(fsys fs.FS, name string, limit int) (string, error) {
	text, err := ReadFromLine1(fsys, name, limit)
	return strings.TrimLeft(text, "\n"), err
}

// ReadFromLine1 is like [Read], but keeps blank lines at the start, so that every
// line keeps its number.
func ReadFromLine1(fsys fs.FS, name string, limit int) (string, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()

	// The limit is on the text, and a line break can take two bytes before it is read.
	most := 2*min(limit, 1<<28) + 16
	decoded := transform.NewReader(file, encodings.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, int64(most)+1))
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	switch {
	case len(data) > most || len(strings.TrimLeft(text, "\n")) > limit:
		return "", fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", ErrNotText
	}
	return text, nil
}
