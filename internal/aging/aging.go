// Package aging is a map of bounded size, which forgets what has not been put for a while.
package aging

import "github.com/stet/stet/internal/digest"

// A Map keeps two generations of values. The zero Map is empty and ready to use.
type Map[V any] struct {
	young, old map[digest.Sum]entry[V]
	weight     int // of young
}

type entry[V any] struct {
	value  V
	weight int
}

// Age forgets the old generation, once the young one weighs more than limit.
// Nothing is forgotten between two calls.
func (m *Map[V]) Age(limit int) {
	if m.weight > limit {
		*m = Map[V]{old: m.young}
	}
}

// Get returns a value of either generation.
func (m *Map[V]) Get(key digest.Sum) (V, bool) {
	e, ok := m.young[key]
	if !ok {
		e, ok = m.old[key]
	}
	return e.value, ok
}

// Put sets a value in the young generation. Its weight replaces that of the value before.
func (m *Map[V]) Put(key digest.Sum, v V, weight int) {
	if m.young == nil {
		m.young = map[digest.Sum]entry[V]{}
	}
	m.weight += weight - m.young[key].weight
	m.young[key] = entry[V]{v, weight}
}
