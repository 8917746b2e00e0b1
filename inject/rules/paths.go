package rules

import (
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/textfile"
)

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

// relative returns a path as p.FS names it, and whether it is in the project.
func (p Project) relative(name string) (string, bool) {
	if filepath.IsAbs(name) {
		if p.Dir == "" {
			return "", false
		}
		root, err := filepath.Abs(p.Dir)
		if err != nil {
			return "", false
		}
		name, err = filepath.Rel(root, name)
		if err != nil {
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
