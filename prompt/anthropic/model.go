// Package anthropic is the wire format of Anthropic's Messages API.
//
//	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
//
// Post a request's Body to its Path with its Header, which holds the API version
// and the beta flags that the body needs, and add your own credentials.
//
// # Caching
//
// Cache markers are placed for you. On models that support it, changed
// instructions are appended as system messages, and a new tool is declared as
// deferred and then brought in by a tool addition. Neither change breaks the
// cache. Set Traits.RedefinesTools to append changed tool definitions too.
//
// # Settings
//
// An effort level or thinking budget is sent as whichever the model takes.
// Without a limit of your own, max_tokens is 16384 on current models. A setting
// that the model would reject is changed or left out, and reported.
//
// # Replies
//
// Reply.Extra holds the members of a reply that have no neutral form, such as
// stop_details after a refusal, container, and context_management.
//
// # Compaction
//
// To have the provider summarise a conversation, compile one request with the extra
// field {"compaction":{"type":"summarize"}} and store the reply like any other.
// Later requests open with its signed summary and leave out the messages that it
// covers, and the report declares a fold. A compaction at a threshold, which
// context_management asks for, stays where it is.
//
// # Other platforms
//
// Use [Vertex], [Bedrock] or [Foundry] in place of [Model]. Compatible servers,
// such as llama-server, work with Model under any id.
package anthropic

import (
	"cmp"

	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

const formatName = "anthropic"

// Model returns the model with the given id on Anthropic's own API, or on a
// server that takes the same requests. The id may be dated or in the form that
// Bedrock or Vertex uses. An id that is newer than any known model of its
// family is treated like the newest, and any other unknown id gets cautious
// traits. For a private alias of a known model, look that model up and then
// change the ID.
func Model(id string) wire.Model { return format{}.Model(id) }

// Vertex returns the model with the given id on Google's Vertex AI. A request's
// Path is the part that follows "/v1/projects/PROJECT/locations/LOCATION".
// Media must be given as data, not by URL.
func Vertex(id string) wire.Model { return format{platform: vertex}.Model(id) }

// Bedrock returns the model with the given id, inference profile or ARN on Amazon
// Bedrock's InvokeModel. Media must be given as data, not by URL, and a change of
// tools rewrites the prefix. For Bedrock's Converse API, see package bedrock.
func Bedrock(id string) wire.Model { return format{platform: bedrock}.Model(id) }

// Foundry returns the model with the given id on Microsoft Foundry. If your
// deployment has another name, set the ID to that name afterwards. System messages
// and tool changes inside a conversation are off, since sources differ on whether
// Foundry takes them. They are sent if Traits asks for them.
func Foundry(id string) wire.Model { return format{platform: foundry}.Model(id) }

// WithAPIVersion returns model with its requests under another version of the API,
// in place of "2023-06-01" or the platform's equivalent. From "2026-10-21" on, the
// API refuses temperature, top_p and top_k, so they are left out and reported.
// A model of another package is returned unchanged.
func WithAPIVersion(model wire.Model, version string) wire.Model {
	if f, ours := model.Format.(format); ours {
		f.version = version
		model.Format = f
	}
	return model
}

// format carries the model's facts, so that they outlast a change of its ID.
type format struct {
	codec.Plain
	id       string
	facts    claude.Model
	platform platform
	// version is the API version that the host chose, if any.
	version string
}

var _ codec.Builtin = format{}

func (format) Name() string { return formatName }

func (f format) Model(id string) wire.Model {
	f.id = id
	f.facts = claude.Lookup(id)
	// The official SDKs send an ordinary body on to Bedrock or Vertex, so an id in
	// the form of either gets that platform's limits.
	host := cmp.Or(f.platform, platformOfID(f.id))
	price := f.facts.Price
	if host == bedrock {
		price = f.facts.PriceOnBedrock(id)
	}
	return wire.Model{
		ID:           f.id,
		Format:       f,
		Unknown:      !f.facts.Listed,
		Window:       f.facts.Window,
		MaxBodyBytes: host.maxBodyBytes(),
		Traits:       host.restrict(f.traits(), f.facts),
		Cache:        f.facts.Cache(),
		Price:        price,
	}
}

var (
	callIDRule   = wire.NameRule{Extra: "_-"}
	toolNameRule = wire.NameRule{Max: 128, Extra: "_-"}
)

// traits returns the model's traits on Anthropic's own API.
func (f format) traits() wire.Traits {
	traits := f.facts.Traits()
	traits.CallID = callIDRule
	traits.ToolName = toolNameRule
	if !f.facts.Has(claude.Modern) {
		traits.ToolName.Max = 64 // the limit of older models and compatible servers
	}
	if f.facts.Has(claude.SystemMessages) {
		traits.SystemMessages = wire.BeforeReply
		traits.ExpiresSystem = true
		traits.AddsTools = true
		traits.RemovesTools = true
	}
	traits.SearchesTools = f.facts.Has(claude.Modern)
	traits.ChangesEffort = f.facts.Has(claude.EffortMessages)

	traits.Media = []wire.MediaRule{
		f.imageRule(!f.facts.Known()),
		{Types: []string{"application/pdf"}, Schemes: []string{"https", "http"}, InResults: true},
		{Types: []string{"text/*"}, InResults: true},
	}
	traits.MaxMediaBytes = direct.maxMediaBytes()
	return traits
}

const (
	maxImages = 600
	// smallImageBytes is the size of the largest image, in base64, on Bedrock and Vertex.
	smallImageBytes = 5 << 20
)

// imageRule returns the limits on images. Small holds each to smallImageBytes.
func (f format) imageRule(small bool) wire.MediaRule {
	rule := wire.MediaRule{
		Types:     []string{"image/png", "image/jpeg", "image/gif", "image/webp"},
		Schemes:   []string{"https", "http"},
		InResults: true,
		MaxBytes:  10 << 20, MaxPixels: 8000, MaxCount: maxImages,
		MaxWithLarge: 20, LargePixels: 2000,
	}
	if f.facts.Window <= 200_000 {
		rule.MaxCount = 100
	}
	if small {
		rule.MaxBytes = smallImageBytes
	}
	return rule
}
