package diff

import (
	"encoding/base64"
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// renderContext renders what the modules say now, whether or not it is new.
func (p *planner) renderContext() {
	w := &p.want
	w.diffs = map[receipt.Key]bool{}
	for _, result := range p.in.Context {
		result.Source = clip.Mend(result.Source)
		p.revoke(result)
		w.injections = append(w.injections, p.answerOf(result)...)
	}
	p.leaveOut()
	w.byKey = make(map[receipt.Key][]receipt.Entry, len(w.injections))
	for _, e := range w.injections {
		if e.ID == "" {
			w.byKey[e.Key] = append(w.byKey[e.Key], e)
		}
		if e.Slot == receipt.System {
			w.sections = append(w.sections, section{receipt.PinnedSection{Key: e.Key, Text: e.Text, Host: e.Host}, true})
		}
	}
}

// answerOf returns all that a source has to say for this request.
func (p *planner) answerOf(result inject.Result) []receipt.Entry {
	switch {
	case result.Err != nil:
		p.notice(wire.Advice, wire.ModuleFailed, "module:"+result.Source, "it keeps its last state: %v", result.Err)
		state := p.lastState(result.Source)
		if len(state) == 0 || state[len(state)-1].Slot == receipt.Stale {
			return state
		}
		return append(state, staleNotice(result.Source))
	case result.Skipped:
		return append(p.lastState(result.Source), p.standingAnswer(result.Source)...)
	}
	entries := p.renderResult(result)
	if result.Stands {
		markStanding(entries)
	}
	return entries
}

// lastState returns the state that a source last gave, and after it any notice that it is stale.
func (p *planner) lastState(source string) []receipt.Entry {
	var entries []receipt.Entry
	for _, u := range p.ledger.Units {
		if u.Source != source || !u.Slot.IsState() || u.Slot == receipt.Stale || !receipt.Holds(u.Known) || p.revokes(u.Key) {
			continue
		}
		for _, e := range u.Known {
			entries = append(entries, p.restate(e))
		}
	}
	// With no state left a notice that was shown stays, since taking it back says that the source is well.
	if u := p.ledger.Unit(receipt.Key{Slot: receipt.Stale, Source: source}); receipt.Holds(u.Known) && (len(entries) > 0 || receipt.Holds(u.Shown)) {
		entries = append(entries, staleNotice(source))
	}
	return entries
}

func staleNotice(source string) receipt.Entry {
	return receipt.Entry{Key: receipt.Key{Slot: receipt.Stale, Source: source}, Text: words.Stale(source), Host: true}
}

// restate returns a recorded entry as this request would show it.
func (p *planner) restate(e receipt.Entry) receipt.Entry {
	e.Hidden = false
	e.Change = ""
	if p.Reescaper != nil {
		e.Reescape(*p.Reescaper)
	}
	return e
}

// revoke records those of a result's revocations that have something to take out.
func (p *planner) revoke(result inject.Result) {
	for _, position := range result.Revoked {
		revocation := receipt.Revocation{Source: result.Source, Position: position}
		used := slices.ContainsFunc(p.ledger.Units, func(u *replay.Unit) bool { return u.Known != nil && revocation.Covers(u.Key) })
		if used && !slices.Contains(p.Revoked, revocation) {
			p.Revoked = append(p.Revoked, revocation)
		}
	}
}

func (p *planner) revokes(k receipt.Key) bool {
	return slices.ContainsFunc(p.Revoked, func(r receipt.Revocation) bool { return r.Covers(k) })
}

// renderResult renders a source's injections, one entry each; those that share a
// key in the system prompt become one.
func (p *planner) renderResult(result inject.Result) []receipt.Entry {
	var (
		keys  []receipt.Key
		kept  []inject.Injection
		parts = map[receipt.Key]int{}
	)
	for _, in := range result.Injections {
		key := keyOf(result.Source, in)
		switch {
		case in.IsBlank():
		case slices.Contains(result.Revoked, in.Position):
			p.notice(wire.Info, wire.BlockDropped, key.Label(), "the %v position is revoked", in.Position)
		default:
			keys = append(keys, key)
			kept = append(kept, in)
			parts[key]++
			p.want.diffs[key] = in.Diff && key.Slot == receipt.State
		}
	}
	var entries []receipt.Entry
	done := map[receipt.Key]int{}
	for i, key := range keys {
		done[key]++
		from := words.Origin{Source: key.Source, Namespace: key.Name, IsState: key.Slot.IsState()}
		if key.Slot != receipt.Note {
			from.Part = done[key]
			from.Parts = parts[key]
		}
		e := p.renderInjection(key, kept[i], from)
		if key.Slot == receipt.System && done[key] > 1 {
			first := &entries[slices.IndexFunc(entries, func(e receipt.Entry) bool { return e.Key == key })]
			first.Text += words.SectionGap(false) + e.Text
			first.Host = first.Host && e.Host
			first.Frames = append(first.Frames, e.Frames...)
			continue
		}
		entries = append(entries, e)
	}
	return entries
}

func (p *planner) renderInjection(key receipt.Key, in inject.Injection, from words.Origin) receipt.Entry {
	escaper := p.Escaper
	trusted := clip.Mend(escaper.Text(seal.Text(in.Trusted)))
	text := clip.Mend(in.Text)
	if text != in.Text {
		p.notice(wire.Repair, wire.UnicodeRepaired, key.Label(), "stray bytes became U+FFFD")
	}
	escaped := escaper.Free(text)
	if escaped != text {
		p.notice(wire.Info, wire.TagEscaped, key.Label(), "it imitated a reserved tag, which is escaped")
	}

	e := receipt.Entry{Key: key, ID: clip.Mend(in.ID), Host: text == "" && len(in.Media) == 0 && !in.Trusted.HasForeign()}
	e.Priority = in.Priority
	e.RecordFrames(trusted, p.Base.Tags)
	body := escape.Join("\n", escape.Trust(trusted), escape.Trust(escaped))
	for _, m := range in.Media {
		if key.Slot == receipt.System {
			body = escape.Join("\n", body, words.LeftOut(m.Type, words.OnlyText))
			p.notice(wire.Repair, wire.MediaReplaced, key.Label(), "the system prompt carries only text, so a note stands for its %q", m.Type)
			continue
		}
		body = escape.Join("\n", body, words.MediaFollowsFrame(m.Type))
		e.Media = append(e.Media, history.Media{
			Type: clip.Mend(m.Type), Name: clip.Mend(m.Name), URL: clip.Mend(m.URL), Data: base64.StdEncoding.EncodeToString(m.Data),
		})
	}
	e.Text = body.String()
	isHostsFrame := e.Text == trusted && slices.Contains(p.Base.Tags, words.FrameTag(trusted))
	if isDocument(in) {
		from = p.numberDocument(&e, in.Document)
	}
	if !isHostsFrame || isDocument(in) {
		e.Text = words.Injection(from, body)
	}
	return e
}

// StateKeys returns the keys of the appended state in results that has a namespace.
func StateKeys(results []inject.Result) []receipt.Key {
	var keys []receipt.Key
	for _, result := range results {
		for _, in := range result.Injections {
			isShown := !in.IsBlank() && !slices.Contains(result.Revoked, in.Position)
			if isShown && in.Namespace != "" && slotOf(in) == receipt.State {
				keys = append(keys, keyOf(clip.Mend(result.Source), in))
			}
		}
	}
	return keys
}

func keyOf(source string, in inject.Injection) receipt.Key {
	return receipt.Key{Slot: slotOf(in), Source: source, Name: clip.Mend(in.Namespace)}
}

func slotOf(in inject.Injection) receipt.Slot {
	switch {
	case in.Position == inject.System:
		return receipt.System
	case in.Position != inject.AfterUser:
		return receipt.Before
	case in.Moves():
		return receipt.After
	case in.Note || in.ID != "" || isDocument(in):
		return receipt.Note
	}
	return receipt.State
}

// markStanding marks the entries of an answer that must be recorded to outlast this
// request. State needs no mark, since it is always recorded.
func markStanding(entries []receipt.Entry) {
	for i := range entries {
		entries[i].Stands = !entries[i].Slot.IsState()
	}
}

// standingAnswer returns what a source that was not asked said earlier in this user turn, apart from its state.
func (p *planner) standingAnswer(source string) []receipt.Entry {
	answer := p.ledger.Standing[source]
	var entries []receipt.Entry
	for _, e := range answer.Entries {
		if p.revokes(e.Key) {
			continue
		}
		e = p.restate(e)
		e.Stands = answer.At < p.ledger.Folds.After // the host may no longer load that receipt
		entries = append(entries, e)
	}
	return entries
}
