package transport

import (
	"reflect"
	"slices"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/wire"
)

// A cure is a change that a refusal has called for. It applies to each later request
// that has its anchor, which digests the bytes that were at fault.
type cure struct {
	anchor digest.Sum
	// Either adjustment is set, or kind is that of a fault or one of the constants below.
	adjustment *refusal.Adjustment
	kind       string
	// turn orders adjustments, since one may edit what another wrote.
	turn int
}

// The cures for what the Transport itself adds.
const (
	addNoMarkers   = "add no markers"
	restoreNothing = "restore nothing"
)

func hasCure(cures []cure, kind string) bool {
	return slices.ContainsFunc(cures, func(c cure) bool { return c.kind == kind })
}

// adjustmentsIn returns those of the cures. Thinking may be refused anew at each
// step of a conversation, and all of that is dropped in one pass over the body.
func adjustmentsIn(cures []cure) (adjustments []refusal.Adjustment) {
	thinking := refusal.Adjustment{Kind: refusal.DropThinking}
	for _, c := range cures {
		switch a := c.adjustment; {
		case a == nil:
		case a.Kind == thinking.Kind && len(a.Blocks) > 0:
			thinking.Blocks = append(thinking.Blocks, a.Blocks...)
		default:
			adjustments = append(adjustments, *a)
		}
	}
	if len(thinking.Blocks) > 0 {
		adjustments = append(adjustments, thinking)
	}
	return adjustments
}

// anchors makes those of one request. All are of one model at one provider.
type anchors struct {
	*request
	model digest.Sum
	// conversation also digests its name or else its first message, and settings which settings the body has.
	conversation, settings digest.Sum
	// thread is set if the request is remembered.
	thread digest.Sum
}

func (x *exchange) anchorsOf(r *request) anchors {
	a := anchors{request: r, model: digest.Of(x.provider, r.format.Name(), r.model.ID)}
	a.conversation = a.model.Text(x.conversation)
	if first := slices.IndexFunc(r.outline.Blocks, func(b block) bool { return b.IsInput() }); first >= 0 && x.conversation == "" {
		a.conversation = a.model.Sum(r.outline.Blocks[first].Content)
	}
	if x.thread != nil {
		a.thread = a.model.Sum(x.thread.id)
	}
	// A setting may be refused only beside another.
	a.settings = a.model
	for key := range r.root.Members() {
		a.settings += digest.Of(key)
	}
	return a
}

func (a anchors) ofBlock(b *block) digest.Sum {
	if b.Section == wire.SectionMessages {
		return a.conversation.Sum(b.Content)
	}
	return a.model.Sum(b.Content)
}

func (a anchors) ofSetting(key string) digest.Sum {
	if member := a.root.Get(key); member.Value != "" && !isPromptMember(key) {
		return a.settings.Text(key).Sum(member.Sum)
	}
	return a.settings
}

func (a anchors) cureFor(f fault) cure {
	switch {
	case f.block != nil && f.kind != sameRole && !slices.ContainsFunc(f.steps, cacheread.IsMarker): // markers move on with each request
		return cure{anchor: a.ofBlock(f.block), kind: f.kind}
	case isPromptMember(f.steps[0]):
		return cure{anchor: a.conversation, kind: f.kind}
	}
	return cure{anchor: a.ofSetting(f.steps[0]), kind: f.kind}
}

// ofAdjustment returns the anchor of the first block that an adjustment changes, or else of its setting.
func (a anchors) ofAdjustment(adjustment refusal.Adjustment) digest.Sum {
	if after, err := a.withText(string(adjustment.Apply(a.root.Value))); err == nil {
		for i := range a.outline.Blocks {
			b := &a.outline.Blocks[i]
			if b.Value != "" && (i >= len(after.outline.Blocks) || b.Content != after.outline.Blocks[i].Content) {
				return a.ofBlock(b)
			}
		}
	}
	key, _, _ := strings.Cut(adjustment.Setting, ".")
	return a.ofSetting(key)
}

// recall returns the confirmed cures whose anchors r has.
func (x *exchange) recall(r *request) (cures []cure) {
	if !x.hasLearned.Load() {
		return nil
	}
	a := x.anchorsOf(r)
	keys := []digest.Sum{a.model, a.conversation, a.settings, a.thread}
	for key := range r.root.Members() {
		keys = append(keys, a.ofSetting(key))
	}
	for b := range r.blocks {
		keys = append(keys, a.ofBlock(b))
	}
	slices.Sort(keys)
	x.mu.Lock()
	for _, key := range slices.Compact(keys) {
		found, _ := x.learned.Get(key)
		cures = append(cures, found...)
	}
	x.mu.Unlock()
	slices.SortStableFunc(cures, func(a, b cure) int { return a.turn - b.turn })
	x.learn(cures) // so that what is in use is not forgotten
	return cures
}

// learn keeps cures for later requests.
func (t *Transport) learn(cures []cure) {
	const maxWeight = 1 << 16
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range cures {
		t.hasLearned.Store(true)
		known, _ := t.learned.Get(c.anchor)
		if !slices.ContainsFunc(known, func(other cure) bool { return reflect.DeepEqual(c, other) }) {
			const maxPerAnchor = 16
			known = append(slices.Clone(known[max(len(known)-maxPerAnchor, 0):]), c)
		}
		weight := 1
		if c.adjustment != nil {
			weight += len(c.adjustment.Blocks)
		}
		t.learned.Age(maxWeight)
		t.learned.Put(c.anchor, known, weight)
	}
}
