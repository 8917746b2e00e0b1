package layout

import (
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/wire"
)

// An idSet hands out call ids. A fork adds to a set of its own, on top of its parent.
type idSet struct {
	parent    *idSet
	used      map[string]struct{}
	respelled map[string]respelling // by the id in the history
	inTurn    map[string]struct{}   // for providers that let later turns repeat an id
}

// A respelling is the newest id that was sent for one in the history.
type respelling struct {
	id string
	n  int
}

func (s *idSet) newTurn() { clear(s.inTurn) }

// claim returns a legal id that is not taken: id itself if it can.
func (s *idSet) claim(id string, traits *wire.Traits) string {
	if s.used == nil {
		s.used = map[string]struct{}{}
	}
	sent, last := id, s.respelling(id)
	if !traits.CallID.Allows(id) || s.taken(id, traits) {
		for again := true; again; again = s.has(sent) {
			sent = legal.Respell(id, traits.CallID, last.n)
			last.n++
		}
	}
	if last.n > 0 {
		if s.respelled == nil {
			s.respelled = map[string]respelling{}
		}
		s.respelled[id] = respelling{sent, last.n}
	}
	s.used[sent] = struct{}{}
	if traits.RepeatedIDs {
		if s.inTurn == nil {
			s.inTurn = map[string]struct{}{}
		}
		s.inTurn[sent] = struct{}{}
	}
	return sent
}

// sentAs returns the id under which the newest call with the given id was sent.
func (s *idSet) sentAs(id string) (sent string, called bool) {
	if last := s.respelling(id); last.n > 0 {
		return last.id, true
	}
	return id, s.has(id)
}

func (s *idSet) taken(id string, traits *wire.Traits) bool {
	if traits.RepeatedIDs {
		_, taken := s.inTurn[id]
		return taken
	}
	return s.has(id)
}

func (s *idSet) has(id string) bool {
	_, ok := s.used[id]
	return ok || s.parent != nil && s.parent.has(id)
}

func (s *idSet) respelling(id string) respelling {
	if last, ok := s.respelled[id]; ok || s.parent == nil {
		return last
	}
	return s.parent.respelling(id)
}
