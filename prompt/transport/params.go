package transport

import (
	"regexp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

var (
	// keyOfMember matches a parameter in arguments that are a JSON object.
	keyOfMember = regexp.MustCompile(`"([\w.-]+)"(\s*:)`)
	// argumentText matches arguments that are JSON inside a string.
	argumentText = regexp.MustCompile(`("arguments"\s*:\s*)("(?:[^"\\]|\\.)*")`)
)

// A paramRenamer gives parameters their host's names in the calls of a reply.
type paramRenamer struct {
	names map[string]string
	// pending has, by call, the end of the last piece of arguments, which may be half a
	// name. It moves to the next piece. There always is one, since arguments end in a brace.
	pending map[jsonx.Value]string
}

// rename takes whole lines of a reply.
func (p *paramRenamer) rename(text []byte) []byte {
	text = replaceMatches(keyOfMember, text, func(name, colon string) string { return p.quoted(name) + colon })
	text = replaceMatches(argumentText, text, func(key, literal string) string {
		return key + string(jsonx.MapStrings(jsonx.Value(literal), p.renameIn))
	})
	var out []byte
	for line := range strings.Lines(string(text)) {
		out = append(out, jsonx.Apply(jsonx.Value(line), p.editPieces(line))...)
	}
	return out
}

func (p *paramRenamer) quoted(name string) string {
	if own, ok := p.names[name]; ok {
		name = own
	}
	return string(jsonx.Quote(name))
}

func (p *paramRenamer) renameIn(args string) string {
	for name := range p.names {
		args = strings.ReplaceAll(args, `"`+name+`"`, p.quoted(name))
	}
	return args
}

// editPieces renames in the pieces of arguments that a line has, if it is an event of a stream.
func (p *paramRenamer) editPieces(line string) []jsonx.Edit {
	object, err := jsonx.ParseObject(strings.TrimPrefix(line, "data:"))
	if err != nil {
		return nil
	}
	var edits []jsonx.Edit
	edit := func(call jsonx.Value, piece jsonx.Span) {
		if !piece.IsString() {
			return
		}
		if renamed := p.renamePiece(call, piece.Str()); renamed != piece.Str() {
			edits = append(edits, jsonx.Edit{Old: piece, New: string(jsonx.Quote(renamed))})
		}
	}
	event := jsonx.Span{Value: object, At: strings.IndexByte(line, '{')}
	delta := event.Field("delta")
	edit(event.Get("index"), delta.Field("partial_json"))                       // Anthropic
	edit(event.Get("contentBlockIndex"), delta.Field("toolUse").Field("input")) // Bedrock
	if event.Get("type") == `"response.function_call_arguments.delta"` {
		edit(event.Get("output_index"), delta)
	}
	for _, choice := range event.Field("choices").Elements() {
		for _, call := range choice.Field("delta").Field("tool_calls").Elements() {
			edit(choice.Get("index")+"."+call.Get("index"), call.Field("function").Field("arguments"))
		}
	}
	return edits
}

func (p *paramRenamer) renamePiece(call jsonx.Value, piece string) string {
	piece = p.renameIn(p.pending[call] + piece)
	delete(p.pending, call)
	quote := strings.LastIndexByte(piece, '"')
	for name := range p.names {
		if quote >= 0 && strings.HasPrefix(name, piece[quote+1:]) {
			p.pending[call] = piece[quote:]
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
