package codec

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// These optional interfaces are like those of package wire, but serve only the built-in formats.

// A Repairer is a Format that repairs blocks. Its provider has rules for blocks
// that [wire.Traits] cannot state, such as what the provider's own Raw data may
// refer to.
type Repairer interface {
	// Repair returns what to send in place of b, and why. An empty reason says that
	// b is valid as it is. The first block takes the place of b, and any others
	// follow the results of its turn. Only a result may give more than one block.
	//
	// Before holds the model, the tools declared so far and the messages that
	// precede b. The outcome may depend on nothing else, and text that Repair adds
	// must not need escaping. The compiler asks only about blocks that have Raw
	// data, Content or Media, and not about a reply that the provider wrote for
	// this very prefix.
	Repair(before *wire.Request, b wire.Block) (sent []wire.Block, why string)
}

// A Separator is a Format whose provider refuses some media in the turn of a tool
// result. The compiler puts a short reply before such a block.
type Separator interface {
	RefusesBesideResults(*history.Media) bool
}

// A Compactor is a Format whose provider can answer with a summary that later
// requests must send first, in place of all that it summarises. The compiler
// treats a reply that opens with such a block as a fold, which is stet's own
// compaction.
type Compactor interface {
	// IsSummary reports whether b, an opaque block of the format's own, is such a summary.
	IsSummary(b *history.Block) bool
}
