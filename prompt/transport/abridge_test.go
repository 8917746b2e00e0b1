package transport

import (
	"slices"
	"testing"

	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/wire"
)

// This fails if a format gains a rule that reads the text which abridge leaves out.
func TestAbridgedBodyHasTheSameFaults(t *testing.T) {
	for _, format := range formats {
		for _, run := range traffic.Load(t, format.Name()) {
			e := run[len(run)-1]
			r, err := newRequest(wire.Model{Format: format}, e.Request)
			if err != nil {
				t.Fatalf("%s: %v", e.Name, err)
			}
			if want, _ := r.format.Check(r.body, r.model); !slices.Equal(r.findings(), want) {
				t.Errorf("%s: got %v, want %v", e.Name, r.findings(), want)
			}
		}
	}
}
