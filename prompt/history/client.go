package history

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/seal"
)

// ToClient returns a copy of msgs that is safe to show: without system messages,
// receipts, frames, folds, provider data or Meta. Messages left with nothing are
// dropped.
func ToClient(msgs []Message) []Message {
	var out []Message
	for _, m := range msgs {
		if blocks := public(m.Blocks, true); len(blocks) > 0 && m.Role != RoleSystem {
			out = append(out, Message{Role: m.Role, Blocks: blocks, Agent: m.Agent, Actor: m.Actor, Unfinished: m.Unfinished})
		}
	}
	return out
}

// Format prints m as any struct, but for its receipt, which holds the system
// prompt and the injections.
func (m Message) Format(f fmt.State, verb rune) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), m.withoutReceipt())
}

// LogValue hides the receipt, as [Message.Format] does. A JSON handler does not look
// inside a slice or a struct, and would write the stored form: log [ToClient] of a history.
func (m Message) LogValue() slog.Value { return slog.AnyValue(m.withoutReceipt()) }

func (m Message) withoutReceipt() fields {
	if m.Receipt != "" {
		m.Receipt = fmt.Sprintf("[%d bytes]", len(m.Receipt))
	}
	return fields(m)
}

// FromClient returns a copy of msgs without anything that would let a client
// speak as the host: receipts, frames, folds, system messages, verbatim text,
// thinking, provider data, and the host's own Agent, Actor and Meta.
//
// Replies, calls and results are kept, for clients that hold the conversation. The
// compiler sends a reply as it is, so any frame that its text imitates is escaped here.
// A host that does not take those from clients must check Role and Kind itself.
func FromClient(msgs []Message) []Message {
	var out []Message
	replies := frameTags
	for _, m := range msgs {
		blocks := public(m.Blocks, false)
		for i := 0; m.Role == RoleAssistant && i < len(blocks); i++ {
			blocks[i].Text = replies.Free(blocks[i].Text)
		}
		if len(blocks) > 0 && (m.Role == RoleUser || m.Role == RoleAssistant) {
			out = append(out, Message{Role: m.Role, Blocks: blocks})
		}
	}
	return out
}

// frameTags leaves out the tags of one word, such as space, which a model's code may well have.
var frameTags = seal.New(slices.DeleteFunc(escape.Reserved(), func(t escape.Tag) bool { return !strings.Contains(string(t), "_") }), nil)

func public(blocks []Block, withThinking bool) []Block {
	var out []Block
	for _, b := range blocks {
		switch b.Kind {
		case KindText:
			out = append(out, Text(b.Text))
		case KindThinking:
			if withThinking && b.Text != "" {
				out = append(out, Block{Kind: KindThinking, Text: b.Text})
			}
		case KindCall:
			out = append(out, Block{Kind: KindCall, ID: b.ID, Name: b.Name, Args: b.Args, Pending: b.Pending})
		case KindResult:
			content := public(b.Content, false)
			out = append(out, Block{Kind: KindResult, ID: b.ID, Text: b.Text, Content: content, IsError: b.IsError, Pending: b.Pending})
		case KindMedia:
			if b.Media != nil {
				media := *b.Media
				// An upload's id, or a URL such as s3://, names something in the host's account.
				media.FileID = ""
				if !strings.HasPrefix(media.URL, "https://") && !strings.HasPrefix(media.URL, "http://") {
					media.URL = ""
				}
				out = append(out, Block{Kind: KindMedia, Media: &media})
			}
		}
	}
	return out
}
