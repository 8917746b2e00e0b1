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
	MethodBeforeInference = "context/beforeInference"
	MethodUpdate          = "featureSets/update"
	MethodLifecycle       = "inference/lifecycle" // a notification
)

// HostManifest is the JSON for capabilities.experimental.mcpl in the initialize
// request of a host that supports what this package does.
const HostManifest = `{"version":"0.5","contextHooks":{"beforeInference":true},"inferenceLifecycle":true,"featureSets":true}`

// IDs say which inference a message is about.
type IDs struct {
	InferenceID    string `json:"inferenceId"`
	ConversationID string `json:"conversationId"`
	TurnIndex      int    `json:"turnIndex"`
}

// BeforeInferenceParams are the parameters of [MethodBeforeInference].
type BeforeInferenceParams struct {
	IDs
	// UserMessage is nil without [Observe], and when there is no new message.
	UserMessage *string   `json:"userMessage"`
	Model       ModelInfo `json:"model"`
}

// ModelInfo describes the model that will be asked.
type ModelInfo struct {
	ID            string   `json:"id"`
	Vendor        string   `json:"vendor"`
	ContextWindow int      `json:"contextWindow"`
	Capabilities  []string `json:"capabilities"`
}

// BeforeInferenceResult is the result of [MethodBeforeInference].
type BeforeInferenceResult struct {
	FeatureSet        string             `json:"featureSet"`
	ContextInjections []ContextInjection `json:"contextInjections"`
}

// A ContextInjection is one piece of context from a server.
type ContextInjection struct {
	Namespace string          `json:"namespace"`
	Position  inject.Position `json:"position"`
	Content   Content         `json:"content"`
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
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	Data     string `json:"data,omitempty"` // base64
	MIMEType string `json:"mimeType,omitempty"`
	URI      string `json:"uri,omitempty"`
	// Disposition is "never" or "ref" for a block that the server wants kept out of
	// the prompt. The model is then shown its type, and neither its data nor its URI.
	Disposition string `json:"disposition,omitempty"`
}

// UpdateParams are the parameters of [MethodUpdate].
type UpdateParams struct {
	EffectiveCapabilities Grant `json:"effectiveCapabilities"`
	// DeniedCapabilities were advertised and not granted. They decide nothing.
	DeniedCapabilities []Capability `json:"deniedCapabilities,omitempty"`
	// Enabled, unless it is nil, lists the only feature sets that may be used.
	Enabled  []string `json:"enabled,omitzero"`
	Disabled []string `json:"disabled,omitempty"`
}

// UpdateResult is the result of [MethodUpdate]. Nothing in it widens a grant.
type UpdateResult struct {
	Accepted bool `json:"accepted"`
	// Fallback and Reason come with a refusal. See [RefusedError].
	Fallback string `json:"fallback,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// LifecycleParams are the parameters of [MethodLifecycle]. They hold no content.
type LifecycleParams struct {
	IDs
	Phase Phase `json:"phase"`
	Usage Usage `json:"usage,omitzero"`
}

// A Phase is how far an inference has come.
type Phase string

// An inference has started, and then reaches one of the other phases.
const (
	Started   Phase = "started"
	Completed Phase = "completed"
	Aborted   Phase = "aborted"
	Failed    Phase = "failed"
)

// Usage counts the tokens of a completed inference.
type Usage struct {
	InputTokens  int `json:"inputTokens"`
	OutputTokens int `json:"outputTokens"`
}

// The codes of an [Error].
const (
	CodeFeatureSetDisabled = -32001
	CodeCapabilityDenied   = -32002
	CodeUnknownFeatureSet  = -32003
)

// An Error is the JSON-RPC error object with which to turn down a server's request.
type Error struct {
	Code    int       `json:"code"`
	Message string    `json:"message"`
	Data    ErrorData `json:"data"`
}

// ErrorData names what an [Error] is about.
type ErrorData struct {
	Capability Capability `json:"capability,omitempty"`
	FeatureSet string     `json:"featureSet,omitempty"`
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
