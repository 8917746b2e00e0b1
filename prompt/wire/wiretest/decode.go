package wiretest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// eachSample runs a check on every sample, with a request that it answers.
func (s suite) eachSample(check func(Sample, *prompt.Request) error) error {
	req := must(s.compile(opening()))
	for i, sample := range s.samples {
		if err := guarded(func() error { return check(sample, req) }); err != nil {
			return fmt.Errorf("sample %d: %w", i, err)
		}
	}
	return nil
}

// compare checks what was read from a sample against what it means.
func (want Sample) compare(reply wire.Reply, err error) error {
	if want.IsError {
		if provider := new(wire.ProviderError); !errors.As(err, &provider) {
			return errors.Join(errors.New("an error from the provider must give a *wire.ProviderError"), err)
		}
		return nil
	}
	var names []string
	for _, call := range reply.Message.Calls() {
		names = append(names, call.Name)
	}
	u := reply.Usage
	// What a sample leaves empty is not compared.
	want.Usage = cmp.Or(want.Usage, u)
	want.Usage.Model, want.Usage.Raw = cmp.Or(want.Usage.Model, u.Model), cmp.Or(want.Usage.Raw, u.Raw)
	switch {
	case err != nil:
		return err
	case reply.Message.Text() != want.Text || !slices.Equal(names, want.Calls):
		return fmt.Errorf("got the text %q and calls %q, want %q and %q", reply.Message.Text(), names, want.Text, want.Calls)
	case reply.Stop == "" || reply.Stop == wire.StopInterrupted:
		return fmt.Errorf("a whole reply has the Stop %q", reply.Stop)
	case u.Input < u.CacheRead+u.CacheWrite || u.Output < u.Thinking:
		return fmt.Errorf("in the usage %+v, Input must include the cache, and Output the thinking", u)
	case u != want.Usage:
		return fmt.Errorf("got the usage %+v, want %+v", u, want.Usage)
	}
	return nil
}

func (s suite) decode() error {
	if !slices.ContainsFunc(s.samples, func(sample Sample) bool { return !sample.IsError }) {
		return errors.New("no sample is a reply; supply at least one")
	}
	for _, body := range malformed() {
		if _, err := s.model.Format.Decode([]byte(body)); err == nil {
			return fmt.Errorf("%q is taken for a reply", body)
		}
	}
	return s.eachSample(func(sample Sample, req *prompt.Request) error {
		return sample.compare(req.Accept([]byte(sample.Body)))
	})
}

// replay checks that a reply, once stored and loaded, returns in the next request.
func (s suite) replay() error {
	return s.eachSample(func(sample Sample, req *prompt.Request) error {
		reply, err := req.Accept([]byte(sample.Body))
		if err != nil {
			return nil // decode judges it
		}
		var loaded history.Message
		if err := json.Unmarshal(must(json.Marshal(reply.Message)), &loaded); err != nil {
			return fmt.Errorf("the reply cannot be stored: %w", err)
		}
		next := history.User()
		for _, call := range loaded.Calls() {
			next.Blocks = append(next.Blocks, history.Result(call.ID, outcome))
		}
		if len(next.Blocks) == 0 {
			next = history.UserText(followUp)
		}
		in := opening()
		in.History = append(in.History, loaded, next)
		req = must(s.compile(in))
		for _, piece := range sample.Replayed {
			if !bytes.Contains(req.Body, []byte(piece)) {
				return fmt.Errorf("the next request lacks %s: %s", piece, req.Body)
			}
		}
		i := slices.IndexFunc(loaded.Blocks, func(b history.Block) bool { return b.Kind == history.KindText && b.Text != "" })
		if i < 0 {
			return nil
		}
		loaded.Blocks[i].Text = "Edited by the host."
		if req = must(s.compile(in)); !says(req.Body, loaded.Blocks[i].Text) {
			return fmt.Errorf("an edit to a block's Text must be filled into its Raw: %s", req.Body)
		}
		return nil
	})
}

func (s suite) streamer(streamer wire.Streamer) error {
	if !slices.ContainsFunc(s.samples, func(sample Sample) bool { return sample.Stream != "" }) {
		return errors.New("no sample has a Stream; supply at least one")
	}
	return s.eachSample(func(sample Sample, req *prompt.Request) error {
		if sample.Stream == "" {
			return nil
		}
		if err := sample.compare(req.AcceptStream(strings.NewReader(sample.Stream), nil)); err != nil || sample.IsError {
			return err
		}
		whole := must(s.model.Format.Decode([]byte(sample.Body)))
		acc := streamer.NewAccumulator()
		if stop := acc.Reply().Stop; stop != wire.StopInterrupted {
			return fmt.Errorf("a stream that has not ended has the Stop %q", stop)
		}
		var deltas []wire.Delta
		err := sse.Read(strings.NewReader(sample.Stream), func(name string, data []byte, _ bool) error {
			if name == sse.Stray {
				return nil
			}
			data = slices.Clone(data)
			deltas = append(deltas, must(acc.Add(name, data))...)
			clear(data)
			for _, b := range acc.Reply().Message.Blocks {
				complete := func(w history.Block) bool { return w.Kind == b.Kind && w.Name == b.Name && w.Args == b.Args }
				if b.Kind == history.KindCall && !slices.ContainsFunc(whole.Message.Blocks, complete) {
					return fmt.Errorf("a stream that breaks off keeps half a call: %s %s", b.Name, b.Args)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if got := acc.Reply().Message; !sameMessage(got, whole.Message) {
			return fmt.Errorf("the stream and Decode disagree, or Add kept its data:\n%+v\n%+v", got, whole.Message)
		}
		return compareDeltas(deltas, whole.Message)
	})
}

// compareDeltas checks what a stream showed against the message that it made.
func compareDeltas(deltas []wire.Delta, m history.Message) error {
	var text, thinking string
	for _, delta := range deltas {
		text += delta.Text
		thinking += delta.Thinking
	}
	if text != m.Text() {
		return fmt.Errorf("the deltas add up to the text %q, want %q", text, m.Text())
	}
	readable := func(b history.Block) bool { return b.Kind == history.KindThinking && b.Text != "" }
	if thinking == "" && slices.ContainsFunc(m.Blocks, readable) {
		return errors.New("no delta has the reply's thinking")
	}
	return nil
}

// sameMessage compares all but the encoding of Raw, whose keys a stream may
// order differently.
func sameMessage(a, b history.Message) bool {
	sameRaw := func(a, b string) bool {
		return slices.Equal(slices.Sorted(slices.Values(tokens([]byte(a)))), slices.Sorted(slices.Values(tokens([]byte(b)))))
	}
	return a.Paused == b.Paused && sameRaw(a.Raw, b.Raw) && slices.EqualFunc(a.Blocks, b.Blocks, func(a, b history.Block) bool {
		same := sameRaw(a.Raw, b.Raw)
		a.Raw, b.Raw = "", ""
		return same && reflect.DeepEqual(a, b)
	})
}
