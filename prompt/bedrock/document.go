package bedrock

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// Bedrock reads a call's input and a result's json as a Smithy document. That has
// to be an object with no empty key, and with no key "__type" below its top level.

const typeKey = "__type"

// withoutReservedKeys returns a document with underscores added to each key that Bedrock would refuse.
func withoutReservedKeys(document jsonx.Value) jsonx.Value {
	if !strings.Contains(string(document), `""`) && !strings.Contains(string(document), typeKey) {
		return document
	}
	var w jsonx.Writer
	if !writeDocument(&w, document, false) {
		return document
	}
	return w.Value()
}

func hasReservedKey(document jsonx.Value) bool { return withoutReservedKeys(document) != document }

// writeDocument writes v for [withoutReservedKeys], and reports whether it changed a key.
func writeDocument(w *jsonx.Writer, v jsonx.Value, nested bool) (changed bool) {
	switch {
	case v.IsObject():
		w.Open("{")
		for key, member := range v.Members() {
			if key == "" || nested && key == typeKey {
				changed = true
				key += "_"
				for v.Get(key) != "" {
					key += "_"
				}
			}
			changed = writeDocument(w.Key(key), member, true) || changed
		}
		w.Lit("}")
	case v.IsArray():
		w.Open("[")
		for _, item := range v.Items() {
			changed = writeDocument(w, item, true) || changed
		}
		w.Lit("]")
	default:
		w.Raw(v)
	}
	return changed
}

// asDocument returns the document that text encodes, if Bedrock takes it.
func asDocument(text string) (jsonx.Value, bool) {
	v, err := jsonx.ParseObject(text)
	return v, err == nil && !hasReservedKey(v)
}

// documentNotices reports the calls and results that could not be sent as they are.
func documentNotices(messages []wire.Message) []wire.Notice {
	var notices []wire.Notice
	for i := range messages {
		for j := range messages[i].Blocks {
			b := &messages[i].Blocks[j]
			if b.Kind == history.KindCall && hasReservedKey(jsonx.Value(b.Args)) {
				notices = append(notices, codec.Notice(wire.Info, wire.Renamed, codec.Index("messages", i),
					"call %q has an empty key or a nested %s, which Bedrock refuses, so an underscore is added", b.ID, typeKey))
			}
			if slices.ContainsFunc(b.Content, isRefusedJSON) {
				notices = append(notices, codec.Notice(wire.Info, wire.Fallback, codec.Index("messages", i),
					"the result of call %q is sent as text, since Bedrock would refuse it as json", b.ID))
			}
		}
	}
	return notices
}

func isRefusedJSON(b wire.Block) bool {
	if !jsonx.Value(b.Raw).Get("json").Exists() {
		return false
	}
	_, ok := asDocument(b.Text)
	return !ok
}
