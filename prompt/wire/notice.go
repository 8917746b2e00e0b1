package wire

import "fmt"

// A Notice tells of one thing that was done to a request, or should be.
type Notice struct {
	// Level says how much the notice matters.
	Level Level `json:"level"`
	// Code says what the notice is about. Programs should test Code, not Detail.
	Code Code `json:"code"`
	// Source says whose text is concerned, as in "user", "tool:NAME" or
	// "module:NAME". It may be empty.
	Source string `json:"source,omitempty"`
	// Place is where it happened, as in "history[3]" or "tools", and may be empty.
	Place string `json:"place,omitempty"`
	// Detail is for people. Its wording may change between releases.
	Detail string `json:"detail"`
	// Replayed says that an earlier request of the conversation had this notice
	// too.
	Replayed bool `json:"replayed,omitempty"`
}

func (n Notice) String() string {
	text := fmt.Sprintf("%s %s", n.Level, n.Code)
	if n.Place != "" {
		text += " at " + n.Place
	}
	if n.Source != "" {
		text += " (" + n.Source + ")"
	}
	return text + ": " + n.Detail
}

// A Level says how much a notice matters.
type Level string

// The levels.
const (
	// Info is the expected handling of good input.
	Info Level = "info"
	// Advice points at a cost or a likely mistake. The request is as it was asked for.
	Advice Level = "advice"
	// Repair means that the request differs from what was asked for, or that the
	// provider will refuse it. Strict mode makes it an error.
	Repair Level = "repair"
)

// A Code says what a notice is about. Later releases may add codes.
type Code string

// The codes.
const (
	// MissingResult means that a placeholder answers a call that has no result.
	MissingResult Code = "missing_result"
	// LateResult means that a result came late, and was moved to its call or sent
	// as tagged text.
	LateResult Code = "late_result"
	// DuplicateResult means that a call has several results, and only the last is
	// sent.
	DuplicateResult Code = "duplicate_result"
	// OrphanResult means that a result has no call, and is sent as tagged text.
	OrphanResult Code = "orphan_result"
	// ResultCut means that a result was shortened to a size limit.
	ResultCut Code = "result_cut"
	// BlankDropped means that a blank block or message was left out.
	BlankDropped Code = "blank_dropped"
	// BlockDropped means that a block was left out because the model or the role
	// cannot carry it.
	BlockDropped Code = "block_dropped"
	// UnicodeRepaired means that invalid characters were replaced.
	UnicodeRepaired Code = "unicode_repaired"
	// ArgsRepaired means that a call's arguments were not valid JSON for the
	// provider.
	ArgsRepaired Code = "args_repaired"
	// Renamed means that a call id or a name was rewritten for the provider.
	Renamed Code = "renamed"
	// TagEscaped means that untrusted text imitated a reserved tag, and was
	// escaped.
	TagEscaped Code = "tag_escaped"
	// TurnAdded means that a turn was added where the provider needs one, as to
	// open or close the conversation.
	TurnAdded Code = "turn_added"
	// Reordered means that messages or blocks are not sent in their stored order.
	Reordered Code = "reordered"
	// ThinkingDropped means that thinking was left out of the request.
	ThinkingDropped Code = "thinking_dropped"
	// MediaReplaced means that a placeholder is sent in place of media.
	MediaReplaced Code = "media_replaced"
	// MediaCorrected means that the type or the encoding of media was put right.
	MediaCorrected Code = "media_corrected"
	// MediaMoved means that media was moved to a place where the model takes it.
	MediaMoved Code = "media_moved"
	// ToolDropped means that a tool is not offered to the model.
	ToolDropped Code = "tool_dropped"
	// SchemaChanged means that a JSON Schema was rewritten for the provider.
	SchemaChanged Code = "schema_changed"
	// ParamChanged means that a setting was dropped or replaced.
	ParamChanged Code = "param_changed"
	// Adjusted means that the request was changed because the provider refused an
	// earlier one.
	Adjusted Code = "adjusted"
	// Fallback means that the model lacks a feature, and something else is used
	// instead.
	Fallback Code = "fallback"
	// ModuleFailed means that a module gave no answer, and keeps its last state.
	ModuleFailed Code = "module_failed"
	// NoRoom means that an injection is left out, since the request would not fit the window.
	NoRoom Code = "no_room"
	// StaleSummary means that a message has changed since a summary replaced it.
	StaleSummary Code = "stale_summary"
	// Deferred means that new context waits for the next request.
	Deferred Code = "deferred"
	// VoidReceipt means that a receipt is invalid, so what it records is not
	// repeated.
	VoidReceipt Code = "void_receipt"
	// Pinned means that a changed limit or trait waits for a rebase.
	Pinned Code = "pinned"
	// ToolDrift means that guidance names a tool that is not offered.
	ToolDrift Code = "tool_drift"
	// PileUp means that old injections take up much of the prompt.
	PileUp Code = "pile_up"
	// UnknownModel means that the model is in no table, so its traits are a
	// guess.
	UnknownModel Code = "unknown_model"
	// OtherModel means that a note which another model was shown is carried over,
	// or lost.
	OtherModel Code = "other_model"
	// NotStored means that a replayed request lacks its per-request injections.
	NotStored Code = "not_stored"
	// Reworded means that a replayed request may be worded differently than when it was sent.
	Reworded Code = "reworded"
	// OverWindow means that the request may not fit the model's context window.
	OverWindow Code = "over_window"
	// ServerState means that the request continues a conversation that the
	// provider holds.
	ServerState Code = "server_state"
	// CacheMiss means that a changed setting costs the cache, or that the
	// provider reports a miss.
	CacheMiss Code = "cache_miss"
	// TemplateRewrites means that the model's chat template renders earlier messages
	// anew, so the server's cache is lost although the request extends the last one.
	TemplateRewrites Code = "template_rewrites"
)
