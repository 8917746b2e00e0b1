package chat

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

// streamedCalls sorts the pieces of a stream into calls. OpenAI numbers each
// call, and gives its id and name once. Other servers give every call the same
// index or none, leave out ids or change them, repeat names, and send calls
// twice. So the arguments decide: a call goes on while its JSON is open.
type streamedCalls struct {
	calls []*streamedCall
	// byID and byIndex hold the newest call that a piece with that id or index went to.
	byID, byIndex map[jsonx.Value]*streamedCall
	latest        *streamedCall
	event         int // counts the stream's events
	shown         int // counts the calls that a delta has begun
}

type streamedCall struct {
	pieces    []jsonx.Value
	id, index jsonx.Value
	name      string
	args      arguments
	custom    bool // its input is free text

	// follows is the call that this one may only repeat, having nothing to tell them apart.
	follows *streamedCall
	// irregular says that a piece was put here, or could have been, by a guess.
	irregular bool
	// interrupted says that a call of the same tool began in its place before its arguments ended.
	interrupted bool
	// doubt says why the call cannot be trusted, if it cannot.
	doubt string
	event int // in which it began

	begun      bool // a delta has announced it
	finished   bool // and all of it has been shown
	position   int
	shownBytes int
	unshown    codec.Pending
}

// A callPiece is an element of a delta's tool_calls.
type callPiece struct {
	jsonx.Value
	id, index  jsonx.Value
	name, args string
	custom     bool
}

func readCallPiece(v jsonx.Value) callPiece {
	p := callPiece{Value: v, name: shared.ToolName(v), custom: !shared.Hollow(v.Get("custom"))}
	p.args = contents(v.Get(membersOf(p.custom)))
	if id := v.Get("id"); !shared.Hollow(id) {
		p.id = id
	}
	if index := v.Get("index"); index.Exists() {
		p.index = index
	}
	return p
}

// opens reports whether the piece could be the start of a call's arguments.
func (p *callPiece) opens() bool { return strings.HasPrefix(strings.TrimSpace(unescape(p.args)), "{") }

func (s *streamedCalls) add(v jsonx.Value) *streamedCall {
	p := readCallPiece(v)
	if p.id == "" && p.name == "" && p.args == "" && shared.Hollow(v.Without("index", "type")) {
		return nil
	}
	call := s.place(&p)
	call.take(&p)
	if p.id != "" {
		s.byID[p.id] = call
	}
	if p.index != "" {
		s.byIndex[p.index] = call
	}
	s.latest = call
	return call
}

// place returns the call that a piece belongs to, which may be a new one.
func (s *streamedCalls) place(p *callPiece) *streamedCall {
	byID, byIndex := s.byID[p.id], s.byIndex[p.index]
	call := cmp.Or(byID, byIndex)
	near := byIndex
	if p.index == "" {
		near = s.latest
	}
	if near != nil && near.knownID() == p.id { // some servers give all calls one id
		call = near
	}
	newIndex := p.index != "" && byIndex == nil
	switch {
	case s.latest == nil:
		return s.begin(p, nil)
	case newIndex && call == nil && s.latest.continuedBy(p): // some servers count pieces
		s.latest.irregular = true
		return s.latest
	case newIndex && call == nil && p.id == "" && p.name == "":
		return s.begin(p, s.latest)
	case newIndex && call == nil:
		return s.begin(p, nil)
	case newIndex && p.name != "" && !call.continuedBy(p):
		call.irregular = true
		return s.begin(p, call)
	}
	return s.placeNear(cmp.Or(call, s.latest), p)
}

// knownID returns the call's id, or else the id of the call that it may repeat.
func (c *streamedCall) knownID() jsonx.Value {
	for c.id == "" && c.follows != nil {
		c = c.follows
	}
	return c.id
}

// continuedBy reports whether a piece can only go on with the call's open arguments.
func (c *streamedCall) continuedBy(p *callPiece) bool {
	if c.args.closed() || p.args == "" || p.name != "" && p.name != c.name {
		return false
	}
	return p.name == "" && p.id == "" || !p.opens() || p.name == "" && p.id == c.id
}

// placeNear decides whether a piece continues the call that it points to.
func (s *streamedCalls) placeNear(call *streamedCall, p *callPiece) *streamedCall {
	id, name := call.knownID(), call.name
	if call.follows != nil && !call.args.empty() {
		name = cmp.Or(name, call.follows.name)
	}
	newID := p.id != "" && id != "" && s.byID[p.id] == nil
	renamed := p.name != "" && name != "" && p.name != name
	// Without ids, a repeated name may be another call, or just a server's habit.
	unmarked := p.id == "" && id == ""
	switch ended := call.args.closed() && !call.custom; {
	case newID && p.name != "" && (renamed || ended || call.custom):
		call.irregular = call.irregular || !ended && !call.args.empty()
		return s.begin(p, nil)
	case newID && p.name != "" && (p.args == "" || p.opens()):
		call.irregular = true
		call.interrupted = true
		return s.begin(p, nil)
	case renamed && call.args.empty():
		if unmarked {
			call.doubt = "a second name came for it, and may be that of another call"
		}
	case renamed:
		call.irregular = call.irregular || !ended
		return s.begin(p, nil)
	case ended && (p.opens() || p.args == "" && (p.name != "" && unmarked || newID)):
		return s.begin(p, call)
	}
	restarts := !call.args.empty() && (p.name != "" || p.opens())
	call.irregular = call.irregular || newID || p.index != call.index || restarts
	return call
}

// begin adds a call, which may turn out only to repeat the one that it follows.
func (s *streamedCalls) begin(p *callPiece, follows *streamedCall) *streamedCall {
	if follows != nil && follows.name == "" && follows.follows != nil {
		follows = follows.follows
	}
	call := &streamedCall{id: p.id, index: p.index, follows: follows, event: s.event}
	switch {
	case follows == nil:
	case p.name != "" && p.name != follows.name:
		call.follows = nil
	case s.byID[p.id] == follows:
		call.id = follows.id // the same call may have come under several
	}
	s.calls = append(s.calls, call)
	return call
}

func (c *streamedCall) take(p *callPiece) {
	c.id = cmp.Or(c.id, p.id)
	c.custom = c.custom || p.custom
	if strings.HasPrefix(p.name, c.name) {
		c.name = p.name
	} else {
		c.name += p.name // a name may come in pieces too
	}
	if c.custom {
		c.args.joined.WriteString(p.args)
	} else {
		c.args.add(p.args)
	}
	c.pieces = append(c.pieces, jsonx.Value(strings.Clone(string(p.Value))))
}

// value returns the call as a whole reply would have it at a position.
func (c *streamedCall) value(position int) jsonx.Value {
	wrapper, payload := membersOf(c.custom)
	return join(c.pieces).Without("index").With(cmp.Or(c.id, jsonx.Quote(madeUpID(position))), "id").
		With(jsonx.Quote(c.name), wrapper, "name").With(jsonx.Value(`"`+c.args.escaped()+`"`), wrapper, payload)
}

// isWhole reports whether a call of a stream that broke off is sure to have all its
// arguments. None may have come yet, or only a placeholder in its first piece.
func (c *streamedCall) isWhole() bool {
	args := c.args.text()
	return c.name != "" && !c.custom && isObject(args) && !c.args.doubtful() && (args != "{}" || len(c.pieces) > 1)
}

// show returns what a reader has not seen of a call. Until the stream has ended,
// it keeps back whatever a later piece could still change.
func (s *streamedCalls) show(c *streamedCall, ended bool) wire.CallDelta {
	unsure := c.follows != nil || c.doubt != "" || c.name == "" || !c.begun && s.shown < len(s.calls) && s.calls[s.shown] != c
	if c.finished || !ended && unsure {
		return wire.CallDelta{}
	}
	c.finished = ended
	var delta wire.CallDelta
	if !c.begun {
		c.begun = true
		c.position = s.shown
		s.shown++
		delta.ID = cmp.Or(c.id.Str(), madeUpID(c.position))
		delta.Name = c.name
	}
	switch {
	case c.custom && ended:
		delta.Args = shared.CustomArgs(jsonx.Value(`"` + c.args.escaped() + `"`))
	case c.custom:
	case ended || !c.args.doubtful() && c.args.joined.String() != "{}": // which may be a placeholder
		text := c.args.escaped()
		if ended && text == "" {
			text = "{}"
		}
		c.unshown.Add(jsonx.Value(`"` + text[min(c.shownBytes, len(text)):] + `"`))
		c.shownBytes = len(text)
		delta.Args = c.unshown.Take(ended)
	}
	delta.Index = c.position
	return delta
}

// settle returns the calls so far, less those that only repeat another. The error
// is for pieces that fit more than one reading, or none. If cut, the reply ended
// early, so that its last arguments may be open.
func (s *streamedCalls) settle(cut bool) ([]*streamedCall, error) {
	var calls []*streamedCall
	var err error
	standsFor := map[*streamedCall]int{} // a position in calls
	for _, call := range s.calls {
		doubt := call.doubt
		at := len(calls)
		if call.follows != nil {
			var merged *streamedCall
			merged, doubt = call.mergeInto(calls[standsFor[call.follows]])
			if merged != nil {
				at = standsFor[call.follows]
				calls[at] = merged
			}
		}
		if at == len(calls) {
			calls = append(calls, call)
		}
		doubt = cmp.Or(doubt, calls[at].fault(cut))
		standsFor[call] = at
		if doubt != "" && err == nil {
			err = fmt.Errorf("tool call %d of the stream cannot be put together: %s; ask for a whole reply", at, doubt)
		}
	}
	return calls, err
}

// mergeInto returns the one call that c and an earlier call amount to, or nil if they are two.
func (c *streamedCall) mergeInto(first *streamedCall) (merged *streamedCall, doubt string) {
	if c.name != "" && (c.name != first.name || c.id != "" && first.id != "" && c.id != first.id) {
		return nil, c.doubt
	}
	args, firstArgs := c.args.text(), first.args.text()
	identified := first.id != "" || c.name == ""
	apart := c.index != first.index && c.name != "" || c.event == first.event && !identified
	switch {
	case apart && first.id != "" && (args == "" || firstArgs == ""):
		return first, "its id came under two indexes, and one of them has no arguments"
	case apart && (first.id == "" || !jsonx.Equal(jsonx.Value(args), jsonx.Value(firstArgs))):
		return nil, c.doubt
	case apart && c.event == first.event: // a server that gives all calls one id
		return nil, c.doubt
	case apart:
		return first, "it came again under another index, and may be another call"
	case args == "" || args == "{}" && identified || jsonx.Equal(jsonx.Value(args), jsonx.Value(firstArgs)):
		if !identified {
			return first, "it came again with no id, and may be another call"
		}
		return first, ""
	case firstArgs == "{}" && identified: // a placeholder, and then the real arguments
		filled := *first
		filled.args = arguments{}
		filled.args.add(c.args.escaped())
		filled.irregular = true
		return &filled, ""
	case c.name == "" || first.id != "" && c.id == "" && c.index != "":
		return first, "it has two sets of arguments"
	}
	return nil, c.doubt
}

// fault says why a finished call cannot be trusted, if it cannot. Arguments that
// came in good order and are not JSON are the model's own, and pass.
func (c *streamedCall) fault(cut bool) string {
	switch suspect := c.irregular || c.args.doubtful() || c.follows != nil; {
	case cut:
	case c.name == "":
		return "it has no name"
	case c.interrupted && c.args.empty():
		return "a second id came for it, and may be that of another call"
	case c.args.echoes > 0 && c.args.pieces == 2*c.args.echoes:
		return "each of its pieces came twice"
	case suspect && !c.custom && !c.args.empty() && !isObject(c.args.text()):
		return "its pieces are out of order, and do not join into JSON"
	}
	return ""
}

// arguments collects the arguments of one streamed call. Most servers send each
// piece once. Some send everything so far in each piece, and some send the whole
// again at the end. A piece that begins like the text before it may be either, so
// both readings are kept until one of them is JSON.
type arguments struct {
	joined reading // all pieces
	// resent is the last piece that repeated the text before it, and the pieces since.
	resent reading

	// echoes counts the pieces in second place that equal the last.
	last           string
	pieces, echoes int
}

func (a *arguments) add(piece string) {
	if piece == "" {
		return
	}
	a.pieces++
	if a.pieces%2 == 0 && piece == a.last {
		a.echoes++
	}
	a.last = piece
	if a.joined.begins(piece) || a.resent.begins(piece) {
		a.resent = reading{}
		a.resent.add(piece)
	} else if a.doubtful() {
		a.resent.add(piece)
	}
	a.joined.add(piece)
}

func (a *arguments) empty() bool { return a.joined.Len() == 0 }

// closed reports whether the arguments have ended, in either reading.
func (a *arguments) closed() bool {
	return a.resent.closed() || a.joined.closed() && (!a.doubtful() || isObject(unescape(a.joined.String())))
}

// doubtful reports whether there are two readings.
func (a *arguments) doubtful() bool { return a.resent.Len() > 0 }

// escaped returns the arguments as the contents of a JSON string.
func (a *arguments) escaped() string {
	if a.doubtful() && !isObject(unescape(a.joined.String())) {
		return a.resent.String()
	}
	return a.joined.String()
}

func (a *arguments) text() string { return unescape(a.escaped()) }

// A reading is JSON text that comes in pieces, and the state of its brackets. It is
// kept as the contents of a JSON string, since a piece may end inside a surrogate pair.
type reading struct {
	strings.Builder
	depth                      int
	opened, inString, escaping bool
}

func (r *reading) add(piece string) {
	r.WriteString(piece)
	for _, c := range []byte(unescape(piece)) {
		switch {
		case r.escaping:
			r.escaping = false
		case r.inString:
			r.escaping = c == '\\'
			r.inString = c != '"'
		case c == '"':
			r.inString = true
		case c == '{' || c == '[':
			r.opened = true
			r.depth++
		case c == '}' || c == ']':
			r.depth--
		}
	}
}

// begins reports whether piece repeats all the text so far.
func (r *reading) begins(piece string) bool {
	return r.Len() > 0 && strings.HasPrefix(piece, r.String())
}

func (r *reading) closed() bool { return r.opened && r.depth == 0 && !r.inString }

func unescape(contents string) string { return jsonx.Value(`"` + contents + `"`).Str() }

// contents returns a string as it stands between its quotes. Any other value counts as its JSON text.
func contents(v jsonx.Value) string {
	if !v.IsString() {
		v = jsonx.Quote(shared.TextOf(v))
	}
	return string(v[1 : len(v)-1])
}

func isObject(text string) bool {
	_, err := jsonx.ParseObject(text)
	return err == nil
}
