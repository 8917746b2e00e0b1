package compile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/layout"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/wire"
)

// encode returns the body, with the edits made. The messages before firstMarked have no cache marker.
func encode(r *wire.Request, e wire.Envelope, l *layout.Layout, firstMarked int, edits *refusal.Editor, memo *Memo) ([]byte, error) {
	limit := r.Model.MaxBodyBytes
	if limit > 0 && l.Bytes > limit/2 { // only then is it worth a look before the body is built
		least := 0
		for i := range r.Messages {
			least += leastBytes(r.Messages[i].Blocks)
		}
		if least > limit {
			return nil, tooLarge(least, limit)
		}
	}
	var body []byte
	if memo != nil {
		body = memo.encoded.encode(joined(r), e, edits, l.Bytes, l.Settled, firstMarked)
	} else {
		body = encodeWhole(r, e, edits, l.Bytes)
	}
	if limit > 0 && len(body) > limit {
		return nil, tooLarge(len(body), limit)
	}
	return body, nil
}

func tooLarge(size, limit int) error {
	return inputerr.New(inputerr.ErrTooLarge, "history", "fold it, or clear old results and media",
		"the body has at least %d bytes and the provider takes %d", size, limit)
}

// leastBytes returns a size that blocks reach in any format.
func leastBytes(blocks []wire.Block) (n int) {
	for i := range blocks {
		b := &blocks[i]
		if b.Kind != history.KindThinking { // some formats send only its signature
			n += len(b.Text) + escapeBytes(b.Text)
		}
		n += len(b.Args)/2 + escapeBytes(b.Args) // arguments may be compacted
		if b.Media != nil {
			n += len(b.Media.Data) / 4 * 3 // a text file may be decoded
		}
		n += leastBytes(b.Content)
	}
	return n
}

// escapeBytes returns what escaping HTML adds to text.
func escapeBytes(text string) int {
	return (strings.Count(text, "<") + strings.Count(text, ">") + strings.Count(text, "&")) * len(`u003c`)
}

// Reencode writes the body again, after a change to r.Neutral or r.Envelope.
func (r *Request) Reencode() {
	r.Body = encodeWhole(&r.Neutral, r.Envelope, refusal.NewEditor(r.learned.all()), len(r.Body))
}

// joined returns r as its format gets it: see [layout.Join].
func joined(r *wire.Request) *wire.Request {
	if r.Model.Traits.AfterResults == wire.TextFollows {
		return r
	}
	whole := *r
	whole.Messages = layout.Join(r.Messages)
	return &whole
}

// encodeWhole writes the body in one pass, into a buffer with room for size bytes of messages.
func encodeWhole(r *wire.Request, e wire.Envelope, edits *refusal.Editor, size int) []byte {
	before, after := edits.Envelope(e.Before, e.After)
	body := append(make([]byte, 0, len(before)+size+len(after)), before...)
	return append(appendMessages(body, joined(r), edits, 0, len(r.Messages)), after...)
}

// appendMessages appends r.Messages[from:to].
func appendMessages(dst []byte, r *wire.Request, edits *refusal.Editor, from, to int) []byte {
	for i := from; i < to; i++ {
		dst = edits.Message(i, &r.Messages[i], r.Model.Format.AppendMessage(dst, r.Model, &r.Messages[i]), len(dst))
	}
	return dst
}

// An encodedPrefix holds the bytes of a conversation's leading messages, without cache markers.
type encodedPrefix struct {
	bytes []byte          // "[" and then the messages
	ends  []int           // of each message
	edits *refusal.Editor // as those messages left it

	notices []wire.Notice // of the first noted messages
	noted   int
}

// noteMessages returns what the format changes in the messages. It keeps the
// notices of the first settled ones for next time.
func noteMessages(r *wire.Request, settled int, memo *Memo) []wire.Notice {
	format, p := codec.BuiltinOf(r.Model.Format), new(encodedPrefix)
	if memo != nil && memo.encoded.noted <= settled {
		p = &memo.encoded
	}
	for ; p.noted < settled; p.noted++ {
		p.notices = append(p.notices, format.NoteMessage(&r.Messages[p.noted], p.noted)...)
	}
	notices := slices.Clip(p.notices)
	for i := settled; i < len(r.Messages); i++ {
		notices = append(notices, format.NoteMessage(&r.Messages[i], i)...)
	}
	return notices
}

// encode writes the body, keeping the bytes of the first settled messages for next
// time. The messages before firstMarked have no cache marker.
func (p *encodedPrefix) encode(r *wire.Request, e wire.Envelope, edits *refusal.Editor, size, settled, firstMarked int) []byte {
	if !edits.Resume(p.edits) || p.bytes == nil {
		*p = encodedPrefix{bytes: append(make([]byte, 0, size+1), '[')}
	}
	e.Before, e.After = edits.Envelope(e.Before, e.After)
	p.extend(r, edits, settled)
	p.edits = edits.Clone()

	// A format needs only the byte before a message to know whether it takes a comma.
	encodeAfter := func(before []byte, from, to int) []byte {
		last := before[max(len(before)-1, 0):]
		return appendMessages(append(make([]byte, 0, 4<<10), last...), r, edits, from, to)[len(last):]
	}
	pieces := append(make([][]byte, 0, 12), e.Before)
	if p.start(settled) > 1 && !bytes.HasSuffix(e.Before, []byte("[")) {
		pieces = append(pieces, []byte(","))
	}
	next := 0 // the first message that pieces lacks
	for i := firstMarked; i < settled; i++ {
		if slices.ContainsFunc(r.Messages[i].Blocks, isMarked) {
			pieces = append(pieces, p.bytes[p.start(next):p.start(i)], encodeAfter(p.bytes[:p.start(i)], i, i+1))
			next = i + 1
		}
	}
	before := p.bytes[:p.start(settled)]
	if len(before) == 1 {
		before = e.Before
	}
	pieces = append(pieces, p.bytes[p.start(next):p.start(settled)], encodeAfter(before, settled, len(r.Messages)), e.After)
	return bytes.Join(pieces, nil)
}

// extend encodes those of the first n messages that p lacks.
func (p *encodedPrefix) extend(r *wire.Request, edits *refusal.Editor, n int) {
	for i := len(p.ends); i < n; i++ {
		m := &r.Messages[i]
		if slices.ContainsFunc(m.Blocks, isMarked) {
			m = unmarked(*m)
		}
		p.bytes = edits.Message(i, m, r.Model.Format.AppendMessage(p.bytes, r.Model, m), len(p.bytes))
		p.ends = append(p.ends, len(p.bytes))
	}
}

// start returns the offset of message i.
func (p *encodedPrefix) start(i int) int {
	if i == 0 {
		return 1
	}
	return p.ends[i-1]
}

func isMarked(b wire.Block) bool { return b.Mark }

func unmarked(m wire.Message) *wire.Message {
	m.Blocks = slices.Clone(m.Blocks)
	for i := range m.Blocks {
		m.Blocks[i].Mark = false
	}
	return &m
}
