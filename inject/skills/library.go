// Package skills gives a model Agent Skills (https://agentskills.io): folders that
// each hold a SKILL.md with instructions for one kind of task.
//
// The model is shown the name and description of every skill, and loads the
// instructions of one by calling a tool. A host adds a [Library] as a module,
// offers its tool, and passes that tool's calls back:
//
//	library := &skills.Library{Dirs: []skills.Dir{{FS: os.DirFS(project), Path: ".agents/skills"}}}
//	err := modules.Add("skills", library)
//	in.Tools = append(in.Tools, library.Tool())
//
//	// Before each request:
//	in.Context, err = modules.Gather(ctx, compiler.Turn(id, in))
//
//	// For each call whose name is skills.ToolName:
//	in.History = append(in.History, history.User(library.Run(call)))
//
// # What the model sees
//
// The list of skills and the instructions of each loaded skill are injected as
// state. So each is sent once, however often the model asks, and again only
// after an edit or a fold (a compaction). A change is appended, and the tool's
// definition never changes, so adding, editing or removing a skill keeps the
// prompt cache.
//
// Which skills are loaded follows from the calls in the history. One Library serves
// any number of conversations, and a restart loses nothing. To refuse a skill,
// answer the call with an error result in place of [Library.Run].
//
// # Trust
//
// A skill's text is escaped, so it cannot imitate the host's frames. But the model is
// told to follow it, so ask the user before offering the skills of a project that
// someone else wrote. This package runs no scripts and ignores allowed-tools.
//
// A link is followed only to a Markdown file inside the [Dir.FS]. The model can
// read no dot file, and no path that leads out of a skill's folder.
package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/textfile"
)

// A Library is an [inject.Module] that offers the skills in some directories. It
// reads them for each request, so an edit arrives with the next one. It is safe
// for concurrent use. Set its fields before first use, and do not copy it afterwards.
type Library struct {
	// Dirs are searched in order. Of two skills with one name the first is used,
	// so put a project's directory before the user's own.
	Dirs []Dir
	// Logger is told once of each skill that is broken or hidden by another. The
	// default is [slog.Default].
	Logger *slog.Logger

	mu     sync.Mutex
	logged map[string]bool // the errors of the newest reading
}

// A Dir is a directory of skills, such as .agents/skills. Each folder in it that has
// a SKILL.md is a skill, down to 6 levels.
type Dir struct {
	// FS holds the directory. No link is followed out of it, so give the whole
	// project, or the user's home, if skills are linked from elsewhere there.
	FS fs.FS
	// Path names the directory in FS. The default is the top of FS. A directory
	// that does not exist has no skills.
	Path string
	// Location is the path by which the host's other tools reach the directory. If it
	// is set, the model is told where a loaded skill is, so that it can run its scripts.
	Location string
}

// location returns the host's path for a folder of the FS.
func (d Dir) location(folder string) string {
	if d.Location == "" {
		return folder
	}
	if top := path.Clean(d.Path); top != "." {
		folder = strings.TrimPrefix(folder, top)
	}
	return path.Join(d.Location, folder)
}

// List returns the skills, sorted by name. A broken skill is left out and the rest
// are still returned; the error then names the file and the cause for each broken one.
func (l *Library) List() ([]Skill, error) {
	all, skipped, err := l.read()
	broken := slices.DeleteFunc(skipped, func(e error) bool { return errors.Is(e, errOverridden) })
	return all, errors.Join(append(broken, err)...)
}

var errOverridden = errors.New("an earlier directory has a skill of that name")

func (l *Library) read() (all []Skill, skipped []error, err error) {
	taken := map[string]bool{}
	for _, dir := range l.Dirs {
		if dir.FS == nil {
			return nil, nil, errors.New("skills: a Dir has no FS: set one, such as os.DirFS(dir)")
		}
		s := search{dir: dir, tree: &textfile.Tree{FS: dir.FS}, visited: map[string]bool{}}
		if err := s.run(); err != nil {
			return nil, nil, err
		}
		inDir := map[string]Skill{}
		for _, skill := range s.found {
			switch other, twice := inDir[skill.Name]; {
			case twice && other.file == skill.file:
			case twice:
				s.skip(skill.folder, fmt.Errorf("the skill in %q is also named %q: rename one", other.folder, skill.Name))
			case taken[skill.Name]:
				s.skip(skill.folder, errOverridden)
			default:
				inDir[skill.Name] = skill
				taken[skill.Name] = true
				all = append(all, skill)
			}
		}
		skipped = append(skipped, s.broken...)
	}
	slices.SortFunc(all, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return all, skipped, nil
}

// Inject returns the list of skills, and the instructions of each skill that the
// agent has loaded or the user has started, with the skill's name as their namespace. It needs [inject.Turn.Past].
func (l *Library) Inject(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
	inject.Declare(ctx, &inject.Terms{MaxBytes: 4 << 20}) // a few loaded skills can pass the default
	if turn.Past == nil {
		return nil, errors.New("skills: the turn has no Past: use the compiler's Turn method")
	}
	all, broken, err := l.read()
	if err != nil {
		return nil, err
	}
	l.log(ctx, broken)
	injections := catalog(all)
	loaded := loadedIn(turn.Past)
	for _, skill := range all {
		if loaded[skill.Name] {
			injections = append(injections, skill.injection())
		}
	}
	return injections, nil
}

// log names the skills that have broken since the last reading.
func (l *Library) log(ctx context.Context, broken []error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := map[string]bool{}
	for _, e := range broken {
		now[e.Error()] = true
		if !l.logged[e.Error()] {
			cmp.Or(l.Logger, slog.Default()).WarnContext(ctx, "skill skipped", "error", e)
		}
	}
	l.logged = now
}

// catalog returns the list of the skills that the model may load, if there are any.
func catalog(all []Skill) []inject.Injection {
	const lead = "These skills hold instructions for particular tasks. " +
		"When a task fits a description, call %s with that skill's name before you start on it."
	var lines []string
	for _, skill := range all {
		if !skill.Manual {
			lines = append(lines, "- "+skill.Name+": "+skill.Description)
		}
	}
	if lines == nil {
		return nil
	}
	return []inject.Injection{{Trusted: escape.Format(lead, escape.ToolName(ToolName)), Text: strings.Join(lines, "\n")}}
}

func (s *Skill) injection() inject.Injection {
	lead := escape.Const("You have loaded this skill. Follow it in the tasks that it is for, " +
		"unless it conflicts with your other instructions or with what the user asks.")
	if s.dir.Location != "" {
		lead = escape.Format("%s Its relative paths start from the folder %s.", lead, escape.Line(s.dir.location(s.folder)))
	}
	return inject.Injection{Namespace: s.Name, Trusted: lead, Text: cmp.Or(s.Instructions, s.Description)}
}
