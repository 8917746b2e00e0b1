package prompt

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/ptr"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/wire"
)

// An Option configures a [Compiler]. The zero Option does nothing.
type Option struct{ apply func(*Compiler) error }

func set(f func(*Compiler)) Option {
	return Option{func(c *Compiler) error { f(c); return nil }}
}

func invalid(option, remedy, problem string, args ...any) Option {
	return Option{func(*Compiler) error { return inputerr.New(ErrInvalid, "option "+option, remedy, problem, args...) }}
}

// MaxTokens bounds the length of a reply.
func MaxTokens(n int) Option {
	if n < 0 {
		return invalid("MaxTokens", "use 0 for the default", "%d is negative", n)
	}
	return set(func(c *Compiler) { c.settings.Params.MaxTokens = n })
}

// Temperature sets how freely the model samples its words. Claude takes 0 to 1, and
// most others 0 to 2. A value that the model would refuse is changed or left out, and
// reported, as are those of [TopP] and [StopSequences].
func Temperature(t float64) Option {
	if !(t >= 0 && t <= math.MaxFloat64) {
		return invalid("Temperature", "use a number from 0 up", "%v is no temperature", t)
	}
	return set(func(c *Compiler) { c.settings.Params.Temperature = jsonNumber(t) })
}

// TopP lets the model sample only from the likeliest tokens whose chances add up to p.
func TopP(p float64) Option {
	if !(p >= 0 && p <= 1) {
		return invalid("TopP", "use a number from 0 to 1", "%v is no probability", p)
	}
	return set(func(c *Compiler) { c.settings.Params.TopP = jsonNumber(p) })
}

func jsonNumber(n float64) json.Number { return json.Number(strconv.FormatFloat(n, 'g', -1, 64)) }

// StopSequences ends a reply where the model writes one of the given texts.
func StopSequences(sequences ...string) Option {
	if slices.Contains(sequences, "") {
		return invalid("StopSequences", "leave it out", "a sequence is empty")
	}
	sequences = slices.Clone(sequences)
	return set(func(c *Compiler) { c.settings.Params.StopSequences = sequences })
}

// Stream asks for a streamed reply: see [Request.AcceptStream].
func Stream() Option { return set(func(c *Compiler) { c.settings.Params.Stream = true }) }

// KeepPartialText makes the reply of a stream that was cancelled or broke off hold
// all the text that its deltas showed, and not only the blocks that were complete.
// Store that reply, and the model will see what the user saw. Unfinished calls and
// thinking are still left out.
func KeepPartialText() Option { return set(func(c *Compiler) { c.keepPartial = true }) }

// Effort asks the model to think, at a level such as "low", "medium" or "high",
// or with "none" not to. A model that takes a token budget gets a budget to match.
func Effort(level string) Option {
	return set(func(c *Compiler) { c.settings.Params.Thinking.Effort = level })
}

// ThinkingBudget asks the model to think for up to n tokens. A model that takes
// an effort level gets a level to match.
func ThinkingBudget(n int) Option {
	if n < 0 {
		return invalid("ThinkingBudget", "use 0 for the default", "%d is negative", n)
	}
	return set(func(c *Compiler) { c.settings.Params.Thinking.Budget = n })
}

// ShowThinking asks the provider for readable thinking, which most leave out by
// default. It does not switch thinking on: use [Effort] for that.
func ShowThinking() Option { return set(func(c *Compiler) { c.settings.Params.ShowThinking = true }) }

// ToolChoice says whether the model must call a tool. With [wire.ToolsRequired],
// name may name that tool. With any other choice, name must be empty.
func ToolChoice(choice wire.ToolChoice, name string) Option {
	if choice != wire.ToolsRequired && (name != "" || choice != wire.ToolsAuto && choice != wire.ToolsNone) {
		return invalid("ToolChoice", "use a constant of package wire, and a name only with wire.ToolsRequired",
			"%q with the name %q is no choice", string(choice), name)
	}
	return set(func(c *Compiler) {
		c.settings.Params.ToolChoice = choice
		c.settings.Params.ToolName = name
	})
}

// Prefill lets a history end with the assistant's words, for the model to
// continue, where the model allows it. Otherwise a closing user turn is added.
func Prefill() Option { return set(func(c *Compiler) { c.settings.Params.Prefill = true }) }

// CacheTTL asks for cache entries that last at least d, or else as long as the
// provider offers. Longer lifetimes cost more to write. Without it, the lifetime is
// the default, or is chosen from [Input].Now.
func CacheTTL(d time.Duration) Option {
	return set(func(c *Compiler) { c.settings.Params.CacheTTL = d })
}

// CacheKey sets the key by which some providers route a request to its cache. By
// default the key is a digest of the tools and of the sections that are not Live.
func CacheKey(key string) Option { return set(func(c *Compiler) { c.settings.Params.CacheKey = key }) }

// Extra passes further top-level fields to the provider, given as a JSON object
// such as `{"service_tier":"flex"}`. The fields are merged, object by object, over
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
	return set(func(c *Compiler) {
		c.settings.Params.Extra = string(jsonx.Merge(jsonx.Value(c.settings.Params.Extra), jsonx.Repair(v)))
	})
}

// maxOutputBytes bounds the schema of typed output.
const maxOutputBytes = 1 << 20

// Output asks for a reply that fits a JSON Schema, given as JSON text. The empty
// string asks for free text again. Read the reply with package typed, which
// checks it against this schema.
//
// The schema is adapted to each provider. A constraint that the provider cannot
// enforce moves into a description, and the report names it. If the model cannot
// take the schema at all, it is put in the system prompt, with JSON mode where
// there is one, and the report says so. A change of schema can break the cache.
func Output(schema string) Option {
	if schema == "" {
		return set(func(c *Compiler) { c.settings.Params.Output = "" })
	}
	if len(schema) > maxOutputBytes {
		return invalid("Output", "ask for less in one reply", "the schema has %d bytes and the limit is %d", len(schema), maxOutputBytes)
	}
	v, err := jsonx.ParseObject(schema)
	if err != nil {
		return invalid("Output", "give a JSON Schema as the text of a JSON object", "%v", err)
	}
	compact := jsonx.Compact(jsonx.Repair(v))
	return set(func(c *Compiler) { c.settings.Params.Output = compact })
}

// MaxResultBytes bounds the text of each tool result, escapes and the notice of
// the cut included. The default is a byte for each token of the model's window, and at
// most 1 MiB; a smaller window that a refusal states counts from the next fold on.
// Advice, which may be empty, is added to that notice to tell the model what to do instead.
func MaxResultBytes(n int, advice escape.Text) Option {
	if least := layout.MinResultBytes + len(clip.Mend(advice.String())); n < least {
		return invalid("MaxResultBytes", fmt.Sprintf("allow at least %d", least), "%d bytes leave no room for the notice of a cut", n)
	}
	return set(func(c *Compiler) {
		c.settings.MaxResultBytes = n
		c.settings.ResultAdvice = advice
	})
}

// CountTokens gives the compiler a real tokenizer for text, in place of its estimate.
// Count must be pure and safe for concurrent use. It reads the whole conversation on
// each compile, unless [Input].Memo is set. Media is still estimated.
func CountTokens(count func(text string) int) Option {
	return Option{func(c *Compiler) error {
		c.settings.Estimator.Count = count
		c.model = ptr.Clone(c.model) // so that no Memo goes on from sizes by another count
		c.former = ptr.Clone(c.former)
		return nil
	}}
}

// Tags reserves tags from a conversation's start, so that untrusted text cannot imitate
// them. Use it for the tags that the host writes in its own words or prompt files.
//
// The compiler's own tags are always reserved. The tag of an [escape.Frame] is
// reserved from its first frame on. That is a cache break if earlier text imitates
// the tag, unless the tag is listed here.
func Tags(tags ...escape.Tag) Option {
	for _, tag := range tags {
		if err := tag.Validate(); err != nil {
			return invalid("Tags", "rename the frame", "%v", err)
		}
	}
	tags = slices.Clone(tags)
	return set(func(c *Compiler) { c.settings.Tags = slices.Concat(c.settings.Tags, tags) })
}

// CarryReplies puts a copy of each reply in its receipt. It is for hosts whose own
// message type drops thinking or rewrites arguments. The copy is sent in place of the
// stored message for as long as both have the same text and calls, in any grouping.
func CarryReplies() Option { return set(func(c *Compiler) { c.settings.CarryReplies = true }) }

// AllowThinkingLoss lets a clean-up (see [Input].Now) cost the model the thinking
// of its finished turns. Some models refuse their earlier thinking once anything
// before it has changed, so by default an injection that such thinking saw is never
// dropped. The thinking of an unfinished tool loop is kept either way.
func AllowThinkingLoss() Option { return set(func(c *Compiler) { c.settings.MayLoseThinking = true }) }

// Strict makes Compile return a [*StrictError] for a request that needs a repair or
// breaks the cache, even by a fold or a rebase. These pass: a repair that an earlier
// request already had, a changed setting, a clean-up (see [Input].Now), and the one
// break of an upgrade ([CauseUpgrade]).
func Strict() Option { return set(func(c *Compiler) { c.strict = true }) }
