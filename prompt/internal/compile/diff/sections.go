package diff

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

type section struct {
	receipt.PinnedSection
	live bool
}

// A renderer turns the host's input into the text that receipts hold.
type renderer struct {
	sealer escape.Sealer
	tags   []escape.Tag
	plan   *Plan
}

func (r *renderer) sections(w *wanted, sections []system.Section) {
	sealer := r.sealer // sections are read as one text
	for i, s := range sections {
		if strings.TrimSpace(s.Text.String()) == "" {
			continue
		}
		name := clip.Mend(s.Name)
		if name == "" {
			name = "#" + strconv.Itoa(i)
		}
		w.sections = append(w.sections, section{live: s.Live, PinnedSection: receipt.PinnedSection{
			Key:  receipt.Key{Slot: receipt.Section, Name: name},
			Text: clip.Mend(sealer.Text(s.Text)), Host: !s.Text.HasForeign(), Apart: s.Apart,
		}})
	}
}

// update returns the section as an appended change.
func (s *section) update() receipt.Entry {
	text := s.Text // a module's frame already says that it replaces the last
	if s.Slot == receipt.Section {
		body := escape.Format("This part of your instructions has changed. It now reads:\n\n%s", escape.Trust(text))
		text = escape.Frame(escape.SystemUpdate, body, escape.Attr{Name: "section", Value: s.Name}).String()
	}
	return receipt.Entry{Key: s.Key, Text: text, Host: s.Host}
}

func (p *Plan) changeSections(l *replay.Ledger, w *wanted) *Reason {
	changed := map[receipt.Key]string{}
	shown := make([]receipt.Key, 0, len(p.Base.Sections))
	for _, s := range p.Base.Sections {
		shown = append(shown, s.Key)
	}
	for _, e := range l.Changes {
		if e.Slot != receipt.Tool {
			if _, again := changed[e.Key]; !again {
				shown = append(shown, e.Key)
			}
			changed[e.Key] = e.Text
		}
	}
	for _, key := range shown {
		if !slices.ContainsFunc(w.sections, func(s section) bool { return s.Key == key }) {
			return &Reason{"system", key.Label(), "it was removed from the system prompt"}
		}
	}
	for _, revoked := range l.Revocations {
		// A source can be revoked and granted again while another lane is in use.
		if i := slices.IndexFunc(shown[:len(p.Base.Sections)], revoked.Covers); i >= 0 && revoked.Before > l.BaseAt {
			return &Reason{"system", shown[i].Label(), "it was revoked"}
		}
	}

	previous := -1
	for i := range w.sections {
		s := &w.sections[i]
		at := slices.IndexFunc(p.Base.Sections, func(pinned receipt.PinnedSection) bool { return pinned.Key == s.Key })
		if at >= 0 && at < previous && s.Slot == receipt.Section {
			p.notice(wire.Advice, wire.Pinned, s.Label(), "it keeps the place that it had in the system prompt; set Input.Rebase to reorder sections")
		}
		previous = max(previous, at)
		text, appended := changed[s.Key]
		switch {
		case appended && text == s.update().Text, !appended && at >= 0 && p.Base.Sections[at].Text == s.Text:
		case s.live:
			p.Entries = append(p.Entries, s.update())
		case at < 0:
			return &Reason{"system", s.Label(), "it was added to the system prompt; mark it Live to have it appended"}
		default:
			return &Reason{"system", s.Label(), "its text changed; mark it Live to have changes appended"}
		}
	}
	return nil
}
