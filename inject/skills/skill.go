package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/internal/textfile"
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
	// Manual says that only the user may start the skill, through [Library.Start]. A
	// skill asks for that with "disable-model-invocation: true", or as Codex reads it.
	Manual bool

	dir    Dir
	folder string // in dir.FS
	file   string // in dir.FS, without links
}

var errDangling = errors.New("it is a link that leads nowhere")

// frontMatter allows for comments at the top, where generators and licence tools put them.
var frontMatter = regexp.MustCompile(`(?s)\A(?:\s|<!--(?:[^-]|-[^-]|--+[^->])*--+>)*(---[ \t]*(?:\n.*?)??)\n---[ \t]*(?:\n|\z)`)

// read fills in the skill from the named file of its folder.
func (s *Skill) read(tree *textfile.Tree, file string) error {
	text, target, err := tree.Read(path.Join(s.folder, file), maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return errDangling
	}
	if err != nil {
		return fmt.Errorf("the file is %w", err)
	}
	match := frontMatter.FindStringSubmatch(text)
	if match == nil {
		return errors.New("it has no front matter: begin it with a name and a description between two lines of ---")
	}
	fields := parseHeader(match[1])

	s.Description = show.OneLine(fields.Description)
	if s.Description == "" {
		return errors.New("it has no description: add one that says when to use the skill")
	}
	if runes := []rune(s.Description); len(runes) > maxDescription {
		s.Description = string(runes[:maxDescription-1]) + "…"
	}
	if utf8.RuneCountInString(fields.Name) > maxName {
		fields.Name = ""
	}
	// One line keeps a skill's text from posing as another entry of the list.
	s.Name = cmp.Or(show.OneLine(fields.Name), show.OneLine(path.Base(s.dir.location(s.folder))))
	if s.Name == "" || s.Name == "." {
		return errors.New("it has no name: add one")
	}
	s.Instructions = strings.TrimLeft(text[len(match[0]):], "\n")
	s.Manual = fields.Manual != "" && !isNo(fields.Manual) || manualInCodex(tree, path.Dir(target))
	s.file = target
	return nil
}

// A header holds the fields of front matter that this package uses.
type header struct {
	Name, Description string
	Manual            string `yaml:"disable-model-invocation"`
}

var headerKey = regexp.MustCompile(`(?m)^["']?([\w-]+)["']?[ \t]*:`)

// parseHeader reads front matter. Other clients accept some that is not YAML, such
// as a value with ": " in it, so people write that. Each field is then read
// alone, and a value that YAML refuses is taken as it stands.
func parseHeader(text string) header {
	var h header
	if yaml.Unmarshal([]byte(text), &h) == nil && h.Description != "" {
		return h
	}
	fields := map[string]*string{"name": &h.Name, "description": &h.Description, "disable-model-invocation": &h.Manual}
	keys := headerKey.FindAllStringSubmatch(text, -1)
	for i, value := range headerKey.Split(text, -1)[1:] {
		field := fields[strings.ToLower(keys[i][1])]
		if field == nil {
			continue
		}
		alone := struct{ Value *string }{field}
		if yaml.Unmarshal([]byte("value: "+value), &alone) != nil {
			*field = value
		}
	}
	return h
}

func isNo(value string) bool {
	return slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(strings.TrimSpace(value)))
}

var noImplicitUse = regexp.MustCompile(`(?mi)^[^#\n]*\ballow_implicit_invocation["']?\s*:\s*["']?(false|no|off)\b`)

// manualInCodex reads the file in which Codex marks a skill that only the user may start.
func manualInCodex(tree *textfile.Tree, folder string) bool {
	text, _, _ := tree.Read(path.Join(folder, "agents/openai.yaml"), maxFileBytes)
	return noImplicitUse.MatchString(text)
}
