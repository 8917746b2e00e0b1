package openai

import (
	"encoding/json"

	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/wire"
)

// A profile is what a format knows about its model, beyond wire.Traits. What a
// server refuses is read from today's tables at every render version. Choices
// that it would accept either way are read from encoding and versioned.
type profile struct {
	*target
	*encoding
	render int
	// versioned is the target as the render version's tables have it.
	versioned *target
	// released is the target as the tables of render version 1 have it.
	released *target
}

// An encoding holds the choices that shape messages and tools. Receipts store
// it as JSON, so a field keeps its name, and a new field means the old
// behaviour when zero.
type encoding struct {
	// OpenAI says that OpenAI serves the model, and so takes no reasoning in Chat Completions.
	OpenAI bool `json:"openai,omitempty"`
	// Efforts lists the levels that a change of effort may name, if they are known.
	Efforts gpt.Efforts `json:"efforts,omitempty"`
	Schemas SchemaRules `json:"schemas,omitempty"`
	// Markers says that lone text is written as a list, so that it can gain or lose a marker.
	Markers bool `json:"markers,omitempty"`
	// CacheControl says that markers are written in Anthropic's form.
	CacheControl bool `json:"cache_control,omitempty"`
	// SystemRole says that the host speaks as system in Responses, and not as developer.
	SystemRole bool `json:"system_role,omitempty"`
	// NoDeveloper says that a stored developer message is sent as system too.
	NoDeveloper bool `json:"no_developer,omitempty"`
	// AllReasoning says that every reply has reasoning_content, be it empty.
	AllReasoning bool `json:"all_reasoning,omitempty"`
	// CallsLast says that nothing may stand between a call and its output in Responses.
	CallsLast bool `json:"calls_last,omitempty"`
	// MistralMedia says that documents and recordings are Mistral's kinds of part.
	MistralMedia bool `json:"mistral_media,omitempty"`
	// SignsCalls says that a reply without Gemini's signature gets the
	// placeholder signature.
	SignsCalls bool `json:"signs_calls,omitempty"`
}

const newestRender = 2

func newProfile(t *target) profile {
	return profile{target: t, encoding: encodingOf(t), render: newestRender, versioned: t, released: releasedTarget(t)}
}

func encodingOf(t *target) *encoding {
	s := &encoding{
		OpenAI:       t.known(),
		Schemas:      t.dialect.Schemas,
		Markers:      t.dialect.Cache.Markers > 0,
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

// Stock implements [wire.Versioner].
func (p profile) Stock(render int) wire.Model {
	if render > 1 {
		return p.model()
	}
	m := releasedModel(p.released)
	m.Format = p.firstVersion().format()
	return m
}

// Facts implements [wire.Versioner].
func (p profile) Facts() string {
	facts, _ := json.Marshal(p.encoding) // it holds only strings and booleans
	return string(facts)
}

// Resume implements [wire.Versioner].
func (p profile) Resume(model wire.Model, render int, facts string) wire.Model {
	if render <= 1 {
		model.Format = p.firstVersion().format()
		p.fixReleasedTraits(&model.Traits)
		return model
	}
	p.render = render
	p.versioned = p.target
	p.encoding = new(encoding)
	if json.Unmarshal([]byte(facts), p.encoding) != nil {
		p.encoding = encodingOf(p.target)
	}
	model.Format = p.format()
	return model
}

func (p profile) firstVersion() profile {
	p.render = 1
	p.versioned = p.released
	p.encoding = releasedEncoding(p.released, p.target)
	return p
}

// takesMarkers reports whether messages are written so that they can hold
// markers. The host's word on the model's cache outranks the tables.
func (p profile) takesMarkers(model *wire.Model) bool {
	marks := model.Cache.Markers > 0
	if marks == (p.dialect.Cache.Markers > 0) {
		return p.Markers
	}
	return marks
}
