package openai

import "github.com/stet/stet/prompt/wire"

// callDeltas holds the pieces of calls that the last event added.
type callDeltas struct{ queue []wire.CallDelta }

func (q *callDeltas) push(delta wire.CallDelta) { q.queue = append(q.queue, delta) }
