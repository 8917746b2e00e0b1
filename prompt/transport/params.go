package transport

import (
	"regexp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

var (
	// keyOfMember matches a parameter in arguments that are a JSON object.
	keyOfMember = regexp.MustCompile(`"([\w.-]+)"(\s*:)`)
	// argumentText matches arguments, or a piece of them, that are JSON inside a string.
	argumentText = regexp.MustCompile(`("(?:arguments|partial_json|input)"\s*:\s*)("(?:[^"\\]|\\.)*")`)
)

// A paramRenamer gives parameters their host's names in the calls of a reply.
type paramRenamer struct {
	names map[string]string
	// pending is the end of the last piece of arguments, which may be half a name.
	// It moves to the next piece. There always is one, since arguments end in a brace.
	pending string
}

// rename takes a whole reply, or whole events.
func (p *paramRenamer) rename(text []byte) []byte {
	text = replaceMatches(keyOfMember, text, func(name, colon string) string { return p.quoted(name) + colon })
	return replaceMatches(argumentText, text, func(key, piece string) string {
		before := jsonx.Value(piece).Str()
		if after := p.renamePiece(before); after != before {
			return key + string(jsonx.Quote(after))
		}
		return key + piece
	})
}

func (p *paramRenamer) quoted(name string) string {
	if own, ok := p.names[name]; ok {
		name = own
	}
	return string(jsonx.Quote(name))
}

func (p *paramRenamer) renamePiece(piece string) string {
	piece = p.pending + piece
	p.pending = ""
	for name := range p.names {
		piece = strings.ReplaceAll(piece, `"`+name+`"`, p.quoted(name))
	}
	quote := strings.LastIndexByte(piece, '"')
	for name := range p.names {
		if quote >= 0 && strings.HasPrefix(name, piece[quote+1:]) {
			p.pending = piece[quote:]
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
