package openai

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Import implements [wire.Importer].
func (f chat) Import(data []byte) (wire.Conversation, error) {
	body, err := codec.Parse(data)
	if err != nil {
		return wire.Conversation{}, err
	}
	im := newImporter(chatName, "text", body, "messages", "functions")
	if !body.Get("messages").IsArray() {
		return wire.Conversation{}, im.shapeError("messages", "an array")
	}
	if body.Get("system").Exists() {
		return wire.Conversation{}, im.shapeError("system", "a message, and not a member of the body")
	}
	for _, list := range [...]struct {
		key  string
		read func(jsonx.Value, string) error
	}{{"tools", im.chatTool}, {"functions", im.legacyTool}, {"messages", im.chatMessage}} {
		if err := im.objects(body.Get(list.key), list.key, list.read); err != nil {
			return wire.Conversation{}, err
		}
	}
	im.Marked = cacheread.SharedMarkers(f, body)
	return im.finish(), nil
}

func (im *importer) chatTool(v jsonx.Value, path string) error {
	if v.Get("function") == "" && v.Get("type") != `"function"` {
		return im.builtin(v, path)
	}
	t, function, err := im.function(v.Get("function"), path+".function")
	t.Raw = unlessPlain(template(v).With(function, "function").With(`"function"`, "type"),
		`{"type":"function","function":{"name":null,"description":null,"parameters":null}}`)
	im.Tools = append(im.Tools, t)
	return err
}

func (im *importer) legacyTool(v jsonx.Value, path string) error {
	t, raw, err := im.function(v, path)
	t.Raw = string(raw)
	im.Tools = append(im.Tools, t)
	return err
}

func (im *importer) chatMessage(v jsonx.Value, path string) error {
	switch role := v.Get("role").Str(); role {
	case "user", "system", "developer":
		return im.input(v, path, "system")
	case "assistant":
		im.add(readChatReply(v))
		if err := im.checkContent(v.Get("content"), path+".content"); err != nil {
			return err
		}
		return im.objects(v.Get("tool_calls"), path+".tool_calls", func(call jsonx.Value, path string) error {
			if toolName(call) == "" {
				return im.shapeError(path+".function.name", "a string that is not empty")
			}
			return nil
		})
	case "tool", "function":
		id := v.Get("tool_call_id").Str()
		if role == "function" {
			id = legacyCallID
		}
		b, err := im.result(v, id, "content", path)
		im.add(history.User(b))
		return err
	}
	return im.shapeError(path+".role", `"system", "developer", "user", "assistant" or "tool"`)
}
