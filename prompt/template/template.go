// Package template fills in prompt files, as html/template does pages. The
// syntax is that of [text/template].
//
//	//go:embed prompts
//	var files embed.FS
//	var prompts = template.Must(template.ParseFS(files, "prompts/*.md"))
//
//	text, err := prompts.Execute("system.md", customer)
//
// The result is an [escape.Text], which serves as the Text of a system.Section,
// as the Trusted text of an inject.Injection, or as a history.Frame in a message.
//
// # Trust
//
// The words of a file are the host's own, so parse only files that you trust.
// Every value is untrusted unless it is an [escape.Text], whatever pipeline or
// function it comes from. An untrusted value is escaped as by [escape.Free]. It
// also cannot imitate a tag that the file closes, such as <ticket>…</ticket>.
//
// Three functions escape for other contexts:
//
//	{{line .Name}}        on one line, as by [escape.Line]
//	{{json .Order}}       as JSON, as by [escape.JSON]
//	{{fence "go" .Code}}  in a code fence; the language is optional
//
// # Differences from text/template
//
// A missing key is an error, and so is printing nil. Test for an optional key with
// {{with index . "key"}}. An empty escape.Text is false. Line endings, a byte-order
// mark and blank lines at either end of a file make no difference.
package template

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/textfile"
)

const maxFileBytes = 4 << 20

// A Template is a set of prompt files. It is safe for concurrent use.
type Template struct {
	set  *template.Template
	runs sync.Pool // of *run
}

// Funcs holds the host's own functions, as a [text/template.FuncMap] does. What
// a function returns is untrusted unless it is an [escape.Text].
type Funcs map[string]any

// ParseFS parses the files that match the patterns, as by [fs.Glob]. A file is
// named by its path, and also by its base name if no other file has the same.
//
// A {{define}} in a file of a later pattern replaces an earlier {{define}} or
// {{block}}. It is an error for two files of one pattern to define the same name.
func ParseFS(fsys fs.FS, patterns ...string) (*Template, error) {
	return Funcs(nil).ParseFS(fsys, patterns...)
}

// Must returns t, and panics if err is not nil. It is for embedded files.
func Must(t *Template, err error) *Template {
	if err != nil {
		panic(err)
	}
	return t
}

// ParseFS is like the function [ParseFS], for files that call funcs.
func (funcs Funcs) ParseFS(fsys fs.FS, patterns ...string) (*Template, error) {
	if fsys == nil || len(patterns) == 0 {
		return nil, errors.New(`template: ParseFS needs a file system and a pattern, such as "prompts/*.md"`)
	}
	set, err := funcs.newSet("")
	if err != nil {
		return nil, err
	}
	trees := map[string]*parse.Tree{} // not yet in set, where an empty one would replace nothing
	byBase := map[string][]string{}
	for _, pattern := range patterns {
		files, err := glob(fsys, pattern)
		if err != nil {
			return nil, err
		}
		definedIn := map[string]string{}
		for _, file := range files {
			if slices.Contains(byBase[path.Base(file)], file) {
				continue
			}
			byBase[path.Base(file)] = append(byBase[path.Base(file)], file)
			if err := funcs.addFile(trees, fsys, file, definedIn); err != nil {
				return nil, err
			}
		}
	}
	for base, files := range byBase {
		if len(files) == 1 && trees[base] == nil {
			trees[base] = trees[files[0]]
		}
	}
	for name, tree := range trees {
		_, _ = set.AddParseTree(name, tree) // it never fails
	}
	return &Template{set: set}, nil
}

func (funcs Funcs) newSet(name string) (set *template.Template, err error) {
	defer func() {
		if problem := recover(); problem != nil { // that is how text/template refuses a function
			err = fmt.Errorf("template: %v", problem)
		}
	}()
	return template.New(name).Option("missingkey=error").Funcs(contexts).Funcs(template.FuncMap(funcs)), nil
}

// glob leaves out folders and, as a shell does, files that begin with a dot.
func glob(fsys fs.FS, pattern string) ([]string, error) {
	files, err := fs.Glob(fsys, pattern)
	if err != nil {
		return nil, fmt.Errorf("template: %q: %w", pattern, err)
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		info, err := fs.Stat(fsys, file)
		return err == nil && info.IsDir() || path.Base(file)[0] == '.' && path.Base(pattern)[0] != '.'
	})
	if len(files) == 0 {
		return nil, fmt.Errorf(`template: no file matches %q: write a pattern like "prompts/*.md", with no leading / or ./`, pattern)
	}
	return files, nil
}

// addFile adds a file and its definitions to trees, and notes those in definedIn.
func (funcs Funcs) addFile(trees map[string]*parse.Tree, fsys fs.FS, file string, definedIn map[string]string) error {
	text, err := textfile.ReadFromLine1(fsys, file, maxFileBytes)
	if err != nil {
		return fmt.Errorf("template: %s: %w", file, err)
	}
	parsed, _ := funcs.newSet(file) // ParseFS has checked the functions
	if _, err := parsed.Parse(text); err != nil {
		return err
	}
	trimStart(parsed.Root)
	for _, t := range parsed.Templates() {
		if other, taken := definedIn[t.Name()]; taken {
			return fmt.Errorf("template: %s and %s both define %q: rename one, or parse the files apart", other, file, t.Name())
		}
		definedIn[t.Name()] = file
		rewrite(file, t.Root)
		trees[t.Name()] = t.Tree
	}
	return nil
}

// Execute fills in the named file or definition with data. An error names the
// file and the line.
func (t *Template) Execute(name string, data any) (escape.Text, error) {
	if t == nil || t.set == nil {
		return escape.Text{}, errors.New("template: no files were parsed: check the error from ParseFS")
	}
	if t.set.Lookup(name) == nil {
		return escape.Text{}, fmt.Errorf("template: nothing is named %q: use one of %s", name, t.names())
	}
	r, _ := t.runs.Get().(*run)
	if r == nil {
		r = newRun(t.set)
	}
	defer t.runs.Put(r)
	return r.execute(name, data)
}

func (t *Template) names() string {
	names := map[string]bool{}
	for _, each := range t.set.Templates() {
		names[each.Tree.Name] = true // a base name shares its tree with the path
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), ", ")
}
