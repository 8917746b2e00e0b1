package cache

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// isContext reports whether a block could be text that a host injected.
func (b *block) isContext() bool {
	return b.kind == history.KindText && b.role != history.RoleAssistant
}

func isReply(b block) bool { return b.role == history.RoleAssistant && b.kind != history.KindThinking }

func all(blocks []block, f func(*block) bool) bool {
	return !slices.ContainsFunc(blocks, func(b block) bool { return !f(&b) })
}

// messages diagnoses a change in the history.
func (c *change) messages() verdict {
	old, now := c.prev.blocks[c.at:], c.next.blocks[c.at:]
	if len(now) == 0 {
		return verdict{HistoryEdited, "the request ends before the last one did", false}
	}
	a, b := &old[0], &now[0]
	if a.digest == b.digest {
		return verdict{HistoryEdited, "the same content has another speaker, or is split into other messages", false}
	}
	if isShuffle(old, now) {
		return verdict{Reordered, "the blocks of one turn are in another order", false}
	}

	removed, added, resumes := align(old, now)
	first := len(old) == len(c.prev.part(wire.SectionMessages))
	alike := a.kind == b.kind && a.role == b.role && len(removed) > 0 && len(added) > 0
	switch {
	case resumes && len(removed) > len(added) && (slices.ContainsFunc(removed, isReply) || first && b.role == history.RoleAssistant):
		return verdict{Trimmed, fmt.Sprintf("%s cut from the history", count(len(removed), "old block was", "old blocks were")), false}
	case a.kind == history.KindThinking && !alike:
		return verdict{ThinkingDropped, "thinking that was sent before is gone", false}
	case b.kind == history.KindThinking && len(removed) == 0 && c.prev.strippedUpTo() >= c.at:
		return verdict{MovedInjection, "user text after this step is gone, so the provider shows its thinking again", false}
	case a.kind == history.KindMedia && !alike && len(removed) > 0:
		return verdict{Trimmed, "an old image or document was taken out", false}
	case len(removed) == 0 && a.isContext() && slices.ContainsFunc(added, isReply):
		return verdict{MovedInjection, "text that stood here now comes later", false}
	case len(removed) == 0 && all(added, (*block).isContext):
		return verdict{MovedInjection, "text was inserted before blocks that were already sent", false}
	case alike:
		if v, ok := rewritten(a, b, c.differ()); ok {
			return v
		}
	case len(removed) > 0 && a.isContext() && (resumes || !first):
		return verdict{MovedInjection, "text that stood here is gone or has moved", false}
	}
	if first && !resumes {
		return verdict{NewConversation, "the history starts differently, and no message is shared", false}
	}
	return verdict{HistoryEdited, "an earlier " + speakerName(string(a.role)) + " message changed", alike}
}

// frame matches the start of text that a host has wrapped.
var frame = regexp.MustCompile(`^\s*(<[A-Za-z][\w-]*[\s>]|\[[A-Za-z][^\]\n]*\])`)

// rewritten diagnoses a block that is still in its place.
func rewritten(a, b *block, d difference) (verdict, bool) {
	what := "an earlier message"
	switch a.kind {
	case history.KindCall:
		what = "an earlier tool call"
	case history.KindResult:
		what = "an earlier tool result"
	}
	if v, ok := superficial(d, what); ok && a.kind != history.KindMedia && a.kind != history.KindThinking {
		return v, true
	}
	from, to := d.before, d.after
	cut, wasCut := strings.CutPrefix(from, to)
	switch {
	case a.kind == history.KindResult && wasCut && frame.MatchString(cut):
		return verdict{MovedInjection, "text that was appended to a tool result is gone", true}, true
	case a.kind == history.KindResult && (b.media < a.media || len(to) < len(from)):
		return verdict{Trimmed, "an old tool result was shortened or cleared", true}, true
	case a.isContext() && (strings.Contains(from, to) || frame.MatchString(from) || frame.MatchString(to)):
		return verdict{MovedInjection, "text that was injected into an earlier turn changed or is gone", true}, true
	}
	return verdict{}, false
}

// isShuffle reports whether both lists begin with the same blocks of one speaker.
func isShuffle(old, now []block) bool {
	var a, b digest.Sum
	for i := 0; i < min(len(old), len(now)) && old[i].role == old[0].role; i++ {
		a += old[i].sum
		b += now[i].sum
		if a == b {
			return true
		}
	}
	return false
}

// align finds where the later list takes up the earlier one again, and returns
// what each has before that. Without such a place it returns both whole.
func align(old, now []block) (removed, added []block, resumes bool) {
	index := indexOf(old)
	removed = old
	added = now
	for n := range now {
		// Short replies repeat, so such a place is a last resort unless the next block agrees too.
		places := index[now[n].sum]
		for _, j := range places[:min(len(places), 64)] {
			if len(places) == 1 || j+1 < len(old) && n+1 < len(now) && old[j+1].sum == now[n+1].sum {
				return old[:j], now[:n], true
			}
			if !resumes {
				removed = old[:j]
				added = now[:n]
				resumes = true
			}
		}
	}
	return removed, added, resumes
}

// speakerName keeps a role, which comes from the body, from putting anything into a message.
func speakerName(role string) string {
	if plainKey.MatchString(role) {
		return role
	}
	return quote(role)
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
