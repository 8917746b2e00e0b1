package cache

import (
	"time"

	"github.com/stet/stet/internal/digest"
)

// generation is how many entries are written or renewed before the ones that
// have not been are forgotten.
const generation = 1 << 17

// A store is a provider's cache: a set of prefixes, each with a lifetime.
type store struct {
	young, old map[digest.Sum]entry
	now        time.Time
}

type entry struct {
	ttl     time.Duration
	expires int64 // in Unix milliseconds, or 0 for never
}

// begin starts a request.
func (s *store) begin(now time.Time) {
	if s.now = now; s.young == nil || len(s.young) > generation {
		s.young, s.old = map[digest.Sum]entry{}, s.young
	}
}

func (s *store) find(key digest.Sum) (e entry, found, alive bool) {
	if e, found = s.young[key]; !found {
		e, found = s.old[key]
	}
	return e, found, found && (e.expires == 0 || s.now.IsZero() || s.now.UnixMilli() <= e.expires)
}

func (s *store) has(key digest.Sum) bool {
	_, _, alive := s.find(key)
	return alive
}

// keep makes an entry last for at least ttl from now. A ttl of 0 is for ever.
func (s *store) keep(key digest.Sum, ttl time.Duration) {
	e, _, alive := s.find(key)
	if !alive {
		e = entry{}
	}
	if e.ttl = max(e.ttl, ttl); ttl > 0 && !s.now.IsZero() {
		e.expires = max(e.expires, s.now.Add(ttl).UnixMilli())
	}
	s.young[key] = e
}
