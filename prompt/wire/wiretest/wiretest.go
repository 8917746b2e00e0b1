// Package wiretest checks that an implementation of [wire.Format] keeps its
// contract with the compiler.
//
// Call [TestFormat] from a test, once for each kind of model that the format
// has, with a few replies as the provider sends them:
//
//	if err := wiretest.TestFormat(acme.Model("large"), samples...); err != nil {
//		t.Fatal(err)
//	}
//
// It compiles conversations with package prompt and looks at the bytes. It checks
// [wire.Streamer], [wire.Importer], [wire.Checker], [wire.Marker],
// [wire.ToolAdapter], [wire.CacheReader] and [wire.Catalog] if the format
// implements them. It cannot know what the provider accepts: that is for the
// format's own tests. Run it with the race detector, since it calls the format
// concurrently.
package wiretest

import (
	"errors"
	"fmt"

	"github.com/stet/stet/prompt/wire"
)

// A Sample is one answer of the provider, and what it means. A good set has a
// reply with text, one with thinking and a call, and an error.
type Sample struct {
	// Body is the whole answer.
	Body string
	// Stream is the same answer as server-sent events. A [wire.Streamer] needs it
	// in at least one sample.
	Stream string
	// IsError says that the answer is an error. The fields below are then unused.
	IsError bool

	// Text is the reply's text.
	Text string
	// Calls has the name of each tool that the reply calls.
	Calls []string
	// Usage is compared unless it is zero, and its Model and Raw unless they are empty.
	Usage wire.Usage
	// Replayed lists pieces of Body, such as signatures, that the next request
	// must hold byte for byte.
	Replayed []string
}

// TestFormat tests model.Format. It returns nil, or an error that joins one error
// for each part of the contract that is broken. Later releases may check more of
// what package wire documents.
func TestFormat(model wire.Model, samples ...Sample) error {
	if model.Format == nil {
		return errors.New("wiretest: the model has no Format")
	}
	s := suite{model, samples}
	var errs []error
	for _, c := range []struct {
		name string
		run  func() error
	}{
		{"Name", s.name},
		{"Envelope", s.envelope},
		{"AppendMessage", s.appendMessage},
		{"content", s.content},
		{"prefix", s.prefix},
		{"purity", s.purity},
		{"Decode", s.decode},
		{"replay", s.replay},
		{"stored Raw", s.storedRaw},
		{"Marker", ifIs(model, s.marker)},
		{"ToolAdapter", ifIs(model, s.toolAdapter)},
		{"Streamer", ifIs(model, s.streamer)},
		{"Importer", ifIs(model, s.importer)},
		{"Checker", ifIs(model, s.checker)},
		{"CacheReader", s.cacheReader},
		{"Catalog", ifIs(model, s.catalog)},
	} {
		if err := guarded(c.run); err != nil {
			errs = append(errs, fmt.Errorf("wiretest: %s: %w", c.name, err))
		}
	}
	return errors.Join(errs...)
}

type suite struct {
	model   wire.Model
	samples []Sample
}

// ifIs returns a check that applies only to a format which implements T.
func ifIs[T any](model wire.Model, check func(T) error) func() error {
	return func() error {
		if format, ok := model.Format.(T); ok {
			return check(format)
		}
		return nil
	}
}

// An abort is the panic with which must ends a check.
type abort struct{ err error }

// must ends the check unless a step that it builds on has succeeded, as t.Fatal would.
func must[T any](value T, err error) T {
	if err != nil {
		panic(abort{err})
	}
	return value
}

// guarded turns a panic into a failure, so that the other checks still run.
func guarded(check func() error) (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case abort:
			err = v.err
		default:
			err = fmt.Errorf("panic: %v", v)
		}
	}()
	return check()
}

// malformed lists input that is no reply and no request in any format.
func malformed() []string { return []string{"", "<html>Bad Gateway</html>", `{"a":`, "42"} }

func (s suite) name() error {
	if s.model.Format.Name() == "" {
		return errors.New("it is empty, but receipts depend on it")
	}
	return nil
}
