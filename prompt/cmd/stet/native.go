package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/aging"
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
	chats aging.Map[*nativeChat]
	live  aging.Map[bool]
	// latest has the paragraphs of the newest request.
	latest []digest.Sum
	// highest is the number of the newest conversation.
	highest int
}

// A nativeChat is what the host keeps of one conversation.
type nativeChat struct {
	// last awaits its reply, which the conversation's next request shows.
	last       *prompt.Request
	paragraphs []digest.Sum
	receipts   map[digest.Sum]string
}

// The bounds on what a nativeHost keeps.
const (
	maxNativeBytes = 16 << 20
	maxLive        = 1 << 12
)

// hasForgotten reports whether a conversation had to make room for others. Its next
// request breaks the cache, which that of a real host would not.
func (h *nativeHost) hasForgotten(conversation int) bool {
	_, known := h.chats.Get(digest.Sum(conversation))
	return !known && conversation <= h.highest
}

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
	chat, known := h.chats.Get(digest.Sum(conversation))
	if !known {
		chat = new(nativeChat)
	}
	in.Now = now
	in.System = h.sections(chat, in.System, &conv)
	in.History = chat.withReceipts(msgs, model)
	req, err := c.Compile(in)
	if err != nil {
		return nil, err
	}
	chat.last = req
	h.highest = max(h.highest, conversation)
	// A Request holds about this many copies of its text, and this many bytes besides.
	const copies, overhead = 3, 32 << 10
	h.chats.Age(maxNativeBytes)
	h.chats.Put(digest.Sum(conversation), chat, copies*len(req.Body)+overhead)
	return req.Body, nil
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
	h.markLive(chat, sections)
	return sections
}

// markLive names the paragraphs, and makes Live those that have been seen to differ from a
// conversation's last request. A first request is compared with the newest of any
// conversation, if that opens alike.
func (h *nativeHost) markLive(chat *nativeChat, sections []system.Section) {
	var paragraphs []digest.Sum
	for _, s := range sections {
		paragraphs = append(paragraphs, digest.Of(s.Text.String()))
	}
	earlier := chat.paragraphs
	if chat.last == nil && len(paragraphs) > 0 && len(h.latest) > 0 && h.latest[0] == paragraphs[0] {
		earlier = h.latest
	}
	h.live.Age(maxLive)
	for i := range sections {
		s := &sections[i]
		s.Name = fmt.Sprintf("paragraph %d of %d", i+1, len(sections))
		if len(earlier) == len(paragraphs) && earlier[i] != paragraphs[i] {
			h.live.Put(digest.Of(s.Name), true, 1)
		}
		changes, _ := h.live.Get(digest.Of(s.Name))
		s.Live = s.Live || changes
	}
	chat.paragraphs = paragraphs
	h.latest = paragraphs
}

// withReceipts gives each reply the receipt of the request that it answered.
func (c *nativeChat) withReceipts(msgs []history.Message, model wire.Model) []history.Message {
	kept := map[digest.Sum]string{}
	seen := map[digest.Sum]int{}
	newest := lastReply(msgs)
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
	}
	c.receipts = kept
	return msgs
}
