package cache

import "github.com/stet/stet/internal/digest"

// An aging map forgets the values that have not been put for a while.
type aging[V any] struct {
	young, old map[digest.Sum]V
	weight     int // of young
}

// age forgets the old values, once the young ones weigh more than limit.
func (a *aging[V]) age(limit int) {
	if a.young == nil || a.weight > limit {
		a.old = a.young
		a.young = map[digest.Sum]V{}
		a.weight = 0
	}
}

func (a *aging[V]) get(key digest.Sum) (V, bool) {
	if v, ok := a.young[key]; ok {
		return v, true
	}
	v, ok := a.old[key]
	return v, ok
}

func (a *aging[V]) put(key digest.Sum, v V, weight int) {
	before := len(a.young)
	a.young[key] = v
	if len(a.young) > before {
		a.weight += weight
	}
}
