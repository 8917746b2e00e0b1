package claude

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

// MarkPending marks the calls to tools that the server runs which no later block
// answers, and reports whether there are any. Read classifies an opaque block.
func MarkPending(blocks []history.Block, read func(name string, raw jsonx.Value) Part) bool {
	var open openCalls
	for i, b := range blocks {
		if b.Kind == history.KindOpaque {
			open.follow(read(b.Name, jsonx.Value(b.Raw)), i)
		}
	}
	for _, call := range open {
		blocks[call.index].Pending = true
	}
	return len(open) > 0
}

// openCalls are the server's calls that have no result yet, oldest first.
type openCalls []openCall

type openCall struct {
	id    string
	index int
}

// follow takes in the part at index. It returns false for a result while no call
// is open. A result whose id fits none, as after a gateway has rewritten it,
// answers the newest: to drop a call and keep its result would be worse.
func (o *openCalls) follow(p Part, index int) bool {
	switch p.Kind {
	case ServerCall:
		*o = append(*o, openCall{p.ID, index})
	case ServerResult:
		if len(*o) == 0 {
			return false
		}
		i := slices.IndexFunc(*o, func(call openCall) bool { return call.id == p.ID })
		if i < 0 {
			i = len(*o) - 1
		}
		*o = slices.Delete(*o, i, i+1)
	}
	return true
}
