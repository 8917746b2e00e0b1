package gemini

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// referenceKey is reserved in a response object, where it names one of the
// response's own media. A tool that returns a JSON Schema uses it otherwise.
const referenceKey = "$ref"

// strayReference returns the first reference in v that is not one of names.
func strayReference(v jsonx.Value, names []string) (name string, found bool) {
	for key, member := range v.Members() {
		if key == referenceKey && member.IsString() && !slices.Contains(names, member.Str()) {
			return member.Str(), true
		}
		if name, found := strayReference(member, names); found {
			return name, true
		}
	}
	for _, item := range v.Items() {
		if name, found := strayReference(item, names); found {
			return name, true
		}
	}
	return "", false
}

// appendDisplayName adds the name by which a response can refer to a part, if it has one.
func appendDisplayName(names []string, part jsonx.Value) []string {
	_, media := dataOf(part)
	if name := get(media, "displayName").Str(); name != "" {
		return append(names, name)
	}
	return names
}

// refersToNothing reports whether b is a result that came as an object, and that
// the provider would refuse as one.
func refersToNothing(b *wire.Block) bool {
	if b.Kind != history.KindResult || b.Raw == "" || !strings.Contains(b.Text, referenceKey) {
		return false
	}
	object, err := jsonx.ParseObject(b.Text)
	if err != nil || get(jsonx.Value(b.Raw), "functionResponse").Get("response") != hole {
		return false
	}
	var names []string
	for i := range b.Content {
		names = appendDisplayName(names, jsonx.Value(b.Content[i].Raw))
	}
	_, found := strayReference(object, names)
	return found
}

func referenceNotices(messages []wire.Message) []wire.Notice {
	var notices []wire.Notice
	for i := range messages {
		for j := range messages[i].Blocks {
			if b := &messages[i].Blocks[j]; refersToNothing(b) {
				notices = append(notices, codec.Notice(wire.Info, wire.Fallback, "contents",
					"the result of call %q is sent as text, since the provider reserves the key %s", b.ID, referenceKey))
			}
		}
	}
	return notices
}
