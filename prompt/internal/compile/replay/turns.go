package replay

import (
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// StartsTurn reports whether the user says something in m: text or media, as
// opposed to tool results and the host's frames.
func StartsTurn(m *history.Message) bool {
	return m.Role == history.RoleUser && slices.ContainsFunc(m.Blocks, func(b history.Block) bool {
		return b.Kind == history.KindMedia || b.Kind == history.KindText && strings.TrimSpace(b.Text) != ""
	})
}

// HasSeen reports whether the request behind a reply had message i. A message that
// arrived while the reply was being written is stored before it, and is still unanswered.
func HasSeen(model *wire.Model, msgs []history.Message, reply, i int) bool {
	var r receipt.Receipt
	if i < 0 || i >= reply || r.Decode(msgs[reply].Receipt) != nil || r.Imported() {
		return i < reply
	}
	agent := msgs[reply].Agent
	if i >= FoldsFor(model, msgs[:reply], agent).Start+r.Seen {
		return false
	}
	// The count may start at a message that the host no longer loads, so it can be too high.
	return slices.ContainsFunc(msgs[i:reply], func(m history.Message) bool {
		isEarlierReply := m.Role == history.RoleAssistant && m.Agent == agent
		return isEarlierReply || m.Role != "" && messageSum(&m, Content(m.Blocks)) == r.Sums.Last
	})
}

// CountTurns returns how many turns the user has had before message end, which
// must not be one that a summary replaces.
func CountTurns(msgs []history.Message, agent string, end int) int {
	carried, from := CarriedOver(msgs, agent)
	turns := carried.Turns
	for i := from; i < end; i++ {
		if StartsTurn(&msgs[i]) {
			turns++
		}
	}
	return turns
}

// finalName marks the frame that must end its request. Such a frame is never stored.
const finalName = "stet: final"

// Final returns a user message after which a request adds no context.
func Final(frame escape.Text) history.Message {
	return history.User(history.Block{Kind: history.KindFrame, Frame: frame, Name: finalName})
}

// isFinal reports whether [Final] made m.
func isFinal(m *history.Message) bool {
	return len(m.Blocks) == 1 && m.Blocks[0].Kind == history.KindFrame && m.Blocks[0].Name == finalName
}
