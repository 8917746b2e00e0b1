package gemini

import (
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
	s := settings{row: f.row, body: "{}"}
	if r.Params.Extra != "" {
		var err error
		if s.body, err = jsonx.ParseObject(r.Params.Extra); err != nil {
			return wire.Envelope{}, pathError("the extra parameters", err.Error())
		}
	}
	for _, name := range ownFields {
		if get(s.body, name).Exists() {
			s.changed(name, "it is dropped, since extra parameters cannot set it")
		}
		s.set("", name)
	}
	if r.Params.MaxTokens > 0 && !get(s.body, maxTokensPath...).Exists() {
		s.set(number(r.Params.MaxTokens), maxTokensPath...)
	}
	s.thinking(r.Params.Thinking)
	if r.Params.ShowThinking {
		s.showThinking()
	}
	if last := len(r.Messages) - 1; last >= 0 && tokenOf(&r.Messages[last]) != "" {
		s.set(tokenOf(&r.Messages[last]), tokenField)
	}
	system, tools := r.System, r.Tools
	if s.usesExplicitCache(r) {
		system = nil
		tools = nil
	} else {
		s.toolChoice(r)
		s.output(r)
	}

	var w jsonx.Writer
	w.Open("{").Splice(s.body, func(string, jsonx.Value) bool { return false })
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
		Settings: f.cacheSettings(s.body),
		Notices:  slices.Concat(s.notices, f.signatureNotices(r.Messages), referenceNotices(r.Messages)),
	}, nil
}

// ownFields are the top-level fields that are not settings.
var ownFields = []string{"contents", "systemInstruction", "tools", "model", "stream"}

func requestPath(id string, stream bool) string {
	prefix := "/v1beta/models/"
	switch collection, _, _ := strings.Cut(id, "/"); collection {
	case "projects", "publishers":
		prefix = "/v1beta1/"
	case "models", "tunedModels":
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
