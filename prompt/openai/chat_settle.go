package openai

import (
	"cmp"
	"fmt"

	"github.com/stet/stet/internal/jsonx"
)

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
	switch suspect := c.irregular || c.args.doubtful() || c.args.stutters || c.follows != nil; {
	case cut:
	case c.name == "":
		return "it has no name"
	case c.interrupted && c.args.empty():
		return "a second id came for it, and may be that of another call"
	case c.args.echoed():
		return "each of its pieces came twice"
	case suspect && !c.custom && !c.args.empty() && !isObject(c.args.text()):
		return "its pieces are out of order, and do not join into JSON"
	}
	return ""
}
