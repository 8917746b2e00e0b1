package main

import (
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// The compiler's wording, so that no strategy wins by a shorter one.
const (
	runningResult = `{"status":"running","note":"The real result will come in a later message. Do not wait for it or repeat the call; carry on and answer the user."}`
	lateResult    = "This is the real result of an earlier call. It replaces the one shown there.\n%s"
	clearedResult = "[This old result was cleared to save space.]"
	clearedArgs   = `{"input":"[The call had the real value here. It was cleared later, to save space.]"}`
	summaryIntro  = "The conversation before this point has been condensed to this summary.\n\n%s"
)

// A transcript is a baseline's own append-only conversation.
type transcript struct {
	rows []row
	// stored counts the messages of the workload so far, as a fold counts them.
	stored int
	// unanswered lists the calls of the last reply.
	unanswered []history.Block
}

// A row is a message as it is sent.
type row struct {
	wire.Message
	// position is that of the stored message which it shows or follows.
	position int
	spoken   bool // the user wrote it
	// injected rows go at a fold.
	injected bool
}

func textMessage(text string) wire.Message {
	return wire.Message{Role: history.RoleUser, Blocks: []wire.Block{{Kind: history.KindText, Text: text}}}
}

func (t *transcript) inject(m wire.Message) {
	t.rows = append(t.rows, row{Message: m, position: t.stored, injected: true})
}

// add appends a message. A call that it leaves unanswered gets a stand-in for
// good, and the real result is appended when it comes.
func (t *transcript) add(m history.Message) {
	r := row{Message: wire.Message{Role: m.Role}, position: t.stored}
	first := m.Blocks[0]
	if len(t.unanswered) > 0 && first.ID != t.unanswered[0].ID {
		standIn := wire.Block{Kind: history.KindResult, ID: t.unanswered[0].ID, Text: runningResult}
		t.rows = append(t.rows, row{Message: wire.Message{Role: history.RoleUser, Blocks: []wire.Block{standIn}}, position: t.stored - 1})
		t.unanswered = nil
	}
	if first.Kind == history.KindResult && len(t.unanswered) == 0 {
		body := escape.Format(lateResult, escape.Free(first.Text))
		r.Message = textMessage(escape.Frame(escape.LateToolResult, body, escape.Attr{Name: "call_id", Value: first.ID}).String())
	} else {
		for _, b := range m.Blocks {
			r.Blocks = append(r.Blocks, wire.Block{Kind: b.Kind, Text: b.Text + b.Frame.String(), ID: b.ID, Name: b.Name, Args: b.Args})
		}
		r.spoken = m.Role == history.RoleUser && first.Kind == history.KindText
	}
	t.rows, t.unanswered = append(t.rows, r), m.Calls()
	t.stored++
}

// fold does to the transcript what the compiler does for f.
func (t *transcript) fold(f history.Fold) {
	cut, rows := t.stored-f.Keep, []row(nil)
	if f.Summary != "" {
		summary := escape.Frame(escape.ConversationSummary, escape.Format(summaryIntro, escape.Free(f.Summary)))
		rows = append(rows, row{Message: textMessage(summary.String()), position: -1})
	}
	for _, r := range t.rows {
		if r.injected || r.position < cut && f.Summary != "" {
			continue
		}
		r.Blocks = slices.Clone(r.Blocks)
		for i := range r.Blocks {
			if b := &r.Blocks[i]; b.Kind == history.KindResult && r.position < cut && len(b.Text) > 2*len(clearedResult) {
				b.Text = clearedResult
			} else if r.position < cut && len(b.Args) > len(`{"input":}`)+400 {
				b.Args = clearedArgs
			}
		}
		rows = append(rows, r)
	}
	t.rows = rows
	t.stored++
}
