package transport

import (
	"bytes"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// renames maps the names that the model knows to the host's own.
type renames struct{ tools, params map[string]string }

// findRenames returns the names of in that compiled has changed.
func findRenames(in prompt.Input, compiled *prompt.Request) renames {
	r := renames{tools: map[string]string{}, params: map[string]string{}}
	rule := compiled.Model().Traits.ToolName
	sentName := func(name string) string {
		sent := legal.Name(name, rule)
		if sent != name {
			r.tools[sent] = name
		}
		return sent
	}
	sentSchemas := map[string]string{}
	for _, t := range compiled.Tools() {
		sentSchemas[t.Name] = t.Schema
	}
	for _, t := range in.Tools {
		if !t.Builtin {
			maps.Copy(r.params, schema.Renamed(jsonx.Value(t.Schema), jsonx.Value(sentSchemas[sentName(t.Name)])))
		}
	}
	for _, m := range in.History {
		for _, call := range m.Calls() {
			sentName(call.Name)
		}
	}
	return r
}

// choiceKeys are the settings in which a request can name the tools to be called.
var choiceKeys = []string{"tool_choice", "function_call", "toolConfig", "tool_config"}

// renameChoice returns conv's settings with the chosen tools under the names that the
// model will know. The compiler takes settings as they are, and drops the choice of an unknown tool.
func renameChoice(conv wire.Conversation, rule wire.NameRule) string {
	sentName := func(text string) string {
		if slices.ContainsFunc(conv.Tools, func(t history.Tool) bool { return !t.Builtin && t.Name == text }) {
			return legal.Name(text, rule)
		}
		return text
	}
	settings := jsonx.Value(conv.Params.Extra)
	for _, key := range choiceKeys {
		choice := settings.Get(key)
		if renamed := jsonx.MapStrings(choice, sentName); renamed != choice {
			settings = settings.With(renamed, key)
		}
	}
	return string(settings)
}

func (r renames) isEmpty() bool { return len(r.tools)+len(r.params) == 0 }

// occurIn reports whether text has any of the changed names.
func (r renames) occurIn(text string) bool {
	for _, names := range []map[string]string{r.tools, r.params} {
		for name := range names {
			if strings.Contains(text, name) {
				return true
			}
		}
	}
	return false
}

// nameMember matches a tool's name as every format writes it in a reply. It
// cannot match inside a string, where the quotes would be escaped.
var nameMember = regexp.MustCompile(`("name"\s*:\s*)"([\w.:-]+)"`)

// A renamer gives tools their host's names in a reply, as it is read. The names
// that it looks for end in a hash, so nothing else in a reply is taken for one.
type renamer struct {
	source io.Reader
	tools  map[string]string
	params paramRenamer
	// framed says that the reply has AWS's binary framing.
	framed bool

	held  []byte // read, but ending in what may be half a name or frame
	ready []byte
	err   error
}

func newRenamer(source io.Reader, names renames, framed bool) *renamer {
	params := paramRenamer{names: names.params, pending: map[jsonx.Value]string{}}
	return &renamer{source: source, tools: names.tools, params: params, framed: framed}
}

func (r *renamer) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.source.Read(p)
		r.held = append(r.held, p[:n]...)
		if r.framed {
			r.takeFrames()
		} else {
			r.takeText(n)
		}
		if r.err != nil || len(r.held) > maxBodyBytes {
			r.takeRest()
		}
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	if len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}

// takeText moves on all up to the last byte that cannot be part of a name's member,
// searching the n that are new. Every event ends in such a byte, so none is held back.
func (r *renamer) takeText(n int) {
	start := len(r.held) - n
	safe := ",}]\n"
	if len(r.params.names) > 0 {
		safe = "\n" // a piece of arguments must be read whole
	}
	if last := bytes.LastIndexAny(r.held[start:], safe); last >= 0 {
		end := start + last + 1
		r.ready = append(r.ready, r.rename(r.held[:end])...)
		r.held = r.held[end:]
	}
}

// takeRest moves on all that is held, since no more will come or can be held.
func (r *renamer) takeRest() {
	if !r.framed {
		r.held = r.rename(r.held)
	}
	r.ready = append(r.ready, r.held...)
	r.held = nil
}

func (r *renamer) rename(text []byte) []byte {
	text = replaceMatches(nameMember, text, func(key, name string) string {
		if own, ok := r.tools[name]; ok {
			name = own
		}
		return key + string(jsonx.Quote(name))
	})
	if len(r.params.names) > 0 {
		text = r.params.rename(text)
	}
	return text
}
