package openai

import (
	"cmp"
	"strings"

	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/openai/internal/chat"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
)

// A Dialect says how a server that copies Chat Completions differs from OpenAI.
// Write a Dialect for a server that has no constructor in this package. The
// compiler repairs what the Dialect says is refused, and Check reports it.
//
// The zero Dialect describes a lenient server with a text-only model.
type Dialect struct {
	// Name becomes the model's Server, so that the server's reasoning goes to no
	// other server.
	Name string
	// Path is where the server takes requests. The default is "/v1/chat/completions".
	Path string
	// Traits says what the server's models support. A zero CallID or ToolName
	// means OpenAI's rule.
	Traits wire.Traits
	// Cache describes the server's prefix cache.
	Cache wire.CacheRules
	// Schemas names the rules that tools' schemas must keep.
	Schemas SchemaRules
	// NoOutputSchema says that the server has JSON mode, but takes no schema for a
	// reply. The schema of typed output then goes in the system prompt.
	NoOutputSchema bool

	// ThinkingOn is a JSON object of the top-level fields that ask for reasoning.
	// The string "$effort" in it stands for the effort. The default is
	// {"reasoning_effort":"$effort"}.
	ThinkingOn string
	// ThinkingOff is a JSON object of the top-level fields that turn reasoning off.
	// The default is ThinkingOn with the effort "none".
	ThinkingOff string
	// Efforts lists the efforts that the server takes, lowest first. Another effort
	// becomes the nearest of them. If Efforts is empty, any effort is passed on.
	Efforts []string
	// NeedsReasoning says that a message with calls is refused unless it has
	// reasoning_content. An empty reasoning_content is added where the history
	// has none.
	NeedsReasoning bool
	// NoForcedTools says that a tool_choice which forces a call is refused while
	// the model reasons.
	NoForcedTools bool
	// NoDeveloper says that the developer role is refused, so system is sent instead.
	NoDeveloper bool

	// Refused lists the top-level fields that the server refuses, which are left out.
	Refused []string
	// Renamed maps top-level fields to the names that the server has for them.
	Renamed map[string]string
	// RefusedInMessages lists the fields that the server refuses in any message but
	// a tool's, which are left out.
	RefusedInMessages []string
}

// SchemaRules name what a server requires of the JSON Schema of a tool.
type SchemaRules string

// The rules.
const (
	// SchemasAny accepts any schema of an object.
	SchemasAny SchemaRules = ""
	// SchemasOpenAI applies the rules of OpenAI's own API.
	SchemasOpenAI SchemaRules = "openai"
	// SchemasClaude applies Anthropic's rules, for a gateway to Claude.
	SchemasClaude SchemaRules = "claude"
	// SchemasGemini applies Google's rules, for a gateway to Gemini.
	SchemasGemini SchemaRules = "gemini"
	// SchemasKimi applies the rules of Moonshot AI's validator.
	SchemasKimi SchemaRules = "kimi"
)

var schemaRules = map[SchemaRules]*schema.Provider{
	SchemasOpenAI: &schema.OpenAI, SchemasClaude: &schema.Claude, SchemasGemini: &schema.Gemini, SchemasKimi: &schema.Kimi,
}

// Model returns a model that the server serves through Chat Completions. If the
// id names open weights whose chat template has known needs, such as Qwen's or
// Mistral's, the model's traits meet those too.
func (d Dialect) Model(id string) wire.Model {
	s := servers.Server{
		Name: cmp.Or(d.Name, "compatible"), Path: d.Path, Traits: d.Traits, Cache: d.Cache,
		Schemas: schemaRules[d.Schemas], NoOutputSchema: d.NoOutputSchema,
		ThinkingOn: d.ThinkingOn, ThinkingOff: d.ThinkingOff, Efforts: gpt.Efforts(strings.Join(d.Efforts, " ")),
		NeedsReasoning: d.NeedsReasoning, NoForcedTools: d.NoForcedTools, NoDeveloper: d.NoDeveloper,
		Refused: d.Refused, Renamed: d.Renamed, RefusedInMessages: d.RefusedInMessages,
	}.Clone()
	return chat.Model(servers.Lookup(id, &s))
}
