package transport

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

// recordVersion is that of the stored form.
const recordVersion = 1

// A record is a reply as a Store holds it.
type record struct {
	Version int `json:"v"`
	// After digests the user's side of the conversation before the reply. The system
	// prompt and the host's copies of replies are left out, since hosts change them.
	After string          `json:"after"`
	Reply history.Message `json:"reply"`
}

func (r record) String() string {
	r.Version = recordVersion
	text, _ := json.Marshal(r) // it holds only strings, numbers and lists of them
	return string(text)
}

func parseRecord(text string) (record, error) {
	// Decoding all of a record by reflection would scan its reply twice more.
	object, err := jsonx.ParseObject(text)
	if err != nil {
		return record{}, err
	}
	r := record{Version: object.Get("v").Int(), After: object.Get("after").Str()}
	if r.Version > recordVersion {
		return record{}, fmt.Errorf("version %d: %w", r.Version, history.ErrNewer)
	}
	if err := r.Reply.UnmarshalJSON([]byte(object.Get("reply"))); err != nil {
		return record{}, err
	}
	if r.Reply.Role != history.RoleAssistant {
		return record{}, errors.New("it holds no reply")
	}
	return r, nil
}

// A restoration is the host's history with stored replies in place of its copies.
type restoration struct {
	messages []history.Message
	// after digests the user's side of the history so far, as in a record.
	after digest.Sum

	records []record
	// unused lists the records that are not yet in messages, oldest first, by their keys.
	unused map[string][]int
	// lastResult has the index of the last message of the host's that answers each call id.
	lastResult map[string]int

	// open lists the calls of the newest restored reply that the host has not shown a copy of.
	open []history.Block
	// ids maps the host's ids of the newest calls to the ids that they are sent under.
	ids map[string]string
}

// restore puts records in their places. It does not change its arguments.
func restore(host []history.Message, records []record) *restoration {
	r := &restoration{records: slices.Clone(records), unused: map[string][]int{}, lastResult: map[string]int{}, ids: map[string]string{}}
	for i, rec := range records {
		for _, key := range append(contentKeys(rec.Reply), rec.After) {
			r.unused[key] = append(r.unused[key], i)
		}
	}
	for i, m := range host {
		for _, b := range m.Blocks {
			if isResult(b) {
				r.lastResult[b.ID] = i
			}
		}
	}
	for i, m := range host {
		if m.Role == history.RoleAssistant {
			r.addReply(i, m, i > 0 && host[i-1].Role == history.RoleAssistant)
		} else {
			r.addInput(i, m)
		}
	}
	return r
}

// contentKeys returns the keys by which a reply is found when the host has changed
// what came before it.
func contentKeys(m history.Message) []string {
	var keys []string
	for _, call := range m.Calls() {
		keys = append(keys, "call "+call.ID)
	}
	return keys
}

// addReply takes message i of the host's, which is its copy of a reply or of a piece of one.
func (r *restoration) addReply(i int, m history.Message, followsReply bool) {
	if r.continues(m, followsReply) {
		return
	}
	clear(r.ids)
	r.open = nil
	// Two replies to one request may differ only in their thinking and their ids.
	stored, ok := r.take(r.after.Hex(), func(stored history.Message) bool { return sharesID(m, stored) && isCopy(m, stored) })
	if !ok {
		stored, ok = r.take(r.after.Hex(), func(stored history.Message) bool { return isCopy(m, stored) })
	}
	for _, key := range contentKeys(m) {
		if !ok {
			stored, ok = r.take(key, func(stored history.Message) bool { return isExactCopy(m, stored) })
		}
	}
	if ok {
		r.place(i, stored, m.Calls())
		return
	}
	for _, call := range m.Calls() {
		r.ids[call.ID] = call.ID
	}
	r.messages = append(r.messages, m)
}

// continues reports whether m is a further piece of the newest restored reply, as
// from a host that sends each call in a message of its own.
func (r *restoration) continues(m history.Message, followsReply bool) bool {
	calls := m.Calls()
	newest := len(r.messages) - 1
	for newest >= 0 && r.messages[newest].Role != history.RoleAssistant {
		newest--
	}
	if newest < 0 || r.messages[newest].Receipt == "" || !hasTextOf(r.messages[newest], m) {
		return false
	}
	if len(calls) == 0 {
		return followsReply && m.Text() != ""
	}
	open, ids := pairCalls(calls, r.open)
	if len(ids) < len(calls) {
		return false
	}
	r.open = open
	for hostID, id := range ids {
		r.ids[hostID] = id
	}
	return true
}

// take returns the newest unused record with the key that fits.
func (r *restoration) take(key string, fits func(history.Message) bool) (history.Message, bool) {
	for _, i := range slices.Backward(r.unused[key]) {
		if reply := r.records[i].Reply; reply.Role != "" && fits(reply) {
			r.records[i] = record{}
			return reply, true
		}
	}
	return history.Message{}, false
}

// place adds a stored reply at the host's message i, whose calls are given.
func (r *restoration) place(i int, stored history.Message, calls []history.Block) {
	r.open, r.ids = pairCalls(calls, stored.Calls())
	// A call that the host neither kept nor answered was not run, and stays out.
	notRun := func(b history.Block) bool {
		last, answered := r.lastResult[b.ID]
		isOpen := slices.ContainsFunc(r.open, func(open history.Block) bool { return open.ID == b.ID })
		return b.Kind == history.KindCall && isOpen && (!answered || last < i)
	}
	stored.Blocks = slices.DeleteFunc(slices.Clone(stored.Blocks), notRun)
	r.open = slices.DeleteFunc(slices.Clone(r.open), notRun)
	r.messages = append(r.messages, stored)
}

// addInput takes message i of the host's, which is not a reply.
func (r *restoration) addInput(i int, m history.Message) {
	if first := slices.IndexFunc(m.Blocks, isResult); first >= 0 && !r.expects(m.Blocks[first].ID) {
		// The host dropped the whole reply that made this call.
		id := m.Blocks[first].ID
		if stored, ok := r.take(r.after.Hex(), func(stored history.Message) bool { return makesCall(stored, id) }); ok {
			r.place(i, stored, nil)
		}
	}
	m.Blocks = slices.Clone(m.Blocks)
	for n := range m.Blocks {
		b := &m.Blocks[n]
		r.after = r.after.Sum(blockSum(b))
		if id, ok := r.ids[b.ID]; ok && isResult(*b) {
			b.ID = id
		}
	}
	r.messages = append(r.messages, m)
}

func (r *restoration) expects(id string) bool {
	return r.ids[id] != "" || slices.ContainsFunc(r.open, func(call history.Block) bool { return call.ID == id })
}

func makesCall(m history.Message, id string) bool {
	return slices.ContainsFunc(m.Blocks, func(b history.Block) bool { return b.Kind == history.KindCall && b.ID == id })
}

func sharesID(m, stored history.Message) bool {
	return slices.ContainsFunc(m.Calls(), func(call history.Block) bool { return makesCall(stored, call.ID) })
}

func isResult(b history.Block) bool { return b.Kind == history.KindResult }

func blockSum(b *history.Block) digest.Sum {
	sum := digest.Of(string(b.Kind), b.Text, b.Frame.String())
	if m := b.Media; m != nil {
		sum = sum.Text(m.Data).Text(m.URL).Text(m.FileID)
	}
	for i := range b.Content {
		sum = sum.Sum(blockSum(&b.Content[i]))
	}
	return sum
}

// isCopy reports whether m could be what a host kept of stored: it may lack
// anything, but must have nothing that stored does not.
func isCopy(m, stored history.Message) bool {
	calls := m.Calls()
	_, ids := pairCalls(calls, stored.Calls())
	if len(ids) < len(calls) {
		return false
	}
	if len(calls) == 0 && len(stored.Calls()) == 0 {
		// With no call to go by, a shorter text is an edit, or another reply.
		return sameText(m.Text(), stored.Text())
	}
	return hasTextOf(stored, m)
}

// isExactCopy is like isCopy, but does not trust ids alone, which some servers repeat.
func isExactCopy(m, stored history.Message) bool {
	return isCopy(m, stored) && !slices.ContainsFunc(m.Calls(), func(call history.Block) bool {
		return !slices.ContainsFunc(stored.Calls(), func(other history.Block) bool { return sameCall(call, other) })
	})
}

// hasTextOf reports whether m's text is none, all or one block of stored's.
func hasTextOf(stored, m history.Message) bool {
	text := m.Text()
	isText := func(b history.Block) bool { return b.Kind == history.KindText && sameText(b.Text, text) }
	return strings.TrimSpace(text) == "" || sameText(text, stored.Text()) || slices.ContainsFunc(stored.Blocks, isText)
}

// sameText ignores white space, which hosts trim and join text with.
func sameText(a, b string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), "") }
	return a == b || squeeze(a) == squeeze(b)
}

// pairCalls finds each of the host's calls among the stored ones: by its id, or,
// since some formats have no ids and some hosts make their own, by what it does. It
// returns the stored calls that are left, and maps the host's ids to the stored ids.
func pairCalls(calls, stored []history.Block) (left []history.Block, ids map[string]string) {
	left = slices.Clone(stored)
	ids = map[string]string{}
	for _, call := range calls {
		i := slices.IndexFunc(left, func(b history.Block) bool {
			return b.ID == call.ID && (sameCall(b, call) || b.Name == call.Name && lostArguments(call))
		})
		if i < 0 {
			i = slices.IndexFunc(left, func(b history.Block) bool { return sameCall(b, call) })
		}
		if i >= 0 {
			ids[call.ID] = left[i].ID
			left = slices.Delete(left, i, i+1)
		}
	}
	return left, ids
}

// lostArguments reports whether a host kept none of a call's arguments, or only a bare
// value. Any other difference from the stored arguments is an edit, which must stand.
func lostArguments(call history.Block) bool {
	args, err := jsonx.ParseObject(call.Args)
	return err != nil || args.Len() == 0
}

func sameCall(a, b history.Block) bool {
	return a.Name == b.Name && (a.Args == b.Args || jsonx.Equal(jsonx.Value(a.Args), jsonx.Value(b.Args)))
}
