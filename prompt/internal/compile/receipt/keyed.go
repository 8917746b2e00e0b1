package receipt

import (
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/wire"
)

// Keyed digests the settings that are part of a provider's cache key. It has
// keyedBits bits for each section of the prompt that a change would cost, so
// that two values tell how much of the cache is lost. Default settings give 0.
type Keyed uint64

const keyedBits = 20

var keyedSections = [...]wire.Section{wire.SectionTools, wire.SectionSystem, wire.SectionMessages}

// With returns k with one more setting. The order of settings does not matter.
func (k Keyed) With(s wire.CacheSetting) Keyed {
	for i, section := range keyedSections {
		if s.From == section {
			k ^= Keyed(digest.Of(s.Path, s.Value)) % (1 << keyedBits) << (i * keyedBits)
		}
	}
	return k
}

// FirstChange returns the first section whose settings differ between k and other.
func (k Keyed) FirstChange(other Keyed) (from wire.Section, changed bool) {
	for i, section := range keyedSections {
		if (k^other)>>(i*keyedBits)%(1<<keyedBits) != 0 {
			return section, true
		}
	}
	return from, false
}
