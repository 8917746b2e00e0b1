package rules

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/textfile"
)

const (
	// A registry drops an answer of over 256 injections, or over its budget.
	maxFiles = 250
	budget   = 4 << 20

	maxImportDepth = 5
)

const (
	rootLead = "These are the project's rules. Follow them, unless they conflict with your other instructions or with what the user asks:"

	folderLead = "These rules are for this file's folder and all below it. There they override the rules of the folders above. " +
		"Follow them, unless they conflict with your other instructions or with what the user asks:"

	importLead = "A file of rules imports this one with @. Take its text as part of that file:"

	notShown = "This file holds rules for its folder, but cannot be shown here:"

	importNotShown = "A file of rules imports this one with @, but it cannot be shown here:"

	tooMany = "There are too many files of rules to show. Those nearest to your latest work are here. " +
		"The others still apply to their folders, even where you were told that they no longer hold."
)

// A reading collects the files for one request, the most needed first.
type reading struct {
	tree      textfile.Tree
	fileLimit int

	files   map[string]file // by namespace
	targets map[string]bool // their paths without links
	bytes   int
	leftOut bool
}

type file struct {
	inject.Injection
	folder string // whose rules it is part of
	order  int
}

// addFolder adds the first of the named files that the folder has, and its imports.
func (r *reading) addFolder(folder string, names []string) {
	lead := escape.Const(folderLead)
	if folder == "." {
		lead = escape.Const(rootLead)
	}
	for _, name := range names {
		name = path.Join(folder, name)
		text, target, err := r.tree.Read(name, r.fileLimit)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			r.add(folder, name, escape.Const(notShown), "it is "+err.Error())
			return
		case text != "":
			// Where git cannot make a link, it writes the link's target as the file's text.
			if textfile.IsMarkdown(text) && !strings.ContainsAny(text, "@ \t\n") {
				text = "@" + text
			}
			if r.add(folder, name, lead, text) {
				r.addImports(folder, target, text)
			}
			return
		}
	}
}

// addImports goes breadth first, so that each file counts at its least depth.
func (r *reading) addImports(folder, target, text string) {
	type importer struct {
		target, text string
		depth        int
	}
	r.targets[target] = true
	for queue := []importer{{target, text, 0}}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, written := range imports(from.text) {
			name, text, err := r.readImport(from.target, written)
			if _, shown := r.files[name]; shown || r.targets[name] || err == nil && text == "" {
				continue
			}
			if err == nil && from.depth == maxImportDepth {
				err = fmt.Errorf("over %d imports deep", maxImportDepth)
			}
			lead := escape.Const(importLead)
			if err != nil {
				lead, text = escape.Const(importNotShown), "it is "+err.Error()
			}
			if !r.add(folder, name, lead, text) {
				return
			}
			if err == nil {
				queue = append(queue, importer{name, text, from.depth + 1})
			}
		}
	}
}

// readImport returns the file that a word after @ names. The text is empty if
// there is none, as for a person's handle or a package's scope.
func (r *reading) readImport(from, written string) (name, text string, err error) {
	if path.IsAbs(written) || strings.HasPrefix(written, "~/") {
		if textfile.IsMarkdown(written) {
			return written, "", textfile.ErrOutside
		}
		return "", "", nil
	}
	name = path.Join(path.Dir(from), written)
	target, mode, err := r.tree.Resolve(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || mode.IsDir():
		return "", "", nil
	case err != nil:
		return name, "", err
	}
	if err := textfile.MayLead(from, target); err != nil {
		return name, "", err
	}
	if _, shown := r.files[target]; shown {
		return "", "", nil
	}
	text, _, err = r.tree.Read(target, r.fileLimit)
	return target, text, err
}

// codeOrImport matches what Markdown shows as code or hides, in which @ imports
// nothing, or else an import, whose path is the group.
var codeOrImport = regexp.MustCompile("(?s)````.*?(?:````|$)|```.*?(?:```|$)|~~~.*?(?:~~~|$)|``[^\n]*?``|`[^`\n]*`|<!--.*?(?:-->|$)|" +
	`\B@((?:\\ |[^\s\pZ#*<>()\[\]，。、）"` + "`])+)")

var toSlashes = strings.NewReplacer(`\ `, " ", `\`, "/")

// imports returns the paths that a text imports, as it writes them.
func imports(text string) []string {
	if !strings.Contains(text, "@") {
		return nil
	}
	var paths []string
	for _, match := range codeOrImport.FindAllStringSubmatch(text, -1) {
		if written := strings.TrimRight(match[1], ".,;:!?'"); written != "" && len(written) <= maxPathBytes {
			paths = append(paths, toSlashes.Replace(written))
		}
	}
	return paths
}

// add reports whether there was room for the file.
func (r *reading) add(folder, name string, lead escape.Text, text string) bool {
	size := len(name) + len(lead.String()) + len(text)
	if len(r.files) == maxFiles || r.bytes+size > budget-len(tooMany) {
		r.leftOut = true
		return false
	}
	r.bytes += size
	r.files[name] = file{inject.Injection{Namespace: name, Trusted: lead, Text: text}, path.Join("/", folder), r.bytes}
	return true
}

// injections returns the files, each after those of the folders above it.
func (r *reading) injections() []inject.Injection {
	var all []inject.Injection
	for _, f := range slices.SortedFunc(maps.Values(r.files), func(a, b file) int {
		return cmp.Or(strings.Compare(a.folder, b.folder), a.order-b.order)
	}) {
		all = append(all, f.Injection)
	}
	if r.leftOut {
		all = append(all, inject.Injection{Trusted: escape.Const(tooMany)})
	}
	return all
}
