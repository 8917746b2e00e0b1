package compile

import (
	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/diff"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// Folding is all that package fold needs of the compiler, beyond its public API.
type Folding struct {
	Model *wire.Model
	Agent string
}

// Folds is the joint effect of the folds in a history.
type Folds = replay.Folds

// Folds reads the folds that msgs already has.
func (f Folding) Folds(msgs []history.Message) Folds { return replay.FoldsFor(f.Model, msgs, f.Agent) }

// Sum returns a digest of what msgs say.
func (Folding) Sum(msgs []history.Message) digest.Sum {
	var sum digest.Sum
	for i := range msgs {
		sum = sum.Text(string(msgs[i].Role)).Sum(replay.Content(msgs[i].Blocks))
	}
	return sum
}

// Question returns the message that asks for a summary. A request adds no context after it.
func (Folding) Question(instruction escape.Text) history.Message {
	return replay.Final(escape.Frame(escape.HostNotice, instruction))
}

// Receipt returns the receipt of a fold that summarizes the messages before cut.
func (f Folding) Receipt(msgs []history.Message, cut int, context []inject.Result) (string, error) {
	model := replay.ModelFor(f.Model, replay.FormerModel(f.Model), msgs, f.Agent)
	carryover, err := replay.CarryOver(model, msgs, f.Agent, cut, diff.StateKeys(context))
	return carryover.String(), err
}
