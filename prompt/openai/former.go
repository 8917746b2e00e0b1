package openai

import "regexp"

// formerServers lists the ids from which release 0.1.0 told a server. Receipts
// and thinking that it stored name that server, or none for any other id.
var formerServers = []struct {
	name string
	ids  *regexp.Regexp
}{
	{deepSeek, pattern(`^deepseek-(chat|reasoner|v\d+(\.\d+)?-(flash|pro))$`)},
	{mistral, pattern(`^(open-mi[sx]tral-[a-z0-9-]+|(mis|minis|magis|codes|devs|pix|vox)tral(-[a-z0-9]+)*-(latest|\d{4}))$`)},
	{openRouter, serverNamed(openRouter).ids},
	{perplexity, serverNamed(perplexity).ids},
	{xAI, serverNamed(xAI).ids},
}

// FormerServer returns the wire.Model.Server that release 0.1.0 gave the model,
// if that is not today's.
func (t *target) FormerServer() (server string, ok bool) {
	for _, s := range formerServers {
		if s.ids.MatchString(t.id) {
			server = s.name
		}
	}
	if t.chosen != nil {
		switch t.chosen.kind {
		case deepSeek, mistral, openRouter, llamaCpp, vLLM: // these had a constructor
			server = t.chosen.kind
		}
	}
	return server, server != t.model().Server
}
