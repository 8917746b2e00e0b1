package prompt

import (
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/report"
	"github.com/stet/stet/prompt/wire"
)

// A Report tells all that a compile did. Print it, or log it as a slog value. "The
// previous request" is the last one for this agent and model whose reply is in the history.
type Report struct {
	// Tokens estimates the request's size. Where a receipt has the provider's count
	// of an earlier request, that count corrects the estimate.
	Tokens int
	// Window is the most tokens that the model takes, or 0 if that is unknown. It is
	// the model's Window unless a refusal has taught a smaller one: see [Input.Learn].
	Window int
	// Previous is the size in tokens of the previous request, not counting
	// per-request injections.
	Previous int
	// Kept is how many of those tokens this request repeats as its prefix. It equals
	// Previous unless there is a Break.
	Kept int
	// Break is nil if this request begins with the previous request.
	Break *Break
	// Cold says that the provider's cache of the previous request has expired, going by [Input].Now.
	Cold bool
	// CacheTTL is how long this request's cache entries last, or 0 if that is unknown.
	CacheTTL time.Duration

	// Notices lists every repair, drop, cut and fallback, and any advice.
	Notices []wire.Notice
	// Blocks lists all that the model is told, in order.
	Blocks []BlockReport
}

// A BlockReport says where one block of a request came from.
type BlockReport struct {
	// Place is "tools", "system", or an index into [Request.Messages] such as "messages[2][0]".
	Place string
	// Kind says what the block is, such as text, a tool call or a tool's definition.
	Kind history.Kind
	// Text is the block's text as the model reads it.
	Text string
	// Source names the author, as in "user", "tool:NAME" or "module:NAME": see [wire.Block].
	Source string
	// Foreign says that the block holds untrusted text, which the host did not write.
	Foreign bool
	// Moving says that the block is a per-request injection, which the next request will not have here.
	Moving bool
	// New says that the block is outside the prefix that this request repeats.
	New bool
	// Tokens estimates the block's size.
	Tokens int
}

// A Break says that a request does not begin with the previous request, so that the
// provider's cache is lost from some place on. A break is declared once, since the
// next request begins with this one.
type Break struct {
	// Cause is the kind of break.
	Cause Cause
	// Source names what changed, as in "host", "section:NAME" or "tool:NAME".
	Source string
	// Place is where the requests part, as in "system" or "history[3]".
	Place string
	// Detail is for people. Its wording may change between releases.
	Detail string
	// TokensLost is an upper estimate of the cached tokens that must be paid for again.
	TokensLost int
}

// A Cause is the kind of a [Break]. Later releases may add causes.
type Cause string

// The causes.
const (
	CauseRebase   Cause = report.CauseRebase   // the system prompt or tools were rewritten
	CauseRevoke   Cause = report.CauseRevoke   // a source's text was taken out
	CauseFold     Cause = report.CauseFold     // the history was compacted
	CauseEdit     Cause = report.CauseEdit     // the host changed, removed or inserted a message
	CauseMedia    Cause = report.CauseMedia    // old media made way for new
	CauseThinking Cause = report.CauseThinking // thinking that had been sent is no longer valid
	CauseErase    Cause = report.CauseErase    // text was erased from the receipts
	CauseCleanup  Cause = report.CauseCleanup  // superseded injections were dropped to save money
	CauseSettings Cause = report.CauseSettings // a setting changed that is part of the provider's cache key
	CauseUpgrade  Cause = report.CauseUpgrade  // this release of stet words or encodes the conversation differently
)

func (b Break) String() string {
	return fmt.Sprintf("cache break (%s) at %s (%s): %s; about %d tokens lost", b.Cause, b.Place, b.Source, b.Detail, b.TokensLost)
}

// summary returns the report without its blocks.
func (r *Request) summary() Report {
	s := &r.compiled.Summary
	summary := Report{
		Tokens: s.Tokens, Window: s.Window, Previous: s.Previous, Kept: s.Kept,
		Cold: s.Cold, CacheTTL: s.CacheTTL, Notices: slices.Clone(s.Notices),
	}
	if b := s.Break; b != nil {
		summary.Break = &Break{Cause: Cause(b.Cause), Source: b.Source, Place: b.Place, Detail: b.Detail, TokensLost: b.TokensLost}
	}
	return summary
}

// Report returns the report. Its cost grows with the length of the request.
func (r *Request) Report() Report {
	whole := r.summary()
	c := &r.compiled
	kept := c.Summary.KeptBlocks
	add := func(place string, b *wire.Block, isNew bool) {
		whole.Blocks = append(whole.Blocks, BlockReport{
			Place: place, Kind: b.Kind, Text: b.Text, Source: b.Source, Foreign: b.Foreign, Moving: b.Moving,
			New: isNew, Tokens: c.Summary.Scaled(r.compiler.settings.Estimator.Block(b)),
		})
	}
	for _, t := range c.Tools[:len(c.Neutral.Tools)] {
		add("tools", &wire.Block{Kind: wire.KindAddTool, Source: "tool:" + t.First.Given, Foreign: true, Tool: &t.First.Tool}, kept < 0)
	}
	for i := range c.Sections {
		add("system", &c.Sections[i], kept < 0)
	}
	persistent := 0
	for i, m := range c.Neutral.Messages {
		for n := range m.Blocks {
			if !m.Blocks[n].Moving {
				persistent++
			}
			add("messages["+strconv.Itoa(i)+"]["+strconv.Itoa(n)+"]", &m.Blocks[n], persistent > kept || m.Blocks[n].Moving)
		}
	}
	return whole
}

// String returns a summary for people: the sizes, the sources of what is new,
// any break, and the notices that are not replayed. Its form may change.
func (r Report) String() string {
	lines := []string{fmt.Sprintf("about %d tokens", r.Tokens)}
	if r.Previous > 0 {
		lines[0] += fmt.Sprintf(", keeping %d%% of the last request", 100*r.Kept/r.Previous)
	}
	if r.Cold {
		lines[0] += ", but the cache has expired"
	} else if slices.ContainsFunc(r.Notices, func(n wire.Notice) bool { return n.Code == wire.TemplateRewrites }) {
		lines[0] += ", but the chat template rewrites part of it"
	}
	if sources := r.newSources(); len(sources) > 0 {
		lines = append(lines, "new: "+strings.Join(sources, ", "))
	}
	if r.Break != nil {
		lines = append(lines, r.Break.String())
	}
	notices, replayed := r.newNotices()
	lines = append(lines, notices...)
	if replayed > 0 {
		lines = append(lines, fmt.Sprintf("notices that earlier requests had too: %d", replayed))
	}
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

// LogValue returns the same summary as a group of attributes.
func (r Report) LogValue() slog.Value {
	attrs := []slog.Attr{
		slog.Int("tokens", r.Tokens), slog.Int("previous", r.Previous), slog.Int("kept", r.Kept), slog.Any("new", r.newSources()),
	}
	if r.Cold {
		attrs = append(attrs, slog.Bool("cold", true))
	}
	if b := r.Break; b != nil {
		attrs = append(attrs, slog.Group("break", "cause", string(b.Cause), "source", b.Source, "place", b.Place, "detail", b.Detail,
			"tokens_lost", b.TokensLost))
	}
	if notices, _ := r.newNotices(); len(notices) > 0 {
		attrs = append(attrs, slog.Any("notices", notices))
	}
	return slog.GroupValue(attrs...)
}

func (r Report) newSources() []string {
	var sources []string
	seen := map[string]bool{}
	for _, b := range r.Blocks {
		source := b.Source
		if b.Place == "tools" {
			source = "tools"
		}
		if b.New && !seen[source] {
			sources = append(sources, source)
			seen[source] = true
		}
	}
	return sources
}

func (r Report) newNotices() (lines []string, replayed int) {
	for _, n := range r.Notices {
		if !n.Replayed {
			lines = append(lines, n.String())
		}
	}
	return lines, len(r.Notices) - len(lines)
}

// printable keeps names from tools and modules from steering a terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
