package cache

// A Cause is the diagnosis of a [Break] or of an [Advice]. Later releases may add causes.
type Cause string

// The causes of a break.
const (
	// ChangingValue means that a clock, a counter or an id changed in text that
	// is sent again.
	ChangingValue Cause = "changing_value"
	// Reordered means that the same tools, sections or blocks came in another
	// order.
	Reordered Cause = "reordered"
	// Reencoded means that the same JSON came with other key order, digits or
	// spacing.
	Reencoded Cause = "reencoded"
	// MovedInjection means that context beside a turn moved, changed or vanished.
	MovedInjection Cause = "moved_injection"
	// SystemEdited means that the system prompt was rendered differently.
	SystemEdited Cause = "system_edited"
	// HoistedSystem means that text from later in the conversation was added to
	// the system prompt.
	HoistedSystem Cause = "hoisted_system"
	// ToolsChanged means that a tool was added, removed or redefined.
	ToolsChanged Cause = "tools_changed"
	// Trimmed means that old turns, results or media were cut.
	Trimmed Cause = "trimmed"
	// SideRequest means that a request about the conversation, as for a title,
	// has its own tools or system prompt.
	SideRequest Cause = "side_request"
	// SettingChanged means that the model changed, or another setting in the
	// cache key.
	SettingChanged Cause = "setting_changed"
	// ThinkingDropped means that thinking which was sent before is gone.
	ThinkingDropped Cause = "thinking_dropped"
	// HistoryEdited means that an earlier message was rewritten or taken back.
	HistoryEdited Cause = "history_edited"
	// NewConversation means that the two requests share no message.
	NewConversation Cause = "new_conversation"
)

// The causes of advice.
const (
	// MissingMarker means that much of the prompt has no cache marker after it.
	MissingMarker Cause = "missing_marker"
	// WastedMarker means that the last request marked a block which this request
	// does not repeat.
	WastedMarker Cause = "wasted_marker"
	// DistantMarker means that the cache entry is further back from a marker than
	// the provider looks.
	DistantMarker Cause = "distant_marker"
	// MisplacedMarker means that a marker is on a block that cannot carry one.
	MisplacedMarker Cause = "misplaced_marker"
	// TooManyMarkers means that the request has more markers than the provider
	// takes.
	TooManyMarkers Cause = "too_many_markers"
	// LifetimeOrder means that a marker with a long lifetime follows a marker
	// with a short one.
	LifetimeOrder Cause = "lifetime_order"
	// BelowMinimum means that the marked prefix is too short to be cached.
	BelowMinimum Cause = "below_minimum"
	// Expired means that the cache entry timed out before the request was sent.
	Expired Cause = "expired"
	// ThinkingStripped means that the provider removed earlier thinking, whatever
	// the host sent.
	ThinkingStripped Cause = "thinking_stripped"
	// HeldByProvider means that part of the prompt is held by the provider, and
	// is not in the body.
	HeldByProvider Cause = "held_by_provider"
)

// isSuperficial reports whether both requests say much the same at a break of this cause.
func (c Cause) isSuperficial() bool { return c == ChangingValue || c == Reordered || c == Reencoded }

var fixes = map[Cause]string{
	ChangingValue: "Keep clocks, counters and ids out of text that is sent again. " +
		"Put the current value beside the newest turn, and leave it there.",
	Reordered: "Use one fixed order. Sort whatever comes from a map or from concurrent hooks.",
	Reencoded: "Store and resend the JSON as text. " +
		"Decoding it into a map, or keeping it in a JSON column, changes key order, digits and spacing.",
	MovedInjection: "Leave injected text where it was first sent, word for word, and append a new copy when it changes.",
	SystemEdited:   "Keep the system prompt that the conversation began with, also after a restart, and append the change as a message.",
	HoistedSystem:  "Send late instructions where they arise: as a system message there if the model takes one, or else in the user turn.",
	ToolsChanged: "Keep the tool list fixed. " +
		"Append a tool change where the model takes one, or declare the tool from the start with deferred loading.",
	Trimmed: "Cut rarely and in large batches, and repeat the same cut in later requests. " +
		"Keeping the newest N misses on every turn.",
	SideRequest:     "Send the last request unchanged, with its tools and system prompt, and append one instruction.",
	SettingChanged:  "Keep this setting the same for the whole conversation.",
	ThinkingDropped: "Send thinking back exactly as it came, in every later request.",
	HistoryEdited:   "Resend earlier messages exactly, and append corrections. After a deliberate edit or rewind this is paid once.",
	NewConversation: "Nothing, if this is another conversation or a deliberate summary.",

	MissingMarker:    "Put a cache marker on the last block that the next request will also have.",
	WastedMarker:     "Put the marker on the last block that lasts, before any text that is meant for one request.",
	DistantMarker:    "Keep a marker where the previous request had its last, as well as the one at the end.",
	MisplacedMarker:  "Move the marker to the nearest earlier text, call or result.",
	TooManyMarkers:   "Remove the markers of older turns.",
	LifetimeOrder:    "Give the longer lifetime to the earlier markers.",
	BelowMinimum:     "Nothing: caching starts when the prefix is long enough.",
	Expired:          "Ask for a longer lifetime if such pauses are common.",
	ThinkingStripped: "Keep a marker on the last user message, or use a model that keeps its thinking.",
	HeldByProvider:   "Use the provider's own usage figures for this request.",
}
