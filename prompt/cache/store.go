package cache

import (
	"time"

	"github.com/stet/stet/internal/aging"
	"github.com/stet/stet/internal/digest"
)

// generation is how many entries are written or renewed before the ones that
// have not been are forgotten.
const generation = 200_000

// A store is a provider's cache: a set of prefixes, each with a lifetime.
type store struct {
	entries aging.Map[entry]
	now     int64 // in Unix milliseconds
	timed   bool
}

type entry struct {
	ttl     time.Duration
	expires int64 // in Unix milliseconds, or 0 for never
}

// begin starts a request.
func (s *store) begin(now time.Time) {
	s.now = now.UnixMilli()
	s.timed = !now.IsZero()
	s.entries.Age(generation)
}

func (s *store) find(key digest.Sum) (e entry, found, alive bool) {
	e, found = s.entries.Get(key)
	return e, found, found && (e.expires == 0 || !s.timed || s.now <= e.expires)
}

func (s *store) has(key digest.Sum) bool {
	_, _, alive := s.find(key)
	return alive
}

// keep makes an entry last for at least ttl from now, and reports whether it was
// alive. A ttl of 0 is for ever.
func (s *store) keep(key digest.Sum, ttl time.Duration) bool {
	e, _, alive := s.find(key)
	if !alive {
		e = entry{}
	}
	e.ttl = max(e.ttl, ttl)
	if ttl > 0 && s.timed {
		e.expires = max(e.expires, s.now+ttl.Milliseconds())
	}
	s.entries.Put(key, e, 1)
	return alive
}
