package wire

import "fmt"

// A Notice tells of one thing that was done to a request, or should be.
type Notice struct {
	Level Level `json:"level"`
	Code  Code  `json:"code"`
	// Source is as in [Block], and may be empty.
	Source string `json:"source,omitempty"`
	// Place is where it happened, as in "history[3]" or "tools", and may be empty.
	Place string `json:"place,omitempty"`
	// Detail is for people. Its wording may change between releases.
	Detail string `json:"detail"`
	// Replayed says that an earlier request of the conversation had it too.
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
	MissingResult   Code = "missing_result"   // a stand-in answers a call
	LateResult      Code = "late_result"      // a result was moved to its call, or framed
	DuplicateResult Code = "duplicate_result" // only the last of several is sent
	OrphanResult    Code = "orphan_result"    // a result with no call is framed
	ResultCut       Code = "result_cut"
	BlankDropped    Code = "blank_dropped"
	BlockDropped    Code = "block_dropped" // the target or the role cannot carry it
	UnicodeRepaired Code = "unicode_repaired"
	ArgsRepaired    Code = "args_repaired"
	Renamed         Code = "renamed" // a call id or tool name was made legal
	TagEscaped      Code = "tag_escaped"
	TurnAdded       Code = "turn_added" // an opening or closing user turn
	Reordered       Code = "reordered"
	ThinkingDropped Code = "thinking_dropped"
	MediaReplaced   Code = "media_replaced"
	MediaCorrected  Code = "media_corrected" // its type or encoding was put right
	MediaMoved      Code = "media_moved"
	ToolDropped     Code = "tool_dropped"
	SchemaChanged   Code = "schema_changed"
	ParamChanged    Code = "param_changed" // a setting was dropped or replaced
	Fallback        Code = "fallback"      // the model lacks a feature, and something else stands in
	ModuleFailed    Code = "module_failed"
	Deferred        Code = "deferred" // new context waits for the next request
	VoidReceipt     Code = "void_receipt"
	Pinned          Code = "pinned"     // a changed limit or trait waits for a rebase
	ToolDrift       Code = "tool_drift" // guidance names a tool that is not offered
	PileUp          Code = "pile_up"    // old injections take much of the prompt
	UnknownModel    Code = "unknown_model"
	OtherModel      Code = "other_model" // a note that another model was shown is carried over, or lost
	NotStored       Code = "not_stored"  // a replayed request lacks its per-request injections
	OverWindow      Code = "over_window"
	ServerState     Code = "server_state" // the request continues a conversation that the provider holds
	CacheMiss       Code = "cache_miss"   // a changed setting costs the cache, or the provider says so
)
