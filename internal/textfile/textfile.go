// Package textfile reads text files as people save them.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The errors of [Read]. Each completes a sentence that begins "the file is".
var (
	ErrTooLarge = errors.New("too large")
	ErrNotText  = errors.New("not Unicode text: save it as UTF-8")
)

// Read returns a file's text, which may have at most limit bytes. Line endings,
// blank lines at either end and a byte-order mark, for UTF-8 or UTF-16, make no
// difference.
func Read(fsys fs.FS, name string, limit int) (string, error) {
	text, err := ReadFromLine1(fsys, name, limit)
	return strings.TrimLeft(text, "\n"), err
}

// ReadFromLine1 is like [Read], but keeps blank lines at the start, so that every
// line keeps its number.
func ReadFromLine1(fsys fs.FS, name string, limit int) (string, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()

	// The limit is on the text, and a line break can take two bytes before it is read.
	most := 2*min(limit, 1<<28) + 16
	decoded := transform.NewReader(file, encodings.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(decoded, int64(most)+1))
	if err != nil {
		return "", err
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	switch {
	case len(data) > most || len(strings.TrimLeft(text, "\n")) > limit:
		return "", fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", ErrNotText
	}
	return text, nil
}

// The errors of a [Tree]. Like those of [Read], each completes "the file is".
var (
	ErrOutside     = errors.New("outside the project, or behind a link that cannot be shown to stay inside")
	errNotMarkdown = errors.New("not Markdown, and links and imports lead only to Markdown files")
	ErrHidden      = errors.New("a dot file or in a dot folder, and those may hold secrets")
	errSpecial     = errors.New("not a plain file")
)

const maxLinks = 16

// A Tree reads files that a stranger may have put there, as in a cloned project.
// It follows links itself, since most file systems would follow one anywhere.
//
// A Tree remembers the folders that it has listed, so make one for each reading.
type Tree struct {
	FS       fs.FS
	listings map[string][]fs.DirEntry
}

// Read is like the function [Read], and also returns the file's path without
// links. It follows a link only where [MayLead] allows.
func (t *Tree) Read(name string, limit int) (text, target string, err error) {
	target, mode, err := t.Resolve(name)
	if err != nil {
		return "", "", err
	}
	if !mode.IsRegular() { // opening a pipe would block
		return "", "", errSpecial
	}
	if !strings.EqualFold(mountFolder.ReplaceAllString(target, "$1"), name) {
		if err := MayLead(name, target); err != nil {
			return "", "", err
		}
	}
	text, err = Read(t.FS, target, limit)
	return text, target, err
}

// MayLead returns an error unless a link or an import in the file from may lead to
// the file to. That must be Markdown, and no more hidden than from is.
func MayLead(from, to string) error {
	if !IsMarkdown(to) {
		return errNotMarkdown
	}
	return CheckVisible(path.Dir(from), to)
}

// IsMarkdown judges a file by its name.
func IsMarkdown(name string) bool {
	return slices.Contains([]string{".md", ".markdown", ".mdc", ".mdx"}, strings.ToLower(path.Ext(name)))
}

// openFolders are the dot folders in which projects publish text for agents.
var openFolders = []string{
	".agent", ".agents", ".ai", ".claude", ".codex", ".cursor", ".gemini", ".github", ".kiro", ".opencode", ".windsurf",
	".curated", ".experimental", ".system",
}

// mountFolder matches the folder through which Kubernetes links each file of a volume.
var mountFolder = regexp.MustCompile(`(^|/)\.\.\d[\d_.]*/`)

// CheckVisible returns an error if the way from a folder to a path goes down
// through a name that begins with a dot.
func CheckVisible(folder, name string) error {
	shared := strings.Split(folder, "/")
	for part := range strings.SplitSeq(mountFolder.ReplaceAllString(name, "$1"), "/") {
		if len(shared) > 0 && shared[0] == part {
			shared = shared[1:]
			continue
		}
		shared = nil
		if part != "." && strings.HasPrefix(part, ".") && !slices.Contains(openFolders, part) {
			return ErrHidden
		}
	}
	return nil
}

// Resolve returns the path without links that name stands for, and its type.
func (t *Tree) Resolve(name string) (target string, mode fs.FileMode, err error) {
	target, mode = ".", fs.ModeDir
	todo := strings.Split(name, "/")
	for links := 0; len(todo) > 0; {
		part := todo[0]
		todo = todo[1:]
		switch {
		case !mode.IsDir():
			return "", 0, fs.ErrNotExist
		case part == ".." && target == ".", links > maxLinks:
			return "", 0, ErrOutside
		case part == "" || part == "." || part == "..":
			target = path.Join(target, part)
			continue
		}
		entry, err := t.lookUp(target, part)
		if err != nil {
			return "", 0, err
		}
		if entry.Type()&fs.ModeSymlink == 0 {
			target, mode = path.Join(target, entry.Name()), entry.Type()
			continue
		}
		link, ok := t.readLink(path.Join(target, entry.Name()))
		if !ok {
			return "", 0, ErrOutside
		}
		links++
		todo = append(strings.Split(link, "/"), todo...)
	}
	return target, mode, nil
}

// List returns the entries of a folder that [Tree.Resolve] has returned, sorted by name.
func (t *Tree) List(folder string) ([]fs.DirEntry, error) {
	if entries, listed := t.listings[folder]; listed {
		return entries, nil
	}
	entries, err := fs.ReadDir(t.FS, folder)
	if err != nil {
		return nil, fmt.Errorf("in a folder that cannot be listed: %w", err)
	}
	if t.listings == nil {
		t.listings = map[string][]fs.DirEntry{}
	}
	t.listings[folder] = entries
	return entries, nil
}

// lookUp goes by the folder's listing, which tells a link from a file on any FS.
func (t *Tree) lookUp(folder, name string) (fs.DirEntry, error) {
	entries, err := t.List(folder)
	if err != nil {
		return nil, err
	}
	if i, found := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int {
		return strings.Compare(e.Name(), name)
	}); found {
		return entries[i], nil
	}
	if _, err := fs.Stat(t.FS, path.Join(folder, name)); err == nil { // the disk ignores case
		if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), name) }); i >= 0 {
			return entries[i], nil
		}
	}
	return nil, fs.ErrNotExist
}

// readLink returns where a link leads, if that is a relative path.
func (t *Tree) readLink(link string) (string, bool) {
	if fsys, ok := t.FS.(interface{ ReadLink(string) (string, error) }); ok {
		if to, err := fsys.ReadLink(link); err == nil {
			slashed := filepath.ToSlash(to)
			return slashed, !path.IsAbs(slashed) && filepath.VolumeName(to) == ""
		}
	}
	// No FS can read a link before Go 1.25. One to a file beside it is still recognized.
	target, _ := fs.Stat(t.FS, link)
	for _, entry := range t.listings[path.Dir(link)] {
		if info, err := entry.Info(); err == nil && os.SameFile(info, target) {
			return entry.Name(), true
		}
	}
	return "", false
}
