package transport

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// remember compiles the request anew, with the conversation's stored replies in
// place of the host's copies. After an error nothing has changed.
func (x *exchange) remember() error {
	host, secrets, err := x.sent.withoutSecrets() // receipts hold the tools
	if err != nil {
		return err
	}
	conv, err := host.format.Import(host.body)
	if err != nil {
		return err
	}
	records, err := x.loadRecords()
	if err != nil {
		return err
	}
	restored := restore(conv.History, records)
	c, in, err := host.resume(conv, restored)
	if err != nil {
		return err
	}
	if x.Modules != nil {
		turn := c.Turn(x.conversation, in)
		turn.ID = rand.Text()
		in.Context, err = x.Modules.Gather(x.ctx, turn)
		if err != nil {
			return err
		}
	}
	out, report, err := host.compileTurn(c, in)
	if err != nil {
		return err
	}
	sent, err := newRequest(host.model, withAttribution(out.body, conv.Attribution))
	if err != nil {
		return err
	}
	sent, err = sent.withMarkersOf(host).withSecrets(secrets)
	if err != nil {
		return err
	}

	x.sent = sent
	x.compiled = out.compiled
	x.renames = out.renames
	x.after = restored.after.Hex()
	x.logNotices(report.Notices)
	return nil
}

func (x *exchange) loadRecords() ([]record, error) {
	var texts []string
	err := x.useStore(x.ctx, func(ctx context.Context, store Store) (err error) {
		texts, err = store.Load(ctx, x.conversation)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("loading the conversation: %w", err)
	}
	records := make([]record, len(texts))
	for i, text := range texts {
		records[i], err = parseRecord(text)
		if err != nil {
			return nil, fmt.Errorf("record %d of the conversation: %w", i, err)
		}
	}
	return records, nil
}

// storeReply goes on if the host cancels, since the host may already have all of the reply.
func (x *exchange) storeReply(reply wire.Reply) {
	r := record{After: x.after, Reply: x.compiled.AcceptReply(reply).Message}
	err := x.useStore(context.WithoutCancel(x.ctx), func(ctx context.Context, store Store) error {
		return store.Append(ctx, x.conversation, r.String())
	})
	if err != nil {
		x.logger.Warn("stet: the reply cannot be stored", "error", err)
	}
}

// resume returns the compiler and the input for a request whose replies have been restored.
func (r *request) resume(conv wire.Conversation, restored *restoration) (*prompt.Compiler, prompt.Input, error) {
	blocks := slices.Clone(conv.System)
	if conv.Attribution != "" {
		blocks[0] = strings.TrimPrefix(blocks[0], conv.Attribution)
	}
	// Import must give no receipts: what was sent for a reply that is not stored is unknown.
	conv.History = nil
	conv.System = nil // its paragraphs take its place
	c, in, err := r.importInto(conv)
	if err != nil {
		return nil, prompt.Input{}, err
	}
	in.System = paragraphs(blocks)
	in.History = restored.messages
	for i := range in.History {
		if m := &in.History[i]; m.Receipt == "" && m.Issuer == conv.Format {
			m.Issuer = r.model.Issuer()
		}
	}
	return c, in, nil
}

// withAttribution returns body with the host's billing line, if it has one, back at the
// start of the system prompt. The line differs in every request, so it is not compiled.
func withAttribution(body []byte, line string) []byte {
	if line == "" {
		return body
	}
	root := jsonx.Value(body)
	block := `[{"type":"text","text":` + jsonx.Quote(line) + "}]"
	return []byte(root.With(prepend(block, 1, root.Get("system")), "system"))
}

// paragraphs makes a Live section of each paragraph of the system prompt, so that
// a change is appended alone. Joined, the sections are the host's text exactly. Their
// names hold their count, so adding or removing one rewrites the system prompt.
func paragraphs(blocks []string) []system.Section {
	var sections []system.Section
	for _, block := range blocks {
		var texts []string
		for piece := range strings.SplitSeq(block, "\n\n") {
			// The compiler leaves out a blank section, so a blank piece stays with its neighbour.
			if last := len(texts) - 1; last >= 0 && (strings.TrimSpace(piece) == "" || strings.TrimSpace(texts[last]) == "") {
				texts[last] += "\n\n" + piece
			} else {
				texts = append(texts, piece)
			}
		}
		for i, text := range texts {
			sections = append(sections, system.Section{Text: escape.Trust(text), Live: true, Apart: i == 0})
		}
	}
	for i := range sections {
		sections[i].Name = fmt.Sprintf("paragraph %d of %d", i+1, len(sections))
	}
	return sections
}

// compileTurn compiles in, and rewrites the system prompt if its appended changes have piled up.
func (r *request) compileTurn(c *prompt.Compiler, in prompt.Input) (*compilation, prompt.Report, error) {
	out, err := r.compile(c, in)
	if err != nil {
		return nil, prompt.Report{}, err
	}
	report := out.compiled.Report()
	if !pilesUp(report) {
		return out, report, nil
	}
	in.Rebase = true
	out, err = r.compile(c, in)
	if err != nil {
		return nil, prompt.Report{}, err
	}
	return out, out.compiled.Report(), nil
}

// pilesUp reports whether the appended changes of the system prompt outweigh the
// conversation, whose cache they are there to save.
func pilesUp(report prompt.Report) bool {
	const harmless = 1000 // tokens
	changes, conversation := 0, 0
	for _, b := range report.Blocks {
		switch {
		case !strings.HasPrefix(b.Place, "messages"):
		case strings.HasPrefix(b.Source, "section:"):
			changes += b.Tokens
		default:
			conversation += b.Tokens
		}
	}
	return changes > max(conversation, harmless)
}
