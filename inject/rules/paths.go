package rules

import (
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/jsonx"
)

const (
	maxPathBytes = 4096
	maxArgsDepth = 8
)

// touched returns the root, and the folders on the way to each path that the agent has used.
func (p Project) touched(past *inject.Past) map[string]bool {
	pathsOf := p.Paths
	if pathsOf == nil {
		pathsOf = pathArguments
	}
	paths := map[string]bool{}
	for _, key := range past.Held {
		paths[key.Namespace] = true
	}
	for _, call := range past.Calls {
		for _, name := range pathsOf(call) {
			paths[name] = true
		}
	}

	folders := map[string]bool{".": true}
	for name := range paths {
		if name, inside := p.relative(name); inside {
			p.addFolders(folders, name)
		}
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

// addFolders adds each leading part of a path that is a folder.
func (p Project) addFolders(folders map[string]bool, name string) {
	folder := "."
	for part := range strings.SplitSeq(name, "/") {
		folder = path.Join(folder, part)
		if folders[folder] {
			continue
		}
		if info, err := fs.Stat(p.FS, folder); err != nil || !info.IsDir() {
			return
		}
		folders[folder] = true
	}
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
