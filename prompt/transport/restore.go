package transport

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
)

// A reply is a run of the model's messages: the host's copy, or a stored one.
type reply struct {
	messages []message
	blocks   []*block
}

func newReply(messages []message) reply {
	r := reply{messages: messages}
	for _, m := range messages {
		r.blocks = append(r.blocks, m.blocks...)
	}
	return r
}

// storedReply reads the reply of a record.
func (r *request) storedReply(rec record) reply {
	stored, err := r.withText(`{"` + r.list + `":[` + rec.reply + "]}")
	if err != nil {
		return reply{}
	}
	return newReply(stored.messages())
}

// holder returns the message that has b.
func (r reply) holder(b *block) jsonx.Span {
	return r.messages[messageOf(b)-messageOf(r.blocks[0])+slices.IndexFunc(r.messages, hasBlocks)].Span
}

func hasBlocks(m message) bool { return len(m.blocks) > 0 }

func (r reply) has(kind history.Kind) bool {
	return slices.ContainsFunc(r.blocks, func(b *block) bool { return b.Kind == kind })
}

// words returns the reply's text without white space, which hosts trim and join text with.
func (r reply) words() (text string) {
	for _, b := range r.blocks {
		text += wordsIn(b)
	}
	return text
}

func wordsIn(b *block) string {
	if b.Kind != history.KindText {
		return ""
	}
	return strings.Join(strings.Fields(literalOf(b.Span).Str()), "")
}

// signatureKeys are the members in which Gemini puts the thinking behind a call or a text.
var signatureKeys = []string{"thoughtSignature", "thought_signature", "extra_content"}

// isRestorable reports whether a host could drop any of r that would be put back.
func (r reply) isRestorable() bool {
	return r.has(history.KindThinking) || r.has(history.KindCall) ||
		slices.ContainsFunc(r.blocks, func(b *block) bool { return firstOf(b.Span, signatureKeys...).Exists() })
}

// A match pairs a stored reply with the host's copy of it.
type match struct {
	stored, host reply
	// copies has the host's copy of each stored block, or nil.
	copies []*block
	// certainty counts the ids and the thinking that both have.
	certainty int
	// altered says that the host has thinking or blocks of its own, so that no thinking can join them.
	altered bool
}

// compare reports whether host could be what a host kept of stored. It may lack
// anything, but must have no text and no call that stored does not.
func compare(stored, host reply) (match, bool) {
	m := match{stored: stored, host: host, copies: make([]*block, len(stored.blocks))}
	pair := func(b *block, fits func(*block) bool) bool {
		for i, s := range stored.blocks {
			if m.copies[i] == nil && s.Kind == b.Kind && fits(s) {
				m.copies[i] = b
				return true
			}
		}
		return false
	}
	ownText := false
	for _, b := range host.blocks {
		switch b.Kind {
		case history.KindCall:
			// Some formats have no ids, and some hosts make their own.
			if pair(b, func(s *block) bool {
				return s.ID == b.ID && s.ID != "" && (sameCall(s, b) || s.Name == b.Name && lostArguments(b))
			}) {
				m.certainty++
			} else if !pair(b, func(s *block) bool { return sameCall(s, b) }) {
				return m, false
			}
		case history.KindText:
			same := pair(b, func(s *block) bool { return s.Content == b.Content || wordsIn(s) == wordsIn(b) })
			if !same && !b.Blank {
				ownText = true
				pair(b, func(*block) bool { return true })
			}
		default:
			if pair(b, func(s *block) bool { return s.Content == b.Content }) {
				m.certainty++
			} else {
				m.altered = true
			}
		}
	}
	for i, s := range stored.blocks {
		if m.copies[i] != nil || s.Blank || s.Kind == history.KindThinking || s.Kind == history.KindCall {
			continue
		}
		// With no call to go by, a shorter text is an edit, or another reply.
		ownText = ownText || s.Kind == history.KindText && !stored.has(history.KindCall)
		m.altered = m.altered || s.Kind != history.KindText // such as a search, which the thinking led to
	}
	return m, !ownText || stored.words() == host.words()
}

// lostArguments reports whether a host kept none of a call's arguments, or only a bare
// value. Any other difference from the stored arguments makes it another call.
func lostArguments(call *block) bool {
	args, err := jsonx.ParseObject(textIn(argumentsOf(call)))
	return err != nil || args.Len() == 0
}

func sameCall(a, b *block) bool {
	if a.Name != b.Name || a.Content == b.Content {
		return a.Name == b.Name
	}
	x, y := cmp.Or(textIn(argumentsOf(a)), "{}"), cmp.Or(textIn(argumentsOf(b)), "{}")
	return x == y || jsonx.Equal(jsonx.Value(x), jsonx.Value(y))
}

// restore puts back the thinking that the host's copy lacks, and the calls in answered.
// The copy ends before message end.
func (e *editor) restore(m match, answered map[*block]string, end int) {
	if len(m.host.blocks) == 0 {
		e.restoreWhole(m, answered, end)
		return
	}
	thinks := false // whether the host kept thinking for what follows, or gets it back
	for i, s := range m.stored.blocks {
		// Thinking belongs before the next block that is sent.
		next := i + 1
		for next < len(m.copies) && m.copies[next] == nil && answered[m.stored.blocks[next]] == "" {
			next++
		}
		switch own := m.copies[i]; {
		case own != nil && !m.altered:
			e.restoreMembers(m, s, own, thinks)
		case own != nil:
		case answered[s] != "":
			e.put(m, i, jsonx.Value(answered[s]), thinks)
		case s.Kind == history.KindThinking && !m.altered && next < len(m.copies) && e.canFollowThinking(m, next):
			e.put(m, i, s.Value, true)
			thinks = true
		}
	}
}

// restoreWhole puts back a reply of which the host kept only the results.
func (e *editor) restoreWhole(m match, answered map[*block]string, at int) {
	keep := func(b *block) bool { return answered[b] != "" || b.Kind == history.KindThinking && !m.altered }
	for _, stored := range m.stored.messages {
		if !slices.ContainsFunc(stored.blocks, keep) {
			continue
		}
		cut := editor{request: &request{text: string(stored.Value)}}
		for _, b := range stored.blocks {
			if span := (jsonx.Span{Value: b.Value, At: b.At - stored.At}); !keep(b) {
				cut.remove(jsonx.Span{Value: stored.Value}, b, span)
			} else if answered[b] != "" {
				cut.replace(span, answered[b])
			}
		}
		e.addMessages(at, cut.done())
	}
}

// remove takes a block, which has the given span, out of its message.
func (e *editor) remove(message jsonx.Span, b *block, span jsonx.Span) {
	if b.Within.Index < 0 && b.Within.Member != "" {
		e.set(message, b.Within.Member, "")
	} else {
		e.replace(span, "")
	}
}

// canFollowThinking reports whether stored block i can be sent after restored thinking. Responses
// wants the next item to have its id, which a message in the short form cannot take.
func (e *editor) canFollowThinking(m match, i int) bool {
	own := m.copies[i]
	return e.list != "input" || own == nil || own.Within.Member == "" || m.stored.holder(m.stored.blocks[i]).Get("id") == "" ||
		m.host.holder(own).Get("content").IsArray()
}

// restoreMembers gives the host's copy of a block the members that tie it to its thinking.
func (e *editor) restoreMembers(m match, stored, own *block, thinks bool) {
	if !firstOf(own.Span, signatureKeys...).Exists() && (stored.Kind != history.KindText || wordsIn(stored) == wordsIn(own)) {
		e.addMembers(own.Span, stored.Span, signatureKeys...)
	}
	if thinks && e.list == "input" && own.Within.Index <= 0 && m.stored.holder(stored).Get("id") != "" {
		e.addMembers(m.host.holder(own), m.stored.holder(stored), "type", "id")
	}
}

// addMembers copies those of the named members that an object lacks.
func (e *editor) addMembers(to, from jsonx.Span, keys ...string) {
	for key, member := range from.Members() {
		if slices.Contains(keys, key) && cacheread.IsUnset(to.Get(key)) {
			e.set(to, key, member)
		}
	}
}

// put inserts item for stored block i before the host's copy of the next block, or else last.
func (e *editor) put(m match, i int, item jsonx.Value, afterThinking bool) {
	stored, before := m.stored.blocks[i], cmp.Or(m.copies[i:]...)
	holder := m.host.holder(cmp.Or(before, m.host.blocks[len(m.host.blocks)-1]))
	switch within := stored.Within; {
	case within.Member == "": // an item of its own
		if !afterThinking {
			item = item.Without("id")
		}
		if before != nil {
			e.insert(holder.At, string(item))
		} else {
			e.insert(endOfSpan(holder), string(item))
		}
	case within.Index < 0: // a member of the message
		e.addMembers(holder, m.stored.holder(stored), within.Member, "reasoning_content", "reasoning")
	case before != nil && before.Within.Member == within.Member && before.Within.Index >= 0:
		e.insert(before.At, string(item))
	default:
		e.add(holder, within.Member, stored.Kind == history.KindThinking && before != nil, string(item))
	}
}
