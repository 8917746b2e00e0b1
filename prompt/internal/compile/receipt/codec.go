package receipt

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/wire"
)

// A receipt's text is "stetEDITION.CHECKSUM.JSON".
const magic = "stet"

// Edition numbers the wording, the encoders and the stored form of this release. Raise
// it when any of them changes: an earlier release then refuses the new receipts, and
// this one puts a change in what an older receipt's request held down to the upgrade.
const Edition = 3

// RawJSON is JSON text that is stored in place.
type RawJSON string

// MarshalJSON returns the text.
func (r RawJSON) MarshalJSON() ([]byte, error) { return []byte(r), nil }

// String returns the receipt's stored text.
func (r *Receipt) String() string {
	body := marshal(r)
	return magic + strconv.Itoa(r.Edition) + "." + digest.Of(body).Hex() + "." + body
}

// JSON returns the base as a receipt holds it.
func (b *Base) JSON() RawJSON { return RawJSON(marshal(b)) }

func marshal[T Receipt | Base | wire.Traits | string](v *T) string {
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v) // these types always marshal
	return strings.TrimSuffix(out.String(), "\n")
}

// Decode reads a receipt. One of a later version gives an error that wraps
// history.ErrNewer.
//
// Every compile decodes every receipt, so the common members are read by hand.
func (r *Receipt) Decode(text string) error {
	head, rest, _ := strings.Cut(text, ".")
	checksum, body, _ := strings.Cut(rest, ".")
	number, isReceipt := strings.CutPrefix(head, magic)
	version, err := strconv.Atoi(number)
	switch {
	case !isReceipt || err != nil || version < 1:
		return errors.New("it does not start as a receipt does")
	case version > Edition:
		return fmt.Errorf("it has version %d: %w", version, history.ErrNewer)
	}
	*r = Receipt{Edition: version, ID: digest.Of(body)}
	if checksum != r.ID.Hex() {
		return errors.New("its checksum is wrong, so it was cut short or rewritten")
	}
	for key, v := range jsonx.RemainingMembers(r.decodeCounts(body)) {
		if err := r.decodeMember(key, v); err != nil {
			return fmt.Errorf("its %.20q is unreadable: %w", key, err)
		}
	}
	if r.Sums.Lane == 0 {
		return errors.New("it does not begin with its digests")
	}
	return nil
}

// IDOf returns the id of a receipt's text, without checking the text.
func IDOf(text string) digest.Sum { return digest.Of(text[max(strings.IndexByte(text, '{'), 0):]) }

// LaneOf returns the lane of a receipt's text without checking the text, or 0.
func LaneOf(text string) digest.Sum {
	var r Receipt
	if i := strings.IndexByte(text, '{'); i >= 0 {
		r.decodeCounts(text[i:])
	}
	return r.Sums.Lane
}

// decodeCounts reads the members that every receipt begins with, and that most
// end with too, in the order in which they are written. It returns the rest.
func (r *Receipt) decodeCounts(body string) string {
	rest, ok := strings.CutPrefix(body, `{"sums":"`)
	sums, rest, closed := strings.Cut(rest, `"`)
	if !ok || !closed || r.Sums.decode(sums) != nil {
		return ""
	}
	for _, member := range [...]struct {
		key   string
		count *int
	}{
		{`,"seen":`, &r.Seen}, {`,"blocks":`, &r.Blocks}, {`,"mark":`, &r.Mark}, {`,"size":`, &r.Size},
		{`,"tokens":`, &r.Tokens}, {`,"scale":`, &r.Scale},
	} {
		if rest, ok = strings.CutPrefix(rest, member.key); ok {
			for ; rest != "" && '0' <= rest[0] && rest[0] <= '9' && *member.count < 1e8; rest = rest[1:] {
				*member.count = *member.count*10 + int(rest[0]-'0')
			}
		}
	}
	return rest
}

func (r *Receipt) decodeMember(key string, v jsonx.Value) (err error) {
	switch key {
	case "keyed":
		var keyed uint64
		keyed, err = strconv.ParseUint(string(v), 10, 64)
		r.Keyed = Keyed(keyed)
	case "last_document":
		r.LastDocument = v.Int()
	case "at":
		r.At, err = strconv.ParseInt(string(v), 10, 64)
	case "ttl":
		r.TTL, err = strconv.ParseInt(string(v), 10, 32)
	case "drop":
		r.Drop = v.Int()
	case "prefill":
		r.Prefill = v.Bool()
	case "base":
		r.Base = RawJSON(v)
	case "patch":
		r.Patch = RawJSON(v)
	case "unstored":
		r.Unstored = v.Bool()
	case "erased":
		r.Erased = v.Bool()
	case "add":
		for _, item := range v.Items() {
			r.Entries = append(r.Entries, Entry{})
			if err := r.Entries[len(r.Entries)-1].decode(item); err != nil {
				return err
			}
		}
	case "running":
		r.Running, err = unmarshal[[]string](v)
	case "learned":
		r.Learned, err = unmarshal[[]refusal.Adjustment](v)
	case "revoked":
		r.Revoked, err = unmarshal[[]Revocation](v)
	case "tags":
		r.Tags, err = unmarshal[[]escape.Tag](v)
	case "renamed":
		r.Renamed, err = unmarshal[map[string]map[string]string](v)
	case "reply":
		r.Carried, err = unmarshal[*history.Message](v)
	}
	return err
}

func (e *Entry) decode(object jsonx.Value) (err error) {
	for key, v := range object.Members() {
		switch key {
		case "text":
			e.Text = v.Str()
		case "change":
			e.Change = v.Str()
		case "id":
			e.ID = v.Str()
		case "frames":
			e.Frames, err = unmarshal[[]escape.Tag](v)
		case "document":
			e.Document, err = unmarshal[*Document](v)
		case "priority":
			e.Priority, err = strconv.Atoi(string(v))
		case "stands":
			e.Stands = v.Bool()
		case "host":
			e.Host = v.Bool()
		case "gone":
			e.Gone = v.Bool()
		case "hidden":
			e.Hidden = v.Bool()
		case "redefines":
			e.Redefines = v.Bool()
		case "media":
			e.Media, err = unmarshal[[]history.Media](v)
		case "tool":
			e.Tool = new(PinnedTool)
			err = e.Tool.decode(v)
		default:
			e.decodeMember(key, v)
		}
		if err != nil {
			return err
		}
	}
	if e.Slot == Tool && e.Tool == nil {
		return errors.New("a tool change has no tool")
	}
	return e.Slot.check()
}

func (k *Key) decodeMember(key string, v jsonx.Value) {
	switch key {
	case "slot":
		k.Slot = Slot(v.Str())
	case "source":
		k.Source = v.Str()
	case "name":
		k.Name = v.Str()
	}
}

func (s Slot) check() error {
	if !slices.Contains(slots, s) {
		return fmt.Errorf("it has the slot %.20q: %w", s, history.ErrNewer)
	}
	return nil
}

func unmarshal[T any](v jsonx.Value) (out T, err error) {
	err = json.Unmarshal([]byte(v), &out)
	return out, err
}

const sumCount = 11

// fields lists the digests in stored order, the ones that are often 0 last.
func (s *Sums) fields() [sumCount]*digest.Sum {
	return [...]*digest.Sum{&s.Lane, &s.History, &s.Last, &s.Base, &s.Wire, &s.Reply, &s.Exact, &s.Thought, &s.Settings, &s.Agent, &s.Moving}
}

// MarshalText packs the digests in base64, less any zeros at the end.
func (s Sums) MarshalText() ([]byte, error) {
	var packed []byte
	used := 0
	for _, sum := range s.fields() {
		packed = binary.BigEndian.AppendUint64(packed, uint64(*sum))
		if *sum != 0 {
			used = len(packed)
		}
	}
	return base64.RawURLEncoding.AppendEncode(nil, packed[:used]), nil
}

func (s *Sums) decode(text string) error {
	var packed [sumCount * 8]byte
	if len(text) > base64.RawURLEncoding.EncodedLen(len(packed)) {
		return errors.New("too many digests")
	}
	var src [len(packed) * 2]byte
	if _, err := base64.RawURLEncoding.Decode(packed[:], src[:copy(src[:], text)]); err != nil {
		return err
	}
	for i, sum := range s.fields() {
		*sum = digest.Sum(binary.BigEndian.Uint64(packed[i*8:]))
	}
	return nil
}
