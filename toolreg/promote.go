package toolreg

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

// Tools returns the tools to offer in the request that follows msgs: the
// promoted tools, in the order in which the agent first used them, and then the
// verbs. A builtin is promoted when the agent reads its contract or calls it,
// even with invalid input. A call that a user made promotes nothing.
//
// Where several agents share a history, agent is the [history.Message.Agent]
// whose calls count; otherwise it is empty. Without a [Config.CallVerb], every
// callable tool is offered from the start.
func (r *Registry) Tools(msgs []history.Message, agent string) []history.Tool {
	var offered []Document
	if r.config.CallVerb == "" {
		offered = r.Callables()
	} else {
		offered = r.promoted(msgs, agent)
	}
	var tools []history.Tool
	for _, d := range append(offered, r.verbs()...) {
		t := r.tools[d.Name]
		tools = append(tools, history.Tool{Name: d.Name, Description: r.description(t), Schema: t.input.text})
	}
	return tools
}

func (r *Registry) promoted(msgs []history.Message, agent string) []Document {
	var docs []Document
	for _, m := range msgs {
		if m.Role != history.RoleAssistant || m.Actor == history.ActorUser || agent != "" && m.Agent != agent {
			continue
		}
		for _, call := range m.Calls() {
			t := r.tools[r.touched(call)]
			if t.callable() && (t.doc.Kind == Builtin || r.config.PromoteAuthored) && !slices.Contains(docs, t.doc) {
				docs = append(docs, t.doc)
			}
		}
	}
	return docs
}

// touched returns the name of the tool that a call reads about or runs.
func (r *Registry) touched(call history.Block) string {
	switch call.Name {
	case r.config.CallVerb:
		args, _ := jsonx.Parse(call.Args) // broken arguments name nothing
		return args.Get("tool").Str()
	case r.config.ReadVerb:
		args, _ := jsonx.Parse(call.Args)
		name, _, _ := r.parseAddress(args.Get("address").Str())
		return name
	}
	return call.Name
}
