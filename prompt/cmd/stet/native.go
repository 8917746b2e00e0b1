package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// A nativeHost sends a log's requests as a host would that compiles them with stet,
// stores its receipts and gives the time. It keeps the log's own messages and tools, and
// never looks ahead. A paragraph of the system prompt is Live once it has been seen to change,
// or if it follows a cache marker of the log's own.
type nativeHost struct {
	chats []*nativeChat // the most recent last
	live  map[string]bool
	// latest has the paragraphs of the newest request.
	latest map[string]digest.Sum
}

// A nativeChat is what the host keeps of one conversation.
type nativeChat struct {
	number int
	// last awaits its reply, which the conversation's next request shows.
	last       *prompt.Request
	paragraphs map[string]digest.Sum
	receipts   map[digest.Sum]string
	bytes      int // of receipts
}

// The bounds on what a nativeHost keeps. What it forgets can only make it dearer.
const (
	maxRequestBytes = 24 << 20
	maxReceiptBytes = 8 << 20
	maxNativeChats  = 1024
)

// compile returns the body that the host would send in place of the logged one.
func (h *nativeHost) compile(e reading, conversation int, now time.Time) ([]byte, error) {
	conv, err := e.model.Format.(wire.Importer).Import(e.data)
	if err != nil {
		return nil, err
	}
	// Nothing may be saved by leaving out thinking or cutting results.
	model := e.model
	model.Traits.BindsThinking = false
	msgs := conv.History
	conv.History = nil // or Import would give receipts for requests that this host did not send
	c, in, err := prompt.Import(model, conv, prompt.MaxResultBytes(math.MaxInt32, escape.Text{}))
	if err != nil {
		return nil, err
	}
	chat := h.chat(conversation)
	in.Now = now
	in.System = h.sections(chat, in.System, &conv)
	in.History = chat.withReceipts(msgs, model)
	req, err := c.Compile(in)
	if err != nil {
		return nil, err
	}
	chat.last = req
	h.trim()
	return req.Body, nil
}

func (h *nativeHost) chat(number int) *nativeChat {
	chat := &nativeChat{number: number}
	if i := slices.IndexFunc(h.chats, func(c *nativeChat) bool { return c.number == number }); i >= 0 {
		chat = h.chats[i]
		h.chats = slices.Delete(h.chats, i, i+1)
	}
	h.chats = append(h.chats, chat)
	return chat
}

// trim forgets the requests, and then the receipts, of the least recent
// conversations. It spares the newest two.
func (h *nativeHost) trim() {
	// A Request holds about this many copies of its text, and this many bytes besides.
	const copies, overhead = 3, 32 << 10
	requests, receipts := 0, 0
	for i, chat := range slices.Backward(h.chats) {
		newer := len(h.chats) - 1 - i
		receipts += chat.bytes
		if newer >= 2 && (receipts > maxReceiptBytes || newer == maxNativeChats) {
			h.chats = slices.Delete(h.chats, 0, i+1)
			return
		}
		if chat.last != nil {
			requests += copies*len(chat.last.Body) + overhead
		}
		if newer >= 2 && requests > maxRequestBytes {
			chat.last = nil
		}
	}
}

// sections splits the imported blocks of the system prompt into paragraphs.
func (h *nativeHost) sections(chat *nativeChat, blocks []system.Section, conv *wire.Conversation) []system.Section {
	var sections []system.Section
	afterMarker := false
	for n, block := range blocks {
		for i, text := range strings.Split(strings.TrimPrefix(block.Text.String(), conv.Attribution), "\n\n") {
			sections = append(sections, system.Section{Text: escape.Trust(text), Apart: i == 0, Live: afterMarker})
		}
		afterMarker = afterMarker || slices.Contains(conv.Marked, n)
	}
	paragraphs := map[string]digest.Sum{}
	for i := range sections {
		s := &sections[i]
		s.Name = paragraphName(i, len(sections))
		paragraphs[s.Name] = digest.Of(s.Text.String())
	}
	h.learnLive(chat, paragraphs)
	for i := range sections {
		s := &sections[i]
		s.Live = s.Live || h.live[s.Name]
	}
	return sections
}

func paragraphName(i, count int) string { return fmt.Sprintf("paragraph %d of %d", i+1, count) }

// learnLive notes which paragraphs differ from those of the conversation's last request.
// A first request is compared with the newest of any conversation, if that opens alike.
func (h *nativeHost) learnLive(chat *nativeChat, paragraphs map[string]digest.Sum) {
	const maxLive = 1 << 12
	if h.live == nil || len(h.live) > maxLive {
		h.live = map[string]bool{}
	}
	earlier, opening := chat.paragraphs, paragraphName(0, len(paragraphs))
	if earlier == nil && h.latest[opening] == paragraphs[opening] {
		earlier = h.latest
	}
	for name, sum := range paragraphs {
		if before, ok := earlier[name]; ok && before != sum {
			h.live[name] = true
		}
	}
	chat.paragraphs = paragraphs
	h.latest = paragraphs
}

// withReceipts gives each reply the receipt of the request that it answered.
func (c *nativeChat) withReceipts(msgs []history.Message, model wire.Model) []history.Message {
	kept := map[digest.Sum]string{}
	seen := map[digest.Sum]int{}
	newest := len(msgs) - 1
	for newest >= 0 && msgs[newest].Role != history.RoleAssistant {
		newest--
	}
	c.bytes = 0
	for i := range msgs {
		m := &msgs[i]
		if m.Role != history.RoleAssistant {
			continue
		}
		if m.Issuer == model.Format.Name() {
			m.Issuer = model.Issuer()
		}
		key := digest.Of(m.Text())
		for _, call := range m.Calls() {
			key = key.Text(call.ID)
		}
		seen[key]++
		key = key.Int(seen[key])
		m.Receipt = c.receipts[key]
		if i == newest && m.Receipt == "" && c.last != nil {
			m.Receipt = c.last.AcceptReply(wire.Reply{Message: *m}).Message.Receipt
		}
		kept[key] = m.Receipt
		c.bytes += len(m.Receipt)
	}
	c.receipts = kept
	return msgs
}
