package wiretest_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/prompt/wire/wiretest"
)

type fullFormat interface {
	wire.Format
	wire.Marker
	wire.ToolAdapter
	wire.Streamer
	wire.Importer
	wire.Checker
	wire.Catalog
}

// broken is a sound format whose answers a test tampers with.
type broken struct {
	fullFormat
	nameless, unmarkable bool

	envelope func(*wire.Request, *wire.Envelope)
	message  func(*wire.Message, []byte) []byte
	decode   func(*wire.Reply, *error)
	adapt    func(given, adapted []history.Tool) []history.Tool
	stream   func(*wire.Reply)
	delta    func(*wire.Delta)
	imported func(body []byte, c *wire.Conversation, err *error)
	check    func(*[]wire.Finding, *error)
	catalog  func(*wire.Model)
}

func (b broken) Name() string {
	if b.nameless {
		return ""
	}
	return b.fullFormat.Name()
}

func (b broken) CanMark(role history.Role, block *wire.Block) bool {
	return !b.unmarkable && b.fullFormat.CanMark(role, block)
}

func (b broken) Envelope(r *wire.Request) (wire.Envelope, error) {
	e, err := b.fullFormat.Envelope(r)
	if b.envelope != nil {
		b.envelope(r, &e)
	}
	return e, err
}

func (b broken) AppendMessage(dst []byte, model *wire.Model, m *wire.Message) []byte {
	start := len(dst)
	if dst = b.fullFormat.AppendMessage(dst, model, m); b.message != nil {
		dst = append(dst[:start], b.message(m, slices.Clone(dst[start:]))...)
	}
	return dst
}

func (b broken) Decode(body []byte) (wire.Reply, error) {
	reply, err := b.fullFormat.Decode(body)
	if b.decode != nil {
		b.decode(&reply, &err)
	}
	return reply, err
}

func (b broken) AdaptTools(model *wire.Model, tools []history.Tool) ([]history.Tool, []wire.Notice) {
	adapted, notices := b.fullFormat.AdaptTools(model, tools)
	if b.adapt != nil {
		adapted = b.adapt(tools, slices.Clone(adapted))
	}
	return adapted, notices
}

type brokenStream struct {
	wire.Accumulator
	tamper func(*wire.Reply)
	delta  func(*wire.Delta)
}

func (b broken) NewAccumulator() wire.Accumulator {
	return brokenStream{b.fullFormat.NewAccumulator(), b.stream, b.delta}
}

func (b brokenStream) Add(name string, data []byte) ([]wire.Delta, error) {
	deltas, err := b.Accumulator.Add(name, data)
	if b.delta != nil {
		for i := range deltas {
			b.delta(&deltas[i])
		}
	}
	return deltas, err
}

func (b brokenStream) Reply() wire.Reply {
	reply := b.Accumulator.Reply()
	if reply.Message.Blocks = slices.Clone(reply.Message.Blocks); b.tamper != nil {
		b.tamper(&reply)
	}
	return reply
}

func (b broken) Import(body []byte) (wire.Conversation, error) {
	conv, err := b.fullFormat.Import(body)
	if b.imported != nil {
		b.imported(body, &conv, &err)
	}
	return conv, err
}

func (b broken) Check(body []byte, model wire.Model) ([]wire.Finding, error) {
	found, err := b.fullFormat.Check(body, model)
	if b.check != nil {
		b.check(&found, &err)
	}
	return found, err
}

func (b broken) Model(id string) wire.Model {
	model := b.fullFormat.Model(id)
	if b.catalog != nil {
		b.catalog(&model)
	}
	return model
}

func replacing(old, with string) broken {
	return broken{message: func(_ *wire.Message, out []byte) []byte { return bytes.ReplaceAll(out, []byte(old), []byte(with)) }}
}

func inEnvelope(f func(*wire.Envelope)) broken {
	return broken{envelope: func(_ *wire.Request, e *wire.Envelope) { f(e) }}
}

func inReply(f func(*wire.Reply)) broken {
	return broken{decode: func(r *wire.Reply, err *error) {
		if *err == nil {
			f(r)
		}
	}}
}

func inImport(f func(*wire.Conversation)) broken {
	return broken{imported: func(_ []byte, c *wire.Conversation, err *error) {
		if *err == nil {
			f(c)
		}
	}}
}

func inTools(f func([]history.Tool) []history.Tool) broken {
	return broken{adapt: func(_, adapted []history.Tool) []history.Tool { return f(adapted) }}
}

func withField(e *wire.Envelope, n int) {
	e.Before = append(fmt.Appendf(nil, `{"n":%d,`, n), e.Before[1:]...)
}

func TestEveryCheckCanFail(t *testing.T) {
	var counter atomic.Int64
	const marker = `,"cache_control":{"type":"ephemeral"}`
	for want, format := range map[string]broken{
		"Name: it is empty":                     {nameless: true},
		"Envelope: it must part":                inEnvelope(func(e *wire.Envelope) { e.After = append([]byte(",{}"), e.After...) }),
		"Envelope: the Path":                    inEnvelope(func(e *wire.Envelope) { e.Path = "" }),
		"Envelope: the header X-Api-Key":        inEnvelope(func(e *wire.Envelope) { e.Header = http.Header{"X-Api-Key": {"dummy"}} }),
		"Envelope: the body lacks Params.Extra": inEnvelope(func(e *wire.Envelope) { e.Before = bytes.ReplaceAll(e.Before, []byte("1.0"), []byte("1")) }),
		"Envelope: the body is no JSON":         inEnvelope(func(e *wire.Envelope) { e.After = []byte("]") }),
		"AppendMessage: it must add": {message: func(m *wire.Message, out []byte) []byte {
			if m.Role == history.RoleAssistant && out[0] != ',' {
				return append([]byte(","), out...)
			}
			return out
		}},
		`content: the body lacks "The index`: replacing("is locked", ""),
		"content: the body lacks an image":   replacing("iVBOR", ""),
		"content: the arguments":             replacing("9007199254740993", "9007199254740992"),
		"content: the body is not compact":   replacing(`\u003c`, "<"),
		"prefix: a request does not extend":  {envelope: func(r *wire.Request, e *wire.Envelope) { withField(e, len(r.Messages)) }},
		"purity: one request gave two":       inEnvelope(func(e *wire.Envelope) { withField(e, int(counter.Add(1))) }),
		"purity: the format modified":        {message: func(m *wire.Message, out []byte) []byte { m.Blocks[0].Source = ""; return out }},
		"stored Raw: panic": {message: func(m *wire.Message, out []byte) []byte {
			if m.Raw == "{}" {
				panic("no type")
			}
			return out
		}},
		"stored Raw: with the Raw": {message: func(m *wire.Message, out []byte) []byte { return append(out, m.Raw...) }},

		`Decode: "" is taken`: {decode: func(_ *wire.Reply, err *error) { *err = nil }},
		"Decode: sample 1: an error from": {decode: func(_ *wire.Reply, err *error) {
			if *err != nil {
				*err = errors.New("untyped")
			}
		}},
		"Decode: sample 0: got the text":     inReply(func(r *wire.Reply) { r.Message.Blocks = r.Message.Blocks[:2] }),
		"Decode: sample 0: a whole reply":    inReply(func(r *wire.Reply) { r.Stop = "" }),
		"Decode: sample 0: in the usage":     inReply(func(r *wire.Reply) { r.Usage.Input = 10 }),
		"Decode: sample 0: got the usage":    inReply(func(r *wire.Reply) { r.Usage.Output++ }),
		"replay: sample 0: the next request": inReply(func(r *wire.Reply) { r.Message.Blocks[0].Raw = "" }),
		"replay: sample 0: an edit":          replacing("Edited by the host.", "Hello."),

		"Marker: the model has markers": {unmarkable: true},
		"Marker: CanMark takes a":       replacing(marker, ""),
		"Marker: a marker changes more": {message: func(m *wire.Message, out []byte) []byte {
			if !bytes.Contains(out, []byte(marker)) {
				return bytes.ReplaceAll(out, []byte(`"type":"text",`), nil)
			}
			return out
		}},

		"ToolAdapter: AdaptTools modified":      {adapt: func(given, adapted []history.Tool) []history.Tool { given[0].Strict = true; return adapted }},
		`ToolAdapter: the tool "bare" is gone`:  inTools(func(tools []history.Tool) []history.Tool { return tools[:len(tools)-1] }),
		`ToolAdapter: the tool "extra" is new`:  inTools(func(tools []history.Tool) []history.Tool { return append(tools, history.Tool{Name: "extra"}) }),
		`ToolAdapter: the schema of "union" is`: inTools(func(tools []history.Tool) []history.Tool { tools[0].Schema = "true"; return tools }),

		"Streamer: sample 0: the deltas add up":     {delta: func(d *wire.Delta) { d.Text += d.Text }},
		"Streamer: sample 0: no delta has":          {delta: func(d *wire.Delta) { d.Thinking = "" }},
		"Streamer: sample 0: got the usage":         {stream: func(r *wire.Reply) { r.Usage = wire.Usage{} }},
		"Streamer: sample 0: a stream that has not": {stream: func(r *wire.Reply) { r.Stop = wire.StopToolCalls }},
		"Streamer: sample 0: a stream that breaks": {stream: func(r *wire.Reply) {
			if r.Stop == wire.StopInterrupted {
				r.Message.Blocks = append(r.Message.Blocks, history.Call("t1", "lookup", `{"zebra"`))
			}
		}},
		"Streamer: sample 0: the stream and Decode": {stream: func(r *wire.Reply) {
			r.Message.Blocks = slices.DeleteFunc(r.Message.Blocks, func(b history.Block) bool { return b.Kind == history.KindThinking })
		}},

		`Importer: "" is taken`:               {imported: func(_ []byte, _ *wire.Conversation, err *error) { *err = nil }},
		"Importer: the conversation's Format": inImport(func(c *wire.Conversation) { c.Format = "" }),
		"Importer: message 0 has Raw":         inImport(func(c *wire.Conversation) { c.History[0].Raw, c.History[0].Issuer = "{}", "" }),
		"Importer: an unknown top-level":      inImport(func(c *wire.Conversation) { c.Params.Extra = "" }),
		"Importer: once imported":             inImport(func(c *wire.Conversation) { c.System = nil }),
		"Importer: cache markers": {imported: func(body []byte, c *wire.Conversation, _ *error) {
			if bytes.Contains(body, []byte(marker)) {
				c.History[0].Issuer, c.History[0].Blocks[0].Raw = c.Format, `{"type":"text","text":null`+marker+`}`
			}
		}},

		`Checker: "" is no JSON`:           {check: func(_ *[]wire.Finding, err *error) { *err = nil }},
		"Checker: a body with no messages": {check: func(found *[]wire.Finding, _ *error) { *found = nil }},
		"Checker: the finding":             {check: func(found *[]wire.Finding, _ *error) { *found = []wire.Finding{{Path: "a", Problem: "b"}} }},
		"Checker: it finds":                {check: func(found *[]wire.Finding, _ *error) { *found = []wire.Finding{{Path: "a", Problem: "b", Remedy: "c"}} }},
		"Catalog: the model for":           {catalog: func(m *wire.Model) { m.ID = "" }},
		`Catalog: the model "`: {catalog: func(m *wire.Model) {
			m.Format = broken{fullFormat: m.Format.(fullFormat), envelope: func(_ *wire.Request, e *wire.Envelope) { e.After = nil }}
		}},
	} {
		t.Run(want, func(t *testing.T) {
			if err := test(format, anthropicSamples()...); err == nil || !strings.Contains(err.Error(), "wiretest: "+want) {
				t.Errorf("got %.1500v", err)
			}
		})
	}
	if err := test(broken{}, anthropicSamples()...); err != nil {
		t.Errorf("with nothing broken: %v", err)
	}
}

func test(format broken, samples ...wiretest.Sample) error {
	model := anthropic.Model("claude-opus-5-5")
	format.fullFormat = model.Format.(fullFormat)
	model.Format = format
	return wiretest.TestFormat(model, samples...)
}

func TestMissingInputIsNamed(t *testing.T) {
	for want, err := range map[string]error{
		"no Format":              wiretest.TestFormat(wire.Model{}),
		"no sample is a reply":   test(broken{}),
		"no sample has a Stream": test(broken{}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
