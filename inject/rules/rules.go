// Package rules shows a model the AGENTS.md files (https://agents.md) of a project:
// the one at the root, and those on the way down to each folder that the agent has
// touched with a tool call.
//
//	err := modules.Add("rules", rules.Project{FS: root.FS(), Dir: dir})
//
//	// Before each request:
//	in.Context, err = modules.Gather(ctx, compiler.Turn(id, in))
//
// Each file is injected as state, with its path as the namespace. So a file is
// sent once, and again only after an edit or a fold (a compaction), and it
// never breaks the prompt cache. A folder's file arrives with the result of the
// first call that touches the folder. Which folders were touched follows from
// the history, so a restart loses nothing.
//
// A file may import others, as in "@docs/style.md", up to 5 deep. A link or an
// import is followed only to a Markdown file inside the project, and not to a dot
// file or into a dot folder, apart from agents' own such as .claude and .github.
//
// A file's text is escaped, so it cannot imitate the host's frames. But the model is
// told to follow it, so use this module only on projects that the user trusts.
package rules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/textfile"
)

// A Project is an [inject.Module] that shows the model a project's rules. It reads
// them for each request, so an edit arrives with the next one. Line endings and a
// byte-order mark, for UTF-8 or UTF-16, make no difference.
type Project struct {
	// FS is the project's root.
	FS fs.FS
	// Dir is where the root is on disk. Without it, absolute paths in calls are ignored.
	Dir string
	// Names lists what a folder's file may be called. The first that the folder has
	// is used. The default is AGENTS.md alone.
	Names []string
	// Paths returns the files and folders that a call touches, as absolute paths or
	// relative to the root. The default takes the strings, at any depth, of the
	// arguments whose names end in path, file, filename, dir, directory, folder or
	// cwd, or in their plurals. It does not read shell commands or patches.
	Paths func(inject.Call) []string
	// MaxBytes limits the text of each file. The default is 128 KiB. If a file is
	// longer or unreadable, the model is told its name and the cause.
	MaxBytes int
}

// Terms implements [inject.Declarer]. A few files can pass the default size budget,
// so a Project asks for 4 MiB.
func (p Project) Terms() *inject.Terms { return &inject.Terms{MaxBytes: budget} }

// Inject returns the files that apply, each after those of the folders above it.
// Of more than 250 files or 4 MiB, it returns the root's and those nearest to the
// newest calls. It needs [inject.Turn.Past].
func (p Project) Inject(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
	inject.Declare(ctx, p.Terms())
	if len(p.Names) == 0 {
		p.Names = []string{"AGENTS.md"}
	}
	if err := p.validate(turn); err != nil {
		return nil, fmt.Errorf("rules: %w", err)
	}
	r := reading{
		tree:      textfile.Tree{FS: p.FS},
		fileLimit: cmp.Or(p.MaxBytes, 128<<10),
		files:     map[string]file{},
		targets:   map[string]bool{},
	}
	for _, folder := range p.touched(&r.tree, turn.Past) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if !r.leftOut {
			r.addFolder(folder, p.Names)
		}
	}
	return r.injections(), nil
}

func (p Project) validate(turn inject.Turn) error {
	switch {
	case p.FS == nil:
		return errors.New("the Project has no FS: set one, such as os.DirFS(dir)")
	case p.MaxBytes < 0:
		return errors.New("the Project has a negative MaxBytes: leave it zero for the default")
	case turn.Past == nil:
		return errors.New("the turn has no Past: use the compiler's Turn method")
	}
	for _, name := range p.Names {
		if !fs.ValidPath(name) || name == "." || strings.Contains(name, "/") {
			return fmt.Errorf("the Project has the name %q: use one like AGENTS.md, with no folder", name)
		}
	}
	return nil
}
