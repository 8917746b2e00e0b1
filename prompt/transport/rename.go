package transport

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"io"
	"regexp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/framing"
)

// renames maps the names that the model knows to the host's own.
type renames struct{ tools, params map[string]string }

func (r renames) isEmpty() bool { return len(r.tools)+len(r.params) == 0 }

// A renamer gives tools and parameters their host's names in a reply, as it is read. The
// names that it looks for end in a hash, so nothing else in a reply is taken for one.
type renamer struct {
	renames
	source io.Reader
	// declared has the name of each tool as it was sent.
	declared map[string]bool
	// pending has, by call, the end of the last piece of a name or of arguments, which
	// may be half of what is looked for. It moves to the next piece.
	pending map[jsonx.Value]string

	kind  framing.Kind
	known bool   // whether kind is
	held  []byte // read, but ending in part of an event
	ready []byte
	err   error
}

func newRenamer(source io.Reader, sent *attempt) *renamer {
	r := &renamer{renames: sent.renames, source: source, declared: map[string]bool{}, pending: map[jsonx.Value]string{}}
	for _, b := range sent.final.outline.Blocks {
		if b.Kind == cacheread.KindTool {
			r.declared[b.Name] = true
		}
	}
	return r
}

func (r *renamer) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.source.Read(p)
		r.held = append(r.held, p[:n]...)
		if !r.known {
			r.kind, r.known = framing.KindOf(r.held)
		}
		ends := r.err != nil || len(r.held) > maxBodyBytes
		if r.kind == framing.Frames {
			r.takeFrames(ends)
		} else {
			r.takeText(n, ends)
		}
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	if len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}

// takeText moves on all up to the last byte after which no name can go on, searching the n that are new.
func (r *renamer) takeText(n int, ends bool) {
	safe := "\n"
	if r.kind == framing.JSON && len(r.params) == 0 {
		safe = ",}]\n" // Gemini may stream one array
	}
	start := len(r.held) - n
	end := start + bytes.LastIndexAny(r.held[start:], safe) + 1
	if ends {
		end = len(r.held)
	} else if end == start {
		return
	}
	r.ready = append(r.ready, r.rename(r.held[:end])...)
	r.held = r.held[end:]
}

// takeFrames moves on each of AWS's frames that is complete.
func (r *renamer) takeFrames(ends bool) {
	for {
		frame, size, err := framing.CutFrame(r.held)
		if size == 0 {
			if err != nil || ends { // it is for the host's client to refuse
				r.ready, r.held = append(r.ready, r.held...), nil
			}
			return
		}
		if event, wrapped := framing.Unwrap(jsonx.Value(frame.Payload)); wrapped {
			renamed := jsonx.Quote(base64.StdEncoding.EncodeToString(r.rename(event)))
			frame.Payload = []byte(jsonx.Value(frame.Payload).With(renamed, "bytes"))
		} else {
			frame.Payload = r.rename(frame.Payload)
		}
		r.ready, r.held = append(r.ready, frame.Bytes()...), r.held[size:]
	}
}

// These cannot match inside a string, where the quotes would be escaped.
var (
	// nameMember matches a tool's name as every format writes it in a reply.
	nameMember = regexp.MustCompile(`("name"\s*:\s*)"([\w.:-]+)"`)
	// keyOfMember matches a parameter in arguments that are a JSON object.
	keyOfMember = regexp.MustCompile(`"([\w.-]+)"(\s*:)`)
	// argumentText matches arguments that are JSON inside a string.
	argumentText = regexp.MustCompile(`("arguments"\s*:\s*)("(?:[^"\\]|\\.)*")`)
)

func (r *renamer) rename(text []byte) []byte {
	var out []byte
	for line := range strings.Lines(string(text)) {
		out = append(out, r.renamePieces(line)...)
	}
	out = replaceMatches(nameMember, out, func(key, name string) string { return key + quoteRenamed(name, r.tools) })
	if len(r.params) == 0 {
		return out
	}
	out = replaceMatches(keyOfMember, out, func(name, colon string) string { return quoteRenamed(name, r.params) + colon })
	return replaceMatches(argumentText, out, func(key, literal string) string {
		return key + string(jsonx.MapStrings(jsonx.Value(literal), r.renameParams))
	})
}

func quoteRenamed(name string, names map[string]string) string {
	return string(jsonx.Quote(cmp.Or(names[name], name)))
}

func (r *renamer) renameParams(args string) string {
	for name := range r.params {
		args = strings.ReplaceAll(args, `"`+name+`"`, quoteRenamed(name, r.params))
	}
	return args
}

// renamePieces takes a line that may be an event of a stream, with pieces of names and arguments.
func (r *renamer) renamePieces(line string) string {
	object, err := jsonx.ParseObject(strings.TrimPrefix(line, "data:"))
	if err != nil {
		return line
	}
	e := editor{request: &request{text: line}}
	editArguments := func(call jsonx.Value, piece jsonx.Span) {
		if !piece.IsString() {
			return
		}
		if renamed := r.nextArguments(call, piece.Str()); renamed != piece.Str() {
			e.replace(piece, string(jsonx.Quote(renamed)))
		}
	}
	event := jsonx.Span{Value: object, At: strings.IndexByte(line, '{')}
	delta := event.Field("delta")
	editArguments(event.Get("index"), delta.Field("partial_json"))                       // Anthropic
	editArguments(event.Get("contentBlockIndex"), delta.Field("toolUse").Field("input")) // Bedrock
	if event.Get("type") == `"response.function_call_arguments.delta"` {
		editArguments(event.Get("output_index"), delta)
	}
	for _, choice := range event.Field("choices").Elements() {
		for _, call := range choice.Field("delta").Field("tool_calls").Elements() {
			id, function := choice.Get("index")+"."+call.Get("index"), call.Field("function")
			piece := function.Get("name").Str()
			if name := r.nextName("name "+id, piece, function.Get("arguments").Str() != ""); name != piece {
				e.set(function, "name", jsonx.Quote(name))
			}
			editArguments(id, function.Field("arguments"))
		}
	}
	return e.done()
}

// nextName holds back the pieces of a changed name, which Chat Completions may split, until it is whole.
func (r *renamer) nextName(call jsonx.Value, piece string, hasArguments bool) string {
	name := r.pending[call] + piece
	delete(r.pending, call)
	for sent := range r.tools {
		if name != sent && strings.HasPrefix(sent, name) && !hasArguments && !r.declared[name] {
			r.pending[call] = name
			return ""
		}
	}
	return name
}

// nextArguments holds back what may be the start of a changed name. More always
// follows, since arguments end in a brace.
func (r *renamer) nextArguments(call jsonx.Value, piece string) string {
	piece = r.renameParams(r.pending[call] + piece)
	delete(r.pending, call)
	quote := strings.LastIndexByte(piece, '"')
	for name := range r.params {
		if quote >= 0 && strings.HasPrefix(name, piece[quote+1:]) {
			r.pending[call] = piece[quote:]
			return piece[:quote]
		}
	}
	return piece
}

// replaceMatches replaces each match of a pattern that has two groups.
func replaceMatches(pattern *regexp.Regexp, text []byte, replace func(first, second string) string) []byte {
	return pattern.ReplaceAllFunc(text, func(match []byte) []byte {
		groups := pattern.FindSubmatch(match)
		return []byte(replace(string(groups[1]), string(groups[2])))
	})
}
