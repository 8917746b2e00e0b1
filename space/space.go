// Package space writes the index of what an agent has: its tools, its memory
// files and its triggers, a line each.
//
//	<space>
//	tools/
//	- search — Find documents by title.
//	memory/ — 3 files: notes/(2) · todo.md
//	triggers/ — active: mentions
//	</space>
//
// The index is a live system section: a change to it is appended to the
// conversation, which keeps the provider's prompt cache valid. An index that is
// over its byte budget collapses to counts. Every name and summary is escaped
// as untrusted text, and stays on its own line.
//
// [ReadMemory] summarises any fs.FS, and a [Cache] saves building the index on
// every turn. The zero [Config] suits any host. [Seed] has the wording for Seed
// Hypermedia, a network of signed, linked documents.
package space

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/system"
)

// An Index is what an agent has, in any order.
type Index struct {
	// Tools are the tools that are enabled and granted, as toolreg's Callables
	// returns them.
	Tools []Tool
	// Memory is the top level of the agent's files, as [ReadMemory] returns it.
	Memory []Entry
	// Triggers are the agent's triggers.
	Triggers []Trigger
}

// A Tool is one callable tool.
type Tool struct {
	// Name is what the model calls the tool by.
	Name string
	// Summary says in a line what the tool does.
	Summary string
	// Authored marks a tool that an agent or a user wrote, and not the host.
	Authored bool
}

// A Trigger is something that starts conversations.
type Trigger struct {
	// Name is how the index lists the trigger.
	Name string
	// Disabled leaves the trigger out of the index.
	Disabled bool
}

// A Config holds wording and limits. A zero field takes its default.
type Config struct {
	// ToolsHint tells the model how to use the tools. There is no default.
	ToolsHint escape.Text
	// TriggersHint tells the model how to use the triggers. There is no default.
	TriggersHint escape.Text
	// ShowEmpty keeps the line of a part that has nothing in it. By default a
	// host with no triggers, say, never mentions them.
	ShowEmpty bool

	// MaxBytes limits the whole index, once escaped. The default is 2048.
	MaxBytes int
	// MaxEntries is how many top-level memory entries are named. The default is
	// 12.
	MaxEntries int
	// MaxTriggers is how many triggers are named. The default is 16.
	MaxTriggers int
	// MaxFieldBytes limits each name and summary, once escaped. The default is
	// 160.
	MaxFieldBytes int
}

// Seed returns the wording of a Seed Hypermedia agent. It names the tools read,
// write and call in ToolsHint and TriggersHint; replace those to use other names.
func Seed() Config {
	read, call, write := escape.ToolName("read"), escape.ToolName("call"), escape.ToolName("write")
	return Config{
		ToolsHint: escape.Format("%s ~/tools/ for a list or ~/tools/{name} for a contract; %s one to run it; "+
			"%s ~/tools/{name} to make your own", read, call, write),
		TriggersHint: escape.Format("%s ~/triggers/ for a list; %s ~/triggers/{name} to make or change one", read, write),
		ShowEmpty:    true,
	}
}

// A FieldError names the field of a [Config] that cannot be used.
// It has the strings Field and Problem.
type FieldError = field.Error

// Section returns the index as a Live section named "space", of at most MaxBytes.
// If it does not fit, tools and triggers collapse to counts, and then memory
// names fewer entries. The error, a [*FieldError], means that MaxBytes cannot
// hold even the counts and hints.
func (c Config) Section(index Index) (system.Section, error) {
	var triggers []string
	for _, trigger := range index.Triggers {
		if !trigger.Disabled {
			triggers = append(triggers, trigger.Name)
		}
	}
	slices.Sort(triggers)
	entries := slices.SortedFunc(slices.Values(index.Memory), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	named := min(len(entries), fallback.Limit(c.MaxEntries, 12))
	budget := fallback.Limit(c.MaxBytes, 2048)

	text := frame(c.toolLines(index.Tools), c.memoryLine(entries, named), c.triggerLine(triggers))
	for ; len(text.String()) > budget; named-- {
		if named < 0 {
			return system.Section{}, field.Errorf("MaxBytes", "the shortest index has %d bytes; raise the limit or shorten the hints", len(text.String()))
		}
		text = frame(
			c.part(len(index.Tools), escape.Format("tools/ — %s%s", count(len(index.Tools), "callable tool"), hint(c.ToolsHint))),
			c.memoryLine(entries, named),
			c.part(len(triggers), escape.Format("triggers/ — %s active%s", number(len(triggers)), hint(c.TriggersHint))),
		)
	}
	return system.Section{Name: string(escape.Space), Text: text, Live: true}, nil
}

// frame is never empty, since a section that comes or goes breaks the cache.
func frame(parts ...escape.Text) escape.Text {
	body := escape.Join("\n", parts...)
	if body.IsZero() {
		body = escape.Const("empty")
	}
	return escape.Frame(escape.Space, body)
}

func (c Config) part(size int, text escape.Text) escape.Text {
	if size == 0 && !c.ShowEmpty {
		return escape.Text{}
	}
	return text
}

func (c Config) toolLines(tools []Tool) escape.Text {
	lines := []escape.Text{escape.Format("tools/%s", hint(c.ToolsHint))}
	for _, tool := range slices.SortedStableFunc(slices.Values(tools), func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) }) {
		line := escape.Format("- %s", escape.Join(" — ", c.field(tool.Name), c.field(tool.Summary)))
		if tool.Authored {
			line = escape.Format("%s (authored)", line)
		}
		lines = append(lines, line)
	}
	return c.part(len(tools), escape.Join("\n", lines...))
}

func (c Config) memoryLine(entries []Entry, named int) escape.Text {
	if len(entries) == 0 {
		return c.part(0, escape.Const("memory/ — empty"))
	}
	var names []escape.Text
	files := 0
	for i, entry := range entries {
		if entry.Dir {
			files += entry.Files
		} else {
			files++
		}
		if i < named && entry.Dir {
			names = append(names, escape.Format("%s/(%s)", c.field(entry.Name), number(entry.Files)))
		} else if i < named {
			names = append(names, c.field(entry.Name))
		}
	}
	return escape.Format("memory/ — %s: %s", count(files, "file"), series(names, len(entries)))
}

func (c Config) triggerLine(active []string) escape.Text {
	line := escape.Format("triggers/%s", hint(c.TriggersHint))
	if len(active) == 0 {
		return c.part(0, line)
	}
	var names []escape.Text
	for _, name := range active[:min(len(active), fallback.Limit(c.MaxTriggers, 16))] {
		names = append(names, c.field(name))
	}
	return escape.Format("%s — active: %s", line, series(names, len(active)))
}

func (c Config) field(s string) escape.Text {
	return show.Fit(s, fallback.Limit(c.MaxFieldBytes, 160), show.Item)
}

func series(names []escape.Text, total int) escape.Text {
	if len(names) < total {
		names = append(names, escape.Const("…"))
	}
	return escape.Join(" · ", names...)
}

func hint(text escape.Text) escape.Text {
	if text.IsZero() {
		return text
	}
	return escape.Format(" (%s)", text)
}

func number(n int) escape.Text { return escape.Trust(strconv.Itoa(n)) }

func count(n int, noun string) escape.Text {
	if n != 1 {
		noun += "s"
	}
	return escape.Join(" ", number(n), escape.Trust(noun))
}

// An Entry is a file or a directory at the top of an agent's memory.
type Entry struct {
	// Name is the name of the file or directory, without a path.
	Name string
	// Dir is true for a directory.
	Dir bool
	// Files counts the files in a directory, at any depth.
	Files int
}

// ReadMemory lists the top of fsys and counts the files below. It opens no file
// and follows no symbolic link. A nil fsys, or a root that does not exist yet,
// is an empty memory. The result is also empty on error, so a host can log the
// error and carry on.
func ReadMemory(ctx context.Context, fsys fs.FS) ([]Entry, error) {
	if fsys == nil {
		return nil, nil
	}
	var memory []Entry
	err := fs.WalkDir(fsys, ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // not made yet, or deleted during the walk
		case err != nil:
			return err
		case path == ".":
		case !strings.Contains(path, "/"):
			memory = append(memory, Entry{Name: path, Dir: d.IsDir()})
		case !d.IsDir():
			memory[len(memory)-1].Files++
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("space: reading memory: %w", err)
	}
	return memory, nil
}
