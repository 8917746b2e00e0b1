package layout

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// afterProviderSummary ends the opening of a history if message i is the provider's summary of it.
func (b *builder) afterProviderSummary(i int) {
	if folds := &b.in.Ledger.Folds; i > 0 && i == folds.Opening {
		b.out.change(wire.Info, wire.Reordered, "assistant", i, "the provider's summary goes first, in place of history[:%d]", folds.Start)
		b.summarisedSystem()
	}
}

// summarisedSystem lays out the system messages that a summary replaced, since they still hold.
func (b *builder) summarisedSystem() {
	for i := range b.in.Ledger.Folds.Start {
		if m := b.message(i); m.Role == history.RoleSystem && m.Fold == nil {
			b.system(i, m)
		}
	}
}
