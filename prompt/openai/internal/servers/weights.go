package servers

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/stet/stet/prompt/wire"
)

// A Template describes the chat template of a family of open weights. A server
// caches the prompt that the template renders, and not the request.
type Template struct {
	// DropsThinking says that a user message takes all earlier reasoning out of the prompt.
	DropsThinking bool
	// KeepThinking is the JSON object of chat_template_kwargs that stops that, if there is one.
	KeepThinking string
	// MovesTools says that the tools are rendered at the newest user message.
	MovesTools bool
	// WithTools says what goes wrong in a request with tools that no request can mend.
	WithTools string

	ids *regexp.Regexp
	// mistral says that call ids have nine characters, and that only a reply may follow results.
	mistral     bool
	callIDForm  string
	systemFirst bool
	// oneCall says that a reply's second call is refused or left out.
	oneCall bool
}

const (
	preserveThinking = `{"preserve_thinking":true}`
	// everySwitch serves weights whose name does not tell. A template ignores those of others.
	everySwitch = `{"preserve_thinking":true,"clear_thinking":false,"truncate_history_thinking":false,"drop_thinking":false}`
)

// The first template that matches an id applies.
var templates = []Template{
	{ids: pattern(`(?i)qwen-?(3\.[6-9]|[4-9](\.\d)?([-:]|$))`), DropsThinking: true, KeepThinking: preserveThinking, systemFirst: true},
	{ids: pattern(`(?i)qwen-?3\.\d`), DropsThinking: true, systemFirst: true},
	{ids: pattern(`(?i)qwen-?3-coder|minimax-m3`)}, // these keep the prefix as they are
	{ids: pattern(`(?i)qwen-?3|qwq|qwen-(plus|flash|turbo)`), DropsThinking: true},
	{ids: pattern(`(?i)\bglm-?(4\.[7-9]|[5-9])`), DropsThinking: true, KeepThinking: `{"clear_thinking":false}`},
	{ids: pattern(`(?i)\bglm-?4`), DropsThinking: true},
	{ids: pattern(`(?i)nemotron-?[3-9]`), DropsThinking: true, KeepThinking: `{"truncate_history_thinking":false}`},
	{ids: pattern(`(?i)deepseek-?v[4-9]`), DropsThinking: true, KeepThinking: `{"drop_thinking":false}`},
	// Kimi K2 reads a tool's name from the id, and stops calling tools if it sees other ids.
	{ids: pattern(`(?i)kimi-k2`), DropsThinking: true, callIDForm: "functions.{name}:{n}"},
	{ids: pattern(`(?i)kimi|minimax-m\d|gemma-?[4-9]([^b]|$)|deepseek-?v3\.2|step(fun)?-?3`), DropsThinking: true},
	{ids: pattern(`(?i)gpt-oss`), DropsThinking: true, oneCall: true},
	{ids: pattern(`(?i)llama-?3\.[1-3]`), oneCall: true},
	{ids: pattern(`(?i)gemma-?[23]n?([-:_]|$)`), WithTools: "renders no tools, and refuses their results"},
	{ids: pattern(`(?i)mistral-nemo`), mistral: true, MovesTools: true, WithTools: "leaves the system prompt out of a tool loop"},
	{ids: pattern(`(?i)mistral-small-?3\.2`), mistral: true, MovesTools: true},
	{ids: pattern(`(?i)(^|[/.]|labs-|open-|mistralai[-_])(mi[sx]|minis|magis|codes|devs|pix|vox|leans)tral`), mistral: true},
}

// useTemplate makes the target meet the needs of its weights' chat template.
func (t *Target) useTemplate() {
	i := slices.IndexFunc(templates, func(c Template) bool { return c.ids.MatchString(t.ID) })
	if i < 0 {
		if t.AnySwitch {
			t.Template.KeepThinking = everySwitch
		}
		return
	}
	c := templates[i]
	traits := &t.Traits
	t.HostIsSystem = true
	t.SystemFirst = t.SystemFirst || c.systemFirst && !t.OwnTemplates
	if c.DropsThinking {
		// An injection in a user message would take the reasoning out of the tool loop.
		traits.AfterResults = cmp.Or(traits.AfterResults, wire.TextJoined)
		t.Cache.StripsThinking = t.Cache.Automatic && (c.KeepThinking == "" || !t.RunsTemplate)
	}
	if c.callIDForm != "" {
		traits.CallID = cmp.Or(traits.CallID, anyID)
		traits.CallIDForm = cmp.Or(traits.CallIDForm, c.callIDForm)
	}
	if c.mistral {
		traits.CallID = cmp.Or(traits.CallID, nineCharacters)
		traits.AfterResults = wire.TextAfterReply
		traits.Alternate = true
	}
	switch {
	case t.RunsTemplate:
		t.Template = c
		if c.oneCall {
			traits.MaxCalls = 1
		}
	case t.OwnTemplates:
		t.Template.DropsThinking = c.DropsThinking && c.KeepThinking == ""
	case t.LikeOpenAI: // a server of no known kind most likely runs the template as it is
		t.Template.DropsThinking = c.DropsThinking
		t.Template.KeepThinking = c.KeepThinking
	}
}
