package inject

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stet/stet/escape"
)

// A Clock is a [Module] that tells the model the date and time. It rounds, so
// that the steps of a tool loop do not each add a line to the prompt.
type Clock struct {
	// Now returns the time, in the zone to show. The default is [time.Now].
	Now func() time.Time
	// Step is what the time is rounded down to, in whole minutes from local
	// midnight. The default is 15 minutes. With 24 hours, only the date is shown.
	Step time.Duration
	// PlacedEachCompile makes the time a per-request injection, of which no old
	// copy stays in the prompt. It suits an agent that wakes less often than
	// Step, because each of its turns would otherwise leave a line behind.
	PlacedEachCompile bool
}

// Inject returns the time as state.
func (c Clock) Inject(context.Context, Turn) ([]Injection, error) {
	now := time.Now
	if c.Now != nil {
		now = c.Now
	}
	t := now()
	step := cmp.Or(c.Step, 15*time.Minute)
	if step < time.Minute {
		return nil, fmt.Errorf("the clock's Step is %v: use a minute or more", step)
	}
	text := t.Format("Today is Monday, 2006-01-02.")
	if step < 24*time.Hour {
		// Time.Truncate would count from midnight in UTC.
		minutes := t.Hour()*60 + t.Minute()
		every := int(step / time.Minute)
		minutes -= minutes % every
		text += fmt.Sprintf(" The time is %02d:%02d (UTC%s)", minutes/60, minutes%60, t.Format("-07:00"))
		if every > 1 {
			text += fmt.Sprintf(", rounded down to %d minutes", every)
		}
		text += "."
	}
	return []Injection{{Trusted: escape.Trust(text), PlacedEachCompile: c.PlacedEachCompile}}, nil
}
