package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// NewAccumulator returns an accumulator for the raw events that an SDK hands out.
// Its deltas and its Reply are as those of [Request.AcceptStream], which is the
// better choice if you have the body. NewAccumulator fails if the format reads no streams.
func (r *Request) NewAccumulator() (wire.Accumulator, error) {
	if err := r.usable(); err != nil {
		return nil, err
	}
	streamer, ok := r.compiled.Neutral.Model.Format.(wire.Streamer)
	if !ok {
		return nil, fmt.Errorf("prompt: the format %q reads no streams; ask for a whole reply", r.compiled.Neutral.Model.Format.Name())
	}
	return &accumulator{format: streamer.NewAccumulator(), viewer: viewer{request: r}}, nil
}

// An accumulator adds what the request knows to a format's accumulator.
type accumulator struct {
	format wire.Accumulator
	viewer viewer
}

func (a *accumulator) Add(name string, data []byte) ([]wire.Delta, error) {
	deltas, err := a.format.Add(name, data)
	for i := range deltas {
		deltas[i] = a.viewer.see(deltas[i])
	}
	return deltas, err
}

func (a *accumulator) Reply() wire.Reply { return a.viewer.accept(a.format.Reply()) }

// A viewer follows what the host is shown of one reply.
type viewer struct {
	request *Request
	// shown is the text of all deltas, if it is to be kept.
	shown strings.Builder
}

// see returns a delta as the host gets it.
func (v *viewer) see(delta wire.Delta) wire.Delta {
	if v.request.compiler.keepPartial {
		v.shown.WriteString(delta.Text)
	}
	if delta.Call.Name != "" {
		delta.Call.Name = v.request.toolNamed(delta.Call.Name).Given
	}
	return delta
}

func (v *viewer) accept(reply wire.Reply) wire.Reply {
	if reply.Stop == wire.StopInterrupted && v.shown.Len() > 0 {
		reply.Message.Blocks = withText(reply.Message, v.shown.String())
	}
	return v.request.AcceptReply(reply)
}

// withText returns the blocks of a reply that broke off, with what they lack of the shown text.
func withText(m history.Message, shown string) []history.Block {
	blocks := slices.Clone(m.Blocks)
	missing, follows := strings.CutPrefix(shown, m.Text())
	if strings.TrimSpace(missing) == "" {
		return blocks
	}
	if !follows { // blocks were written side by side
		blocks = slices.DeleteFunc(blocks, func(b history.Block) bool { return b.Kind == history.KindText })
	}
	// Calls stay last, next to their results.
	if firstCall := slices.IndexFunc(blocks, func(b history.Block) bool { return b.Kind == history.KindCall }); firstCall >= 0 {
		return slices.Insert(blocks, firstCall, history.Text(missing))
	}
	// Some providers take thinking back only with the very block that followed it.
	for len(blocks) > 0 && blocks[len(blocks)-1].Kind == history.KindThinking {
		blocks = blocks[:len(blocks)-1]
	}
	return append(blocks, history.Text(missing))
}
