package wiretest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func (s suite) envelope() error {
	last := s.last(prompt.Extra(`{"wiretest":{"z":1.0,"a":2}}`))
	e := must(s.model.Format.Envelope(&last.neutral))
	switch {
	case !bytes.HasPrefix(e.After, []byte("]")) || !json.Valid(slices.Concat(e.Before, e.After)):
		return fmt.Errorf("it must part inside the message array, but Before is %s and After is %s", e.Before, e.After)
	case !strings.HasPrefix(e.Path, "/"):
		return fmt.Errorf("the Path %q does not start with a slash", e.Path)
	case !bytes.Contains(last.Body, []byte(`"wiretest":{"z":1.0,"a":2}`)):
		return fmt.Errorf("the body lacks Params.Extra as it was given: %s", last.Body)
	}
	for name := range e.Header {
		if lower := strings.ToLower(name); lower == "authorization" || strings.HasSuffix(lower, "api-key") {
			return fmt.Errorf("the header %s is a credential, which is the host's to add", name)
		}
	}
	return nil
}

func (s suite) appendMessage() error {
	last := s.last()
	for i := range last.neutral.Messages {
		m := &last.neutral.Messages[i]
		for _, start := range []string{`[`, `[{}`} {
			got := s.model.Format.AppendMessage([]byte(start), &s.model, m)
			if !bytes.HasPrefix(got, []byte(start)) || !json.Valid(append(got, ']')) {
				return fmt.Errorf("it must add elements to the array, with a comma only after another, but %s became %s", start, got)
			}
		}
	}
	return nil
}

// content checks that all of a request reaches its body, in a form that SDKs pass on intact.
func (s suite) content() error {
	last := s.last()
	if err := complete(last.Body); err != nil {
		return err
	}
	for _, m := range last.neutral.Messages {
		for _, b := range m.Blocks {
			if b.Kind == history.KindMedia && !says(last.Body, b.Media.Data) {
				return fmt.Errorf("the body lacks an image that Traits.Media allows: %s", last.Body)
			}
		}
	}
	if passed, _ := json.Marshal(json.RawMessage(last.Body)); !bytes.Equal(passed, last.Body) {
		return fmt.Errorf("the body is not compact, HTML-escaped JSON, so an SDK would re-encode it: %s", last.Body)
	}
	return nil
}

// complete checks that a body holds all the words of the script.
func complete(body []byte) error {
	texts := []string{rules, description, "zebra", question, state, preamble, outcome, failure, conclusion, lateRule, followUp}
	for _, text := range texts {
		if !says(body, text) {
			return fmt.Errorf("the body lacks %q: %s", text, body)
		}
	}
	if !bytes.Contains(body, []byte(args)) && !says(body, args) {
		return fmt.Errorf("the arguments %s lost their key order or digits: %s", args, body)
	}
	return nil
}

// prefix checks that each request of a conversation begins with the one before.
func (s suite) prefix() error {
	steps := s.unmarked().script()
	for i, next := range steps[1:] {
		e := must(s.model.Format.Envelope(&steps[i].neutral))
		// The messages end at the first of the envelope's closing brackets.
		body := steps[i].Body
		end := len(body)
		for n := bytes.Count(e.After, []byte("]")); n > 0 && end > 0; n-- {
			end = max(bytes.LastIndexByte(body[:end], ']'), 0)
		}
		if !bytes.HasPrefix(next.Body, body[:end]) {
			return fmt.Errorf("a request does not extend the last, which loses the cache:\n%s\n%s", body, next.Body)
		}
	}
	return nil
}

// A watched Format notes whether it changes what the compiler hands it.
type watched struct {
	wire.Format
	modified *bool
}

func (w watched) watch(v any) (done func()) {
	before, _ := json.Marshal(v) // plain data
	return func() {
		after, _ := json.Marshal(v)
		*w.modified = *w.modified || !bytes.Equal(before, after)
	}
}

func (w watched) Envelope(r *wire.Request) (wire.Envelope, error) {
	defer w.watch([]any{&r.Model.Traits, &r.Params, &r.System, &r.Tools, &r.Messages})()
	return w.Format.Envelope(r)
}

func (w watched) AppendMessage(dst []byte, model *wire.Model, m *wire.Message) []byte {
	defer w.watch([]any{&model.Traits, m})()
	return w.Format.AppendMessage(dst, model, m)
}

func (s suite) purity() error {
	observed, modified := s, false
	observed.model.Format = watched{s.model.Format, &modified}
	last := observed.last()
	if modified {
		return errors.New("the format modified the Request")
	}
	encode := func(r *wire.Request) string {
		e := must(s.model.Format.Envelope(r))
		body := slices.Clone(e.Before)
		for i := range r.Messages {
			body = s.model.Format.AppendMessage(body, r.Model, &r.Messages[i])
		}
		return string(append(body, e.After...))
	}
	r := &last.neutral
	r.Model = &s.model
	want := encode(r)
	errs := make([]error, 4)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Add(1)
		go func() {
			defer wg.Done()
			errs[i] = guarded(func() error {
				if got := encode(r); got != want {
					return fmt.Errorf("one request gave two bodies:\n%s\n%s", want, got)
				}
				return nil
			})
		}()
	}
	wg.Wait()
	return cmp.Or(errs...)
}

// storedRaw checks that Raw of any shape, as storage may return it, gives valid JSON.
func (s suite) storedRaw() error {
	for _, raw := range []string{`{}`, `{"type":7,"text":[],"content":{},"id":null}`} {
		reply := history.Assistant(history.Block{Kind: history.KindThinking}, history.Block{Kind: history.KindOpaque},
			history.Text(preamble), history.Call("call00001", "lookup", args))
		results := history.User(history.Result("call00001", outcome))
		for _, m := range []*history.Message{&reply, &results} {
			m.Issuer, m.Raw = s.model.Issuer(), raw
			for i := range m.Blocks {
				m.Blocks[i].Raw = raw
			}
		}
		in := opening()
		in.History = append(in.History, reply, results)
		if _, err := s.compile(in); err != nil {
			return fmt.Errorf("with the Raw %s: %w", raw, err)
		}
	}
	return nil
}
