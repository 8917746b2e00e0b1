package claude

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// AddCacheSettings adds the settings that cost Claude the cache of its messages.
// The paths are where the format keeps them.
func (m Model) AddCacheSettings(s *cacheread.Settings, thinkingPath string, thinking jsonx.Value, effortPath string, effort jsonx.Value) {
	if thinking.Exists() {
		s.Add(wire.SectionMessages, thinkingPath, thinking.Without("display", "block_binding"), m.defaultThinking())
	}
	s.Add(wire.SectionMessages, effortPath, effort, jsonx.Value(`"`+m.DefaultEffort()+`"`))
}

func (m Model) defaultThinking() jsonx.Value {
	if m.Has(ThinksByDefault | AlwaysThinks) {
		return `{"type":"adaptive"}`
	}
	return `{"type":"disabled"}`
}
