// Package servers holds what is known of the servers that speak OpenAI's
// formats, and of the models that they serve. A server's quirks are fields of
// its row, so no other code asks which server it has.
package servers

import (
	"maps"
	"regexp"
	"slices"

	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// A Server is one row of the table. The zero Server is lenient.
type Server struct {
	// These mean what they do in openai.Dialect.
	Name, Path                 string
	Traits                     wire.Traits
	Cache                      wire.CacheRules
	Schemas                    *schema.Provider // nil for any
	ThinkingOn, ThinkingOff    string
	Efforts                    gpt.Efforts
	Refused, RefusedInMessages []string
	Renamed                    map[string]string
	NoOutputSchema             bool
	NeedsReasoning             bool
	NoForcedTools              bool
	NoDeveloper                bool

	// Settings.
	ThinkingBudget    string // is like ThinkingOn, for a number of tokens: "$budget"
	HidesReasoning    bool   // returns none in Chat Completions
	EncryptsReasoning bool   // returns it encrypted in Responses, if asked to
	NoOutputWithTools bool   // takes a schema for the reply only without tools
	AnySampling       bool   // has no upper limit on the temperature
	IgnoresToolChoice bool
	ModelOptional     bool
	RoutesByKey       bool // sends the requests with one prompt_cache_key to one cache
	NeedsKey          bool // and caches little without a key

	// Messages.
	LikeOpenAI      bool // is OpenAI, or is held to its rules for want of others
	HostIsSystem    bool // the host speaks as system, although developer may be taken
	SystemFirst     bool // takes a system message nowhere else
	NoSystemAfter   bool // takes none after a reply or a result
	PrefixFlag      bool // continues a last reply only if that has "prefix":true
	AllReasoning    bool // needs reasoning_content on every reply, once there are tools
	PairsByPosition bool // takes nothing between a call and its output in Responses
	ParsesArguments bool // refuses a call whose arguments are not JSON
	EmptyLists      bool // takes an empty list of parts or of calls
	ChecksCallIDs   bool // is known to enforce Traits.CallID

	// Parts of a message.
	AnyPart      bool // takes the parts of other formats too
	ClosedMedia  bool // is known to refuse the images and documents that Traits.Media lacks
	DocumentURLs bool // writes documents and recordings as Mistral does
	CacheControl bool // writes cache markers as Anthropic does

	// Open weights.
	RunsTemplate bool // renders the weights' own chat template, and takes chat_template_kwargs
	OwnTemplates bool // is known to render them in a way of its own
	AnySwitch    bool // passes chat_template_kwargs to any template without harm

	// ids matches the ids that only this server uses. Open weights go by similar
	// names on many servers ("mistralai/Mistral-7B", "openai/gpt-oss-20b").
	ids *regexp.Regexp
	// sharedIDs says that similar servers take those ids too, so they name no issuer.
	sharedIDs bool
	// pathByID says that the ids tell the path too. Other servers' ids are also
	// served by gateways, which have the usual path.
	pathByID bool
	// cutsPrompt becomes the model's CutsPrompt.
	cutsPrompt bool
	// gateway says that an id names the model's maker, as in "anthropic/claude-opus-5".
	gateway bool
	// domains are where the server is hosted.
	domains []string
	// listings describes models. The first that matches an id applies.
	listings []listing
	// useTable takes a model's facts from its maker's table, where there is one.
	useTable func(*Target)
}

// A listing holds the facts in which a server's models differ.
type listing struct {
	ids           *regexp.Regexp
	reasoning     Reasoning
	efforts       gpt.Efforts
	noEffort      bool
	fixedSampling bool
	// These add to the server's.
	media                      []wire.MediaRule
	refused, refusedInMessages []string
}

// Reasoning says when a model reasons.
type Reasoning int

// The choices.
const (
	ByDefault Reasoning = iota // unless the request turns it off
	IfAsked
	Never
	Always // and a request that turns it off is refused
)

// Refuses reports whether the server refuses a top-level member in Chat Completions.
func (s *Server) Refuses(member string) bool { return slices.Contains(s.Refused, member) }

// Clone returns a copy that shares nothing with s that a host could change.
func (s Server) Clone() Server {
	s.Traits.Media = slices.Clone(s.Traits.Media)
	for i := range s.Traits.Media {
		rule := &s.Traits.Media[i]
		rule.Types = slices.Clone(rule.Types)
		rule.Schemes = slices.Clone(rule.Schemes)
	}
	s.Cache.Lifetimes = slices.Clone(s.Cache.Lifetimes)
	s.Refused = slices.Clone(s.Refused)
	s.RefusedInMessages = slices.Clone(s.RefusedInMessages)
	s.Renamed = maps.Clone(s.Renamed)
	return s
}
