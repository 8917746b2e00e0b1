package shared

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// adviseOnTemplate reports what the weights' chat template does to the prompt,
// which the request does not show.
func (s *Settings) adviseOnTemplate(body jsonx.Value, r *wire.Request) {
	if s.Template.WithTools != "" && len(r.Tools) > 0 {
		s.Notice(wire.Advice, wire.Fallback, "tools", "the model's chat template %s; give the server another", s.Template.WithTools)
	}
	if !s.Template.DropsThinking && !s.Template.MovesTools {
		return
	}
	start, thinking := endedTurn(r.Messages)
	keep := jsonx.Value(s.Template.KeepThinking)
	const lost = "so the server reads the prompt again from here"
	switch {
	case s.Template.MovesTools && start >= 0 && len(r.Tools) > 0:
		s.Notice(wire.Advice, wire.TemplateRewrites, codec.Index("messages", start),
			"the model's chat template moves the tools to the newest user message, "+lost)
	case !s.Template.DropsThinking || thinking < 0:
	case keep == "":
		s.Notice(wire.Advice, wire.TemplateRewrites, codec.Index("messages", thinking),
			"the model's chat template drops earlier reasoning at a user message, "+lost)
	case !SetsSwitches(body, keep):
		s.Notice(wire.Advice, wire.TemplateRewrites, codec.Index("messages", thinking),
			"the model's chat template drops earlier reasoning at a user message, "+lost+"; set chat_template_kwargs to %s", keep)
	}
}

// SetsSwitches reports whether a body's chat_template_kwargs has all the members of want.
func SetsSwitches(body, want jsonx.Value) bool {
	for key, v := range want.Members() {
		if body.Get("chat_template_kwargs", key) != v {
			return false
		}
	}
	return true
}

// endedTurn finds the turn that a user message after the last reply has ended. It
// returns the index of the message that began that turn, and of the turn's first
// reply with thinking. Each is -1 if there is none.
func endedTurn(messages []wire.Message) (start, thinking int) {
	start, thinking = -1, -1
	ended, replied := false, false
	for i := len(messages) - 1; i >= 0 && start < 0; i-- {
		switch m := &messages[i]; {
		case m.Role == history.RoleAssistant && !ended:
			return -1, -1
		case m.Role == history.RoleAssistant:
			replied = true
			if len(m.Blocks) > 0 && m.Blocks[0].Kind == history.KindThinking {
				thinking = i
			}
		case m.Role != history.RoleUser || !slices.ContainsFunc(m.Blocks, standsAlone):
		case replied:
			start = i
		default:
			ended = true
		}
	}
	return start, thinking
}

// standsAlone reports whether a block of a user turn is sent in a user message, and not in a result.
func standsAlone(b wire.Block) bool { return b.Kind != history.KindResult && !b.Joined }
