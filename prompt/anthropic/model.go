// Package anthropic is the wire format of Anthropic's Messages API.
//
//	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
//
// Post a request's Body to its Path with its Header, which holds the API version
// and the beta flags that the body needs, and add your own credentials.
//
// # Caching
//
// Cache markers are placed for you. On models that take them, changed
// instructions are appended as system messages, and a new tool is declared as
// deferred and then brought in by a tool addition, so neither costs the cache.
// Set Traits.RedefinesTools to append changed tool definitions too.
//
// # Settings
//
// An effort level or thinking budget is sent as whichever the model takes.
// Without a limit of your own, max_tokens is 16384 on current models. A setting
// that the model would reject is changed or left out, and reported.
//
// # Other platforms
//
// For Vertex AI or Bedrock's InvokeModel, give that platform's anthropic_version
// as an extra field. The body then names no model, and Path does: on Vertex it
// is the part after the project and location. Compatible servers, such as
// llama-server, work under any id.
package anthropic

import (
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/wire"
)

const (
	formatName   = "anthropic"
	maxBodyBytes = 32_000_000
	// Models with no more than smallWindow tokens take fewer images.
	smallWindow, smallWindowImages = 200_000, 100
)

// Model returns the model with the given id, which may be dated or in the form
// that Bedrock or Vertex uses. An unknown id gets cautious traits. For a private
// alias of a known model, look that model up and then change the ID.
func Model(id string) wire.Model {
	return format{id: id, facts: claude.Lookup(id)}.model()
}

func (f format) model() wire.Model {
	facts := f.facts
	traits := facts.Traits()
	traits.CallID = callIDRule
	traits.ToolName = toolNameRule
	if !facts.Has(claude.Modern) {
		traits.ToolName.Max = 64 // the limit of older models and compatible servers
	}
	if facts.Has(claude.SystemMessages) {
		traits.SystemMessages = wire.BeforeReply
		traits.AddsTools, traits.RemovesTools = true, true
	}
	traits.ChangesEffort = facts.Has(claude.EffortMessages)

	images := imageRule()
	if facts.Window <= smallWindow {
		images.MaxCount = smallWindowImages
	}
	traits.Media = []wire.MediaRule{
		images,
		{Types: []string{"application/pdf"}, Schemes: []string{"https", "http"}, InResults: true},
		{Types: []string{"text/*"}, InResults: true},
	}
	traits.MaxMediaBytes = 28_000_000 // the rest is for text
	return wire.Model{
		ID: f.id, Format: f, Unknown: !facts.Listed, Window: facts.Window, MaxBodyBytes: maxBodyBytes,
		Traits: traits, Cache: facts.Cache(), Price: facts.Price,
	}
}

var (
	callIDRule   = wire.NameRule{Extra: "_-"}
	toolNameRule = wire.NameRule{Max: 128, Extra: "_-"}
)

func imageRule() wire.MediaRule {
	return wire.MediaRule{
		Types:     []string{"image/png", "image/jpeg", "image/gif", "image/webp"},
		Schemes:   []string{"https", "http"},
		InResults: true,
		MaxBytes:  5 << 20, MaxPixels: 8000, MaxCount: 600,
		MaxWithLarge: 20, LargePixels: 2000,
	}
}

// format carries the model's facts, so that they outlast a change of its ID.
type format struct {
	id    string
	facts claude.Model
}

func (format) Name() string { return formatName }

func (format) Model(id string) wire.Model { return Model(id) }

func (f format) Stock(render int) wire.Model {
	f.facts = f.facts.At(render)
	return f.model()
}

func (f format) Facts() string { return f.facts.Facts() }

func (f format) Resume(model wire.Model, render int, facts string) wire.Model {
	f.facts = f.facts.Resume(render, facts)
	model.Format = f
	return model
}
