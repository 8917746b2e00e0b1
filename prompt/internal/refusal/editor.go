package refusal

import (
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// An Editor makes adjustments to a body as it is written, so that a message which
// is written once is adjusted once. It sees one piece at a time, so its caller has
// to keep to a limit on markers. A nil Editor changes nothing.
type Editor struct {
	adjustments []Adjustment
	// first has the first message that each adjustment changed.
	first []int

	// The last envelope, as it was given and as it is sent.
	given         [2]string
	before, after []byte
	inEnvelope    []int  // is like first
	list          string // the member that holds the messages
}

const (
	envelope = -1
	nowhere  = math.MaxInt
)

// NewEditor returns an editor for one body.
func NewEditor(adjustments []Adjustment) *Editor {
	if len(adjustments) == 0 {
		return nil
	}
	return &Editor{adjustments: adjustments, first: slices.Repeat([]int{nowhere}, len(adjustments))}
}

// Clone returns a copy of e, for [Editor.Resume].
func (e *Editor) Clone() *Editor {
	if e == nil {
		return nil
	}
	clone := *e
	clone.first = slices.Clone(e.first)
	return &clone
}

// Resume goes on where earlier stopped. It reports false if their adjustments differ.
func (e *Editor) Resume(earlier *Editor) bool {
	if e == nil || earlier == nil || !reflect.DeepEqual(e.adjustments, earlier.adjustments) {
		return e == earlier
	}
	*e = *earlier.Clone()
	return true
}

// Envelope adjusts the text around the messages. It has to be called before [Editor.Message].
func (e *Editor) Envelope(before, after []byte) ([]byte, []byte) {
	if e == nil {
		return before, after
	}
	if string(before) == e.given[0] && string(after) == e.given[1] {
		return e.before, e.after
	}
	e.given = [2]string{string(before), string(after)}
	e.inEnvelope = slices.Repeat([]int{nowhere}, len(e.adjustments))
	const gap = "\"\x00\"" // stands for the messages, and is in no JSON text
	var w jsonx.Writer
	body := w.Lit(e.given[0]).Open(gap).Lit(e.given[1]).Value()
	for key, member := range body.Members() {
		if strings.Contains(string(member), gap) {
			e.list = key
		}
	}
	start, end, _ := strings.Cut(string(e.apply(body, envelope, e.inEnvelope)), gap)
	e.before, e.after = []byte(strings.TrimSuffix(start, ",")), []byte(end)
	return e.before, e.after
}

// Message adjusts dst[start:], which holds m as it is encoded and any comma before it.
func (e *Editor) Message(index int, m *wire.Message, dst []byte, start int) []byte {
	if e == nil || !slices.ContainsFunc(e.adjustments, func(a Adjustment) bool { return a.mayChange(m) }) {
		return dst
	}
	body := jsonx.Value(`{"` + e.list + `":[` + strings.TrimPrefix(string(dst[start:]), ",") + "]}")
	adjusted := e.apply(body, index, e.first)
	if adjusted == body {
		return dst
	}
	w := jsonx.Writer{Buf: dst[:start]}
	for _, item := range adjusted.Get(e.list).Items() {
		w.Open(string(item))
	}
	return w.Buf
}

// mayChange reports whether m is worth a walk through its JSON, which costs more than writing it.
func (a Adjustment) mayChange(m *wire.Message) bool {
	switch a.Kind {
	case DropThinking:
		return m.Role == history.RoleAssistant || hasRaw(m)
	case DropMarkers:
		return hasRaw(m) || slices.ContainsFunc(m.Blocks, func(b wire.Block) bool { return b.Mark || len(b.Content) > 0 })
	case ReplaceMedia:
		return slices.ContainsFunc(m.Blocks, mayHoldMedia)
	}
	return false
}

func hasRaw(m *wire.Message) bool {
	return m.Raw != "" || slices.ContainsFunc(m.Blocks, func(b wire.Block) bool { return b.Raw != "" })
}

func mayHoldMedia(b wire.Block) bool {
	return b.Media != nil || len(b.Content) > 0 || b.Kind == history.KindOpaque || b.Kind == history.KindResult && b.Raw != ""
}

func (e *Editor) apply(body jsonx.Value, index int, first []int) jsonx.Value {
	for i, a := range e.adjustments {
		if adjusted := a.Apply(body); adjusted != body {
			body = adjusted
			first[i] = min(first[i], index)
		}
	}
	return body
}

// FirstChange returns the first message that adjustment i changed, or -1 for the envelope.
func (e *Editor) FirstChange(i int) (message int, changed bool) {
	message = min(e.first[i], e.inEnvelope[i])
	return message, message != nowhere
}
