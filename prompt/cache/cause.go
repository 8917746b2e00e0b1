package cache

// A Cause is the diagnosis of a [Break] or of an [Advice]. Later releases may add causes.
type Cause string

// The causes of a break.
const (
	ChangingValue   Cause = "changing_value"   // a clock, counter or id in text that is sent again
	Reordered       Cause = "reordered"        // the same tools, sections or blocks in another order
	Reencoded       Cause = "reencoded"        // the same JSON with other key order, digits or spacing
	MovedInjection  Cause = "moved_injection"  // context beside a turn moved, changed or vanished
	SystemEdited    Cause = "system_edited"    // the system prompt was rendered differently
	HoistedSystem   Cause = "hoisted_system"   // late text was added to the system prompt
	ToolsChanged    Cause = "tools_changed"    // a tool was added, removed or redefined
	Trimmed         Cause = "trimmed"          // old turns, results or media were cut
	SideRequest     Cause = "side_request"     // a request about the conversation has its own tools or system prompt
	SettingChanged  Cause = "setting_changed"  // the model, or another setting in the cache key
	ThinkingDropped Cause = "thinking_dropped" // thinking that was sent before is gone
	HistoryEdited   Cause = "history_edited"   // an earlier message was rewritten or taken back
	NewConversation Cause = "new_conversation" // the two requests share no message
)

// The causes of advice.
const (
	MissingMarker    Cause = "missing_marker"   // much of the prompt has no marker after it
	WastedMarker     Cause = "wasted_marker"    // the last request marked a block that did not last
	DistantMarker    Cause = "distant_marker"   // the entry is further back than the provider looks
	MisplacedMarker  Cause = "misplaced_marker" // on a block that cannot carry one
	TooManyMarkers   Cause = "too_many_markers"
	LifetimeOrder    Cause = "lifetime_order" // a long lifetime follows a short one
	BelowMinimum     Cause = "below_minimum"  // the marked prefix is too short to be cached
	Expired          Cause = "expired"
	ThinkingStripped Cause = "thinking_stripped" // by the provider, whatever the host sends
	HeldByProvider   Cause = "held_by_provider"  // part of the prompt is not in the body
)

// isRespelling reports whether both requests say much the same at a break of this cause.
func (c Cause) isRespelling() bool { return c == ChangingValue || c == Reordered || c == Reencoded }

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
	Trimmed:         "Cut rarely and in large batches, and repeat the same cut in later requests. Keeping the newest N misses on every turn.",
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
