package prompt

import (
	"slices"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
)

// Turn describes the request that in would make, for the modules that are asked for
// its context. Conversation is the host's id for the conversation, and may be empty.
//
//	in.Context, err = modules.Gather(ctx, compiler.Turn(conversation, in))
//
// Turn sets every field but Channel and ID. It compiles nothing.
func (c *Compiler) Turn(conversation string, in Input) inject.Turn {
	msgs := in.History
	model := c.Model()
	past := &inject.Past{Calls: callsBy(in.Agent, msgs)}
	turn := inject.Turn{
		Conversation: conversation,
		Agent:        in.Agent,
		Index:        max(replay.CountTurns(msgs, in.Agent, len(msgs))-1, 0),
		Model:        model.ID,
		Past:         past,
	}
	if c.usable() == nil {
		input := c.given(in)
		folds := replay.FoldsFor(input.Model, msgs, in.Agent)
		turn.Tokens, turn.Window = compile.Fill(*input, folds)
		past.Recent = recent(msgs[folds.Start:])
	}
	carried, _ := replay.CarriedOver(msgs, in.Agent)
	for _, key := range carried.Held {
		past.Held = append(past.Held, inject.Key{Source: key.Source, Namespace: key.Name})
	}

	asked := lastIndex(msgs, replay.StartsTurn)
	replied := lastIndex(msgs, func(m *history.Message) bool { return m.Role == history.RoleAssistant && m.Agent == in.Agent })
	if asked >= 0 {
		past.UserText = msgs[asked].Text()
	}
	if replied < 0 || !replay.HasSeen(&model, msgs, replied, asked) {
		turn.UserText = past.UserText
	} else {
		past.InToolLoop = msgs[replied].Paused || len(msgs[replied].Calls()) > 0
	}
	return turn
}

// recent returns the last few messages that have words.
func recent(msgs []history.Message) []inject.Message {
	const most = 8
	var said []inject.Message
	for i := len(msgs) - 1; i >= 0 && len(said) < most; i-- {
		m := &msgs[i]
		if text := m.Text(); strings.TrimSpace(text) != "" && (m.Role == history.RoleUser || m.Role == history.RoleAssistant) {
			said = append(said, inject.Message{Role: string(m.Role), Agent: m.Agent, Text: text})
		}
	}
	slices.Reverse(said)
	return said
}

// callsBy returns an agent's calls. Ids can repeat, so a result answers the newest call with its id.
func callsBy(agent string, msgs []history.Message) []inject.Call {
	var calls []inject.Call
	byID := map[string]int{}
	for _, m := range msgs {
		for _, b := range m.Blocks {
			switch {
			case b.Kind == history.KindCall && m.Role == history.RoleAssistant && m.Agent == agent:
				if b.Name == words.CallTool {
					b, _ = unwrapCall(b)
				}
				byID[b.ID] = len(calls)
				calls = append(calls, inject.Call{Name: b.Name, Args: b.Args})
			case b.Kind == history.KindCall:
				delete(byID, b.ID)
			case b.Kind == history.KindFrame && b.Name != "":
				calls = append(calls, inject.Call{Name: b.Name, Args: b.Args, Succeeded: true})
			case b.Kind == history.KindResult:
				if i, ok := byID[b.ID]; ok {
					calls[i].Succeeded = !b.IsError
				}
			}
		}
	}
	return slices.Clip(calls)
}

func lastIndex(msgs []history.Message, match func(*history.Message) bool) int {
	for i := len(msgs) - 1; i >= 0; i-- {
		if match(&msgs[i]) {
			return i
		}
	}
	return -1
}
