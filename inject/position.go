package inject

import (
	"errors"
	"fmt"
	"strings"
)

// A Position says where an injection goes.
type Position int

const (
	// AfterUser is the default. It appends the injection at the end of the request,
	// where it stays. It costs one cache write when it changes and a cache read
	// from then on. It never breaks the cache, but old copies stay until a fold.
	AfterUser Position = iota

	// System puts the injection in the system prompt, with the operator's
	// authority. A change is appended like AfterUser. Withdrawing it rewrites the
	// system prompt, which costs the whole cache.
	System

	beforeUser

	// BeforeUser puts the injection before the newest user message, anew for each
	// request. The injection and that message are paid for in full every time. On
	// models whose thinking is tied to the prefix, the thinking that followed the
	// injection is lost.
	//
	// Deprecated: Use AfterUser, with PlacedEachCompile for per-request text.
	BeforeUser = beforeUser
)

var positionNames = [...]string{AfterUser: "afterUser", System: "system", beforeUser: "beforeUser"}

func (p Position) known() bool { return p >= 0 && int(p) < len(positionNames) }

// String returns "afterUser", "system" or "beforeUser".
func (p Position) String() string {
	if !p.known() {
		return fmt.Sprintf("Position(%d)", int(p))
	}
	return positionNames[p]
}

// MarshalText returns the position's name.
func (p Position) MarshalText() ([]byte, error) {
	return []byte(p.String()), Injection{Position: p}.Validate()
}

// UnmarshalText reads a position's name.
func (p *Position) UnmarshalText(name []byte) error {
	for i, known := range positionNames {
		if string(name) == known {
			*p = Position(i)
			return nil
		}
	}
	return fmt.Errorf("unknown position %.40q: use afterUser, system or beforeUser", name)
}

// Validate returns an error if the position is unknown, or if the injection's
// fields cannot be combined.
func (in Injection) Validate() error {
	switch {
	case !in.Position.known():
		return fmt.Errorf("unknown position %d: use inject.AfterUser or inject.System", int(in.Position))
	case in.Position == System && (in.Note || in.PlacedEachCompile):
		return fmt.Errorf("the %v position holds persistent state: drop Note and PlacedEachCompile, or use inject.AfterUser", System)
	case in.Position == System && in.Document != Document{}:
		return errors.New("a document cannot go in the system prompt: drop the Document, or use inject.AfterUser")
	case in.ID != "" && (in.Position == System || in.Moves()):
		return errors.New("an injection with an ID is a persistent note: drop the ID, or use inject.AfterUser without PlacedEachCompile")
	}
	return nil
}

// Moves reports whether the injection is per-request: placed anew in each
// request, and never replayed.
func (in Injection) Moves() bool { return in.Position == beforeUser || in.PlacedEachCompile }

// IsBlank reports whether the injection has nothing to show. A blank injection
// is ignored.
func (in Injection) IsBlank() bool {
	return len(in.Media) == 0 && strings.TrimSpace(in.Text) == "" && strings.TrimSpace(in.Trusted.String()) == ""
}

// A positionSet has one bit for each known position.
type positionSet uint32

func setOf(positions []Position) positionSet {
	var set positionSet
	for _, p := range positions {
		if p.known() {
			set |= 1 << p
		}
	}
	return set
}

func (set positionSet) has(p Position) bool { return p.known() && set&(1<<p) != 0 }

// missing lists the known positions that are not in the set.
func (set positionSet) missing() []Position {
	var positions []Position
	for p := Position(0); p.known(); p++ {
		if !set.has(p) {
			positions = append(positions, p)
		}
	}
	return positions
}
