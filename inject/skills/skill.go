package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	skillFile = "SKILL.md"

	// These limits are the specification's, in characters.
	maxName        = 64
	maxDescription = 1024
)

// A Skill is what a SKILL.md says.
type Skill struct {
	// Name is what the model loads the skill by. If the file gives no usable name,
	// it is the name of the folder.
	Name string
	// Description says when to use the skill. It is one line of at most 1,024 characters.
	Description string
	// Instructions is the Markdown that follows the front matter.
	Instructions string

	dir    Dir
	folder string // in dir.FS
}

// An Error names a skill that was skipped.
type Error struct {
	// Path is that of the skill's SKILL.md, beginning with its [Dir.Location].
	Path string
	// Err says what is wrong with the file.
	Err error
}

// Error names the file and the cause.
func (e *Error) Error() string { return fmt.Sprintf("skill %q is skipped: %v", e.Path, e.Err) }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// readDir returns the skills in a directory, and an error for each broken one.
func readDir(dir Dir) (found []Skill, broken []*Error, err error) {
	if dir.FS == nil {
		return nil, nil, errors.New("skills: a Dir has no FS: set one, such as os.DirFS(dir)")
	}
	entries, err := fs.ReadDir(dir.FS, ".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, fmt.Errorf("skills: %w", err)
	}
	folderOf := map[string]string{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || !mayBeFolder(dir.FS, entry) {
			continue
		}
		skill := Skill{dir: dir, folder: entry.Name()}
		err := skill.read()
		if other, taken := folderOf[skill.Name]; err == nil && taken {
			err = fmt.Errorf("the skill in %q is also named %q: rename one", other, skill.Name)
		}
		switch {
		case err == nil:
			folderOf[skill.Name] = skill.folder
			found = append(found, skill)
		case !errors.Is(err, errNoSuchFile): // a folder without the file is no skill
			broken = append(broken, &Error{Path: path.Join(skill.location(), skillFile), Err: err})
		}
	}
	return found, broken, nil
}

// mayBeFolder is also true of a link that leads nowhere, so that it gets reported.
func mayBeFolder(fsys fs.FS, entry fs.DirEntry) bool {
	if entry.Type()&fs.ModeSymlink == 0 {
		return entry.IsDir()
	}
	target, err := fs.Stat(fsys, entry.Name())
	return err != nil || target.IsDir()
}

func (s *Skill) location() string { return path.Join(s.dir.Location, s.folder) }

var frontMatter = regexp.MustCompile(`(?s)\A\s*(---[ \t]*(?:\n.*?)??)\n---[ \t]*(?:\n|\z)`)

// read fills in the skill from its SKILL.md.
func (s *Skill) read() error {
	text, err := s.readFile(skillFile)
	if err != nil {
		return err
	}
	match := frontMatter.FindStringSubmatch(text)
	if match == nil {
		return errors.New("it has no front matter: begin it with a name and a description between two lines of ---")
	}
	var fields struct{ Name, Description string }
	if err := yaml.Unmarshal([]byte(match[1]), &fields); err != nil {
		return fmt.Errorf(`its front matter is unreadable (a value that holds ": " needs quotes): %w`, err)
	}

	s.Description = oneLine(fields.Description)
	if s.Description == "" {
		return errors.New("it has no description: add one that says when to use the skill")
	}
	if runes := []rune(s.Description); len(runes) > maxDescription {
		s.Description = string(runes[:maxDescription-1]) + "…"
	}
	if utf8.RuneCountInString(fields.Name) > maxName {
		fields.Name = ""
	}
	s.Name = cmp.Or(oneLine(fields.Name), oneLine(s.folder))
	if s.Name == "" {
		return errors.New("it has no name: add one")
	}
	s.Instructions = strings.TrimLeft(text[len(match[0]):], "\n")
	return nil
}

// oneLine keeps one skill's text from posing as another line of the list.
func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
