package cache

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// A change is two requests and the index of the first block in which they differ.
type change struct {
	prev, next *request
	at         int
	// inner is kept once it has been worked out.
	inner *difference
}

// A verdict is the likeliest cause of a change.
type verdict struct {
	cause  Cause
	detail string
	// inside says that the later block is a version of the earlier one.
	inside bool
}

// section returns the section that the change is in. If the requests have
// reached different ones, it is the one that grew or shrank.
func (c *change) section() wire.Section {
	s := c.prev.blocks[c.at].section
	if c.at < len(c.next.blocks) {
		s = min(s, c.next.blocks[c.at].section)
	}
	return s
}

// blocks returns the two blocks that differ. One is nil if its section has ended.
func (c *change) blocks() (a, b *block) {
	s := c.section()
	if c.prev.blocks[c.at].section == s {
		a = &c.prev.blocks[c.at]
	}
	if c.at < len(c.next.blocks) && c.next.blocks[c.at].section == s {
		b = &c.next.blocks[c.at]
	}
	return a, b
}

// setting returns the first setting that differs, before and after, if the change is one of settings.
func (c *change) setting() [2]wire.CacheSetting {
	if pairs := changedSettings(c.prev, c.next, c.section()); len(pairs) > 0 {
		return pairs[0]
	}
	// Only the server differs.
	return [2]wire.CacheSetting{{Path: "model", Value: c.prev.model.Issuer()}, {Path: "model", Value: c.next.model.Issuer()}}
}

func (c *change) diagnose() verdict {
	a, b := c.blocks()
	isSetting := a != nil && a.kind == cacheread.KindSettings
	if !isSetting && c.section() == wire.SectionMessages {
		return c.messages()
	}
	related := c.sharesMessages()
	if c.isAside() && (related || c.quotesMessages()) {
		return verdict{SideRequest, "a request about the same conversation has other tools or another system prompt", false}
	}
	var v verdict
	switch {
	case isSetting:
		v = verdict{SettingChanged, "the setting " + quote(c.setting()[0].Path) + ", which is part of the cache key, changed", false}
	case c.section() == wire.SectionTools:
		v = c.tools(a, b)
	default:
		v = c.system(a, b)
	}
	// Those three also cost separate conversations the prefix that they could share.
	if !related && !v.cause.isSuperficial() {
		v.cause = NewConversation
		v.detail = "no message is shared, and " + v.detail
	}
	return v
}

func (c *change) sharesMessages() bool {
	sent := sumsOf(c.prev.part(wire.SectionMessages))
	return len(sent) == 0 || c.next.outline.Continues || countIn(sent, c.next.part(wire.SectionMessages)) > 0
}

// quotesMessages reports whether the later request has the earlier one's user
// text inside a message, as when a transcript is pasted into a prompt.
func (c *change) quotesMessages() bool {
	earlier, later := c.prev.part(wire.SectionMessages), c.next.part(wire.SectionMessages)
	i := slices.IndexFunc(earlier, func(b block) bool { return b.isContext() })
	if i < 0 {
		return false
	}
	said := earlier[i].text()
	return slices.ContainsFunc(later, func(b block) bool { return b.kind == history.KindText && strings.Contains(b.text(), said) })
}

var asideWords = regexp.MustCompile(`(?i)summar|\btitle\b|\bcompact|\bclassif`)

// isAside reports whether the later request looks like a host's own errand: it
// drops all tools, or has a short new system prompt that asks for a summary or the like.
func (c *change) isAside() bool {
	if len(c.prev.part(wire.SectionTools)) > 0 && len(c.next.part(wire.SectionTools)) == 0 {
		return true
	}
	const opening = 400
	before := clip.Bytes(joined(c.prev.part(wire.SectionSystem)), opening)
	after := clip.Bytes(joined(c.next.part(wire.SectionSystem)), opening)
	return commonPrefix(before, after) <= min(len(before), len(after))/2 && asideWords.MatchString(after) && !asideWords.MatchString(before)
}

func (c *change) tools(a, b *block) verdict {
	before, after := toolNames(c.prev), toolNames(c.next)
	if a != nil && b != nil && a.tool == b.tool {
		what := "the definition of tool " + quote(a.tool)
		if v, ok := superficial(c.differ(), what); ok {
			return v
		}
		return verdict{ToolsChanged, what + " changed", true}
	}
	if samePieces(before, after) {
		return verdict{Reordered, "the same tools are in another order", false}
	}
	var changes []string
	if added := missing(after, before); added != "" {
		changes = append(changes, "gained "+added)
	}
	if removed := missing(before, after); removed != "" {
		changes = append(changes, "lost "+removed)
	}
	if changes == nil {
		changes = []string{"repeats a tool"}
	}
	return verdict{ToolsChanged, "the tool list " + strings.Join(changes, " and "), false}
}

func toolNames(r *request) []string {
	var names []string
	for _, tool := range r.part(wire.SectionTools) {
		names = append(names, tool.tool)
	}
	return names
}

// missing lists the first few names that others lacks.
func missing(names, others []string) string {
	others = slices.Sorted(slices.Values(others))
	var list []string
	for _, name := range names {
		if _, found := slices.BinarySearch(others, name); !found {
			list = append(list, quote(name))
		}
	}
	if len(list) > 4 {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:3], ", "), len(list)-3)
	}
	return strings.Join(list, ", ")
}

func (c *change) system(a, b *block) verdict {
	before, after := joined(c.prev.part(wire.SectionSystem)), joined(c.next.part(wire.SectionSystem))
	inside := a != nil && b != nil && a.digest != b.digest
	if before == after {
		return verdict{SystemEdited, "the system prompt has the same text in other blocks or another role", inside}
	}
	if isShuffleOf(before, after) {
		return verdict{Reordered, "the system prompt has the same parts in another order", inside}
	}
	if inside {
		if v, ok := superficial(c.differ(), "the system prompt"); ok {
			return v
		}
	}
	if added, ok := strings.CutPrefix(after, before); ok && strings.TrimSpace(added) != "" {
		return verdict{HoistedSystem, "text was added at the end of the system prompt, ahead of all the history", inside}
	}
	return verdict{SystemEdited, "the system prompt changed", inside}
}

func joined(blocks []block) string {
	texts := make([]string, len(blocks))
	for i := range blocks {
		texts[i] = blocks[i].text()
	}
	return strings.Join(texts, "\n")
}

func lines(text string) []string {
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return line == "" })
}

// isShuffleOf reports whether two texts have the same lines in another order.
func isShuffleOf(a, b string) bool {
	x, y := lines(a), lines(b)
	return samePieces(x, y) && !slices.Equal(x, y)
}

// superficial recognises the changes that can strike any block and leave it
// saying much the same.
func superficial(d difference, what string) (verdict, bool) {
	switch {
	case d.reencoded:
		return verdict{Reencoded, what + " holds the same JSON with other key order, digits or spacing", true}, true
	case d.shuffled || isShuffleOf(d.before, d.after):
		return verdict{Reordered, what + " lists the same things in another order", true}, true
	case d.from.IsString() && onlyValuesDiffer(d.before, d.after):
		return verdict{ChangingValue, "a clock, counter or id changed in " + what, true}, true
	}
	return verdict{}, false
}

// values matches what a template fills in: anything with a digit, the words of a
// date, and whatever follows a label such as "sender:".
var values = regexp.MustCompile(`(?i:(?:user|sender|author|name|session|conversation|\bid|_id)"?\s*[:=]).*` +
	`|[\w:.+-]*\d[\w:.+-]*` +
	`|\b(?:(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?|[AP]M` +
	`|Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?` +
	`|(?:Sep(?:tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?))\b`)

func onlyValuesDiffer(a, b string) bool {
	return a != b && slices.EqualFunc(strings.Split(a, "\n"), strings.Split(b, "\n"), func(x, y string) bool {
		if x == y {
			return true
		}
		start, end := commonPrefix(x, y), 0
		for end < min(len(x), len(y))-start && x[len(x)-1-end] == y[len(y)-1-end] {
			end++
		}
		if isNumber(x[start:len(x)-end]) && isNumber(y[start:len(y)-end]) {
			return true
		}
		// Only the stretch that differs is searched, as a line may be very long.
		const margin = 64
		start, end = max(start-margin, 0), max(end-margin, 0)
		x, y = x[start:len(x)-end], y[start:len(y)-end]
		return max(len(x), len(y)) < 16<<10 && values.ReplaceAllString(x, "#") == values.ReplaceAllString(y, "#")
	})
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// isContext reports whether a block could be text that a host injected.
func (b *block) isContext() bool {
	return b.kind == history.KindText && b.role != history.RoleAssistant
}

func isReply(b block) bool { return b.role == history.RoleAssistant && b.kind != history.KindThinking }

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
		return verdict{Trimmed, fmt.Sprintf("the history lost %d of its old blocks", len(removed)), false}
	case a.kind == history.KindThinking && !alike:
		return verdict{ThinkingDropped, "thinking that was sent before is gone", false}
	case b.kind == history.KindThinking && len(removed) == 0 && c.prev.strippedUpTo() >= c.at:
		return verdict{MovedInjection, "user text after this step is gone, so the provider shows its thinking again", false}
	case a.kind == history.KindMedia && !alike && len(removed) > 0:
		return verdict{Trimmed, "an old image or document was taken out", false}
	case len(removed) == 0 && a.isContext() && slices.ContainsFunc(added, isReply):
		return verdict{MovedInjection, "text that stood here now comes later", false}
	case len(removed) == 0 && !slices.ContainsFunc(added, func(b block) bool { return !b.isContext() }):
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
	return verdict{HistoryEdited, "an earlier " + quote(string(a.role)) + " message changed", alike}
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
	index := make(map[digest.Sum][]int, len(old))
	for i := range old {
		index[old[i].sum] = append(index[old[i].sum], i)
	}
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
