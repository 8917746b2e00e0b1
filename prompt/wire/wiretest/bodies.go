package wiretest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func (s suite) importer(importer wire.Importer) error {
	for _, body := range malformed() {
		if _, err := importer.Import([]byte(body)); err == nil {
			return fmt.Errorf("%q is taken for a request", body)
		}
	}
	extra := prompt.Extra(`{"wiretest":1.0}`)
	marked, err := s.last(extra)
	if err != nil {
		return err
	}
	conv, err := importer.Import(marked.Body)
	if err != nil {
		return err
	}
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
	again, err := c.Compile(in)
	if err != nil {
		return err
	}
	if err := complete(again.Body); err != nil {
		return fmt.Errorf("once imported and compiled again, %w", err)
	}
	plain, err := s.unmarked().last(extra)
	if err != nil || bytes.Equal(plain.Body, marked.Body) {
		return err
	}
	if unmarked, err := importer.Import(plain.Body); err != nil || !slices.EqualFunc(conv.History, unmarked.History, sameMessage) {
		return errors.Join(errors.New("cache markers must be left out of the history"), err)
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
	steps, err := s.script()
	for _, step := range steps {
		if found, err := checker.Check(step.Body, s.model); err != nil || len(found) > 0 {
			return errors.Join(fmt.Errorf("it finds %q in the format's own body: %s", found, step.Body), err)
		}
	}
	return err
}

func (s suite) catalog(catalog wire.Catalog) error {
	for _, id := range []string{s.model.ID, "no-such-model"} {
		listed := suite{model: catalog.Model(id)}
		if m := listed.model; m.ID != id || m.Format == nil || m.Format.Name() != s.model.Format.Name() {
			return fmt.Errorf("the model for %q must have that ID and this format", id)
		}
		if _, err := listed.script(); err != nil {
			return fmt.Errorf("the model %q: %w", id, err)
		}
	}
	return nil
}
