package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/stet/stet/internal/textfile"
)

const (
	maxFileBytes = 256 << 10
	maxListed    = 200

	maxDepth   = 6
	maxFolders = 10_000
)

// A search finds the skills of one Dir.
type search struct {
	dir     Dir
	tree    *textfile.Tree
	visited map[string]bool // folders, by their paths without links
	found   []Skill
	broken  []error
}

// run goes breadth first, so that of two skills with one name the less deep is used.
func (s *search) run() error {
	top := path.Clean(s.dir.Path)
	target, _, err := s.tree.Resolve(top)
	if err == nil {
		_, err = s.tree.List(target)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("skills: the directory %q is %w", s.dir.location(top), err)
	}
	level := []string{top}
	for depth := 0; len(level) > 0; depth++ {
		var below []string
		for _, folder := range level {
			if depth > maxDepth || len(s.visited) == maxFolders {
				s.skip(folder, fmt.Errorf("the search ends here, at %d levels or %d folders: give a narrower Dir", maxDepth, maxFolders))
				return nil
			}
			below = append(below, s.visit(folder)...)
		}
		level = below
	}
	return nil
}

// visit reads a folder's skill, if it has one, and returns the folders in it that may hold more.
func (s *search) visit(folder string) (below []string) {
	target, _, err := s.tree.Resolve(folder)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		s.skip(folder, errDangling)
		return nil
	case err != nil:
		s.skip(folder, fmt.Errorf("it is %w: give a Dir whose FS holds the link's target", err))
		return nil
	case s.visited[target]:
		return nil
	}
	s.visited[target] = true
	entries, err := s.tree.List(target)
	if err != nil {
		s.skip(folder, fmt.Errorf("it is %w", err))
	}
	i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), skillFile) })
	isSkill := i >= 0
	if isSkill {
		skill := Skill{dir: s.dir, folder: folder}
		if err := skill.read(s.tree, entries[i].Name()); err != nil {
			s.skip(folder, err)
		} else {
			s.found = append(s.found, skill)
		}
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		switch {
		case entry.Name() == "node_modules" || textfile.CheckVisible(folder, name) != nil:
		case isSkill && slices.Contains([]string{"assets", "references", "scripts", "templates"}, entry.Name()):
		case entry.IsDir(), !isSkill && s.linksToFolder(name, entry):
			below = append(below, name)
		}
	}
	return below
}

// linksToFolder is also true of a link that leads nowhere, so that it gets reported.
func (s *search) linksToFolder(name string, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return false
	}
	target, err := fs.Stat(s.dir.FS, name)
	return err != nil || target.IsDir()
}

func (s *search) skip(folder string, err error) {
	s.broken = append(s.broken, fmt.Errorf("skill %q is skipped: %w", path.Join(s.dir.location(folder), skillFile), err))
}

// resource returns the text of a file in the skill's folder, or the listing of a folder.
func (s *Skill) resource(name string) (string, error) {
	name = path.Clean(name)
	switch {
	case !fs.ValidPath(name):
		return "", errors.New("outside the skill's folder: give a path relative to that folder")
	case name != "." && strings.Contains("/"+name, "/."): // an agent's own folder too, which holds its credentials
		return "", textfile.ErrHidden
	}
	tree := textfile.Tree{FS: s.dir.FS}
	target, mode, err := tree.Resolve(path.Join(s.folder, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", errors.New(`not there: the resource "." lists the skill's folder`)
	case err != nil:
		return "", err
	case !mode.IsDir() && strings.EqualFold(path.Base(target), skillFile): // it may be one that only the user starts
		return "", errors.New("a skill's own file: load a skill by its name")
	case !mode.IsDir():
		text, _, err := tree.Read(path.Join(s.folder, name), maxFileBytes)
		return text, err
	}
	if err := textfile.CheckVisible(s.folder, target); err != nil {
		return "", err
	}
	entries, err := tree.List(target)
	return listing(name, entries), err
}

func listing(folder string, entries []fs.DirEntry) string {
	var lines []string
	for _, entry := range entries {
		line := path.Join(folder, entry.Name())
		if entry.IsDir() {
			line += "/"
		}
		if !strings.HasPrefix(entry.Name(), ".") && !strings.EqualFold(entry.Name(), skillFile) {
			lines = append(lines, line)
		}
	}
	if len(lines) > maxListed {
		lines = append(lines[:maxListed], fmt.Sprintf("[and %d more]", len(lines)-maxListed))
	}
	return strings.Join(lines, "\n")
}
