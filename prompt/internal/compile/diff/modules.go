package diff

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

func (r *renderer) modules(w *wanted, l *replay.Ledger, results []inject.Result) {
	for _, result := range results {
		result.Source = clip.Mend(result.Source)
		r.revoke(l, result)
		if result.Err == nil {
			w.rows = append(w.rows, r.answer(result)...)
			continue
		}
		r.plan.notice(wire.Advice, wire.ModuleFailed, "module:"+result.Source, "it keeps its last state: %v", result.Err)
		for _, u := range l.Units {
			if u.Source == result.Source && isState(u.Slot) && holds(u.Known) && !r.plan.revokes(u.Key) {
				for _, e := range u.Known {
					e.Hidden = false
					w.rows = append(w.rows, e)
				}
			}
		}
	}
	w.units = make(map[receipt.Key][]receipt.Entry, len(w.rows))
	for _, e := range w.rows {
		w.units[e.Key] = append(w.units[e.Key], e)
		if e.Slot == receipt.System {
			w.sections = append(w.sections, section{receipt.PinnedSection{Key: e.Key, Text: e.Text, Host: e.Host}, true})
		}
	}
}

// revoke records those of a result's revocations that have something to take out.
func (r *renderer) revoke(l *replay.Ledger, result inject.Result) {
	for _, position := range result.Revoked {
		revocation := receipt.Revocation{Source: result.Source, Position: position}
		used := slices.ContainsFunc(l.Units, func(u *replay.Unit) bool { return u.Known != nil && revocation.Covers(u.Key) })
		if used && !slices.Contains(r.plan.Revoked, revocation) {
			r.plan.Revoked = append(r.plan.Revoked, revocation)
		}
	}
}

func (p *Plan) revokes(k receipt.Key) bool {
	return slices.ContainsFunc(p.Revoked, func(r receipt.Revocation) bool { return r.Covers(k) })
}

// answer renders a source's injections, one entry each; those that share a key
// in the system prompt become one.
func (r *renderer) answer(result inject.Result) []receipt.Entry {
	var (
		keys  []receipt.Key
		kept  []inject.Injection
		parts = map[receipt.Key]int{}
	)
	for _, in := range result.Injections {
		key := receipt.Key{Slot: slotOf(in), Source: result.Source, Name: clip.Mend(in.Namespace)}
		switch {
		case in.IsBlank():
		case slices.Contains(result.Revoked, in.Position):
			r.plan.notice(wire.Info, wire.BlockDropped, key.Label(), "the %v position is revoked", in.Position)
		default:
			keys, kept = append(keys, key), append(kept, in)
			parts[key]++
		}
	}
	var entries []receipt.Entry
	done := map[receipt.Key]int{}
	for i, key := range keys {
		done[key]++
		part := ""
		if parts[key] > 1 && key.Slot != receipt.Note {
			part = fmt.Sprintf("%d of %d", done[key], parts[key])
		}
		e := r.injection(key, kept[i], part)
		if key.Slot == receipt.System && done[key] > 1 {
			first := &entries[slices.IndexFunc(entries, func(e receipt.Entry) bool { return e.Key == key })]
			first.Text, first.Host = first.Text+"\n"+e.Text, first.Host && e.Host
			continue
		}
		entries = append(entries, e)
	}
	return entries
}

func (r *renderer) injection(key receipt.Key, in inject.Injection, part string) receipt.Entry {
	e := receipt.Entry{Key: key}
	sealer := r.sealer
	trusted, text := clip.Mend(sealer.Text(in.Trusted)), clip.Mend(in.Text)
	if text != in.Text {
		r.plan.notice(wire.Repair, wire.UnicodeRepaired, key.Label(), "stray bytes became U+FFFD")
	}
	sealed := sealer.Free(text)
	if sealed != text {
		r.plan.notice(wire.Info, wire.TagEscaped, key.Label(), "it spelled a reserved tag")
	}
	body := escape.Join("\n", escape.Trust(trusted), escape.Trust(sealed))
	for _, m := range in.Media {
		if key.Slot == receipt.System {
			body = escape.Join("\n", body, escape.Format("[%s left out: only text is carried here]", escape.Line(m.Type)))
			r.plan.notice(wire.Repair, wire.MediaReplaced, key.Label(), "the system prompt carries only text, so a note stands for its %q", m.Type)
			continue
		}
		body = escape.Join("\n", body, escape.Format("[%s follows this frame]", escape.Line(m.Type)))
		e.Media = append(e.Media, history.Media{Type: clip.Mend(m.Type), Name: clip.Mend(m.Name), URL: clip.Mend(m.URL), Data: base64.StdEncoding.EncodeToString(m.Data)})
	}
	e.Host = text == "" && len(in.Media) == 0 && !in.Trusted.HasForeign()
	if e.Text = body.String(); e.Text == trusted && slices.Contains(r.tags, escape.Tag(frameTag(trusted))) {
		return e
	}
	kind := ""
	if isState(key.Slot) {
		kind = "latest state"
	}
	e.Text = moduleFrame(key, body, escape.Attr{Name: "kind", Value: kind}, escape.Attr{Name: "part", Value: part})
	return e
}

func moduleFrame(key receipt.Key, body escape.Text, attrs ...escape.Attr) string {
	names := []escape.Attr{{Name: "source", Value: key.Source}, {Name: "namespace", Value: key.Name}}
	return escape.Frame(escape.InjectedContext, body, append(names, attrs...)...).String()
}

// withdrawal tells the model that the state which it was shown is gone.
func withdrawal(u *replay.Unit, w *wanted) receipt.Entry {
	body := escape.Const("What this source said earlier no longer holds.")
	if u.Name != "" {
		body = escape.Const("What this source said earlier in this namespace no longer holds.")
	} else if slices.ContainsFunc(w.rows, func(e receipt.Entry) bool { return e.Source == u.Source && e.Name != "" }) {
		body = escape.Const("What this source said earlier outside any namespace no longer holds.")
	}
	if tag := frameTag(u.Shown[0].Text); tag != "" && tag != string(escape.InjectedContext) {
		body = escape.Format("The last %s frame no longer holds.", escape.Trust(tag))
	}
	return receipt.Entry{Key: u.Key, Gone: true, Host: true, Text: moduleFrame(u.Key, body, escape.Attr{Name: "kind", Value: "latest state"})}
}

// frameTag returns the tag of text that is a frame, or "".
func frameTag(text string) string {
	end := strings.IndexAny(text, " >")
	if end < 2 || text[0] != '<' || !strings.HasSuffix(text, "</"+text[1:end]+">") {
		return ""
	}
	return text[1:end]
}

// addModules appends what modules say that the model has not seen, and records
// any other change of their state.
func (p *Plan) addModules(l *replay.Ledger, w *wanted) {
	for _, u := range l.Units {
		if !isState(u.Slot) || w.units[u.Key] != nil || p.revokes(u.Key) {
			continue
		}
		if u.Slot == receipt.State && holds(u.Shown) {
			p.Entries = append(p.Entries, withdrawal(u, w))
		} else if holds(u.Known) {
			p.Entries = append(p.Entries, receipt.Entry{Key: u.Key, Gone: true, Hidden: true})
		}
	}
	for _, e := range w.rows {
		u, unit := l.Unit(e.Key), w.units[e.Key]
		visible := receipt.Same(u.Shown, unit)
		switch {
		case e.Slot.Moves():
			visible = visible && p.Base.Traits.BindsThinking && u.ShownAt >= l.LoopStart
		case e.Slot == receipt.System: // the base or an appended change shows it
			if visible = true; slices.ContainsFunc(p.Entries, func(added receipt.Entry) bool { return added.Key == e.Key }) {
				continue
			}
		}
		if e.Hidden = visible; !visible || isState(e.Slot) && !receipt.Same(u.Known, unit) {
			p.Entries = append(p.Entries, e)
		}
	}
	// What was done to text that is not sent again is no news.
	for i := range p.Notices {
		if n := &p.Notices[i]; p.NewBase == "" && strings.HasPrefix(n.Source, "module:") && n.Level != wire.Advice && n.Code != wire.BlockDropped {
			n.Replayed = !slices.ContainsFunc(p.Entries, func(e receipt.Entry) bool { return !e.Hidden && e.Label() == n.Source })
		}
	}
}

func slotOf(in inject.Injection) receipt.Slot {
	switch {
	case in.Position == inject.System:
		return receipt.System
	case in.Position != inject.AfterUser:
		return receipt.Before
	case in.Moves():
		return receipt.After
	case in.Note:
		return receipt.Note
	}
	return receipt.State
}

func isState(s receipt.Slot) bool     { return s == receipt.State || s == receipt.System }
func holds(unit []receipt.Entry) bool { return len(unit) > 0 && !unit[0].Gone }
