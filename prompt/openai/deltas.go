package openai

import "github.com/stet/stet/prompt/wire"

// callDeltas holds the pieces of calls that the last event added.
type callDeltas struct{ queue []wire.CallDelta }

func (q *callDeltas) push(delta wire.CallDelta) {
	if delta != (wire.CallDelta{}) {
		q.queue = append(q.queue, delta)
	}
}

// first returns delta with the first piece in it.
func (q *callDeltas) first(delta wire.Delta) wire.Delta {
	next, _ := q.NextDelta()
	delta.Call = next.Call
	return delta
}

// NextDelta implements [wire.DeltaQueue].
func (q *callDeltas) NextDelta() (wire.Delta, bool) {
	if len(q.queue) == 0 {
		return wire.Delta{}, false
	}
	delta := wire.Delta{Call: q.queue[0]}
	q.queue = q.queue[1:]
	return delta, true
}
