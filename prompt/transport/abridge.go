package transport

import (
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/transit"
	"github.com/stet/stet/prompt/wire"
)

// findings lists what the provider would refuse.
func (r *request) findings() []wire.Finding {
	check := func(body []byte) []wire.Finding {
		findings, _ := r.format.Check(body, r.model) // the body is known to be an object
		return findings
	}
	// A check passes over the body many times, and most bodies are fine. So it first
	// gets one without the prose, unless a limit on size or bad Unicode could be the fault.
	const belowAnyLimit = 1 << 20
	if len(r.body) < belowAnyLimit && !r.brokenUnicode && len(check(abridge(r.root.Value))) == 0 {
		return nil
	}
	return check(r.body)
}

// abridge returns body with a single letter in place of each long text, followed by
// a space if the text ends in white space.
func abridge(body jsonx.Value) []byte {
	const long = 128
	var edits []jsonx.Edit
	var key jsonx.Span
	for s := range body.Strings() {
		isText := key.Value == `"text"` || key.Value == `"content"` || key.Value == `"output"` || key.Value == `"result"`
		if len(s.Value) > long && isText && !transit.IsBlank(s.Value) && strings.TrimSpace(string(body[key.At+len(key.Value):s.At])) == ":" {
			edits = append(edits, jsonx.Edit{Old: s, New: standIn(s.Value)})
		}
		key = s
	}
	return jsonx.Apply(body, edits)
}

func standIn(literal jsonx.Value) string {
	for _, space := range []string{` "`, `\n"`, `\r"`, `\t"`} {
		if strings.HasSuffix(string(literal), space) {
			return `"x "`
		}
	}
	return `"x"`
}
