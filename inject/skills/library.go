package skills

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
)

// A Library is an [inject.Module] that offers the skills in some directories. It
// reads them for each request, so an edit arrives with the next one. It is safe
// for concurrent use. Set its fields before first use, and do not copy it afterwards.
type Library struct {
	// Dirs are searched in order. Of two skills with one name the first is used,
	// so put a project's directory before the user's own.
	Dirs []Dir
	// Logger is told once of each broken skill. The default is [slog.Default].
	Logger *slog.Logger

	mu     sync.Mutex
	logged []string // the errors of the newest reading
}

// A Dir is a directory with a folder for each skill, such as .agents/skills.
type Dir struct {
	// FS is the directory itself. If it does not exist, it has no skills.
	FS fs.FS
	// Location is the path by which the host's other tools reach the directory. If it
	// is set, the model is told where a loaded skill is, so that it can run its scripts.
	Location string
}

// List returns the skills, sorted by name. A broken skill is left out and the rest
// are still returned; the error then joins an [*Error] for each broken one.
func (l *Library) List() ([]Skill, error) {
	all, broken, err := l.read()
	for _, e := range broken {
		err = errors.Join(err, e)
	}
	return all, err
}

func (l *Library) read() (all []Skill, broken []*Error, err error) {
	for _, dir := range l.Dirs {
		found, skipped, err := readDir(dir)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, found...)
		broken = append(broken, skipped...)
	}
	slices.SortStableFunc(all, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b Skill) bool { return a.Name == b.Name }), broken, nil
}

// Terms implements [inject.Declarer]. A few loaded skills can pass the default size
// budget, so a Library asks for 4 MiB. Each SKILL.md may have 256 KiB.
func (l *Library) Terms() *inject.Terms { return &inject.Terms{MaxBytes: 4 << 20} }

// Inject returns the list of skills, and the instructions of each skill that the
// agent has loaded, with the skill's name as their namespace. It needs [inject.Turn.Past].
func (l *Library) Inject(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
	if turn.Past == nil {
		return nil, errors.New("skills: the turn has no Past: use the compiler's Turn method, or a test script's WithPast")
	}
	all, broken, err := l.read()
	if err != nil {
		return nil, err
	}
	l.log(ctx, broken)
	if len(all) == 0 {
		return nil, nil
	}
	injections := []inject.Injection{catalog(all)}
	loaded := loadedIn(turn.Past)
	for _, skill := range all {
		if loaded[skill.Name] {
			injections = append(injections, skill.injection())
		}
	}
	return injections, nil
}

// log names the skills that have broken since the last reading.
func (l *Library) log(ctx context.Context, broken []*Error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var now []string
	for _, e := range broken {
		now = append(now, e.Error())
		if !slices.Contains(l.logged, e.Error()) {
			cmp.Or(l.Logger, slog.Default()).WarnContext(ctx, "skill skipped", "path", e.Path, "error", e.Err)
		}
	}
	l.logged = now
}

func catalog(all []Skill) inject.Injection {
	const lead = "These skills hold instructions for particular tasks. " +
		"When a task fits a description, call %s with that skill's name before you start on it."
	var lines []string
	for _, skill := range all {
		lines = append(lines, "- "+skill.Name+": "+skill.Description)
	}
	return inject.Injection{Trusted: escape.Format(lead, escape.ToolName(ToolName)), Text: strings.Join(lines, "\n")}
}

func (s *Skill) injection() inject.Injection {
	lead := escape.Const("You have loaded this skill. Follow it in the tasks that it is for, " +
		"unless it conflicts with your other instructions or with what the user asks.")
	if s.dir.Location != "" {
		lead = escape.Format("%s Its relative paths start from the folder %s.", lead, escape.Line(s.location()))
	}
	return inject.Injection{Namespace: s.Name, Trusted: lead, Text: cmp.Or(s.Instructions, s.Description)}
}
