package openai

import (
	"cmp"
	"regexp"

	"github.com/stet/stet/prompt/wire"
)

// A chatTemplate holds the needs of a family of open weights, which are the same
// on whatever server runs them.
type chatTemplate struct {
	ids          *regexp.Regexp
	afterResults wire.AfterResults
	callID       wire.NameRule
	callIDForm   string
	// systemFirst says that a system message is refused anywhere but first.
	systemFirst bool
}

// The first template that matches an id applies.
var chatTemplates = []chatTemplate{
	{ids: pattern(`(?i)qwen-?(3\.\d|[4-9](\.\d)?([-:]|$))`), afterResults: wire.TextJoined, systemFirst: true},
	// Kimi K2 reads a tool's name from the id, and stops calling tools if it sees other ids.
	{ids: pattern(`(?i)kimi-k2`), afterResults: wire.TextJoined, callID: anyID, callIDForm: "functions.{name}:{n}"},
	{ids: pattern(`(?i)qwen-?3|qwq|qwen-(plus|flash|turbo)|\bglm-?[4-9]|kimi|minimax-m\d`), afterResults: wire.TextJoined},
	mistralTemplate,
}

var mistralTemplate = chatTemplate{
	ids:          pattern(`(?i)(^|[/.]|labs-|open-|mistralai[-_])(mi[sx]|minis|magis|codes|devs|pix|vox|leans)tral`),
	afterResults: wire.TextAfterReply,
	callID:       nineCharacters,
}

func chatTemplateOf(id string) chatTemplate {
	for _, t := range chatTemplates {
		if t.ids.MatchString(id) {
			return t
		}
	}
	return chatTemplate{}
}

// apply makes a server's dialect meet the template's needs.
func (c *chatTemplate) apply(d *Dialect) {
	if c.ids == nil {
		return
	}
	d.NoDeveloper = true
	d.Traits.AfterResults = cmp.Or(d.Traits.AfterResults, c.afterResults)
	d.Traits.CallID = cmp.Or(d.Traits.CallID, c.callID)
	d.Traits.CallIDForm = cmp.Or(d.Traits.CallIDForm, c.callIDForm)
	if c.afterResults == wire.TextAfterReply {
		d.Traits.Alternate = true
	}
	if c.afterResults == wire.TextJoined && d.Cache.Automatic {
		d.Cache.StripsThinking = true
	}
}

// takesSystemFirstOnly reports whether a system message is refused anywhere but first.
func (c *checker) takesSystemFirstOnly() bool {
	rendered := c.server != qwen && c.server != ollama // those two do not use the weights' own template
	return c.model.Traits.SystemMessages == wire.Nowhere && (c.chatTemplate.systemFirst && rendered || c.server == vLLM)
}

// refusesDeveloper reports whether the server is known to refuse the developer
// role. Others turn it into system before a chat template sees it.
func (t *target) refusesDeveloper() bool {
	s := cmp.Or(t.chosen, serverOf(t.id))
	return s.NoDeveloper && s.kind != ollama
}
