package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
)

const suggestFrom = "if this is a provider's request body, name its format with -from"

// readOwn reads stet's own JSON. It refuses unknown keys, since a provider's body
// would otherwise compile to an empty conversation.
func readOwn(data []byte) (in prompt.Input, err error) {
	top, err := jsonx.Parse(string(data))
	switch {
	case err != nil:
		return in, err
	case top.IsArray():
		in.History, err = readList("history", top, readMessage)
		return in, err
	case !top.IsObject():
		return in, errors.New("expected an object or an array of messages")
	}
	for key := range top.Members() {
		if key != "system" && key != "tools" && key != "history" {
			return in, fmt.Errorf(`unknown key %q: stet's own JSON has "system", "tools" and "history"; %s`,
				clip.Ellipsis(key, 64), suggestFrom)
		}
	}
	sections := top.Get("system")
	if sections.IsString() {
		sections = "[" + sections + "]"
	}
	if in.System, err = readList("system", sections, readSection); err != nil {
		return in, err
	}
	if in.Tools, err = readList("tools", top.Get("tools"), readTool); err != nil {
		return in, err
	}
	in.History, err = readList("history", top.Get("history"), readMessage)
	return in, err
}

func readList[T any](name string, list jsonx.Value, read func(jsonx.Value) (T, error)) ([]T, error) {
	if list.Exists() && !list.IsArray() {
		return nil, fmt.Errorf("%s: expected an array", name)
	}
	var items []T
	for i, v := range list.Items() {
		if !v.Exists() {
			return nil, fmt.Errorf("%s[%d] is null", name, i)
		}
		item, err := read(v)
		if err != nil {
			return nil, fmt.Errorf("%s[%d]: %w", name, i, err)
		}
		items = append(items, item)
	}
	return items, nil
}

func readSection(v jsonx.Value) (system.Section, error) {
	if v.IsString() {
		return system.Section{Text: escape.Trust(v.Str())}, nil
	}
	if text := v.Get("text"); text.IsString() {
		v = v.With(jsonx.Value("{}").With(text, "text"), "text") // the stored form of trusted text
	}
	return decode[system.Section](v)
}

func readTool(v jsonx.Value) (history.Tool, error) {
	if schema := v.Get("schema"); schema.IsObject() {
		v = v.With(jsonx.Quote(jsonx.Compact(schema)), "schema") // stored as text
	}
	return decode[history.Tool](v)
}

func readMessage(v jsonx.Value) (history.Message, error) {
	// A Message reads itself and passes over unknown keys, so they are looked for in a plain copy.
	type fields history.Message
	type stored struct {
		Version int `json:"v"`
		fields
	}
	var m history.Message
	err := json.Unmarshal([]byte(v), &m)
	if !errors.Is(err, history.ErrNewer) {
		_, err = decode[stored](v)
	}
	return m, err
}

func decode[T any](v jsonx.Value) (T, error) {
	var value T
	decoder := json.NewDecoder(strings.NewReader(string(v)))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&value)
	var mismatch *json.UnmarshalTypeError
	switch {
	case errors.As(err, &mismatch) && mismatch.Field == "":
		err = fmt.Errorf("expected an object, not a JSON %s", mismatch.Value)
	case errors.As(err, &mismatch):
		err = fmt.Errorf("%q cannot be a JSON %s", strings.TrimPrefix(mismatch.Field, "fields."), mismatch.Value)
	case err != nil && strings.HasPrefix(err.Error(), "json: unknown field"):
		err = fmt.Errorf("%s; %s", strings.TrimPrefix(err.Error(), "json: "), suggestFrom)
	}
	return value, err
}
