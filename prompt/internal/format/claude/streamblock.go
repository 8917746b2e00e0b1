package claude

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// A Block is one block of a [Stream], as far as it has arrived.
type Block struct {
	// Kind is text, thinking, a call for the host, or else opaque.
	Kind history.Kind
	// Start is the block as it began, in the format's own form.
	Start jsonx.Value
	// ID, Name and Args are what Start has of a call.
	ID, Name, Args string

	Text, Signature, Input Pieces
	Items                  []jsonx.Value
	Closed                 bool

	index int
	// call counts the calls before this one.
	call         int
	unshownInput codec.Pending
	incomplete   bool
	// mayRepeat says that an earlier block had the same index.
	mayRepeat bool
	// repeats is the call that this block sends again. The block is then no part of the reply.
	repeats *Block
}

// A Piece is what one event adds to a block.
type Piece struct {
	// Kind is that of the blocks which take the piece. An opaque block takes any.
	Kind history.Kind
	// Text, Signature and Input are JSON strings, or empty.
	Text, Signature, Input jsonx.Value
	// Item is one more element of a list, such as a citation.
	Item jsonx.Value
}

func (b *Block) isEmpty() bool { return len(b.Text)+len(b.Signature)+len(b.Input)+len(b.Items) == 0 }

// add reports false for a piece that it leaves out.
func (b *Block) add(p Piece) (taken bool, err error) {
	if p.Kind != b.Kind && b.Kind != history.KindOpaque {
		if strings.TrimSpace(p.Text.Str()+p.Signature.Str()+p.Input.Str()) != "" {
			err = fmt.Errorf("block %d is %s, but gets a piece of %s; the server numbers its events wrongly", b.index, b.Kind, p.Kind)
		}
		return false, err
	}
	if b.Input.equals(p.Input) && b.hasWholeInput() { // all of the arguments, once more
		return false, nil
	}
	b.Text.Add(p.Text)
	b.Input.Add(p.Input)
	if !b.Signature.equals(p.Signature) {
		b.Signature.Add(p.Signature)
	}
	if p.Item.Exists() {
		b.Items = append(b.Items, p.Item)
	}
	return true, nil
}

func (b *Block) hasWholeInput() bool {
	_, broken := b.Input.object()
	return len(b.Input) > 0 && broken == "" || len(b.Input) == 0 && b.Args != ""
}

// settleInput repairs arguments that came twice, or after a placeholder.
func (b *Block) settleInput() error {
	_, broken := b.Input.object()
	if broken == "" {
		return nil
	}
	input := bytes.TrimPrefix(b.Input, []byte("{}"))
	if half := len(input) / 2; bytes.Equal(input[:half], input[half:]) {
		input = input[:half]
	}
	if _, stillBroken := Pieces(input).object(); stillBroken == "" {
		b.Input = input
		return nil
	}
	var syntax *jsonx.SyntaxError
	if _, err := jsonx.Parse(broken); errors.As(err, &syntax) && syntax.Trailing() && strings.Contains(broken, `}{`) {
		return fmt.Errorf("block %d gets the arguments of more than one call; the server numbers its events wrongly", b.index)
	}
	return nil
}

// identity is the same for two blocks only if one repeats the other.
func (b *Block) identity() string {
	return fmt.Sprintf("%s %q %q %q %s", b.Start, b.Text, b.Signature, b.Input, b.List())
}

// List returns the items as a JSON array.
func (b *Block) List() jsonx.Value {
	var w jsonx.Writer
	for _, item := range b.Items {
		w.Raw(item)
	}
	return "[" + w.Value() + "]"
}

// Pieces joins the JSON strings of a stream. They stay escaped until the end,
// so a character may be split between two of them.
type Pieces []byte

// Add appends s, if it is a string.
func (p *Pieces) Add(s jsonx.Value) {
	if s.IsString() {
		*p = append(*p, s[1:len(s)-1]...)
	}
}

// Value returns the whole as a JSON string.
func (p Pieces) Value() jsonx.Value { return `"` + jsonx.Value(p) + `"` }

func (p Pieces) equals(s jsonx.Value) bool { return s.IsString() && string(p) == string(s[1:len(s)-1]) }

// object reads the whole as the arguments of a call. If it is not JSON, input is
// an empty object and broken is the text.
func (p Pieces) object() (input jsonx.Value, broken string) {
	if len(p) == 0 {
		return "{}", ""
	}
	text := p.Value().Str()
	input, err := jsonx.Parse(text)
	if err != nil {
		return "{}", text
	}
	return input, ""
}
