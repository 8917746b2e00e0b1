package inject

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/textfile"
)

// Instructions is a [Module] that shows the model one file. It reads the file for
// each request, so an edit arrives with the next one. A missing or blank file is
// no state. For all the AGENTS.md files of a project, use package
// [github.com/stet/stet/inject/rules].
//
// The text is escaped as untrusted, since whoever can write the file wrote it.
// But a line before the text tells the model to follow it. Line endings and a
// byte-order mark, for UTF-8 or UTF-16, make no difference.
type Instructions struct {
	// FS holds the file. A link is followed only to a Markdown file inside FS.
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
	limit := cmp.Or(m.MaxBytes, 32<<10)
	tree := textfile.Tree{FS: m.FS}
	text, _, err := tree.Read(m.Path, limit)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return "", fmt.Errorf("%s is %w: shorten it to %d bytes, or raise Instructions.MaxBytes", m.Path, ErrTooLarge, limit)
	case err != nil:
		return "", fmt.Errorf("%s is %w", m.Path, err)
	}
	return text, nil
}
