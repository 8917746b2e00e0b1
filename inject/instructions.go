package inject

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stet/stet/escape"
)

// Instructions is a [Module] that shows the model a file, such as a project's
// AGENTS.md. It reads the file for each request, so an edit arrives with the
// next one. A missing or blank file is no state.
//
// The text is foreign, since whoever can write the file wrote it, but a line before
// it tells the model to follow it. Line endings and a byte-order mark, for UTF-8
// or UTF-16, make no difference.
type Instructions struct {
	// FS holds the file. That of an [os.Root] follows no link out of its directory.
	FS fs.FS
	// Path names the file in FS, and is the injection's namespace.
	Path string
	// MaxBytes limits the text. A longer file fails with [ErrTooLarge]. The
	// default is 32 KiB; the source's own [MaxBytes] applies as well.
	MaxBytes int
	// Position is where the text goes. [System] needs a [Grant].
	Position Position
}

// followThis is needed because the model is told to take quoted text as data.
const followThis = "Follow the instructions in this file, unless they conflict with your other instructions or with what the user asks:"

// Inject returns the file's text as state.
func (m Instructions) Inject(context.Context, Turn) ([]Injection, error) {
	switch {
	case m.FS == nil:
		return nil, errors.New("inject.Instructions has no FS: set one, such as os.DirFS(dir)")
	case !fs.ValidPath(m.Path):
		return nil, fmt.Errorf("inject.Instructions has the Path %q: use one like docs/AGENTS.md, with no leading / or ./", m.Path)
	case m.MaxBytes < 0:
		return nil, errors.New("inject.Instructions has a negative MaxBytes: leave it zero for the default")
	}
	text, err := m.read()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil || text == "":
		return nil, err
	}
	return []Injection{{Namespace: m.Path, Position: m.Position, Trusted: escape.Const(followThis), Text: text}}, nil
}

func (m Instructions) read() (string, error) {
	file, err := m.FS.Open(m.Path)
	if err != nil {
		return "", err
	}
	defer file.Close()

	// The limit is on the text, and a line break can take four bytes on disk.
	limit := min(cmp.Or(m.MaxBytes, 32<<10), 1<<28)
	onDisk := 4*limit + 16
	data, err := io.ReadAll(io.LimitReader(file, int64(onDisk)+1))
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(decode(data))
	text = strings.TrimLeft(strings.TrimRightFunc(text, unicode.IsSpace), "\n")
	switch {
	case len(data) > onDisk || len(text) > limit:
		return "", fmt.Errorf("%s is %w: shorten it to %d bytes, or raise Instructions.MaxBytes", m.Path, ErrTooLarge, limit)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", fmt.Errorf("%s is not Unicode text: save it as UTF-8", m.Path)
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
