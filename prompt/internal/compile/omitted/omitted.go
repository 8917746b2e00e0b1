// Package omitted names the results and arguments that a request cuts or clears,
// and reads them back from the history when the model asks.
package omitted

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
)

// PageBytes is how much is read at a time, unless the model says otherwise.
const PageBytes = 16_000

// ID names a call or a result. It is the call's id and a short digest of the block,
// since some providers repeat their ids, and since a call shares its id with its result.
func ID(block *history.Block) string {
	const digestDigits = 6
	return plain(block.ID) + "#" + replay.Content([]history.Block{*block}).Hex()[:digestDigits]
}

// plain returns what is safe to show of a call's id.
func plain(id string) string {
	const maxBytes = 40
	return clip.Bytes(strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' {
			return r
		}
		return -1
	}, id), maxBytes)
}

// Owns reports whether an agent may read the calls of a reply, and their results.
// A reply that the host made or imported, and gave no agent, is everyone's.
func Owns(agent string, reply *history.Message) bool {
	return clip.Mend(reply.Agent) == clip.Mend(agent) || reply.Agent == "" && reply.Receipt == ""
}

// Read answers a call of [words.ReadBack], which one of msgs holds.
func Read(msgs []history.Message, call history.Block) history.Block {
	args, _ := jsonx.Parse(call.Args) // broken arguments have no id
	found := find(msgs, call, args.Get("id").Str())
	if found == nil {
		return history.ErrorResult(call.ID, words.NothingStored)
	}
	text, others := contents(found)
	offset, isOffset := count(args.Get("offset"))
	length, isLength := count(args.Get("length"))
	if !isOffset || !isLength || offset > len(text) {
		return history.ErrorResult(call.ID, fmt.Sprintf(words.BadRange, len(text)))
	}
	if length == 0 {
		length = PageBytes
	}
	const longestCharacter = 4
	start := len(clip.Bytes(text, offset))
	page := clip.Bytes(text[start:], max(length, longestCharacter))
	if start > 0 {
		others = nil
	}
	return history.Result(call.ID, words.PageHead(start, start+len(page), len(text))+page, others...)
}

// count reads a whole number, which models also write in quotes. A missing one is 0.
func count(v jsonx.Value) (n int, ok bool) {
	if !v.Exists() {
		return 0, true
	}
	number, err := strconv.ParseFloat(strings.Trim(string(v), `"`), 64)
	return int(min(number, 1<<30)), err == nil && number >= 0
}

// find returns the block that id names, if it belongs to the agent that made the call.
// A call's bare id names its newest result.
func find(msgs []history.Message, call history.Block, id string) (found *history.Block) {
	agent, isKnown := caller(msgs, call)
	callID, _, hasDigest := strings.Cut(id, "#")
	callID = plain(callID)
	isOwn := true // of the newest call with the id; a result that has no call is everyone's
	for i := 0; isKnown && i < len(msgs); i++ {
		for n := range msgs[i].Blocks {
			block := &msgs[i].Blocks[n]
			if block.Kind != history.KindCall && block.Kind != history.KindResult || plain(block.ID) != callID {
				continue
			}
			if block.Kind == history.KindCall {
				isOwn = Owns(agent, &msgs[i])
			}
			if isOwn && (hasDigest && ID(block) == id || block.Kind == history.KindResult && id != "" && block.ID == id) {
				found = block
			}
		}
	}
	return found
}

// caller returns the agent whose reply holds a call.
func caller(msgs []history.Message, call history.Block) (agent string, isKnown bool) {
	for _, m := range slices.Backward(msgs) {
		if slices.ContainsFunc(m.Blocks, func(b history.Block) bool { return b.Kind == history.KindCall && b.ID == call.ID }) {
			return m.Agent, true
		}
	}
	return "", false
}

// contents returns the text of a call or a result as one, and its media and frames.
func contents(block *history.Block) (text string, others []history.Block) {
	texts := []string{clip.Mend(block.Args), clip.Mend(block.Text)}
	for _, part := range block.Content {
		switch part.Kind {
		case history.KindText:
			texts = append(texts, clip.Mend(part.Text))
		case history.KindMedia, history.KindFrame:
			others = append(others, part)
		}
	}
	return strings.Join(texts, ""), others
}
