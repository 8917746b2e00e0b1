package aging

import (
	"testing"

	"github.com/stet/stet/internal/digest"
)

func TestMapKeepsWhatIsPutAgain(t *testing.T) {
	var m Map[int]
	for i := range 100 {
		m.Age(10)
		m.Put(digest.Sum(i+1), i, 1)
		m.Put(0, i, 1)
	}
	for key, want := range map[digest.Sum]bool{0: true, 1: false, 70: false, 91: true, 100: true} {
		if _, kept := m.Get(key); kept != want {
			t.Errorf("key %d: kept is %t", key, kept)
		}
	}
}
