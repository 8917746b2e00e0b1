package layout

import (
	"strconv"
	"strings"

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

// claim returns a valid id that is not taken: id itself if it can. Name is the
// tool's, and own says that the model wrote the id itself.
func (s *idSet) claim(id, name string, own bool, traits *wire.Traits) string {
	if s.used == nil {
		s.used = map[string]struct{}{}
	}
	sent, last := id, s.respelling(id)
	if !traits.CallID.Allows(id) || s.taken(id, traits) || !own && traits.CallIDForm != "" {
		for again := true; again; again = s.has(sent) {
			sent = s.replacement(id, name, last.n, traits)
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

// replacement returns the nth replacement for an id, in the model's own form if it has one.
func (s *idSet) replacement(id, name string, n int, traits *wire.Traits) string {
	if form := traits.CallIDForm; strings.Contains(form, "{n}") {
		formed := strings.NewReplacer("{name}", name, "{n}", strconv.Itoa(s.len()+n)).Replace(form)
		if traits.CallID.Allows(formed) {
			return formed
		}
	}
	return legal.Respell(id, traits.CallID, n)
}

// len returns how many ids have been handed out.
func (s *idSet) len() int {
	if s.parent == nil {
		return len(s.used)
	}
	return len(s.used) + s.parent.len()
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
