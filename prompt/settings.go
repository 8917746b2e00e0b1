package prompt

import (
	"strings"

	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// keyedSettings digests the settings of e that are part of the provider's cache key.
func (j *job) keyedSettings(r *wire.Request, e *wire.Envelope) receipt.Keyed {
	var keyed receipt.Keyed
	for _, setting := range e.Settings {
		// The automatic key follows the system prompt and tools, whose changes are declared as such.
		if !setting.Routes || !strings.Contains(setting.Value, r.PrefixKey) {
			keyed = keyed.With(setting)
		}
	}
	return keyed
}

// compareSettings adds to s what a change of settings since the last request costs.
// It reports whether any changed.
func (j *job) compareSettings(s *summary, last, now *receipt.Receipt) bool {
	if last.Imported() || last.Edition == 1 { // neither records the settings as they were sent
		return false
	}
	from, changed := last.Keyed.FirstChange(now.Keyed)
	if !changed {
		return false
	}
	place, kept := j.lossFrom(from)
	kept = min(s.tokens(kept), s.Kept)
	if s.Break == nil {
		s.Break = &Break{Cause: CauseSettings, Source: "host", Place: place, Detail: settingChanged}
		s.Previous = max(s.Previous, kept+1)
	}
	s.Kept = kept
	s.Break.TokensLost = s.Previous - s.Kept
	return true
}

const settingChanged = "a setting changed on which the provider keys its cache, such as thinking or the tool choice"

// lossFrom returns the place of a section of the prompt, and the estimated tokens before it.
func (j *job) lossFrom(section wire.Section) (place string, before int) {
	head := j.layout.Points[0].Tokens
	switch section {
	case wire.SectionMessages:
		return "history", head
	case wire.SectionSystem:
		for i := range j.layout.System {
			head -= layout.Tokens(&j.layout.System[i])
		}
		return "system", head
	}
	return "tools", 0
}
