package replay

import (
	"slices"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Lane returns the digest that names the requests of one agent to one model.
func Lane(agent string, model *wire.Model) digest.Sum {
	return digest.Of(clip.Mend(agent), model.Issuer()+" "+model.ID)
}

// FormerModel returns model under the Server that an earlier release gave it, or nil
// if that is today's. A model's server changes when the tables learn its id.
func FormerModel(model *wire.Model) *wire.Model {
	server, ok := codec.BuiltinOf(model.Format).FormerServer()
	if !ok || server == model.Server {
		return nil
	}
	former := *model
	former.Server = server
	return &former
}

// ModelFor returns whichever of model and former, which may be nil, the agent has used
// last, so that the conversation keeps its receipts and its thinking.
func ModelFor(model, former *wire.Model, msgs []history.Message, agent string) *wire.Model {
	if former == nil {
		return model
	}
	own, other := Lane(agent, model), Lane(agent, former)
	for i := range slices.Backward(msgs) {
		switch receipt.LaneOf(msgs[i].Receipt) {
		case own:
			return model
		case other:
			return former
		}
	}
	return model
}
