package openai

import (
	"cmp"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
)

var vocabulary = &cacheread.Vocabulary{
	Kinds: map[string]history.Kind{
		"text": history.KindText, "input_text": history.KindText, "output_text": history.KindText,
		"image_url": history.KindMedia, "file": history.KindMedia, "audio": history.KindMedia,
		"input_image": history.KindMedia, "input_file": history.KindMedia, "input_audio": history.KindMedia,
		"function_call": history.KindCall, "custom_tool_call": history.KindCall,
		"function_call_output": history.KindResult, "custom_tool_call_output": history.KindResult,
		"computer_call_output": history.KindResult, "tool_search_output": history.KindResult,
		"reasoning": history.KindThinking, "thinking": history.KindThinking,
	},
	Keys: map[string]cacheread.Use{
		"input": cacheread.Verbatim, "arguments": cacheread.Verbatim, "parameters": cacheread.Verbatim, "schema": cacheread.Verbatim,
		"chat_template_kwargs": cacheread.Verbatim, "encrypted_content": cacheread.Encrypted,
		"call_id": cacheread.Unread, "tool_call_id": cacheread.Unread, "signature": cacheread.Unread, "thought_signature": cacheread.Unread,
		"data": cacheread.Source, "url": cacheread.Source, "image_url": cacheread.Source,
		"audio_url": cacheread.Source, "file_data": cacheread.Source, "file_url": cacheread.Source, "file_id": cacheread.Source,
		"cache_control": cacheread.Marker, "prompt_cache_breakpoint": cacheread.Marker,
		"content": cacheread.Content, "output": cacheread.Content,
	},
	Implied: isImplied,
}

// isImplied reports whether a member of a block adds nothing to what the model sees.
func isImplied(key string, block jsonx.Node) bool {
	switch key {
	case "status":
		return block.Get(key).Is("completed")
	case "id":
		return block.Get("call_id").Exists() || block.Get("encrypted_content").Exists() ||
			block.Get("role").Exists() || block.Get("type").Is("configuration_update")
	case "detail":
		return block.Get(key).Is("auto")
	case "caller":
		return block.Get(key).Get("type").Is("direct")
	}
	return key == "index" || key == "logprobs"
}

// cacheSettings returns those of a body's settings that are part of the cache key.
// The body may lack its end.
func (f responses) cacheSettings(body jsonx.Value, model *wire.Model) []wire.CacheSetting {
	top := cacheread.ObjectOf(body)
	s := cacheread.Settings{Vocabulary: vocabulary, List: f.keyedSettings(top)}
	if !model.Cache.LateInstructions {
		// An outline has them as an item. A compiler has them only as an extra field.
		s.Add(wire.SectionSystem, "instructions", top.Get("instructions"), `""`)
	}
	return s.List
}

func (f responses) keyedSettings(top cacheread.Object) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary}
	s.Add(wire.SectionTools, "prompt", top.Get("prompt"))
	s.Add(wire.SectionTools, "reasoning.effort", top.Get("reasoning").Get("effort"))
	s.Add(wire.SectionTools, "text.format", top.Get("text").Get("format"), `""`)
	s.Add(wire.SectionTools, "text.verbosity", top.Get("text").Get("verbosity"), `"medium"`)
	f.addSharedSettings(&s, top)
	return s.List
}

// cacheSettings returns those of a body's settings that are part of the cache key.
// The body may lack its end.
func (f chat) cacheSettings(body jsonx.Value) []wire.CacheSetting {
	return f.keyedSettings(cacheread.ObjectOf(body))
}

func (f chat) keyedSettings(top cacheread.Object) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary}
	if f.Claude {
		s.Add(wire.SectionSystem, "response_format", top.Get("response_format"), `""`)
		s.Add(wire.SectionMessages, "tool_choice", top.Get("tool_choice"), `"auto"`)
		s.Add(wire.SectionMessages, "reasoning", top.Get("reasoning"))
		s.Add(wire.SectionMessages, "reasoning_effort", top.Get("reasoning_effort"))
		return s.List
	}
	s.Add(wire.SectionTools, "reasoning_effort", cmp.Or(top.Get("reasoning_effort"), top.Get("reasoning").Get("effort")))
	s.Add(wire.SectionTools, "chat_template_kwargs", top.Get("chat_template_kwargs"))
	if f.LikeOpenAI {
		s.Add(wire.SectionTools, "response_format", top.Get("response_format"), `""`)
		s.Add(wire.SectionTools, "verbosity", top.Get("verbosity"), `"medium"`)
	}
	f.addSharedSettings(&s, top)
	return s.List
}

// addSharedSettings adds the settings that both formats have.
func (p profile) addSharedSettings(s *cacheread.Settings, top cacheread.Object) {
	if p.LikeOpenAI {
		s.Add(wire.SectionTools, "service_tier", top.Get("service_tier"), `"auto"`, `"default"`)
		s.Add(wire.SectionTools, "parallel_tool_calls", top.Get("parallel_tool_calls"), "true")
	}
	if key := top.Get("prompt_cache_key").Str(); key != "" && p.RoutesByKey {
		s.List = append(s.List, wire.CacheSetting{Path: "prompt_cache_key", Value: string(jsonx.Quote(key)), Routes: true})
	}
}

var _, _ cacheread.Format = chat{}, responses{}

func (chat) Route(host, path string) (cacheread.Route, bool) {
	base, ok := strings.CutSuffix(path, "/completions")
	deployment, _ := cacheread.ModelAndVerb(base, "/deployments/", "/") // Azure's name for a model
	route := cacheread.Route{Model: deployment}
	if server := servers.ByHost(host); server != nil {
		route.LookUp = func(id string) wire.Model { return chatModel(servers.Lookup(id, server)) }
	}
	return route, ok && strings.HasSuffix(base, "/chat")
}

func (responses) Route(_, path string) (cacheread.Route, bool) {
	return cacheread.Route{}, strings.HasSuffix(path, "/responses")
}

// outlineFront adds what both formats have before their messages.
func outlineFront(b *cacheread.Builder, body jsonx.Node, settings []wire.CacheSetting) {
	b.Start(vocabulary, settings)
	options := body.Get("prompt_cache_options")
	b.Managed = options.Exists() || body.Get("cache_control").Exists()
	b.Explicit = options.Get("mode").Is("explicit")
	b.TTL = cacheread.TTL(options.Value)
	if b.TTL == 0 && body.Get("prompt_cache_retention").Is("24h") {
		b.TTL = 24 * time.Hour
	}
	for _, member := range [...]string{"tools", "functions"} {
		for at, tool := range cacheread.Each(member, body.Get(member)) {
			b.AddTool(at, cmp.Or(nameIn(tool), tool.Get("type").Str()), tool)
		}
	}
}

// nameIn returns the name in a tool's definition or in a call.
func nameIn(v jsonx.Node) string {
	return cmp.Or(v.Get("name").Str(), v.Get("function").Get("name").Str(), v.Get("custom").Get("name").Str())
}

func instructs(role history.Role) bool { return role == history.RoleSystem || role == "developer" }

// outlineContent adds the parts of a message.
func outlineContent(b *cacheread.Builder, message jsonx.Node) {
	for within, part := range cacheread.Each("content", message.Get("content")) {
		block, typeName := b.AddTyped(within, part)
		block.CanMark = !block.IsReply() && (typeName == "text" || typeName == "input_text")
	}
}

func (f responses) Outline(b *cacheread.Builder, body jsonx.Node, model *wire.Model) {
	outlineFront(b, body, f.keyedSettings(cacheread.MembersOf(body)))
	b.Pairing.SameTurn = true
	for _, key := range [...]string{"previous_response_id", "conversation"} {
		if body.Get(key).Exists() {
			b.Hold(key, true)
		}
	}
	if body.Get("prompt").IsObject() {
		b.Hold("prompt", false)
	}
	input := body.Get("input")
	if input.IsArray() || !input.IsString() && !b.Partial {
		b.MessageList(body, "input")
	}

	late := model.Cache.LateInstructions
	if !late {
		outlineInstructions(b, body, wire.SectionSystem)
	}
	refers := b.Continues
	for at, item := range cacheread.Each("input", input) {
		refers = refers || isReference(item)
		f.outlineItem(b, at, item, refers)
	}
	b.Partial = b.Partial || refers
	if late {
		outlineInstructions(b, body, wire.SectionMessages)
	}
}

// outlineInstructions adds the instructions, which are not cached if they follow the messages.
func outlineInstructions(b *cacheread.Builder, body jsonx.Node, section wire.Section) {
	for at, text := range cacheread.Each("instructions", body.Get("instructions")) {
		b.Speak(at, section, history.RoleSystem)
		block, _ := b.AddTyped(cacheread.Whole(""), text)
		block.Opens = true
		block.Uncached = section == wire.SectionMessages
	}
}

func isReference(item jsonx.Node) bool {
	kind := item.Get("type")
	return kind.Is("item_reference") || !kind.Exists() && !item.Get("role").Exists() && item.Get("id").Exists()
}

// outlineItem adds one item of the input. With held, the provider may hold the call of a result.
func (f responses) outlineItem(b *cacheread.Builder, at cacheread.Place, item jsonx.Node, held bool) {
	typeName, role := item.Get("type").Str(), history.Role(item.Get("role").Str())
	isMessage := typeName == "message" || typeName == "" && role != ""
	kind := vocabulary.Kinds[typeName]
	h := cacheread.Heading{Role: role, Label: item.Get("phase").Str(), Opens: true, Instructs: instructs(role)}
	h.SameTurn = !f.PairsByPosition || !isMessage && typeName != "reasoning"
	switch {
	case isMessage:
	case item.IsString():
		h.Role = history.RoleUser
		kind = history.KindText
	case kind == history.KindResult || fromHost(typeName, item.Value):
		h.Role = cacheread.RoleTool
	case role != "" || typeName == "configuration_update":
		h.Role = "developer"
	default:
		h.Role = history.RoleAssistant
	}
	b.AddMessage(at, item, h)
	if isMessage {
		outlineContent(b, item)
		return
	}
	block := b.Add(cacheread.Whole(""), kind, item)
	block.ID = item.Get("call_id").Str()
	block.Name = item.Get("name").Str()
	if kind == history.KindResult {
		block.Single = held || typeName != "function_call_output" && typeName != "custom_tool_call_output"
	} else {
		block.Single = item.Get("async").Bool()
	}
}

func (f chat) Outline(b *cacheread.Builder, body jsonx.Node, _ *wire.Model) {
	messages := b.MessageList(body, "messages")
	b.Refuse(body, "system", "toolConfig", "inferenceConfig", "anthropic_version")
	outlineFront(b, body, f.keyedSettings(cacheread.MembersOf(body)))
	if marker := body.Get("cache_control"); marker.Exists() {
		b.MarkEnd(marker.Value)
	}
	if keep := jsonx.Value(f.Template.KeepThinking); f.RunsTemplate && f.Template.DropsThinking && keep != "" {
		b.StripsThinking = !setsSwitches(body.Value, keep)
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
		Instructs: instructs(role), SameTurn: role == cacheread.RoleTool && b.Follows(role),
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
	outlineContent(b, message)
	for _, key := range [...]string{"refusal", "audio", "function_call"} {
		if member := message.Get(key); !cacheread.IsUnset(member.Value) {
			block := b.Add(cacheread.Whole(key), vocabulary.Kinds[key], member)
			block.Single = true
		}
	}
	for within, call := range cacheread.Each("tool_calls", message.Get("tool_calls")) {
		block := b.Add(within, history.KindCall, call)
		block.ID = call.Get("id").Str()
		block.Name = nameIn(call)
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

func (f chat) Mark(b *cacheread.Block, marker string) string {
	if b.Kind != history.KindResult {
		return cacheread.WithMarker(b.Value, "text", f.markerOr(marker))
	}
	message, _ := jsonx.ParseTree(string(b.Value)) // it is part of a valid body
	text := lastText(message)
	return string(jsonx.Apply(b.Value, []jsonx.Edit{{Old: text, New: cacheread.WithMarker(text.Value, "text", f.markerOr(marker))}}))
}

func (f responses) Mark(b *cacheread.Block, marker string) string {
	return cacheread.WithMarker(b.Value, "input_text", f.markerOr(marker))
}

// markerOr returns marker, or the server's default marker if it is empty.
func (p profile) markerOr(marker string) string {
	if marker != "" {
		return marker
	}
	var w jsonx.Writer
	p.writeMarker(&w, 0)
	return string(w.Buf)
}

func (chat) EndsStream(data jsonx.Value) bool { return data == "[DONE]" }

func (responses) EndsStream(data jsonx.Value) bool {
	switch data.Get("type").Str() {
	case "response.completed", "response.incomplete", "response.failed":
		return true
	}
	return false
}
