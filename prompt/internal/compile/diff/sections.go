package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

type section struct {
	receipt.PinnedSection
	live bool
}

func (p *planner) renderSections(sections []system.Section) {
	escaper := p.Escaper // sections are read as one text
	for i, s := range sections {
		if strings.TrimSpace(s.Text.String()) == "" {
			continue
		}
		name := clip.Mend(s.Name)
		if name == "" {
			name = "#" + strconv.Itoa(i)
		}
		p.want.sections = append(p.want.sections, section{live: s.Live, PinnedSection: receipt.PinnedSection{
			Key:   receipt.Key{Slot: receipt.Section, Name: name},
			Text:  clip.Mend(escaper.Text(seal.Text(s.Text))),
			Host:  !s.Text.HasForeign(),
			Apart: s.Apart,
		}})
	}
}

// markFirstLive marks where the fixed sections of a new base end.
func (p *planner) markFirstLive() {
	i := slices.IndexFunc(p.want.sections, func(s section) bool { return s.live })
	if i < 0 {
		return
	}
	_, hasMarkers := p.Model.Format.(wire.Marker)
	p.Base.Sections[i].FirstLive = true
	p.Base.Sections[i].Split = hasMarkers && p.Model.Cache.Markers > 0
}

// update returns s as an appended change.
func (p *planner) update(s *section) receipt.Entry {
	text := s.Text // a module's frame already says that it replaces the last
	if s.Slot == receipt.Section {
		text = words.SectionUpdate(s.Name, text)
	}
	return receipt.Entry{Key: s.Key, Text: text, Host: s.Host}
}

// changeSections appends the changes to live sections, or says why the system prompt must be rewritten.
func (p *planner) changeSections() *Reason {
	if reason := p.removedSection(); reason != nil {
		return reason
	}
	position := make(map[receipt.Key]int, len(p.Base.Sections))
	for i, s := range slices.Backward(p.Base.Sections) {
		position[s.Key] = i
	}
	appended := map[receipt.Key]string{}
	for _, e := range p.ledger.Changes {
		appended[e.Key] = e.Text
	}

	furthest := -1
	for i := range p.want.sections {
		s := &p.want.sections[i]
		at, inBase := position[s.Key]
		if inBase {
			if at < furthest && s.Slot == receipt.Section {
				p.notice(wire.Advice, wire.Pinned, s.Label(),
					"it keeps the place that it had in the system prompt; set Input.Rebase to reorder sections")
			}
			furthest = max(furthest, at)
		}
		current := inBase && p.Base.Sections[at].Text == s.Text
		if text, changed := appended[s.Key]; changed {
			current = text == p.update(s).Text
		}
		switch {
		case current:
		case s.live || s.ExplainsFrames():
			p.add(p.update(s))
		case !inBase:
			return &Reason{Place: "system", Source: s.Label(), Detail: "it was added to the system prompt; mark it Live to have it appended"}
		default:
			return &Reason{Place: "system", Source: s.Label(), Detail: explainChange(p.Base.Sections[at].Text, s.Text)}
		}
	}
	return nil
}

// removedSection names a part of the system prompt that the model must no longer see, if there is one.
func (p *planner) removedSection() *Reason {
	const removed = "it was removed from the system prompt"
	wanted := make(map[receipt.Key]bool, len(p.want.sections))
	for i := range p.want.sections {
		wanted[p.want.sections[i].Key] = true
	}
	for _, s := range p.Base.Sections {
		if !wanted[s.Key] {
			return &Reason{Place: "system", Source: s.Label(), Detail: removed}
		}
	}
	for _, e := range p.ledger.Changes {
		if e.Slot != receipt.Tool && !wanted[e.Key] {
			return &Reason{Place: "system", Source: e.Label(), Detail: removed}
		}
	}
	// A source can be revoked and granted again while another model is in use.
	for _, revoked := range p.ledger.Revocations {
		i := slices.IndexFunc(p.Base.Sections, func(s receipt.PinnedSection) bool { return revoked.Covers(s.Key) })
		if i >= 0 && revoked.Before > p.ledger.BaseAt {
			return &Reason{Place: "system", Source: p.Base.Sections[i].Label(), Detail: "it was revoked"}
		}
	}
	return nil
}

// explainChange says how a fixed section changed, and what to do. A change of a line
// or two is most often a value in a prompt file, such as the date, which will change again.
func explainChange(before, after string) string {
	const (
		mostLines = 2
		remedy    = "; mark it Live to have changes appended"
	)
	old, now := strings.Split(before, "\n"), strings.Split(after, "\n")
	for len(old) > 0 && len(now) > 0 && old[len(old)-1] == now[len(now)-1] {
		old = old[:len(old)-1]
		now = now[:len(now)-1]
	}
	var changed []string
	for i := 0; i < max(len(old), len(now)) && len(changed) <= mostLines; i++ {
		switch {
		case i >= len(old) || i >= len(now):
			changed = append(changed, fmt.Sprint("line ", i+1))
		case old[i] != now[i]:
			changed = append(changed, fmt.Sprint("line ", i+1, sharedStart(old[i], now[i])))
		}
	}
	if len(changed) > mostLines {
		return "its text changed" + remedy
	}
	return "only its " + strings.Join(changed, " and ") + " changed" + remedy
}

// sharedStart quotes the words with which both lines begin. What follows may be
// a user's data, which does not belong in a log.
func sharedStart(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	shared := clip.Bytes(a[:strings.LastIndexByte(a[:n], ' ')+1], 40)
	if strings.TrimSpace(shared) == "" {
		return ""
	}
	return fmt.Sprintf(" (%q)", shared+"…")
}
