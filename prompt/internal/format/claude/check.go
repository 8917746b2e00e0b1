package claude

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// MaxMarkers is the most cache markers in a request.
const MaxMarkers = 4

// A Checker has the rules that the Messages API and Converse share. A format walks a
// body in the order of the prompt, checks its own spelling, and passes on what it finds.
type Checker struct {
	codec.Findings
	// Request is the body so far, as far as any rule reads it.
	Request wire.Request
	Schemas Schemas
	// Partial says that the server holds the earlier messages.
	Partial bool

	declared map[string]bool
	// media has the count of each kind of media, and large the path of the first large image.
	media map[string]int
	large string

	markers     int
	shortMarker bool

	// turn is the newest run of messages of one role, and previous the run before it.
	turn, previous turn
	// message is the newest message, until its first block adds it to Request.
	message *wire.Message
	open    openCalls
}

type turn struct {
	path string
	role history.Role
	// last is the turn's last block, and endsInServerResult says that the server wrote it.
	last               wire.Block
	endsInServerResult bool
}

// NewChecker returns a Checker for one body.
func NewChecker(model *wire.Model, schemas Schemas) Checker {
	return Checker{Request: wire.Request{Model: model}, Schemas: schemas, declared: map[string]bool{}, media: map[string]int{}}
}

// Named checks the call id or the tool name under a key of v, and returns it.
func (c *Checker) Named(path string, v jsonx.Value, key string, rule wire.NameRule) string {
	name, remedy := v.Get(key).Str(), "use only letters, digits, underscores and hyphens"
	if rule.Max > 0 {
		remedy += fmt.Sprintf(", and at most %d", rule.Max)
	}
	if !rule.Allows(name) {
		c.Add(path+"."+key, remedy, "%s is missing or not valid: %.200q", key, name)
	}
	return name
}

// Unique checks that no earlier tool or document, as noun says, had the name.
func (c *Checker) Unique(path, noun, name string) {
	key := noun + " " + name
	if c.declared[key] && name != "" {
		c.Add(path+".name", "rename or remove one", "the %s name %q is used twice", noun, name)
	}
	c.declared[key] = true
}

// Text checks the string of a text block. Spaced allows it to be white space.
func (c *Checker) Text(path string, v jsonx.Value, spaced bool) {
	if text := v.Str(); text == "" || !spaced && strings.TrimSpace(text) == "" {
		c.Add(path, "remove the block", "the text is blank, missing or not a string")
	}
}

// Input checks the arguments of a call.
func (c *Checker) Input(path string, call jsonx.Value) {
	if !call.Get("input").IsObject() {
		c.Add(path+".input", "send an object, not its text; {} for no arguments", "input is missing or not an object")
	}
}

// Marker takes the next cache marker.
func (c *Checker) Marker(path string, marker jsonx.Value, wantType string) {
	if marker.Get("type").Str() != wantType {
		c.Add(path+".type", "send "+strconv.Quote(wantType), "the marker is not of a known type")
	}
	c.markers++
	if c.markers == MaxMarkers+1 {
		c.Add(path, "keep the one that ends the system prompt and the last few", "there are more than %d cache markers", MaxMarkers)
	}
	switch ttl := marker.Get("ttl").Str(); {
	case ttl == "", ttl == "5m":
		c.shortMarker = true
	case ttl != "1h":
		c.Add(path+".ttl", `use "5m" or "1h"`, "%q is not a cache lifetime", ttl)
	case c.shortMarker:
		c.Add(path, "put longer lifetimes first", "a cache marker of 1h comes after one of 5m")
	}
}

// Media holds the next image or document to the limits of a rule. Its data may be empty.
func (c *Checker) Media(path, noun, data string, rule wire.MediaRule) {
	c.media[noun]++
	if c.media[noun] == rule.MaxCount+1 {
		c.Add(path, "leave out old ones", "there are more than %d %ss", rule.MaxCount, noun)
	}
	if len(data) > rule.MaxBytes {
		c.Add(path, "shrink it", "the %s has %d bytes in base64; the limit is %d", noun, len(data), rule.MaxBytes)
	}
	switch pixels := codec.LongerSide(data); {
	case rule.MaxPixels > 0 && pixels > rule.MaxPixels:
		c.Add(path, "shrink it", "a side of the image has %d pixels; the limit is %d", pixels, rule.MaxPixels)
	case rule.LargePixels > 0 && pixels > rule.LargePixels:
		c.large = cmp.Or(c.large, path)
	}
	if c.large != "" && c.media[noun] > rule.MaxWithLarge {
		c.Add(c.large, "shrink it, or send fewer images", "with over %d images, a side may have %d pixels", rule.MaxWithLarge, rule.LargePixels)
		c.large = ""
	}
}

// Messages checks that there are some.
func (c *Checker) Messages(messages jsonx.Value) {
	if !messages.IsArray() || messages.Len() == 0 {
		c.Add("messages", "send at least one user message", "messages is missing, empty or not an array")
	}
}

// Message starts the next message, and reports whether its role is known.
// TakesSystem says that the model may take system messages whatever its traits are.
func (c *Checker) Message(path string, m wire.Message, takesSystem bool) bool {
	if !IsRole(m.Role) {
		c.Add(path+".role", "use user or assistant; tool results go in a user message", "the role is missing or unknown")
		return false
	}
	if m.Role == history.RoleSystem && !takesSystem && c.Request.Model.Traits.SystemMessages == wire.Nowhere {
		c.Add(path+".role", "use the top-level system field, or a user message", "this model takes no system message in a conversation")
	}
	c.message = &m
	if m.Role == c.turn.role {
		return true
	}
	switch before := c.turn; {
	case m.Role == history.RoleSystem && before.role == "":
		c.Add(path, "move it to the top-level system field", "a system message is first")
	case m.Role == history.RoleSystem && before.role == history.RoleAssistant && !before.endsInServerResult:
		c.Add(path, "move it after the next user message", "a system message follows an assistant message")
	case m.Role == history.RoleUser && before.role == history.RoleSystem && (c.previous.role == history.RoleUser || c.previous.endsInServerResult):
		c.Add(before.path, "move it after that user message", "a system message is followed by a user message")
	}
	c.previous, c.turn = c.turn, turn{path: path, role: m.Role}
	return true
}

// Role returns that of the newest message.
func (c *Checker) Role() history.Role { return c.turn.role }

// MayHold checks that the newest message has the one role that takes a kind of block, if there is one.
func (c *Checker) MayHold(path, kind string, only history.Role) bool {
	if only == "" || only == c.turn.role {
		return true
	}
	c.Add(path, "move it to a message of role "+string(only), "a message of role %s cannot hold a block of type %s", c.turn.role, kind)
	return false
}

// Block checks the place of the next block of the newest message.
func (c *Checker) Block(path string, b wire.Block, part Part) {
	switch {
	case !c.open.follow(part, 0) && !c.Partial:
		c.Add(path, "send the reply back whole", "the server's result for %q has no call before it", part.ID)
	case c.turn.role == history.RoleUser && b.Kind != history.KindResult && len(c.open) > 0:
		c.Add(path, "send only tool results until the server has answered it, or remove that call",
			"there is new content while a server tool call is unresolved")
		c.open = nil
	}
	if part.Kind == ToolChange && c.previous.endsInServerResult {
		c.Add(c.turn.path, "let the turn finish first", "tools change directly after a paused turn")
	}
	c.turn.last, c.turn.endsInServerResult = b, part.Kind == ServerResult
	if c.message != nil {
		c.Request.Messages = append(c.Request.Messages, *c.message)
		c.message = nil
	}
	newest := &c.Request.Messages[len(c.Request.Messages)-1]
	newest.Blocks = append(newest.Blocks, b)
}

// End checks that the model would go on from the last message. Prefill says that it
// continues its own words, and trimmed that those must not end in white space.
func (c *Checker) End(prefill, trimmed bool) {
	switch t := c.turn; {
	case t.role != history.RoleAssistant:
	case t.last.Kind == history.KindThinking:
		c.Add(t.path, "remove that block, or add a user message", "the last message ends in thinking")
	case !prefill && !t.endsInServerResult && len(c.open) == 0:
		c.Add(t.path, "end with a user message", "this model does not continue a trailing assistant message")
	case trimmed && t.last.Kind == history.KindText && strings.TrimRight(t.last.Text, " \t\r\n") != t.last.Text:
		c.Add(t.path+".content", "trim it", "the trailing assistant message ends in whitespace")
	}
}

// HasWords reports whether a list of blocks has text other than white space.
func HasWords(content jsonx.Value) bool {
	for _, block := range content.Items() {
		if strings.TrimSpace(block.Get("text").Str()) != "" {
			return true
		}
	}
	return false
}
