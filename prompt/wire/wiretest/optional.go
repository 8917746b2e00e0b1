package wiretest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

func (s suite) marker(marker wire.Marker) error {
	if s.model.Cache.Markers == 0 {
		return nil
	}
	last := s.unmarked().last()
	markable := false
	for _, m := range last.neutral.Messages {
		plain := s.model.Format.AppendMessage([]byte("["), &s.model, &m)
		for i := range m.Blocks {
			if !marker.CanMark(m.Role, &m.Blocks[i]) {
				continue
			}
			markable = true
			m.Blocks[i].Mark = true
			marked := s.model.Format.AppendMessage([]byte("["), &s.model, &m)
			m.Blocks[i].Mark = false
			if bytes.Equal(plain, marked) {
				return fmt.Errorf("CanMark takes a %s block, but Mark writes no marker: %s", m.Blocks[i].Kind, marked)
			}
			if !isInsertion(plain, marked) {
				return fmt.Errorf("a marker changes more than itself, which loses the cache when it moves on:\n%s\n%s", plain, marked)
			}
		}
	}
	if !markable {
		return errors.New("the model has markers, but CanMark takes no block")
	}
	return nil
}

// isInsertion reports whether long is short with bytes added in one place.
func isInsertion(short, long []byte) bool {
	same := 0
	for same < min(len(short), len(long)) && short[same] == long[same] {
		same++
	}
	return len(long) > len(short) && bytes.HasSuffix(long, short[same:])
}

func (s suite) toolAdapter(adapter wire.ToolAdapter) error {
	tools := []history.Tool{
		{Name: "union", Schema: `{"oneOf":[` + schema + `,{"type":"object"}]}`},
		{Name: "plain", Description: description, Schema: schema},
		{Name: "list", Schema: `{"type":"array"}`},
		{Name: "reference", Strict: true, Schema: `{"type":"object","properties":{"a":{"$ref":"#/$defs/a"}},` +
			`"$defs":{"a":{"type":["string","null"]}}}`},
		{Name: "bare"},
	}
	given := slices.Clone(tools)
	rest, notices := adapter.AdaptTools(&s.model, given)
	if !slices.Equal(given, tools) {
		return errors.New("AdaptTools modified its argument")
	}
	for _, tool := range tools {
		if len(rest) > 0 && rest[0].Name == tool.Name {
			if rest[0].Schema != "" && !isObject(rest[0].Schema) {
				return fmt.Errorf("the schema of %q is no JSON object: %s", tool.Name, rest[0].Schema)
			}
			rest = rest[1:]
		} else if !slices.ContainsFunc(notices, func(n wire.Notice) bool { return strings.Contains(n.String(), tool.Name) }) {
			return fmt.Errorf("the tool %q is gone, moved or renamed, and no notice names it", tool.Name)
		}
	}
	if len(rest) > 0 {
		return fmt.Errorf("the tool %q is new or out of order", rest[0].Name)
	}
	return nil
}

func (s suite) importer(importer wire.Importer) error {
	for _, body := range malformed() {
		if _, err := importer.Import([]byte(body)); err == nil {
			return fmt.Errorf("%q is taken for a request", body)
		}
	}
	extra := prompt.Extra(`{"wiretest":1.0}`)
	conv := must(importer.Import(s.last(extra).Body))
	name := s.model.Format.Name()
	if conv.Format != name {
		return fmt.Errorf("the conversation's Format is %q, want %q", conv.Format, name)
	}
	for i, m := range conv.History {
		if m.Issuer != name && (m.Raw != "" || slices.ContainsFunc(m.Blocks, func(b history.Block) bool { return b.Raw != "" })) {
			return fmt.Errorf("message %d has Raw data, but its Issuer is %q", i, m.Issuer)
		}
	}
	if !says([]byte(conv.Params.Extra), "wiretest") {
		return fmt.Errorf("an unknown top-level field is not in Params.Extra: %s", conv.Params.Extra)
	}

	c, in, err := prompt.Import(s.model, conv)
	if err != nil {
		return err
	}
	again := must(c.Compile(in))
	if err := complete(again.Body); err != nil {
		return fmt.Errorf("once imported and compiled again, %w", err)
	}
	plain := must(importer.Import(s.unmarked().last(extra).Body))
	if !slices.EqualFunc(conv.History, plain.History, sameMessage) {
		return errors.New("cache markers must be left out of the history")
	}
	return nil
}

func (s suite) checker(checker wire.Checker) error {
	for _, body := range malformed() {
		if _, err := checker.Check([]byte(body), s.model); err == nil {
			return fmt.Errorf("%q is no JSON object, but gives no error", body)
		}
	}
	found, err := checker.Check([]byte("{}"), s.model)
	if err != nil || len(found) == 0 {
		return errors.Join(errors.New("a body with no messages must give a finding and no error"), err)
	}
	for _, f := range found {
		if f.Path == "" || f.Problem == "" || f.Remedy == "" {
			return fmt.Errorf("the finding %q lacks its path, problem or remedy", f)
		}
	}
	for _, step := range s.script() {
		if found, err := checker.Check(step.Body, s.model); err != nil || len(found) > 0 {
			return errors.Join(fmt.Errorf("it finds %q in the format's own body: %s", found, step.Body), err)
		}
	}
	return nil
}

func (s suite) catalog(catalog wire.Catalog) error {
	for _, id := range []string{s.model.ID, "no-such-model"} {
		listed := suite{model: catalog.Model(id)}
		if m := listed.model; m.ID != id || m.Format == nil || m.Format.Name() != s.model.Format.Name() {
			return fmt.Errorf("the model for %q must have that ID and this format", id)
		}
		compiles := func() error {
			listed.script()
			return nil
		}
		if err := guarded(compiles); err != nil {
			return fmt.Errorf("the model %q: %w", id, err)
		}
	}
	return nil
}

func (s suite) cacheReader() error {
	if !cacheread.CanRead(s.model.Format) {
		return nil
	}
	steps := s.script()
	for i, next := range steps[1:] {
		if found := must(cache.Explain(s.model, steps[i].Body, next.Body)); found != nil {
			return fmt.Errorf("it finds a break in a conversation that only grows: %v", found)
		}
	}
	if found, _ := cache.Explain(s.model, steps[1].Body, steps[0].Body); found == nil {
		return fmt.Errorf("it finds no break when messages are taken out of %s", steps[1].Body)
	}
	return s.cacheSettings()
}

// cacheSettings checks that the compiler and package cache are told of the same settings.
func (s suite) cacheSettings() error {
	first := must(s.compile(opening(), prompt.MaxTokens(9000)))
	for _, params := range []wire.Params{
		{},
		{ToolChoice: wire.ToolsRequired},
		{Thinking: wire.Thinking{Effort: "low"}},
		{CacheKey: "tenant"},
	} {
		r := &wire.Request{Model: &s.model, Params: params, System: first.System(), Tools: first.Tools(), Messages: first.Messages()}
		e := must(s.model.Format.Envelope(r))
		body := slices.Concat(e.Before, e.After)
		outline := cacheread.Read(&s.model, must(jsonx.ParseTree(string(body))))
		if outline.Foreign != nil {
			return outline.Foreign
		}
		if !slices.Equal(e.Settings, outline.Settings) {
			return fmt.Errorf("the envelope has the settings %v, and the outline %v, for %s", e.Settings, outline.Settings, body)
		}
	}
	return nil
}
