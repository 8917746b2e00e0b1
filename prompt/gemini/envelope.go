package gemini

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

func (f format) Envelope(r *wire.Request) (wire.Envelope, error) {
	s := settings{row: f.row, onVertex: isVertex(r.Model.ID)}
	var err error
	if s.Body, err = jsonx.ParseObject(cmp.Or(r.Params.Extra, "{}")); err != nil {
		return wire.Envelope{}, fmt.Errorf("the extra parameters: %w", err)
	}
	for _, name := range ownFields {
		s.LeaveOut("extra parameters cannot set this field", s.at(name))
		s.Body = set(s.Body, "", name) // null too
	}
	hasStrict := false
	for _, t := range r.Tools {
		if !t.Builtin {
			s.functions = append(s.functions, t.Name)
			hasStrict = hasStrict || t.Strict
			continue
		}
		for name := range jsonx.Value(t.Raw).Members() {
			s.builtins = append(s.builtins, camel(name))
		}
	}
	s.fill(&r.Params, hasStrict)
	s.review()
	if r.Params.ShowThinking {
		s.showThinking()
	}
	if token := codec.TokenOf(r.Messages, tokenField); token != "" {
		s.Set(token, s.at(tokenField)...)
	}
	notices := s.Notices()
	system, tools := r.System, r.Tools
	if s.isCached() && len(system)+len(tools) > 0 {
		system, tools = nil, nil
		notices = append(notices, codec.Notice(wire.Repair, wire.ParamChanged, "cachedContent",
			"the system prompt and tools are left out, since the provider takes them only from the named cache"))
	}

	w := jsonx.Writer{Buf: make([]byte, 0, codec.EnvelopeSize(r))}
	codec.Fill(w.Open("{"), s.Body)
	writeTools(&w, tools)
	if len(system) > 0 {
		w.Open(`"systemInstruction":{"parts":[`)
		for i := range system {
			w.Open(`{"text":`).Str(system[i].Text).Lit("}")
		}
		w.Lit("]}")
	}
	return wire.Envelope{
		Before:   w.Open(`"contents":[`).Buf,
		After:    []byte("]}"),
		Path:     requestPath(r.Model.ID, r.Params.Stream),
		Settings: cacheSettings(get(s.Body, "cachedContent")),
		Notices:  slices.Concat(notices, f.signatureNotices(r.Messages)),
	}, nil
}

// ownFields are the top-level fields that are not settings.
var ownFields = []string{"contents", "systemInstruction", "tools", "model", "stream"}

func isVertex(id string) bool {
	return strings.HasPrefix(id, "projects/") || strings.HasPrefix(id, "publishers/")
}

func requestPath(id string, stream bool) string {
	prefix := "/v1beta/models/"
	if isVertex(id) {
		prefix = "/v1beta1/"
	} else if strings.HasPrefix(id, "models/") || strings.HasPrefix(id, "tunedModels/") {
		prefix = "/v1beta/"
	}
	path := (&url.URL{Path: prefix + id}).EscapedPath()
	if stream {
		return path + ":streamGenerateContent?alt=sse"
	}
	return path + ":generateContent"
}

// signatureNotices reports the fallback signatures of the current turn, which
// are the ones that the provider reads.
func (f format) signatureNotices(messages []wire.Message) []wire.Notice {
	var notices []wire.Notice
	for i := len(messages) - 1; i >= 0 && !f.row.Version.Before(google.V3); i-- {
		m := &messages[i]
		if m.Role == history.RoleUser && len(m.Blocks) > 0 && m.Blocks[0].Kind != history.KindResult {
			break
		}
		if call := f.unsignedCall(m); call != nil {
			notices = append(notices, codec.Notice(wire.Info, wire.Fallback, "contents",
				"call %q of %q has no thought signature, so the provider's placeholder stands in", call.ID, call.Name))
		}
	}
	slices.Reverse(notices)
	return notices
}
