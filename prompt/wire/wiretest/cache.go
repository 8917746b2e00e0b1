package wiretest

import (
	"fmt"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

func (s suite) cacheReader() error {
	if !cacheread.CanRead(s.model.Format) {
		return nil
	}
	steps, err := s.script()
	if err != nil {
		return err
	}
	for i, next := range steps[1:] {
		found, err := cache.Explain(s.model, steps[i].Body, next.Body)
		if err != nil {
			return err
		}
		if found != nil {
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
	first, err := s.compile(opening(), prompt.MaxTokens(9000))
	if err != nil {
		return err
	}
	for _, params := range []wire.Params{
		{},
		{ToolChoice: wire.ToolsRequired},
		{Thinking: wire.Thinking{Effort: "low"}},
		{CacheKey: "tenant"},
	} {
		r := &wire.Request{Model: &s.model, Params: params, System: first.System(), Tools: first.Tools(), Messages: first.Messages()}
		e, err := s.model.Format.Envelope(r)
		if err != nil {
			return err
		}
		body := slices.Concat(e.Before, e.After)
		root, err := jsonx.ParseTree(string(body))
		if err != nil {
			return err
		}
		outline := cacheread.Read(&s.model, root)
		if outline.Foreign != nil {
			return outline.Foreign
		}
		if !slices.Equal(e.Settings, outline.Settings) {
			return fmt.Errorf("the envelope has the settings %v, and the outline %v, for %s", e.Settings, outline.Settings, body)
		}
	}
	return nil
}
