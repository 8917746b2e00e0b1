package fold

import "github.com/stet/stet/prompt/history"

// A cut is a place where the kept messages may begin.
type cut struct {
	index int
	flaws int // the fewer the better
}

// The flaws of a cut.
const (
	insideLoop = 1 << iota // it is between the steps of a tool loop, not before the user's turn
	partsLate              // it parts a call from a result that comes, or will come, turns later
)

// findCuts lists the possible cuts from start on, in order, beginning with
// start itself. No cut is between a call and a result that came before the next
// reply. A late result does not prevent a cut, or one slow call could hold up
// every fold. No cut is past a result or media that no reply has seen.
func findCuts(msgs []history.Message, start int, running []string) []cut {
	s := scan{
		running:  map[string]bool{},
		calls:    map[string]call{},
		answered: make([]int, len(msgs)),
		late:     make([]int, len(msgs)),
		unseen:   len(msgs),
		end:      len(msgs),
	}
	for _, id := range running {
		s.running[id] = true
	}
	for i := start; i < len(msgs); i++ {
		if msgs[i].Fold == nil {
			s.read(i, &msgs[i])
		}
	}

	cuts := []cut{{start, 0}}
	next := start
	bound := -1   // the last on-time answer to a call before next
	awaited := -1 // the last late one
	for _, c := range s.candidates {
		for ; next < c.index; next++ {
			bound = max(bound, s.answered[next])
			awaited = max(awaited, s.late[next])
		}
		if c.index <= awaited {
			c.flaws |= partsLate
		}
		if c.index > max(bound, start) && c.index <= s.unseen {
			cuts = append(cuts, c)
		}
	}
	return cuts
}

// A scan finds where turns begin, and how far each message's calls reach.
type scan struct {
	running map[string]bool
	end     int

	candidates []cut
	answered   []int // for each message, the last that answers one of its calls on time
	late       []int // and the last that answers one late
	unseen     int   // the first message with a result or media that no reply has seen

	calls   map[string]call
	turn    int
	inReply bool
	open    bool // the provider has yet to finish the last reply
}

// A call is known by the index of its message, and by the reply that it is part of.
type call struct{ index, turn int }

func (s *scan) read(i int, m *history.Message) {
	isReply := m.Role == history.RoleAssistant
	if isReply && !s.inReply {
		s.turn++
		if !s.open {
			s.candidates = append(s.candidates, cut{i, insideLoop})
		}
	}
	s.inReply = isReply
	if isReply {
		s.open = m.Paused
		s.unseen = s.end
	}

	speaks := m.Role == history.RoleUser
	for n := range m.Blocks {
		b := &m.Blocks[n]
		s.open = s.open || b.Pending
		if !isReply && (b.Kind == history.KindResult || b.Kind == history.KindMedia) {
			s.unseen = min(s.unseen, i)
		}
		switch b.Kind {
		case history.KindCall:
			s.calls[b.ID] = call{i, s.turn}
			if b.Pending || s.running[b.ID] {
				s.late[i] = s.end
			}
		case history.KindResult:
			speaks = false
			s.answer(i, b.ID)
		}
	}
	if speaks {
		s.candidates = append(s.candidates, cut{i, 0})
	}
}

func (s *scan) answer(i int, id string) {
	switch c, called := s.calls[id]; {
	case called && c.turn == s.turn:
		s.answered[c.index] = i
	case called:
		s.late[c.index] = max(s.late[c.index], i)
	}
}
