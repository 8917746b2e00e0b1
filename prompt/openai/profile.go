package openai

import (
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/wire"
)

// A profile is what a format knows about its model, beyond wire.Traits.
type profile struct {
	*target
	*encoding
}

// An encoding holds the choices that shape messages and tools.
type encoding struct {
	// OpenAI says that OpenAI serves the model, and so takes no reasoning in Chat Completions.
	OpenAI bool
	// Efforts lists the levels that a change of effort may name, if they are known.
	Efforts gpt.Efforts
	Schemas SchemaRules
	// CacheControl says that markers are written in Anthropic's form.
	CacheControl bool
	// SystemRole says that the host speaks as system in Responses, and not as developer.
	SystemRole bool
	// NoDeveloper says that a stored developer message is sent as system too.
	NoDeveloper bool
	// AllReasoning says that every reply has reasoning_content, be it empty.
	AllReasoning bool
	// CallsLast says that nothing may stand between a call and its output in Responses.
	CallsLast bool
	// MistralMedia says that documents and recordings are Mistral's kinds of part.
	MistralMedia bool
	// SignsCalls says that a reply without Gemini's signature gets the
	// placeholder signature.
	SignsCalls bool
}

func newProfile(t *target) profile {
	return profile{target: t, encoding: encodingOf(t)}
}

func encodingOf(t *target) *encoding {
	s := &encoding{
		OpenAI:       t.known(),
		Schemas:      t.dialect.Schemas,
		CacheControl: t.server == openRouter && !t.gpt.Known(),
		NoDeveloper:  t.dialect.NoDeveloper,
	}
	if t.isChat {
		s.AllReasoning = t.server == deepSeek
		s.MistralMedia = t.server == mistral
		s.SignsCalls = t.signsCalls
	} else {
		s.Efforts = t.gpt.Efforts
		s.SystemRole = t.dialect.NoDeveloper || t.server == xAI
		s.CallsLast = t.server == deepSeek
	}
	return s
}

func (p profile) format() wire.Format {
	if p.isChat {
		return chat{p}
	}
	return responses{p}
}

func profileOf(model wire.Model) (profile, bool) {
	switch f := model.Format.(type) {
	case chat:
		return f.profile, true
	case responses:
		return f.profile, true
	}
	return profile{}, false
}
