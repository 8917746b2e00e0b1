package mcpl

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/jsonx"
)

// The methods that a host calls.
const (
	// MethodBeforeInference asks a server for context before a request to the
	// model.
	MethodBeforeInference = "context/beforeInference"
	// MethodUpdate tells a server what it is granted.
	MethodUpdate = "featureSets/update"

	methodLifecycle = "inference/lifecycle"
)

// HostManifest is the JSON for capabilities.experimental.mcpl in the initialize
// request of a host that supports what this package does.
const HostManifest = `{"version":"0.5","contextHooks":{"beforeInference":true},"inferenceLifecycle":true,"featureSets":true}`

// ids say which inference a message is about.
type ids struct {
	// InferenceID identifies one request to the model.
	InferenceID string `json:"inferenceId"`
	// ConversationID is the host's id for the conversation.
	ConversationID string `json:"conversationId"`
	// TurnIndex counts the user's turns from 0.
	TurnIndex int `json:"turnIndex"`
}

// BeforeInferenceParams are the parameters of [MethodBeforeInference].
type BeforeInferenceParams struct {
	ids
	// UserMessage is nil without [Observe], and when there is no new message.
	UserMessage *string `json:"userMessage"`
	// Model describes the model that will be asked.
	Model ModelInfo `json:"model"`

	// ContextTokens estimates how much of the model's window is in use. It needs
	// [Observe]. Like RecentMessages, it is an extension of MCPL 0.5.
	ContextTokens int `json:"contextTokens,omitempty"`
	// RecentMessages are the last few, oldest first. They need [Policy.RecentMessages].
	RecentMessages []Message `json:"recentMessages,omitempty"`
}

// A Message is the words of one message of the conversation.
type Message struct {
	// Role is "user" or "assistant".
	Role string `json:"role"`
	// Text is what was said, without tool calls and their results.
	Text string `json:"text"`
}

// ModelInfo describes the model that will be asked.
type ModelInfo struct {
	// ID is the provider's id for the model.
	ID string `json:"id"`
	// Vendor names the company that makes the model.
	Vendor string `json:"vendor"`
	// ContextWindow is the size of the model's context in tokens.
	ContextWindow int `json:"contextWindow"`
	// Capabilities lists what the model supports, in the host's own words.
	Capabilities []string `json:"capabilities"`
}

// BeforeInferenceResult is the result of [MethodBeforeInference].
type BeforeInferenceResult struct {
	// FeatureSet names the feature set under which the server answers.
	FeatureSet string `json:"featureSet"`
	// ContextInjections is the context that the server wants added.
	ContextInjections []ContextInjection `json:"contextInjections"`
}

// A ContextInjection is one piece of context from a server.
type ContextInjection struct {
	// Namespace tells apart the things that the server reports on.
	Namespace string `json:"namespace"`
	// Position says where in the request the content goes.
	Position inject.Position `json:"position"`
	// Content is what the model is shown.
	Content Content `json:"content"`
	// Metadata never reaches the model.
	Metadata json.RawMessage `json:"metadata,omitempty"`
}

// Content is a list of blocks. In JSON, a string stands for one text block.
type Content []Block

// UnmarshalJSON reads a string, or an array of at most 256 blocks.
func (c *Content) UnmarshalJSON(data []byte) error {
	switch v := jsonx.Value(data); {
	case v.IsString():
		*c = Content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	case !v.IsArray():
		return errors.New("content is neither a string nor an array of blocks")
	case v.Index(maxItems) != "":
		return fmt.Errorf("content %w: it has over %d blocks", inject.ErrTooLarge, maxItems)
	}
	return json.Unmarshal(data, (*[]Block)(c))
}

// A Block is a piece of [Content].
type Block struct {
	// Type is "text", with Text; "image" or "audio", with Data and MIMEType or
	// with URI; or "resource", with URI.
	Type string `json:"type"`
	// Text is the content of a text block.
	Text string `json:"text,omitempty"`
	// Data is an image or a recording in base64.
	Data string `json:"data,omitempty"`
	// MIMEType is the type of Data, such as "image/png".
	MIMEType string `json:"mimeType,omitempty"`
	// URI locates content that is not in the block.
	URI string `json:"uri,omitempty"`
	// Disposition is "never" or "ref" for a block that the server wants kept out of
	// the prompt. The model is then shown its type, and neither its data nor its URI.
	Disposition string `json:"disposition,omitempty"`
}

// UpdateParams are the parameters of [MethodUpdate].
type UpdateParams struct {
	// EffectiveCapabilities is everything that the server may now do.
	EffectiveCapabilities []Capability `json:"effectiveCapabilities"`
	// DeniedCapabilities were advertised and not granted. They decide nothing.
	DeniedCapabilities []Capability `json:"deniedCapabilities,omitempty"`
	// Enabled, unless it is nil, lists the only feature sets that may be used.
	Enabled []string `json:"enabled,omitzero"`
	// Disabled lists the feature sets that are switched off.
	Disabled []string `json:"disabled,omitempty"`
}

// UpdateResult is the result of [MethodUpdate]. Nothing in it widens a grant.
type UpdateResult struct {
	// Accepted is false if the server will not work under the grant. See
	// [RefusedError].
	Accepted bool `json:"accepted"`
	// Fallback is what a refusing server asks for: "mcp-only" or "close".
	Fallback string `json:"fallback,omitempty"`
	// Reason is a refusing server's own explanation.
	Reason string `json:"reason,omitempty"`
}

// Usage counts the tokens of a completed inference.
type Usage struct {
	// InputTokens is the size of the request.
	InputTokens int `json:"inputTokens"`
	// OutputTokens is the size of the reply.
	OutputTokens int `json:"outputTokens"`
}

const (
	codeFeatureSetDisabled = -32001
	codeCapabilityDenied   = -32002
	codeUnknownFeatureSet  = -32003
)

// An Error is the JSON-RPC error object with which to turn down a server's request.
type Error struct {
	// Code is -32001 for a feature set that is off, -32002 for a denied capability
	// and -32003 for an unknown feature set.
	Code int `json:"code"`
	// Message says why the request is refused.
	Message string `json:"message"`
	// Data names the capability or feature set at fault.
	Data ErrorData `json:"data"`
}

// ErrorData names what an [Error] is about.
type ErrorData struct {
	// Capability is the capability that was denied, if any.
	Capability Capability `json:"capability,omitempty"`
	// FeatureSet is the feature set that the request named, if any.
	FeatureSet string `json:"featureSet,omitempty"`
	// Reason says why a feature set is disabled: "invalid_uses", "disabled",
	// "not_selected" or "capability_denied". It is "declaration_mismatch" if the
	// feature set is enabled and does not list the capability among its uses.
	Reason string `json:"reason,omitempty"`
}

// Error returns the message.
func (e *Error) Error() string { return "mcpl: " + e.Message }

// A RefusedError says that a server will not work under the grant it was offered.
type RefusedError struct {
	// Fallback is what the server asks for: "mcp-only" or "close".
	Fallback string
	// Reason is the server's own text.
	Reason string
}

// Error quotes the server.
func (e *RefusedError) Error() string {
	return fmt.Sprintf("the server refused its grant (fallback %.20q): %.200q", e.Fallback, e.Reason)
}
