package gemini

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

var vocabulary = &cacheread.Vocabulary{
	Kinds: map[string]history.Kind{
		"text": history.KindText, "inlineData": history.KindMedia, "fileData": history.KindMedia,
		"functionCall": history.KindCall, "functionResponse": history.KindResult,
	},
	Keys: map[string]cacheread.Use{
		"args": cacheread.Verbatim, "response": cacheread.Verbatim,
		"parameters": cacheread.Verbatim, "parametersJsonSchema": cacheread.Verbatim,
		"thoughtSignature": cacheread.Unread, "data": cacheread.Source, "fileUri": cacheread.Source,
	},
	CanonicalKey: camel,
}

// minGrowth is how many cached tokens Gemini 4 bills again in a turn that adds fewer.
const minGrowth = 2050

// cacheSettings returns those of a body's settings that are part of the cache key.
func cacheSettings(cachedContent jsonx.Value) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary}
	s.AddValue(wire.SectionTools, "cachedContent", cachedContent, `""`)
	return s.List
}

var _ cacheread.Format = format{}

func (format) Route(_, path string) (cacheread.Route, bool) {
	for _, collection := range []string{"/models/", "/tunedModels/", "/endpoints/"} {
		if model, verb := cacheread.ModelAndVerb(path, collection, ":"); verb == "generateContent" || verb == "streamGenerateContent" {
			return cacheread.Route{Model: model, Stream: verb != "generateContent"}, true
		}
	}
	return cacheread.Route{}, false
}

func (f format) Outline(b *cacheread.Builder, body jsonx.Node, _ *wire.Model) {
	contents := b.MessageList(body, "contents")
	held, cachedContent := fieldOf(body, "cachedContent")
	b.Start(vocabulary, cacheSettings(cachedContent.Value))
	b.Pairing.ByName = true
	if held != "" {
		b.Hold(held, false)
	}
	if f.row.Version >= google.V4 {
		b.MinGrowth = minGrowth
	}

	for at, group := range cacheread.Each("tools", body.Get("tools")) {
		outlineTools(b, at, group)
	}
	key, system := fieldOf(body, "systemInstruction")
	b.Speak(cacheread.Whole(key), wire.SectionSystem, history.RoleSystem)
	for within, part := range cacheread.Each("parts", system.Get("parts")) {
		b.AddKeyed(within, part)
	}
	for at, content := range cacheread.Each("contents", contents) {
		outlineContent(b, at, content)
	}
}

// fieldOf is like find, for a node. The key of an absent field is empty.
func fieldOf(object jsonx.Node, name string) (string, jsonx.Node) {
	for key, member := range object.Members() {
		if is(key, name) && member.Exists() {
			return key, member
		}
	}
	return "", jsonx.Node{}
}

// outlineTools adds each function of a group of tools, and each of the provider's own tools.
func outlineTools(b *cacheread.Builder, at cacheread.Place, group jsonx.Node) {
	for key, member := range group.Members() {
		for within, tool := range cacheread.Each(key, member) {
			name := camel(key)
			if name == "functionDeclarations" {
				name = tool.Get("name").Str()
			}
			b.AddTool(at, name, tool).Within = within
		}
	}
}

func outlineContent(b *cacheread.Builder, at cacheread.Place, content jsonx.Node) {
	role := history.RoleUser
	if written := content.Get("role"); written.Is("model") {
		role = history.RoleAssistant
	} else if !written.Is("user") {
		role = roleOf(content.Value)
	}
	// The provider reads neighbouring model contents as one step.
	b.AddMessage(at, content, cacheread.Heading{Role: role, Opens: true, SameTurn: role == history.RoleAssistant && b.Follows(role)})
	for within, part := range cacheread.Each("parts", content.Get("parts")) {
		if block, data := b.AddKeyed(within, part); block.Kind == history.KindCall || block.Kind == history.KindResult {
			block.ID = data.Get("id").Str()
			block.Name = data.Get("name").Str()
			block.Single = block.Kind == history.KindResult && at.Index == 0 && b.Partial
		}
	}
}

// Mark changes nothing, since Gemini has no markers.
func (format) Mark(b *cacheread.Block, _ string) string { return string(b.Value) }

// EndsStream is always false, since only the end of the body ends a stream.
func (format) EndsStream(jsonx.Value) bool { return false }
