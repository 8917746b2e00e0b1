package prompt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/omitted"
	"github.com/stet/stet/prompt/internal/words"
)

// ReadBackTool returns a tool by which the model reads a result that was cut or cleared,
// or the arguments of a call that were. Offer it in [Input].Tools from the first request
// on, and pass every call through [Route], with the history. Placeholders then tell the
// model how to use it. An agent can read only its own calls and their results.
func ReadBackTool() history.Tool { return words.ReadBackTool() }

// Route says what to do about a call from the model. A host that defers tools or offers
// [ReadBackTool] passes every call through it, with the tools that it offers now. That
// tool also needs the history, up to and including the reply that made the call:
//
//	block, answered := prompt.Route(in.Tools, call, in.History...)
//	if !answered {
//		block = run(block)
//	}
//	in.History = append(in.History, history.User(block))
//
// A model with no tool search of its own reaches deferred tools through two tools
// that the compiler adds. Route answers a request for definitions, and unwraps a
// call of a deferred tool. It answers with an error for a tool that is not offered,
// such as one that the host has withdrawn. Any other call comes back as it is.
//
// If answered is true, block is the result to store. Otherwise it is the call to run.
func Route(tools []history.Tool, call history.Block, msgs ...history.Message) (block history.Block, answered bool) {
	switch call.Name {
	case words.ReadBack:
		if findTool(tools, call.Name) != nil {
			return omitted.Read(msgs, call), true
		}
	case words.LoadTools:
		return definitions(tools, call), true
	case words.CallTool:
		inner, ok := unwrapCall(call)
		switch {
		case findTool(tools, inner.Name) == nil:
			return history.ErrorResult(call.ID, words.NoSuchTool), true
		case !ok:
			return history.ErrorResult(call.ID, words.NotArguments), true
		case inner.Name == words.ReadBack:
			return omitted.Read(msgs, inner), true
		}
		return inner, false
	}
	offered := func(t history.Tool) bool {
		raw, _ := jsonx.Parse(t.Raw) // a builtin tool may be named only there
		return t.Name == call.Name || t.Builtin && raw.Get("name").Str() == call.Name
	}
	if !slices.ContainsFunc(tools, offered) {
		return history.ErrorResult(call.ID, words.NotOffered), true
	}
	return call, false
}

// unwrapCall returns the call inside a call of words.CallTool, and reports whether its arguments are an object.
func unwrapCall(call history.Block) (history.Block, bool) {
	outer, _ := jsonx.Parse(call.Args) // broken arguments name no tool
	args := outer.Get("arguments")
	switch {
	case !args.Exists():
		args = "{}"
	case args.IsString(): // models often quote nested JSON
		args, _ = jsonx.Parse(args.Str())
	}
	return history.Call(call.ID, outer.Get("name").Str(), string(args)), args.IsObject()
}

// definitions answers a call of words.LoadTools.
func definitions(tools []history.Tool, call history.Block) history.Block {
	args, _ := jsonx.Parse(call.Args)
	var names, entries []string
	for _, item := range args.Get("names").Items() {
		if name := item.Str(); !slices.Contains(names, name) {
			names = append(names, name)
			entries = append(entries, definition(name, findTool(tools, name)))
		}
	}
	if len(entries) == 0 {
		return history.ErrorResult(call.ID, words.NoToolNames)
	}
	return history.Result(call.ID, strings.Join(entries, "\n\n"))
}

func definition(name string, tool *history.Tool) string {
	if tool == nil {
		return "# " + clip.Ellipsis(name, 128) + "\n" + words.NoSuchTool
	}
	schema, _ := jsonx.Parse(strings.TrimPrefix(tool.Schema, "\ufeff"))
	return "# " + name + "\n" + strings.TrimSpace(tool.Description+"\n"+cmp.Or(jsonx.Compact(schema), `{"type":"object"}`))
}

func findTool(tools []history.Tool, name string) *history.Tool {
	for i := range tools {
		if tools[i].Name == name && !tools[i].Builtin {
			return &tools[i]
		}
	}
	return nil
}
