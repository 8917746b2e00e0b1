// Package textfile reads text files as people save them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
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
	file, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()

	// The limit is on the text, and a line break can take four bytes on disk.
	onDisk := 4*min(limit, 1<<28) + 16
	data, err := io.ReadAll(io.LimitReader(file, int64(onDisk)+1))
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decode(data))
	text = strings.TrimLeft(strings.TrimRightFunc(text, unicode.IsSpace), "\n")
	switch {
	case len(data) > onDisk || len(text) > limit:
		return "", ErrTooLarge
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", ErrNotText
	}
	return text, nil
}

// decode returns a file's text in the encoding that its byte-order mark names.
func decode(data []byte) string {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && len(data)%2 == 0 && order.Uint16(data) == 0xFEFF {
			units := make([]uint16, len(data)/2-1)
			for i := range units {
				units[i] = order.Uint16(data[2+2*i:])
			}
			return string(utf16.Decode(units))
		}
	}
	return string(bytes.TrimPrefix(data, []byte("\uFEFF")))
}
