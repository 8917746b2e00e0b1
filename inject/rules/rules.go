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
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/textfile"
)

// A Project is an [inject.Module] that shows the model a project's rules. It reads
// them for each request, so an edit arrives with the next one. Line endings and a
// byte-order mark, for UTF-8 or UTF-16, make no difference.
type Project struct {
	// FS is the project's root.
	FS fs.FS
	// Dir is the root's path for the agent's tools, against which absolute paths in
	// calls are read. The default is where FS is on disk, if it is.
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

// Inject returns the files that apply, each after those of the folders above it.
// Of more than 250 files or 4 MiB, it returns the root's and those nearest to the
// newest calls. It needs [inject.Turn.Past].
func (p Project) Inject(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
	inject.Declare(ctx, &inject.Terms{MaxBytes: budget})
	if len(p.Names) == 0 {
		p.Names = []string{"AGENTS.md"}
	}
	if err := p.validate(turn); err != nil {
		return nil, fmt.Errorf("rules: %w", err)
	}
	if p.Dir == "" {
		p.Dir = onDisk(p.FS)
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

const (
	maxPathBytes = 4096
	maxArgsDepth = 8
)

// touched returns the root, and then the folders on the way to each path that the
// agent has used: the newest path first, and its nearest folder first.
func (p Project) touched(tree *textfile.Tree, past *inject.Past) []string {
	pathsOf := p.Paths
	if pathsOf == nil {
		pathsOf = pathArguments
	}
	var paths []string
	for _, key := range past.Held {
		if slices.Contains(p.Names, path.Base(key.Namespace)) { // the others were imported
			paths = append(paths, key.Namespace)
		}
	}
	for _, call := range past.Calls {
		paths = append(paths, pathsOf(call)...)
	}

	folders := []string{"."}
	seen := map[string]bool{".": true}
	for _, name := range slices.Backward(paths) {
		name, inside := p.relative(name)
		if !inside {
			continue
		}
		start := len(folders)
		folder := "."
		for part := range strings.SplitSeq(name, "/") {
			folder = path.Join(folder, part)
			if seen[folder] {
				continue
			}
			if _, mode, err := tree.Resolve(folder); err != nil || !mode.IsDir() {
				break
			}
			seen[folder] = true
			folders = append(folders, folder)
		}
		slices.Reverse(folders[start:])
	}
	return folders
}

// onDisk returns the folder that an os.DirFS or an os.Root serves, or "".
func onDisk(fsys fs.FS) string {
	root, err := fsys.Open(".")
	if err != nil {
		return ""
	}
	defer root.Close()
	if file, ok := root.(*os.File); ok {
		return file.Name()
	}
	return ""
}

// relative returns a path as p.FS names it, and whether it is in the project.
func (p Project) relative(name string) (string, bool) {
	if filepath.IsAbs(name) {
		root, err := filepath.Abs(p.Dir)
		if err == nil {
			name, err = filepath.Rel(root, name)
		}
		if err != nil || p.Dir == "" {
			return "", false
		}
	}
	name = path.Clean(filepath.ToSlash(name))
	return name, len(name) <= maxPathBytes && fs.ValidPath(name)
}

var namesPath = regexp.MustCompile(`(?i)(path|file|file_?name|dir|directory|directorie|folder|cwd)s?$`)

// pathArguments is the default for [Project.Paths].
func pathArguments(call inject.Call) []string {
	args, err := jsonx.Parse(call.Args)
	if err != nil {
		return nil
	}
	return appendPaths(nil, "", args, maxArgsDepth)
}

// appendPaths appends the paths in the value of the argument with the given name.
func appendPaths(paths []string, name string, value jsonx.Value, depth int) []string {
	if value.IsString() && namesPath.MatchString(name) {
		return append(paths, value.Str())
	}
	if depth == 0 {
		return paths
	}
	for _, item := range value.Items() {
		paths = appendPaths(paths, name, item, depth-1)
	}
	for key, member := range value.Members() {
		paths = appendPaths(paths, key, member, depth-1)
	}
	return paths
}
