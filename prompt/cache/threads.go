package cache

import (
	"cmp"
	"slices"

	"github.com/stet/stet/internal/aging"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// The bounds on what is remembered. The least recent threads go first.
const (
	maxThreads     = 1024
	maxThreadBytes = 24 << 20
	maxBranches    = 4  // threads of one conversation
	maxRecent      = 16 // threads that are compared with a request for being new
	maxSent        = 1 << 17
	maxForgotten   = 1 << 14
)

// A thread is a request that a later one may continue.
type thread struct {
	*request
	// name digests the format and the conversation's name, if it has one.
	name         digest.Sum
	conversation int
	// aside says that it is a side request, which only its own extensions continue.
	aside bool
	// These describe the request, so that a search through all threads need not visit it.
	end           digest.Sum // the key of its last block
	length, bytes int
}

func (t *thread) isExtendedBy(r *request) bool {
	return t.length <= len(r.blocks) && r.blocks[t.length-1].key == t.end
}

// threads holds the last requests of recent conversations, the newest last.
type threads struct {
	list  []*thread
	begun int
	// senders has the conversation that last sent each block of a message.
	senders aging.Map[int]
	// forgotten has the conversation of each thread that had to go, by its name and last key.
	forgotten aging.Map[int]
}

// A placement says what a request follows.
type placement struct {
	conversation int
	// previous is the request to compare with, or nil. It may be of another conversation.
	previous *request
	broken   *Break
	// unshared is why a side request or a new conversation cannot read what previous has.
	unshared *Break
}

// afterLast places r in a run that is one conversation but for interruptions.
func (ts *threads) afterLast(r *request) placement {
	if len(ts.list) == 0 {
		return ts.begin(thread{request: r}, placement{})
	}
	if t := longestExtended(ts.list, r); t != nil {
		return ts.replace(t, r, nil)
	}
	last := ts.list[len(ts.list)-1]
	b := explain(last.request, r)
	if b != nil && (b.Cause == SideRequest || b.Cause == NewConversation) {
		return ts.begin(thread{request: r}, placement{previous: last.request, broken: b})
	}
	return ts.replace(last, r, b)
}

// among places r in mixed traffic.
func (ts *threads) among(name string, r *request) placement {
	next := thread{request: r, name: digest.Of(name, r.model.Format.Name())}
	named := ts.candidates(next)
	if t := longestExtended(named, r); t != nil && !outgrown(t, named, r) {
		if r.replies > t.replies || len(r.blocks) == len(t.blocks) && r.replies > 0 {
			return ts.replace(t, r, nil)
		}
		if r.replies == 0 {
			return ts.begin(next, placement{previous: t.request}) // two conversations may open alike
		}
		return ts.branch(t, r, nil)
	}

	if p, ok := ts.resume(next); ok {
		return p
	}
	t, related := closest(named, r)
	if t == nil {
		return ts.beginUnrelated(next)
	}
	b := explain(t.request, r)
	switch {
	case b == nil:
		return ts.replace(t, r, nil)
	case !related && !b.Cause.isSuperficial() && b.Cause != MovedInjection:
		return ts.beginUnrelated(next)
	case r.replies == 0 && (t.replies > 0 || !b.Cause.isSuperficial() || branchesOff(t.request, r)):
		return ts.beginUnrelated(next)
	case branchesOff(t.request, r):
		return ts.branch(t, r, nil)
	case b.Cause == SideRequest || hasOwnModelAndPrompt(t.request, r):
		next.aside = true
		b.Cause = SideRequest
		return ts.begin(next, placement{previous: t.request, unshared: b})
	case r.blocks[min(commonBlocks(t.request, r), len(r.blocks)-1)].isMessage():
		return ts.replace(t, r, b)
	}
	return ts.branch(t, r, b) // the host may go back to its earlier tools or settings
}

// candidates returns the threads that next may follow: those that it extends, those
// of a conversation with which it shares a block, and the most recent.
func (ts *threads) candidates(next thread) []*thread {
	var related []int
	for _, b := range next.part(wire.SectionMessages) {
		if conversation, ok := ts.senders.Get(b.sum + next.name); ok && len(related) < maxRecent && !slices.Contains(related, conversation) {
			related = append(related, conversation)
		}
	}
	var list []*thread
	for i, t := range ts.list {
		if t.name == next.name && (len(ts.list)-i <= maxRecent || t.isExtendedBy(next.request) || slices.Contains(related, t.conversation)) {
			list = append(list, t)
		}
	}
	return list
}

// beginUnrelated starts a conversation, and compares it with the recent one whose
// tools and system prompt are most like its own.
func (ts *threads) beginUnrelated(next thread) placement {
	var p placement
	longest := 0
	for _, t := range ts.list[max(len(ts.list)-maxRecent, 0):] {
		if common := commonBlocks(t.request, next.request); common > 0 && common >= longest {
			longest = common
			p.previous = t.request
		}
	}
	if p.previous != nil && longest < min(next.firstMessage(), len(p.previous.blocks)) {
		if b := explain(p.previous, next.request); b != nil && b.Cause.isSuperficial() {
			p.unshared = b
		}
	}
	return ts.begin(next, p)
}

func (ts *threads) begin(next thread, p placement) placement {
	ts.begun++
	next.conversation = ts.begun
	p.conversation = ts.begun
	ts.push(&next)
	return p
}

// replace makes r the successor of t.
func (ts *threads) replace(t *thread, r *request, b *Break) placement {
	ts.list = slices.DeleteFunc(ts.list, func(other *thread) bool { return other == t })
	return ts.succeed(t, r, b)
}

// branch makes r a successor of t, which may get another.
func (ts *threads) branch(t *thread, r *request, b *Break) placement {
	t.bytes = t.bytesFrom(commonBlocks(t.request, r))
	return ts.succeed(t, r, b)
}

func (ts *threads) succeed(t *thread, r *request, b *Break) placement {
	ts.push(&thread{request: r, name: t.name, conversation: t.conversation, aside: t.aside})
	return placement{conversation: t.conversation, previous: t.request, broken: b}
}

func (ts *threads) push(next *thread) {
	ts.senders.Age(maxSent)
	ts.forgotten.Age(maxForgotten)
	for _, b := range next.part(wire.SectionMessages) {
		ts.senders.Put(b.sum+next.name, next.conversation, 1)
	}
	next.length = len(next.blocks)
	next.end = next.blocks[next.length-1].key
	next.bytes = next.bytesFrom(0)

	bytes, branches := next.bytes, 1
	for i, t := range slices.Backward(ts.list) {
		if t.conversation == next.conversation {
			branches++
		}
		bytes += t.bytes
		tooMany := t.conversation == next.conversation && branches > maxBranches || len(ts.list)-i >= maxThreads
		// The newest is kept at any size, since a side request may have interrupted it.
		if tooMany || bytes > maxThreadBytes && i < len(ts.list)-1 {
			bytes -= t.bytes
			if t.conversation != next.conversation { // or else next supersedes it
				ts.forgotten.Put(t.end+t.name, t.conversation, 1)
			}
			ts.list[i] = nil
		}
	}
	ts.list = append(slices.DeleteFunc(ts.list, func(t *thread) bool { return t == nil }), next)
}

// resume places a request that goes on from a forgotten thread, if it does.
func (ts *threads) resume(next thread) (placement, bool) {
	// A match further back than the last reply would hide a break in what follows it.
	replies := 0
	for i := len(next.blocks) - 1; i > 0 && replies < 2; i-- {
		if conversation, ok := ts.forgotten.Get(next.blocks[i].key + next.name); ok && next.replies > 0 {
			next.conversation = conversation
			ts.push(&next)
			return placement{conversation: conversation}, true
		}
		if next.blocks[i].role == history.RoleAssistant && next.blocks[i-1].role != history.RoleAssistant {
			replies++
		}
	}
	return placement{}, false
}

// longestExtended returns the longest thread that r begins with, or nil.
func longestExtended(list []*thread, r *request) *thread {
	var best *thread
	for _, t := range list {
		if t.isExtendedBy(r) && (best == nil || len(t.blocks) >= len(best.blocks)) {
			best = t
		}
	}
	return best
}

// outgrown reports whether r, which extends t, is more than one reply past t and closer to another thread.
func outgrown(t *thread, list []*thread, r *request) bool {
	closer := func(other *thread) bool { return commonBlocks(other.request, r) > len(t.blocks) }
	return r.replies > t.replies+1 && slices.ContainsFunc(list, closer)
}

// closest returns the thread that shares most messages with r, and true. Failing
// that, it returns any thread that r could be the next turn of.
func closest(list []*thread, r *request) (best *thread, related bool) {
	sent := sumsOf(r.blocks)
	for _, b := range r.blocks {
		if b.kind == "" { // such as a change of effort, which any conversation may have
			delete(sent, b.sum)
		}
	}
	messages := r.part(wire.SectionMessages)
	var bestScore []int
	var guess *thread
	for _, t := range list {
		if t.aside {
			continue
		}
		if r.outline.Continues || t.replies+1 == r.replies {
			guess = t
		}
		earlier := t.part(wire.SectionMessages)
		shared := min(countIn(sent, earlier), len(messages))
		if shared == 0 {
			continue
		}
		if 2*shared < min(len(earlier), len(messages)) && !answerAlike(earlier, messages) {
			continue
		}
		// Short replies recur between conversations, and openings seldom do.
		weight := 0
		for sum := range sumsOf(earlier) {
			if sent[sum] {
				weight++
			}
		}
		if earlier[0].sum == messages[0].sum {
			weight = 2*weight + 1
		}
		score := []int{weight, countIn(sent, t.blocks[:t.firstMessage()]), commonBlocks(t.request, r)}
		if slices.Compare(score, bestScore) >= 0 {
			best = t
			bestScore = score
		}
	}
	return cmp.Or(best, guess), best != nil
}

// answerAlike reports whether two histories are the same up to a first reply.
func answerAlike(a, b []block) bool {
	for i := range min(len(a), len(b)) {
		if a[i].role == history.RoleAssistant && b[i].role == history.RoleAssistant {
			return i > 0
		}
		if a[i].sum != b[i].sum {
			break
		}
	}
	return false
}

// branchesOff reports whether r only has another newest turn than prev, as after
// a rewind or a regenerated reply. Then r pays for nothing again.
func branchesOff(prev, r *request) bool {
	common := commonBlocks(prev, r)
	if common < r.firstMessage() {
		return false
	}
	rest := r.blocks[common:]
	if len(rest) > 1 && rest[len(rest)-1].sum == prev.blocks[len(prev.blocks)-1].sum && countReplies(rest) == 0 {
		return false // something changed ahead of the same last block
	}
	regenerated := countReplies(rest) == 1 && rest[0].role == history.RoleAssistant && r.replies == prev.replies
	return countReplies(rest) == 0 && r.replies <= prev.replies || regenerated
}

// hasOwnModelAndPrompt reports whether r gives the messages of prev to another model with other instructions.
func hasOwnModelAndPrompt(prev, r *request) bool {
	before, after := prev.part(wire.SectionSystem), r.part(wire.SectionSystem)
	return prev.model.ID != r.model.ID && len(after) > 0 && countIn(sumsOf(before), after) == 0 &&
		!onlyValuesDiffer(joined(before), joined(after))
}

func sumsOf(blocks []block) map[digest.Sum]bool {
	sums := make(map[digest.Sum]bool, len(blocks))
	for i := range blocks {
		sums[blocks[i].sum] = true
	}
	return sums
}

func countIn(sums map[digest.Sum]bool, blocks []block) int {
	n := 0
	for i := range blocks {
		if sums[blocks[i].sum] {
			n++
		}
	}
	return n
}
