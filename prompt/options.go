package prompt

import (
	"fmt"
	"slices"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/wire"
)

const defaultMaxResultBytes = 1 << 20

// An Option configures a [Compiler]. The zero Option does nothing.
type Option struct{ apply func(*settings) error }

type settings struct {
	params          wire.Params
	tags            []escape.Tag
	maxResultBytes  int
	resultAdvice    escape.Text
	mayLoseThinking bool
	strict          bool
	carry           bool
	keepPartial     bool
	// imported tells of what an imported request lost.
	imported  []wire.Notice
	hostMarks hostMarks
}

func set(f func(*settings)) Option {
	return Option{func(s *settings) error { f(s); return nil }}
}

func invalid(option, remedy, problem string, args ...any) Option {
	return Option{func(*settings) error { return inputerr.New(ErrInvalid, "option "+option, remedy, problem, args...) }}
}

// MaxTokens bounds the length of a reply.
func MaxTokens(n int) Option {
	if n < 0 {
		return invalid("MaxTokens", "use 0 for the default", "%d is negative", n)
	}
	return set(func(s *settings) { s.params.MaxTokens = n })
}

// Stream asks for a streamed reply: see [Request.AcceptStream].
func Stream() Option { return set(func(s *settings) { s.params.Stream = true }) }

// KeepPartialText makes the reply of a stream that was cancelled or broke off hold
// all the text that its deltas showed, and not only the blocks that were complete.
// Store that reply, and the model will see what the user saw. Unfinished calls and
// thinking are still left out.
func KeepPartialText() Option { return set(func(s *settings) { s.keepPartial = true }) }

// Effort asks the model to think, at a level such as "low", "medium" or "high",
// or with "none" not to. A model that takes a token budget gets a budget to match.
func Effort(level string) Option { return set(func(s *settings) { s.params.Thinking.Effort = level }) }

// ThinkingBudget asks the model to think for up to n tokens. A model that takes
// an effort level gets a level to match.
func ThinkingBudget(n int) Option {
	if n < 0 {
		return invalid("ThinkingBudget", "use 0 for the default", "%d is negative", n)
	}
	return set(func(s *settings) { s.params.Thinking.Budget = n })
}

// ShowThinking asks the provider for readable thinking, which most leave out by
// default. It does not switch thinking on: use [Effort] for that.
func ShowThinking() Option { return set(func(s *settings) { s.params.ShowThinking = true }) }

// ToolChoice says whether the model must call a tool. With [wire.ToolsRequired],
// name may name that tool. With any other choice, name must be empty.
func ToolChoice(choice wire.ToolChoice, name string) Option {
	if choice != wire.ToolsRequired && (name != "" || choice != wire.ToolsAuto && choice != wire.ToolsNone) {
		return invalid("ToolChoice", "use a constant of package wire, and a name only with wire.ToolsRequired",
			"%q with the name %q is no choice", string(choice), name)
	}
	return set(func(s *settings) {
		s.params.ToolChoice = choice
		s.params.ToolName = name
	})
}

// Prefill lets a history end with the assistant's words, for the model to
// continue, where the model allows it. Otherwise a closing user turn is added.
func Prefill() Option { return set(func(s *settings) { s.params.Prefill = true }) }

// CacheTTL asks for cache entries that last at least d, or else as long as the
// provider offers. Longer lifetimes cost more to write. Without it, the lifetime is
// the default, or is chosen from [Input].Now.
func CacheTTL(d time.Duration) Option { return set(func(s *settings) { s.params.CacheTTL = d }) }

// CacheKey sets the key by which some providers route a request to its cache. By
// default the key is a digest of the tools and of the sections that are not Live.
func CacheKey(key string) Option { return set(func(s *settings) { s.params.CacheKey = key }) }

// Extra passes further top-level fields to the provider, given as a JSON object
// such as `{"temperature":0.2}`. The fields are merged, object by object, over
// those that other options set. They cannot replace the model, prompt or tools.
func Extra(object string) Option {
	v, err := jsonx.ParseObject(object)
	if err != nil {
		return invalid("Extra", "give the text of a JSON object", "%v", err)
	}
	for _, key := range []string{"model", "messages", "input", "contents", "system", "systemInstruction", "tools", "stream"} {
		if v.Get(key) != "" {
			return invalid("Extra", "use Input, the model or the Stream option", "the compiler writes %q itself", key)
		}
	}
	return set(func(s *settings) { s.params.Extra = string(jsonx.Merge(jsonx.Value(s.params.Extra), jsonx.Repair(v))) })
}

// MaxResultBytes bounds the text of each tool result, escapes and the notice of
// the cut included. The default is 1 MiB. Advice, which may be empty, is added
// to that notice to tell the model what to do instead.
func MaxResultBytes(n int, advice escape.Text) Option {
	if least := layout.MinResultBytes + len(clip.Mend(advice.String())); n < least {
		return invalid("MaxResultBytes", fmt.Sprintf("allow at least %d", least), "%d bytes leave no room for the notice of a cut", n)
	}
	return set(func(s *settings) {
		s.maxResultBytes = n
		s.resultAdvice = advice
	})
}

// Tags reserves the tags of the host's own frames, so that untrusted text cannot
// imitate them. A frame is text inside a tag, as made by [escape.Frame].
//
// The built-in tags of several words are always reserved. [escape.Space] and
// [escape.Attachments] are reserved from their first frame on, which is a cache break
// unless they are listed here.
func Tags(tags ...escape.Tag) Option {
	for _, tag := range tags {
		if err := tag.Validate(); err != nil {
			return invalid("Tags", "rename the frame", "%v", err)
		}
	}
	tags = slices.Clone(tags)
	return set(func(s *settings) { s.tags = slices.Concat(s.tags, tags) })
}

// CarryReplies puts a copy of each reply in its receipt. It is for hosts whose own
// message type drops thinking or rewrites arguments. The copy is sent in place of the
// stored message for as long as both have the same text and calls, in any grouping.
func CarryReplies() Option { return set(func(s *settings) { s.carry = true }) }

// Strict makes Compile return a [*StrictError] for a request that needs a repair or
// breaks the cache, even by a fold or a rebase. Three things pass: a repair that an
// earlier request already had, a changed setting, and a clean-up (see [Input].Now).
func Strict() Option { return set(func(s *settings) { s.strict = true }) }

// fitParams returns the settings as the model can take them.
func (j *job) fitParams() (wire.Params, []wire.Notice) {
	p := j.params
	notices := slices.Clip(j.imported)
	if p.ToolName != "" {
		p.ToolName = legal.Name(p.ToolName, j.plan.Model.Traits.ToolName)
	}
	if p.CacheTTL <= 0 && j.lifetime(j.clock.TTL) != j.lifetime(0) {
		p.CacheTTL = j.clock.TTL
	}
	asked := p.CacheTTL
	ttl, isOffered := fitTTL(asked, j.plan.Model.Cache.Lifetimes)
	p.CacheTTL = ttl
	if !isOffered {
		notices = append(notices, wire.Notice{Level: wire.Advice, Code: wire.ParamChanged,
			Detail: fmt.Sprintf("this model offers no cache lifetime of %v", asked)})
	}
	return p, notices
}

// fitTTL returns the first lifetime that lasts as long as asked, or else the last.
// The default lifetime, which is the first, is given as 0.
func fitTTL(asked time.Duration, lifetimes []wire.Lifetime) (ttl time.Duration, isOffered bool) {
	if asked <= 0 {
		return 0, true
	}
	for i, lifetime := range lifetimes {
		if i > 0 {
			ttl = lifetime.TTL
		}
		if lifetime.TTL >= asked {
			return ttl, true
		}
	}
	return ttl, false
}
