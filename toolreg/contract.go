package toolreg

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/show"
)

// Contract returns the whole contract of a tool that the model can use, as
// Markdown. The contract is untrusted text, like any tool result.
func (r *Registry) Contract(name string) (string, bool) {
	t := r.tools[name]
	if !t.available() {
		return "", false
	}
	return r.contract(t), true
}

// Read returns what is at an address, or false if that is outside
// [Config.Directory]. The directory followed by a tool's name gives its
// contract. The directory alone, or with a name that the model cannot use,
// gives a listing.
//
// Text that is too long for one result ends with the address of its next page,
// such as tools/name?page=2.
func (r *Registry) Read(address string) (string, bool) {
	name, page, ok := r.parseAddress(address)
	switch t := r.tools[name]; {
	case !ok:
		return "", false
	case name == "":
		return r.page(r.listing(), "", page), true
	case !t.available():
		return r.unknown(), true
	default:
		return r.page(r.contract(t), name, page), true
	}
}

func (r *Registry) parseAddress(address string) (name string, page int, ok bool) {
	path, number, _ := strings.Cut(strings.TrimSpace(address), "?page=")
	if name, ok = strings.CutPrefix(path+"/", r.config.Directory); !ok {
		return "", 0, false
	}
	page, _ = strconv.Atoi(number) // anything else means the first page
	return strings.TrimRight(name, "/"), page, true
}

func (r *Registry) contract(t tool) string {
	d := t.doc
	parts := []string{"# " + d.Name}
	if !t.verb {
		line := fmt.Sprintf("> %s tool · version `%s`", d.Kind, d.Version())
		if d.Runtime != "" {
			line += " · " + d.Runtime
		}
		parts = append(parts, line)
	}
	if description := strings.TrimSpace(r.description(t)); description != "" {
		parts = append(parts, description)
	}
	parts = append(parts, "## Input schema", show.FencedJSON(t.input.text))
	if t.output != nil {
		parts = append(parts, "## Output schema", show.FencedJSON(t.output.text))
	}
	if d.Kind == Lambda {
		parts = append(parts, "## Source", r.callingNote(d), escape.Fence(d.Runtime, d.Source))
	}
	return strings.Join(parts, "\n\n")
}

// description returns a tool's own, and then what this host makes of it.
func (r *Registry) description(t tool) string {
	text := t.doc.Description + t.narrowed
	if t.doc.Name != r.config.WriteVerb {
		return text
	}
	text += "\n\nThe runtime of a tool that you author " + r.runtimeChoices() + "."
	for _, runtime := range r.runtimes {
		if !runtime.Note.IsZero() {
			text += fmt.Sprintf("\n- %s: %s", runtime.Name, runtime.Note)
		}
	}
	return text
}

func (r *Registry) runtimeChoices() string {
	if len(r.runtimes) == 0 {
		return "cannot be run: this host has no sandbox, so author no tools"
	}
	var names []string
	for _, runtime := range r.runtimes {
		names = append(names, runtime.Name)
	}
	return "must be one of: " + strings.Join(names, ", ")
}

func (r *Registry) callingNote(d Document) string {
	how := "This tool was authored: it runs the source below."
	if r.config.CallVerb != "" {
		how += fmt.Sprintf(" Run it with `%s`, giving {\"tool\": %q, \"input\": {…}}.", r.config.CallVerb, d.Name)
	}
	return strings.TrimSpace(how + " " + findRuntime(r.runtimes, d.Runtime).Note.String())
}

func (r *Registry) listing() string {
	text := "# Tools"
	if verbs := r.verbs(); verbs != nil {
		text += "\n\n## Verbs\n\nUse these directly.\n" + list(verbs)
	}
	if callables := r.Callables(); callables != nil {
		text += strings.TrimRight("\n\n## Callable tools\n\n"+r.config.ListingNote.String(), "\n") + "\n" + list(callables)
	}
	return text
}

func list(docs []Document) string {
	var lines strings.Builder
	for _, d := range docs {
		lines.WriteString("\n- " + d.Name)
		if d.Summary != "" {
			lines.WriteString(" — " + d.Summary)
		}
		if d.Kind == Lambda {
			lines.WriteString(" (authored)")
		}
	}
	return lines.String()
}

// unknown does not repeat the name: a tool that is withheld reads exactly like
// one that does not exist.
func (r *Registry) unknown() string {
	return r.config.UnknownNote.String() + "\n\n" + r.page(r.listing(), "", 1)
}

// page returns page n of text, or the nearest that exists.
func (r *Registry) page(text, name string, n int) string {
	pages := split(text, r.pageBytes(name))
	if len(pages) == 1 {
		return text
	}
	n = min(max(n, 1), len(pages))
	return pages[n-1] + r.footer(name, n, len(pages))
}

func (r *Registry) footer(name string, n, total int) string {
	if n == total || r.config.ReadVerb == "" {
		return fmt.Sprintf("\n\n[Page %d of %d.]", n, total)
	}
	return fmt.Sprintf("\n\n[Page %d of %d. %s %s%s?page=%d]", n, total, r.config.NextPageNote, r.config.Directory, name, n+1)
}

// minPageBytes has room for the longest name in a footer, and some text.
const minPageBytes = 640

// pageBytes leaves room in a result for the named tool's footer, a note and validation errors.
func (r *Registry) pageBytes(name string) int {
	c := r.config
	longestFooter := r.footer(name, 1e6, 1e7)
	note := max(quotedSize(c.InvalidNote.String()), quotedSize(c.UnknownNote.String()))
	return c.MaxResultBytes - c.MaxResultBytes/4 - quotedSize(longestFooter) - note
}

// split cuts text into pages whose quotedSize is at most limit, at the end of a
// line where that wastes little.
func split(text string, limit int) []string {
	var pages []string
	for text != "" {
		page := clip.Bytes(text, limit)
		for size := quotedSize(page); size > limit; size = quotedSize(page) {
			page = clip.Bytes(page, int(int64(len(page))*int64(limit)/int64(size)))
		}
		if i := strings.LastIndexByte(page, '\n'); len(page) < len(text) && i > len(page)/2 {
			page = page[:i+1]
		}
		pages = append(pages, page)
		text = text[len(page):]
	}
	return pages
}

// quotedSize is the most that s can grow to on its way to the model: quoted as a
// JSON string, with every bracket escaped.
func quotedSize(s string) int { return escapedSize(jsonx.Quote(s)) }

func escapedSize(v jsonx.Value) int {
	// Line would also escape the quotes, which the compiler leaves alone.
	quotes := strings.Count(string(v), `"`)
	return quotes + len(escape.Line(strings.ReplaceAll(string(v), `"`, "")).String())
}
