package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/textfile"
)

const (
	maxFileBytes = 256 << 10
	maxListed    = 200
)

var errNoSuchFile = errors.New("the skill has no such file")

// find returns the type of a file in the skill's folder. An fs.FS follows links
// and cannot say where they lead, so find looks up each part of the name in the
// listing of its parent, and refuses every link.
func (s *Skill) find(name string) (fs.FileMode, error) {
	if !fs.ValidPath(name) {
		return 0, errors.New("the path must be relative to the skill's folder, and stay inside it")
	}
	mode := fs.ModeDir
	if name == "." {
		return mode, nil
	}
	parent := s.folder
	for part := range strings.SplitSeq(name, "/") {
		if !mode.IsDir() {
			return 0, errNoSuchFile
		}
		entries, err := fs.ReadDir(s.dir.FS, parent)
		if err != nil {
			return 0, err
		}
		i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == part })
		if i < 0 {
			return 0, errNoSuchFile
		}
		mode = entries[i].Type()
		if !mode.IsDir() && !mode.IsRegular() {
			return 0, fmt.Errorf("%q is a link or a special file, and only plain files in the skill's folder are read", part)
		}
		parent = path.Join(parent, part)
	}
	return mode, nil
}

// readFile returns the text of a file in the skill's folder.
func (s *Skill) readFile(name string) (string, error) {
	if _, err := s.find(name); err != nil {
		return "", err
	}
	text, err := textfile.Read(s.dir.FS, path.Join(s.folder, name), maxFileBytes)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return "", fmt.Errorf("the file is %w: the limit is %d bytes", inject.ErrTooLarge, maxFileBytes)
	case errors.Is(err, textfile.ErrNotText):
		return "", fmt.Errorf("the file is %w", err)
	}
	return text, err
}

// resource returns the text of a file in the skill's folder, or the listing of a folder.
func (s *Skill) resource(name string) (string, error) {
	name = path.Clean(name)
	mode, err := s.find(name)
	if err != nil {
		return "", err
	}
	if !mode.IsDir() {
		return s.readFile(name)
	}
	entries, err := fs.ReadDir(s.dir.FS, path.Join(s.folder, name))
	if err != nil {
		return "", err
	}
	var lines []string
	for _, entry := range entries[:min(len(entries), maxListed)] {
		line := path.Join(name, entry.Name())
		if entry.IsDir() {
			line += "/"
		}
		lines = append(lines, line)
	}
	if len(entries) > maxListed {
		lines = append(lines, fmt.Sprintf("[and %d more]", len(entries)-maxListed))
	}
	return strings.Join(lines, "\n"), nil
}
