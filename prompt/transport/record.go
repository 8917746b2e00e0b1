package transport

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// recordVersion is that of the stored form, which prompt/internal/compile/receipt/README.md describes.
const recordVersion = 2

// A record is a reply as a Store holds it.
type record struct {
	// thread digests the conversation's name, the model, the system prompt less its
	// stamps, and what precedes the first reply. after digests all that came before this one.
	thread, after string
	// stamps is that of the request's systemPrompt.
	stamps string
	// reply is the reply as elements of a request's list.
	reply string
	// receipt says what context the request was given. It may be empty.
	receipt string
	// calls is a JSON object with the previous reply's calls as the request had them, where the
	// host spelled them in its own way. The keys are the contentSum of each stored call.
	calls jsonx.Value
}

func (r record) String() string {
	var w jsonx.Writer
	w.Open("{").Key("v").Int(recordVersion).Key("thread").Str(r.thread).Key("after").Str(r.after).Key("stamps").Str(r.stamps)
	w.Key("reply").Str(r.reply).Key("sum").Str(digest.Of(r.reply).Hex()).Key("receipt").Str(r.receipt)
	if r.calls != "" {
		w.Key("calls").Raw(r.calls)
	}
	return string(w.Lit("}").Buf)
}

// threadOf returns the thread of a record without parsing it, or "" if it names none.
func threadOf(record string) string {
	rest, asWritten := strings.CutPrefix(record, `{"v":2,"thread":`)
	if !asWritten { // a Store may reformat records
		_, rest, _ = strings.Cut(record, `"thread":`)
	}
	const quoted = len(`"0123456789abcdef"`)
	if rest = strings.TrimPrefix(rest, " "); len(rest) < quoted || rest[0] != '"' || rest[quoted-1] != '"' {
		return ""
	}
	return rest[1 : quoted-1]
}

// An archive has the records that may belong to one request.
type archive struct {
	byAfter map[string][]record
	// calls joins those of the records.
	calls map[string]string
	// old has the records of version 1.
	old map[position][]record
}

// A position counts the runs of replies, and the results, before a place in a conversation.
type position struct{ replies, results int }

// An oldRecord is a record of version 1, which knew no threads.
type oldRecord struct {
	after string
	reply history.Message
}

// readRecords returns the thread's records among texts, and an error for each that cannot be read.
func (r *request) readRecords(texts []string, thread string, system digest.Sum) (archive, error) {
	found := archive{byAfter: map[string][]record{}, calls: map[string]string{}}
	var old []oldRecord
	var damage []error
	for i, text := range texts {
		object, err := jsonx.ParseTree(text)
		field := func(key string) string { return object.Get(key).Str() }
		switch version := object.Get("v").Int(); {
		case err != nil:
		case version > recordVersion:
			err = fmt.Errorf("version %d: %w", version, history.ErrNewer)
		case version < recordVersion:
			rec := oldRecord{after: field("after")}
			if err = rec.reply.UnmarshalJSON([]byte(object.Get("reply").Value)); err == nil {
				old = append(old, rec)
			}
		case field("thread") == thread:
			rec := record{after: field("after"), stamps: field("stamps"), reply: field("reply"), receipt: field("receipt")}
			if digest.Of(rec.reply).Hex() != field("sum") {
				err = errors.New("its reply has been changed")
				break
			}
			for key, call := range object.Get("calls").Members() {
				found.calls[key] = call.Str()
			}
			found.byAfter[rec.after] = append(found.byAfter[rec.after], rec)
		}
		if err != nil {
			damage = append(damage, fmt.Errorf("record %d: %w", i, err))
		}
	}
	if len(old) > 0 {
		found.old = r.convert(old, system)
	}
	return found, errors.Join(damage...)
}

// convert returns the old records that were made for r's model, system prompt and messages.
func (r *request) convert(old []oldRecord, system digest.Sum) map[position][]record {
	positions := r.oldPositions()
	converted := map[position][]record{}
	var bases receipt.Bases
	paragraphs := map[digest.Sum][]receipt.PinnedSection{} // by the id of their base
	for _, rec := range old {
		var told receipt.Receipt
		if told.Decode(rec.reply.Receipt) != nil {
			continue
		}
		if told.HasBase() {
			bases.Add(&told)
			if base, err := receipt.DecodeBase(bases.Newest()); err == nil {
				paragraphs[told.Sums.Base] = base.Sections
			}
		}
		at, onPath := positions[rec.after]
		if onPath && rec.reply.Issuer == r.model.Issuer() && oldSystemSum(paragraphs[told.Sums.Base], told.Entries) == system {
			converted[at] = append(converted[at], record{reply: r.encodeReply(rec.reply), receipt: rec.reply.Receipt})
		}
	}
	return converted
}

// oldPositions finds each place in r by the digest that an old record has of the user's side before it.
func (r *request) oldPositions() map[string]position {
	conv, _ := r.format.Import([]byte(r.text)) // a body that cannot be imported had no old records
	var after digest.Sum
	var at position
	positions := map[string]position{}
	for i, m := range conv.History {
		if m.Role == history.RoleAssistant {
			if i == 0 || conv.History[i-1].Role != m.Role {
				at.replies++
			}
			continue
		}
		for n := range m.Blocks {
			after = after.Sum(oldBlockSum(&m.Blocks[n]))
			if m.Blocks[n].Kind == history.KindResult {
				at.results++
			}
			positions[after.Hex()] = at
		}
	}
	return positions
}

func oldBlockSum(b *history.Block) digest.Sum {
	sum := digest.Of(string(b.Kind), b.Text, b.Frame.String())
	if m := b.Media; m != nil {
		sum = sum.Text(m.Data).Text(m.URL).Text(m.FileID)
	}
	for i := range b.Content {
		sum = sum.Sum(oldBlockSum(&b.Content[i]))
	}
	return sum
}

// oldSystemSum makes an old receipt's appended changes to the paragraphs of its
// system prompt, in place, and returns the sum of that systemPrompt.
func oldSystemSum(paragraphs []receipt.PinnedSection, changes []receipt.Entry) digest.Sum {
	var s systemPrompt
	for i := range paragraphs {
		p := &paragraphs[i]
		if p.Slot != receipt.Section {
			continue
		}
		if n := slices.IndexFunc(changes, func(e receipt.Entry) bool { return e.Key == p.Key }); n >= 0 {
			_, text, _ := strings.Cut(changes[n].Text, "\n\n") // after the frame's opening words
			p.Text = strings.TrimSuffix(text, "\n</system_update>")
		}
		s.read(jsonx.Span{Value: jsonx.Quote(p.Text)}, false, nil)
	}
	return s.sum
}

// encodeReply returns a reply as a request to its own model would hold it.
func (r *request) encodeReply(reply history.Message) string {
	m := wire.Message{Role: history.RoleAssistant, Raw: reply.Raw}
	for _, b := range reply.Blocks {
		if _, err := jsonx.ParseObject(b.Args); err != nil && b.Kind == history.KindCall {
			b.Args = words.InvalidArgs(b.Args)
		}
		if b.Kind != history.KindMedia { // only thinking and calls are ever restored
			m.Blocks = append(m.Blocks, wire.Block{Kind: b.Kind, Text: b.Text, ID: b.ID, Name: b.Name, Args: b.Args, Raw: b.Raw})
		}
	}
	return r.encodeMessage(&m)
}

// contentSum digests a block or a list of blocks as it is written, less the markers that
// hosts move. A string equals a text block, and a block a list of that block.
// The result is stored, which is why it is not the outline's digest.
func contentSum(v jsonx.Value) (sum digest.Sum) {
	if !v.IsArray() && !v.IsObject() {
		return digest.Of("text", string(v))
	}
	for i, item := range v.Items() {
		if i > 0 {
			sum = sum.Int(i)
		}
		sum += contentSum(item)
	}
	for key, member := range v.Members() {
		switch {
		case cacheread.IsMarker(key), key == "type" && strings.HasSuffix(string(member), `text"`):
		case key == "content" || key == "output":
			sum += digest.Of(key).Sum(contentSum(member))
		default:
			sum += digest.Of(key, string(member))
		}
	}
	return sum
}
