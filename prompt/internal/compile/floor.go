package compile

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/tokens"
	"github.com/stet/stet/prompt/wire"
)

const (
	// sureShare is the part of an estimate of text that any tokenizer is taken to count.
	sureShare = 0.6
	// smallestContext is a length of prompt that no server cuts.
	smallestContext = 1024
	// templateSlack allows for what a chat template writes differently in the newest turn.
	templateSlack = 8
)

// floor returns the fewest tokens that a server counts if it reads all of r. It is
// 0 unless the server is one that cuts long prompts, and r could be long enough.
//
// An estimate alone shows only a deep cut. A server that drops a message or two from
// each request is caught by its own earlier count, which must grow with the prompt.
func floor(r *wire.Request, content *layout.Input, laidOut *layout.Layout) int {
	if !r.Model.CutsPrompt {
		return 0
	}
	counted, countedBlocks := 0, 0
	if last := laidOut.NewestMatch(content.Ledger); last != nil && !last.Unstored { // else its count is part guess
		counted, countedBlocks = last.Tokens, last.Blocks
	}

	estimator := tokens.For(r.Model.ID)
	var text, newText, turnThinking, mayVanish, blocks int
	for i := range r.System {
		text += estimator.Text(r.System[i].Text)
	}
	for _, m := range r.Messages {
		for i := range m.Blocks {
			b := &m.Blocks[i]
			size := estimator.Block(b)
			text += size.Tokens - size.Guessed
			if !b.Moving {
				blocks++
			}
			isNew := b.Moving || blocks > countedBlocks
			if isNew {
				newText += size.Tokens - size.Guessed
			} else if b.Kind == history.KindThinking {
				turnThinking += size.Tokens
			}
			// At a user message, a chat template may drop the thinking of the turn before.
			if m.Role == history.RoleUser && b.Kind != history.KindResult && !b.Joined {
				if isNew {
					mayVanish += turnThinking
				}
				turnThinking = 0
			}
		}
	}
	if text < smallestContext {
		return 0
	}
	least := sureShare * float64(text)
	if counted > 0 {
		grown := float64(counted-templateSlack) + sureShare*float64(newText) - float64(mayVanish)/sureShare
		least = max(least, grown)
	}
	return int(least)
}
