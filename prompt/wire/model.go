package wire

import (
	"strings"
	"time"
)

// A Model is the target of a request. It is plain data: take a Model from a
// provider's package, and change any field that you know better.
type Model struct {
	// ID is the provider's name for the model, which is sent with each request.
	ID string
	// Format encodes the model's requests and decodes its replies.
	Format Format
	// Server names a compatible server that is not the format's own provider, as
	// in "deepseek". Thinking and other opaque data do not pass between servers.
	Server string
	// Unknown says that ID is in no table, so the other fields are a cautious
	// guess. The report of a conversation's first request says so unless Unknown
	// is cleared.
	Unknown bool
	// Window is the most tokens that a request may hold, or 0 if unknown.
	Window int
	// CutsPrompt says that the server shortens a prompt that is too long, and tells
	// no one. A reply whose count of tokens shows this has [StopPromptCut].
	CutsPrompt bool
	// MaxBodyBytes is the size of the largest body, or 0 if unknown.
	MaxBodyBytes int

	// Traits says what the model supports.
	Traits Traits
	// Cache describes the provider's prompt cache.
	Cache CacheRules
	// Price is the list price. Set it to what you pay.
	Price Price
}

// Issuer names the provider of this model's replies, as history.Message.Issuer
// does.
func (m Model) Issuer() string {
	if m.Server == "" {
		return m.Format.Name()
	}
	return m.Format.Name() + "/" + m.Server
}

// Traits are the facts about a model that shape its prompt. A conversation
// keeps the traits that it began with, so a newer model table cannot break its
// cache. It takes new traits at a rebase, when its prefix is written anew. The
// zero Traits describe a text-only model with no optional feature.
type Traits struct {
	// SystemMessages says where a system message may stand in a conversation.
	SystemMessages Placement `json:"system_messages,omitempty"`
	// ExpiresSystem says that a system message can have [Message.Expires] set.
	ExpiresSystem bool `json:"expires_system,omitempty"`

	// AddsTools says that the addition of a tool can be appended to a
	// conversation.
	AddsTools bool `json:"adds_tools,omitempty"`
	// RemovesTools says that the removal of a tool, or its return, can be
	// appended.
	RemovesTools bool `json:"removes_tools,omitempty"`
	// RedefinesTools says that a changed definition of a tool can be appended.
	RedefinesTools bool `json:"redefines_tools,omitempty"`
	// SearchesTools says that the provider can search among deferred tools. Only
	// stet's own formats use it.
	SearchesTools bool `json:"searches_tools,omitempty"`
	// ChangesEffort says that a change of reasoning effort can be appended.
	ChangesEffort bool `json:"changes_effort,omitempty"`

	// BindsThinking says that thinking is tied to the prefix: the provider
	// refuses the thinking once anything before it has changed.
	BindsThinking bool `json:"binds_thinking,omitempty"`
	// TrailingThinking says that thinking may be the last block of a reply.
	TrailingThinking bool `json:"trailing_thinking,omitempty"`
	// SharedIssuer says that unrelated models have the same [Model.Issuer].
	// Thinking and other Raw data then return only to the model that wrote them.
	SharedIssuer bool `json:"shared_issuer,omitempty"`

	// RepeatsRequest says that the provider continues a paused reply only from
	// the very request that began it. Per-request blocks then stay in place until
	// the reply ends.
	RepeatsRequest bool `json:"repeats_request,omitempty"`

	// AnyFirst says that a conversation need not open with the user.
	AnyFirst bool `json:"any_first,omitempty"`
	// Prefill says that a request may end with the assistant.
	Prefill bool `json:"prefill,omitempty"`
	// Alternate says that neighbouring messages of one role must be merged.
	Alternate bool `json:"alternate,omitempty"`
	// AfterResults says where text goes that would directly follow tool results.
	AfterResults AfterResults `json:"after_results,omitempty"`

	// ErrorFlag says that a result can be marked as an error. Otherwise its text says so.
	ErrorFlag bool `json:"error_flag,omitempty"`
	// NeedsTool says that a request which holds calls must declare a tool.
	NeedsTool bool `json:"needs_tool,omitempty"`
	// MaxTools is the most tools in a request, or 0 for any number.
	MaxTools int `json:"max_tools,omitempty"`
	// MaxCalls is the most calls in one message, or 0 for any number. A reply with
	// more is sent as several, each followed by its results.
	MaxCalls int `json:"max_calls,omitempty"`
	// CallIDForm is the form of call id that the model was trained on, if it
	// depends on a form. "{name}" stands for the tool's name and "{n}" for a
	// count. Calls that another model made, and repeated ids, are sent in this
	// form.
	CallIDForm string `json:"call_id_form,omitempty"`
	// RepeatedIDs says that a call may have the id of a call in an earlier turn.
	RepeatedIDs bool `json:"repeated_ids,omitempty"`
	// CallID says which call ids the provider accepts.
	CallID NameRule `json:"call_id,omitzero"`
	// ToolName says which tool names the provider accepts.
	ToolName NameRule `json:"tool_name,omitzero"`

	// Media lists what the model takes. The first rule for a type applies. Media
	// that has no rule, or breaks its rule, is replaced by a placeholder.
	Media []MediaRule `json:"media,omitempty"`
	// MaxMediaBytes bounds all media of a request, in base64. Zero is no limit.
	MaxMediaBytes int `json:"max_media_bytes,omitempty"`
}

// A Placement says where a model takes system messages.
type Placement string

// The placements.
const (
	// Nowhere is for a model that takes no system message in a conversation.
	Nowhere Placement = ""
	// Anywhere is any place except between a call and its result.
	Anywhere Placement = "anywhere"
	// BeforeReply is after a user message, and either last or directly before a reply.
	BeforeReply Placement = "before_reply"
)

// AfterResults says what a model takes directly after tool results.
type AfterResults string

// The choices.
const (
	// TextFollows is for a model that takes any text there.
	TextFollows AfterResults = ""
	// TextJoined is for a chat template that starts a new turn at any user message,
	// and drops the reasoning of the tool loop. Injected text joins the last
	// result, and so does injected media if results take every kind. A user's own
	// words still follow the results.
	TextJoined AfterResults = "joined"
	// TextAfterReply is for a model that takes nothing but a reply there. Injected
	// text joins the last result, and a short reply goes before anything else.
	TextAfterReply AfterResults = "after_reply"
)

// A NameRule says which ids or names are valid: those made of ASCII letters and
// digits, and the characters of Extra. The zero NameRule allows anything but
// the empty string.
type NameRule struct {
	// Max is the greatest length in bytes, or 0 for any length.
	Max int `json:"max,omitempty"`
	// Exact requires exactly Max bytes.
	Exact bool `json:"exact,omitempty"`
	// Extra lists the characters that are allowed besides letters and digits.
	Extra string `json:"extra,omitempty"`
	// AnyChar lifts the limit on characters.
	AnyChar bool `json:"any_char,omitempty"`
	// LetterFirst requires a letter or an underscore first.
	LetterFirst bool `json:"letter_first,omitempty"`
}

// Allows reports whether name is valid under the rule.
func (r NameRule) Allows(name string) bool {
	if name == "" || r.Max > 0 && (len(name) > r.Max || r.Exact && len(name) != r.Max) {
		return false
	}
	if r.AnyChar || r == (NameRule{}) {
		return true
	}
	for i := range len(name) {
		c := name[i]
		if (c|0x20)-'a' > 'z'-'a' && c-'0' > 9 && strings.IndexByte(r.Extra, c) < 0 {
			return false
		}
	}
	return !r.LetterFirst || name[0] == '_' || (name[0]|0x20)-'a' <= 'z'-'a'
}

// A MediaRule describes one family of media. A limit of 0 is no limit.
type MediaRule struct {
	// Types lists MIME types, or families such as "audio/*". Media known only by
	// its family matches any type of that family.
	Types []string `json:"types"`
	// Schemes lists the URL schemes that the provider fetches, such as "https".
	Schemes []string `json:"schemes,omitempty"`
	// InResults says that the media may be part of a tool result. If not, a
	// result's media follows the results, labelled.
	InResults bool `json:"in_results,omitempty"`
	// InReplies says that the media may be part of an assistant message.
	InReplies bool `json:"in_replies,omitempty"`

	// MaxBytes bounds one item, in base64.
	MaxBytes int `json:"max_bytes,omitempty"`
	// MaxPixels bounds the longer side of an image.
	MaxPixels int `json:"max_pixels,omitempty"`
	// MaxCount bounds the items in one request.
	MaxCount int `json:"max_count,omitempty"`
	// MaxWithLarge replaces MaxCount while any image is longer than LargePixels.
	MaxWithLarge int `json:"max_with_large,omitempty"`
	// LargePixels is the length of a side above which an image counts as large.
	LargePixels int `json:"large_pixels,omitempty"`
}

// CacheRules describe a provider's prefix cache. Prices are multiples of the
// price of an uncached input token. The zero value is no cache.
type CacheRules struct {
	// Markers is how many explicit markers take effect in one request.
	Markers int
	// Automatic says that the provider caches without markers.
	Automatic bool
	// LookBack is how many positions before a marker are searched for an entry.
	LookBack int
	// MinTokens is the shortest prefix that is cached.
	MinTokens int
	// Step is the multiple of tokens to which a read is rounded down, or 0.
	Step int
	// ReadPrice is the price of a token that is read from the cache.
	ReadPrice float64
	// StripsThinking says that the provider takes earlier thinking out of the
	// prompt once a plain user message follows it.
	StripsThinking bool
	// LateInstructions says that top-level instructions are rendered after the
	// conversation, and are never cached.
	LateInstructions bool
	// Lifetimes lists the choices, shortest first. The first is the default.
	Lifetimes []Lifetime
}

// Lifetime returns the shortest lifetime that lasts for ttl, or else the longest.
// Its WritePrice is at least 1, also where there is no cache.
func (c CacheRules) Lifetime(ttl time.Duration) Lifetime {
	var chosen Lifetime
	for _, chosen = range c.Lifetimes {
		if chosen.TTL >= ttl {
			break
		}
	}
	chosen.WritePrice = max(chosen.WritePrice, 1)
	return chosen
}

// A Lifetime is how long a cache entry lasts, and the price of writing it.
type Lifetime struct {
	// TTL is how long an unused entry lasts.
	TTL time.Duration
	// WritePrice is the price of a written token, as a multiple of the uncached
	// price.
	WritePrice float64
}
