package bedrock

import "github.com/stet/stet/prompt/wire"

func (f format) Repair(_ *wire.Request, b wire.Block) ([]wire.Block, string) {
	if !f.facts.IsClaude() {
		return nil, ""
	}
	return f.facts.RepairError(b)
}
