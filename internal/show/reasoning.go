package show

import "regexp"

var reasoningStart = regexp.MustCompile(`(?i)\A\s*(<(think|thinking|thought|reasoning|seed:think)>|\[THINK\]|◁think▷|<\|channel\|?>(analysis|thought))`)

// ReasoningEnd matches what ends the reasoning that an open model writes into its
// text, when the server does not parse it out.
var ReasoningEnd = regexp.MustCompile(`(?i)</(think|thinking|thought|reasoning|seed:think)>|\[/THINK\]|◁/think▷|<\|channel\|>final(<\|message\|>)?|<channel\|>`)

// AfterReasoning returns what follows the reasoning that opens text.
func AfterReasoning(text string) string {
	for reasoningStart.MatchString(text) {
		end := ReasoningEnd.FindStringIndex(text)
		if end == nil {
			return ""
		}
		text = text[end[1]:]
	}
	return text
}
