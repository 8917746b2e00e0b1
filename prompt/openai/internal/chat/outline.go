package chat

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

func (format) Route(host, path string) (cacheread.Route, bool) {
	base, ok := strings.CutSuffix(path, "/completions")
	deployment, _ := cacheread.ModelAndVerb(base, "/deployments/", "/") // Azure's name for a model
	route := cacheread.Route{Model: deployment}
	if server := servers.ByHost(host); server != nil {
		route.LookUp = func(id string) wire.Model { return Model(servers.Lookup(id, server)) }
	}
	return route, ok && strings.HasSuffix(base, "/chat")
}

// cacheSettings returns those of a body's settings that are part of the cache key.
func (f format) cacheSettings(body jsonx.Node) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: shared.Vocabulary, Body: body}
	if f.Claude {
		s.Add(wire.SectionSystem, "response_format", `""`)
		s.Add(wire.SectionMessages, "tool_choice", `"auto"`)
		s.Add(wire.SectionMessages, "reasoning")
		s.Add(wire.SectionMessages, "reasoning_effort")
		return s.List
	}
	s.AddValue(wire.SectionTools, "reasoning_effort", cmp.Or(body.Get("reasoning_effort").Value, body.Find("reasoning.effort").Value))
	s.Add(wire.SectionTools, "chat_template_kwargs")
	if f.LikeOpenAI {
		s.Add(wire.SectionTools, "response_format", `""`)
		s.Add(wire.SectionTools, "verbosity", `"medium"`)
	}
	f.AddSharedSettings(&s)
	return s.List
}

func (f format) Outline(b *cacheread.Builder, body jsonx.Node, _ *wire.Model) {
	messages := b.MessageList(body, "messages")
	b.Refuse(body, "system", "toolConfig", "inferenceConfig", "anthropic_version")
	shared.OutlineFront(b, body, f.cacheSettings(body))
	if marker := body.Get("cache_control"); marker.Exists() {
		b.MarkEnd(marker.Value)
	}
	if keep := jsonx.Value(f.Template.KeepThinking); f.RunsTemplate && f.Template.DropsThinking && keep != "" {
		b.StripsThinking = !shared.SetsSwitches(body.Value, keep)
	} else if asksToKeepThinking(body) {
		b.StripsThinking = false
	}
	for at, message := range cacheread.Each("messages", messages) {
		outlineMessage(b, at, message)
	}
}

// asksToKeepThinking reports whether a body turns on a switch by which a server
// or a chat template keeps the thinking of earlier turns.
func asksToKeepThinking(body jsonx.Node) bool {
	for _, object := range [...]jsonx.Node{body, body.Get("thinking"), body.Get("chat_template_kwargs")} {
		if object.Get("clear_thinking").Value == "false" || object.Get("preserve_thinking").Bool() || object.Get("keep").Is("all") {
			return true
		}
	}
	return false
}

func outlineMessage(b *cacheread.Builder, at cacheread.Place, message jsonx.Node) {
	role := history.Role(message.Get("role").Str())
	b.AddMessage(at, message, cacheread.Heading{
		Role: role, Label: message.Get("name").Str(), Opens: true,
		Instructs: shared.Instructs(role), SameTurn: role == cacheread.RoleTool && b.Follows(role),
	})
	if role == cacheread.RoleTool || role == "function" {
		block := b.Add(cacheread.Whole(""), history.KindResult, message)
		block.ID = message.Get("tool_call_id").Str()
		block.Single = role == "function"
		block.CanMark = !block.Single && lastText(message).Exists()
		return
	}
	for _, key := range [...]string{"reasoning_details", "reasoning_content", "reasoning"} {
		if thinking := message.Get(key); !cacheread.IsUnset(thinking.Value) {
			b.Add(cacheread.Whole(key), history.KindThinking, thinking)
			break
		}
	}
	shared.OutlineContent(b, message)
	for _, key := range [...]string{"refusal", "audio", "function_call"} {
		if member := message.Get(key); !cacheread.IsUnset(member.Value) {
			block := b.Add(cacheread.Whole(key), shared.Vocabulary.Kinds[key], member)
			block.Single = true
		}
	}
	for within, call := range cacheread.Each("tool_calls", message.Get("tool_calls")) {
		block := b.Add(within, history.KindCall, call)
		block.ID = call.Get("id").Str()
		block.Name = shared.NameIn(call)
	}
	if marker := message.Get("cache_control"); marker.Exists() {
		b.MarkLast("cache_control", marker.Value)
	}
}

// lastText returns the last part of a message that has text, which is where its marker goes.
func lastText(message jsonx.Node) (last jsonx.Span) {
	for _, part := range cacheread.Each("content", message.Get("content")) {
		if !cacheread.IsBlank(cmp.Or(part.Get("text").Value, part.Value)) {
			last = part.Span
		}
	}
	return last
}

func (f format) Mark(b *cacheread.Block, marker string) string {
	if b.Kind != history.KindResult {
		return cacheread.WithMarker(b.Value, "text", f.MarkerOr(marker))
	}
	message, _ := jsonx.ParseTree(string(b.Value)) // it is part of a valid body
	text := lastText(message)
	return string(jsonx.Apply(b.Value, []jsonx.Edit{{Old: text, New: cacheread.WithMarker(text.Value, "text", f.MarkerOr(marker))}}))
}

func (format) EndsStream(data jsonx.Value) bool { return data == "[DONE]" }
