package bedrock

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func (f format) Repair(_ codec.Prefix, b wire.Block) ([]wire.Block, string) {
	if !f.facts.IsClaude() {
		return nil, ""
	}
	return claude.RepairError(b)
}

// RefusesBesideResults reports whether m is a document for Claude, other than a PDF. The
// provider then misses the results of its turn, and says that their calls are unanswered.
func (f format) RefusesBesideResults(m *history.Media) bool {
	return f.vendor == vendorClaude && m.Type != "application/pdf" && isDocument(&wire.Block{Kind: history.KindMedia, Media: m})
}
