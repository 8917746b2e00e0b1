// Package ptr copies what a pointer points to.
package ptr

// Clone returns a pointer to a shallow copy of *p, or nil if p is nil.
func Clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	v := *p
	return &v
}
