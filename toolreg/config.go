package toolreg

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/show"
)

// A Config holds a host's tools, wording and limits. A zero field takes its
// default. Without a CallVerb every tool is offered to the model directly. Name
// a CallVerb to keep tools out of the request until they are used.
type Config struct {
	// Verbs are the tools that are in every request. Their schemas follow the
	// same rules as those of Builtins.
	Verbs []Document
	// Builtins are the host's callable tools, which are subject to grants and
	// reached through CallVerb. Their schemas may be of any draft of JSON Schema,
	// but a reference to a file or URL is an error. As in MCP, a builtin needs no
	// description, and its name may have dots.
	Builtins []Document
	// OnBadBuiltin, if set, is told of each builtin that is wrong, and [New] leaves
	// that tool out instead of failing. Set it when the tools come from a server.
	OnBadBuiltin func(Document, *FieldError)

	// CallVerb names the tool that takes {tool, input} and runs a callable tool.
	// If Verbs has no tool of that name, a generic one is added.
	CallVerb string
	// ReadVerb names the tool that takes {address} and returns a tool's contract.
	// If Verbs has no tool of that name, a generic one is added.
	ReadVerb string
	// WriteVerb names the verb with which an agent authors tools, if there is one.
	// The runtimes that the host can run are added to its description.
	WriteVerb string
	// Directory is the address of the list of tools. Followed by a tool's name,
	// it is the address of that tool's contract. The default is "tools/".
	Directory string

	// Reserved are further names that an authored tool may not take.
	Reserved []string
	// Runtimes are the languages that an authored tool may ask for. The first is
	// used for a tool that names none. The default is typescript and python.
	Runtimes []Runtime
	// Sandbox names the builtin that runs code, if there is one. Its input's enum
	// "runtime" says what the host can run.
	Sandbox string
	// PromoteAuthored lets authored tools be promoted like builtins. That puts
	// their authors' text in the tool list.
	PromoteAuthored bool

	// MaxSummaryBytes limits a tool's line in listings. The default is 140.
	MaxSummaryBytes int
	// MaxDescriptionBytes limits an authored tool's description. The default is
	// 16 KiB.
	MaxDescriptionBytes int
	// MaxSourceBytes limits an authored tool's source. The default is 256 KiB.
	MaxSourceBytes int
	// MaxResultBytes bounds every result that the registry writes, once escaped.
	// Longer contracts and listings come in pages. The default is 8 KiB.
	MaxResultBytes int

	// ListingNote opens the list of callable tools.
	ListingNote escape.Text
	// UnknownNote opens the listing that answers a call of an unknown tool.
	UnknownNote escape.Text
	// InvalidNote is the summary of a result for invalid input.
	InvalidNote escape.Text
	// NarrowedNote comes before a property that [Registry.Narrow] limited, and
	// its values.
	NarrowedNote escape.Text
	// NextPageNote comes before the address of the next page.
	NextPageNote escape.Text
}

// A Runtime is a language that authored tools can be written in.
type Runtime struct {
	// Name is what a [Document] calls the runtime. It also labels the source's
	// code fence.
	Name string
	// InSandbox is what [Config.Sandbox] calls the runtime. The default is Name.
	InSandbox string
	// Note says in a contract how the source is called.
	Note escape.Text
}

func (c Config) withDefaults() Config {
	c.MaxSummaryBytes = fallback.Limit(c.MaxSummaryBytes, 140)
	c.MaxDescriptionBytes = fallback.Limit(c.MaxDescriptionBytes, 16<<10)
	c.MaxSourceBytes = fallback.Limit(c.MaxSourceBytes, 256<<10)
	c.MaxResultBytes = fallback.Limit(c.MaxResultBytes, 8<<10)
	c.Directory = strings.TrimSuffix(cmp.Or(c.Directory, "tools"), "/") + "/"
	c.Reserved = slices.Clone(c.Reserved)
	c.Runtimes = slices.Clone(c.Runtimes)
	c.Verbs = slices.Clone(c.Verbs)
	if len(c.Runtimes) == 0 {
		c.Runtimes = []Runtime{{Name: "typescript"}, {Name: "python"}}
	}
	for _, verb := range []Document{c.genericRead(), c.genericCall()} {
		if verb.Name != "" && !slices.ContainsFunc(c.Verbs, func(d Document) bool { return d.Name == verb.Name }) {
			c.Verbs = append(c.Verbs, verb)
		}
	}

	var howToCall, howToRead escape.Text
	if c.CallVerb != "" {
		howToCall = escape.Format("Run one with %s.", escape.ToolName(c.CallVerb))
	}
	if c.ReadVerb != "" {
		howToRead = escape.Format("For its contract, use %s on %s{name}.", escape.ToolName(c.ReadVerb), escape.Trust(c.Directory))
	}
	c.ListingNote = fallback.Wording(c.ListingNote, escape.Join(" ", howToCall, howToRead))
	c.UnknownNote = fallback.Wording(c.UnknownNote,
		escape.Const("There is no such tool, or it cannot be used that way. These are the tools that you have."))
	c.InvalidNote = fallback.Wording(c.InvalidNote,
		escape.Const("Nothing was run: the input does not fit the contract. Fix each error and call again."))
	c.NarrowedNote = fallback.Wording(c.NarrowedNote, escape.Const("Whatever the text above says, this host supports only these values of"))
	c.NextPageNote = fallback.Wording(c.NextPageNote, escape.Format("To continue, use %s on", escape.ToolName(c.ReadVerb)))
	return c
}

func (c Config) genericRead() Document {
	return Document{
		Name: c.ReadVerb,
		Description: fmt.Sprintf("Look up a tool before you use it. The address %[1]s{name} gives that tool's contract: "+
			"what it does and the input it takes. The address %[1]s lists every tool.", c.Directory),
		Input: `{"type":"object","properties":{"address":{"type":"string"}},"required":["address"],"additionalProperties":false}`,
	}
}

func (c Config) genericCall() Document {
	return Document{
		Name: c.CallVerb,
		Description: "Run a callable tool by name. If the input does not fit, nothing runs and you get the tool's " +
			"contract with a list of errors: correct them and call again. A name that does not exist gives the list of tools.",
		Input: `{"type":"object","properties":{` +
			`"tool":{"type":"string","description":"The tool's name, exactly as listed."},` +
			`"input":{"type":"object","description":"Its arguments, as its contract describes them."}` +
			`},"required":["tool"],"additionalProperties":false}`,
	}
}

var (
	authoredName = regexp.MustCompile(`^[a-z][a-z0-9_-]{1,63}$`)
	// The compiler rewrites a name that a provider would refuse.
	builtinName = regexp.MustCompile(`^[\w.:/-]{0,127}[\w.:-]$`)
)

// newTool checks d, fills in its defaults and compiles its schemas.
func (c Config) newTool(d Document, kind Kind) (t tool, err error) {
	d.Kind = cmp.Or(d.Kind, kind)
	switch {
	case d.Kind != kind:
		return t, field.Errorf("kind", "must be %q", kind)
	case kind == Lambda && strings.TrimSpace(d.Description) == "":
		return t, field.Errorf("description", "is required")
	case kind == Lambda:
		err = c.checkAuthored(d)
	case !builtinName.MatchString(d.Name):
		err = field.Errorf("name", "must be 1 to 128 letters, digits or any of _ - . : /, and not end in /")
	}
	if err != nil {
		return t, err
	}
	if t.input, err = compileSchema("input", cmp.Or(d.Input, `{"type":"object"}`), kind == Lambda); err != nil {
		return t, err
	}
	d.Input = t.input.text
	if d.Output != "" {
		if t.output, err = compileSchema("output", d.Output, kind == Lambda); err != nil {
			return t, err
		}
		d.Output = t.output.text
	}
	d.Description = strings.ToValidUTF8(d.Description, "\ufffd")
	d.Source = strings.ToValidUTF8(d.Source, "\ufffd")
	d.Summary = summarize(d, c.MaxSummaryBytes)
	t.doc = d
	return t, nil
}

func (c Config) checkAuthored(d Document) error {
	switch {
	case !authoredName.MatchString(d.Name):
		return field.Errorf("name", "must be 2 to 64 lower-case letters, digits, _ or -, starting with a letter")
	case len(d.Description) > c.MaxDescriptionBytes:
		return field.Errorf("description", "has %d bytes; the limit is %d", len(d.Description), c.MaxDescriptionBytes)
	case strings.TrimSpace(d.Source) == "":
		return field.Errorf("source", "is required")
	case len(d.Source) > c.MaxSourceBytes:
		return field.Errorf("source", "has %d bytes; the limit is %d", len(d.Source), c.MaxSourceBytes)
	case d.Binding != "":
		return field.Errorf("binding", "is only for builtin tools")
	}
	return nil
}

// findRuntime returns the named one of runtimes, or nil.
func findRuntime(runtimes []Runtime, name string) *Runtime {
	if i := slices.IndexFunc(runtimes, func(rt Runtime) bool { return rt.Name == name }); i >= 0 {
		return &runtimes[i]
	}
	return nil
}

func summarize(d Document, limit int) string {
	if given := show.OneLine(d.Summary); given != "" {
		return strings.TrimSpace(clip.Bytes(given, limit))
	}
	sentence, _, more := strings.Cut(show.OneLine(d.Description), ". ")
	if more {
		sentence += "."
	}
	return clip.Ellipsis(sentence, limit)
}
