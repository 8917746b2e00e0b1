// Package fold shrinks a long conversation, rarely and in batches, at the price
// of one declared cache break.
//
// A fold is a message that the host appends to its history. Nothing stored is
// changed, and removing the message undoes it. From then on the compiler shows a
// summary in place of the older messages, or notes in place of their tool
// results and media. It also drops the old injections, writes the system prompt
// anew, removes thinking that is no longer valid, and restates current state.
//
// Before sending a request, ask whether a fold is due:
//
//	if plan := policy.Plan(req, in); plan != nil {
//		msg, enough := plan.Clear(in.History) // needs no model
//		if !enough {
//			ask, err := plan.SummaryRequest(c) // reads the cache
//			reply, err := ask.Accept(send(ask))
//			summary, err := fold.Summary(reply)
//			msg, err = plan.Summarize(in.History, summary)
//		}
//		in.History = append(in.History, msg)
//		req, err = c.Compile(in)
//	}
//
// If any step fails, append nothing: the conversation is as it was.
//
// A summary can repeat what a module injected, and revoking that module does
// not reach into it.
package fold

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/layout"
	"github.com/stet/stet/prompt/internal/replay"
	"github.com/stet/stet/prompt/wire"
)

// A Policy says when to fold and how much. The zero Policy is ready to use.
type Policy struct {
	// Budget is the size in tokens past which a fold is due. The default is 80%
	// of the model's window, or 100,000 if that is unknown. Sizes are those of
	// prompt.Report, which real usage corrects.
	Budget int
	// Keep is how many tokens of the newest messages stay as they are. The
	// default is a quarter of Budget. The newest exchange always stays.
	Keep int
	// Instruction asks the model for the summary, in place of the default.
	Instruction escape.Text
}

// Plan returns the fold that is due before req, which was compiled from in. It
// returns nil if req is within the budget, or if a fold would free less than a
// tenth of the budget and so be due again at once.
func (p Policy) Plan(req *prompt.Request, in prompt.Input) *Plan {
	report, window := req.Report(), req.Model().Window
	budget := cmp.Or(max(p.Budget, 0), window/5*4, 100_000)
	if report.Tokens <= budget {
		return nil
	}
	keep := min(cmp.Or(max(p.Keep, 0), budget/4), budget/2)
	shown := measure(req, report)
	start := replay.FindFolds(in.History, in.Agent).Start
	cut, kept := findCut(in.History, start, int(float64(keep)/shown.scale))

	restated := 0
	for _, result := range in.Context {
		for _, injection := range result.Injections {
			restated += layout.Tokens(&wire.Block{Text: injection.Text + injection.Trusted.String()})
		}
	}
	if float64(shown.total-kept-restated)*shown.scale < float64(budget)/10 {
		return nil
	}
	cleared := int(float64(shown.clearable(in.History[cut:])-restated) * shown.scale)
	in.History, in.Memo = slices.Clip(in.History), nil
	return &Plan{
		in: in, cut: cut, sum: sum(in.History[:cut]), instruction: p.Instruction,
		overWindow: window > 0 && report.Tokens > window/10*9,
		// Clearing must win back half of the room that a summary would.
		clearIsEnough: report.Tokens-cleared <= budget-int(float64(shown.total-kept-restated)*shown.scale)/2,
	}
}

// sizes are the estimated tokens of a request's messages, before correction.
type sizes struct {
	total, injected int
	results, media  []int
	scale           float64 // the correction
}

func measure(req *prompt.Request, report prompt.Report) sizes {
	var s sizes
	for _, m := range req.Messages() {
		for i := range m.Blocks {
			b := &m.Blocks[i]
			tokens := layout.Tokens(b)
			switch s.total += tokens; {
			case strings.HasPrefix(b.Source, "module:") || strings.HasPrefix(b.Source, "section:"):
				s.injected += tokens
			case b.Kind == history.KindResult:
				s.results = append(s.results, tokens)
			case b.Kind == history.KindMedia:
				s.media = append(s.media, tokens)
			}
		}
	}
	corrected := 0
	for _, b := range report.Blocks {
		if strings.HasPrefix(b.Place, "messages") {
			corrected += b.Tokens
		}
	}
	s.scale = float64(corrected+1) / float64(s.total+1)
	return s
}

// clearable returns what clearing all but the kept messages would free.
func (s sizes) clearable(kept []history.Message) int {
	const note = 24 // tokens of what stands in for each
	for _, m := range kept {
		for _, b := range m.Blocks {
			if b.Kind == history.KindResult && len(s.results) > 0 {
				s.results = s.results[:len(s.results)-1]
			} else if b.Kind == history.KindMedia && len(s.media) > 0 {
				s.media = s.media[:len(s.media)-1]
			}
		}
	}
	freed := s.injected
	for _, tokens := range slices.Concat(s.results, s.media) {
		freed += max(tokens-note, 0)
	}
	return freed
}

// findCut returns the first message to keep, and the tokens from it on. It cuts
// before a user's turn if one is near enough, and else between the steps of a
// tool loop; never between a call and its result.
func findCut(msgs []history.Message, start, keep int) (cut, kept int) {
	type place struct{ index, tokens int }
	var (
		turn, step *place
		tokens     int
		awaited    = map[string]bool{} // results whose calls are further back
		called     = map[string]bool{}
	)
	for _, m := range msgs[start:] {
		for _, call := range m.Calls() {
			called[call.ID] = true
		}
	}
	for i := len(msgs) - 1; i >= start; i-- {
		m, speaks := msgs[i], msgs[i].Role == history.RoleUser
		for _, b := range m.Blocks {
			switch tokens += blockTokens(b); {
			case b.Kind == history.KindCall:
				delete(awaited, b.ID)
			case b.Kind == history.KindResult:
				if speaks = false; called[b.ID] {
					awaited[b.ID] = true
				}
			}
		}
		if tokens > keep && step != nil {
			break
		}
		opensStep := m.Role == history.RoleAssistant && (i == start || msgs[i-1].Role != history.RoleAssistant)
		if len(awaited) == 0 && (speaks || opensStep) {
			if step = (&place{i, tokens}); speaks {
				turn = step
			}
		}
	}
	if best := cmp.Or(turn, step); best != nil {
		return best.index, best.tokens
	}
	return start, tokens
}

func blockTokens(b history.Block) int {
	tokens := layout.Tokens(&wire.Block{Kind: b.Kind, Text: b.Text + b.Frame.String(), Name: b.Name, Args: b.Args, Raw: b.Raw, Media: b.Media})
	for _, part := range b.Content {
		tokens += blockTokens(part)
	}
	return tokens
}
