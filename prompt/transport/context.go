package transport

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// The compiler works out what context the model has yet to see, but it must not touch
// the host's bytes. So it compiles a skeleton: a conversation of stand-ins that carry the
// stored receipts, with a Live section for each stamped line. What it adds to each turn
// of the skeleton is then inserted at the same place in the host's request.

// A compiledContext is what the compiler added to a skeleton.
type compiledContext struct {
	compiled *prompt.Request
	// asked says that modules were asked.
	asked bool
	lines []stampedLine
	// shown has the text of each line in the system prompt, by its name.
	shown map[string]string
	// system has what modules add to the system prompt.
	system []wire.Block
	turns  []addition
	// moving and early have the blocks for this request only, after and before the newest message.
	moving, early []wire.Block

	// key tells real frames from imitations, which are the host's text and so are not escaped.
	key string
}

// An addition is what goes before the host's message at, or at the end if that is negative.
type addition struct {
	at           int
	user, system []wire.Block
}

// standIn is every reply of a skeleton. It makes a call, so that a tool loop can go on.
var standIn = history.Call("step", "step", "{}")

// compileContext returns nil if the conversation has no context. Unless kept, the
// next request will know nothing of this one.
func (x *exchange) compileContext(modules *inject.Registry, kept bool) (*compiledContext, error) {
	t := x.thread
	skeleton, places := t.skeleton()
	if modules == nil && len(t.system.lines) == 0 && len(places) == 0 {
		return nil, nil
	}
	model := x.host.model
	model.Cache, model.Window = wire.CacheRules{}, 0
	model.Traits = wire.Traits{SystemMessages: model.Traits.SystemMessages, Media: model.Traits.Media, RepeatedIDs: true}
	c, err := prompt.New(model)
	if err != nil {
		return nil, err
	}
	in := prompt.Input{History: skeleton}
	for _, line := range t.system.lines {
		in.System = append(in.System, system.Section{Name: line.name, Text: escape.Trust(line.text), Live: true, Apart: true})
	}
	if modules != nil {
		if in.Context, err = x.gather(modules); err != nil {
			return nil, err
		}
	}
	for {
		compiled, err := c.Compile(in)
		if err != nil {
			return nil, err
		}
		out := &compiledContext{compiled: compiled, asked: modules != nil, lines: t.system.lines, key: t.key.Hex()[:8]}
		// Once the appended lines outweigh the prompt, they cost more than the break that they spare.
		const harmless = 8 << 10
		if appended := out.read(places); appended > max(len(x.host.text), harmless) && !in.Rebase {
			in.Rebase = true
			continue
		}
		if !kept {
			out.forOneRequest(x.host)
		}
		out.explain(x.host)
		return out, nil
	}
}

// skeleton returns the history to compile, and the host's place for each of its replies.
func (t *thread) skeleton() (msgs []history.Message, places []int) {
	addInput := func(userSpoke bool) {
		m := history.User()
		if len(msgs) > 0 {
			m.Blocks = append(m.Blocks, history.Result(standIn.ID, "done"))
		}
		if userSpoke || len(msgs) == 0 {
			m.Blocks = append(m.Blocks, history.Text("words"))
		}
		msgs = append(msgs, m)
	}
	var ledger *replay.Ledger
	for _, p := range t.found {
		var r receipt.Receipt
		if r.Decode(p.receipt) != nil {
			continue
		}
		addInput(p.userSpoke)
		if ledger == nil {
			ledger = replay.New("", r.Sums.Lane, replay.Folds{})
		}
		// The thread vouches for the receipt. So it is linked anew if an earlier one
		// is lost, or if it was made for a whole conversation, as in an old record.
		if ledger.Read(msgs) == nil && r.Sums.History != ledger.History(len(msgs)) {
			r.Seen, r.Sums.History, r.Sums.Last = len(msgs), ledger.History(len(msgs)), ledger.Last()
			p.receipt = r.String()
		}
		msgs = append(msgs, history.Message{Role: history.RoleAssistant, Blocks: []history.Block{standIn}, Receipt: p.receipt})
		places = append(places, p.start)
	}
	addInput(t.userSpoke)
	return msgs, places
}

// receipt returns that of the reply to this request, or "" if later requests can do without it.
func (c *compiledContext) receipt() string {
	if c == nil {
		return ""
	}
	text := c.compiled.AcceptReply(wire.Reply{Message: history.Assistant(standIn)}).Message.Receipt
	var r receipt.Receipt
	if !c.asked && r.Decode(text) == nil && !r.HasBase() && len(r.Entries) == 0 {
		return ""
	}
	return text
}

// inModule marks the context of a module, whose own requests to a model get no context.
type inModule struct{}

// required returns the modules without whose text no request may leave, or nil.
func (t *Transport) required(ctx context.Context) *inject.Registry {
	if t.Modules == nil || t.ObserveOnly || ctx.Value(inModule{}) != nil {
		return nil
	}
	return t.Modules.OnlyRequired()
}

// gather asks the modules about the host's real conversation.
func (x *exchange) gather(modules *inject.Registry) ([]inject.Result, error) {
	c, err := prompt.New(x.host.model)
	if err != nil {
		return nil, err
	}
	conv, _ := x.host.format.Import([]byte(x.host.text)) // modules may be told nothing of the past
	turn := c.Turn(x.conversation, prompt.Input{History: conv.History, Tools: conv.Tools})
	turn.ID = rand.Text()
	if x.thread.userSpoke && turn.Past.InToolLoop { // no receipt has what was said once for this turn
		turn.Past.InToolLoop = false
		turn.UserText = turn.Past.UserText
	}
	results, err := modules.Gather(context.WithValue(WithConversation(x.ctx, ""), inModule{}, true), turn)
	for i := range results {
		if x.host.model.Traits.BindsThinking {
			keepInPlace(&results[i])
		}
	}
	return results, err
}

// keepInPlace makes a module's per-request text persistent. Text that went away would
// void the thinking that saw it, and the host keeps that thinking.
func keepInPlace(result *inject.Result) {
	for i := range result.Injections {
		if in := &result.Injections[i]; in.Moves() {
			in.Position, in.PlacedEachCompile = inject.AfterUser, false
			result.Revoked = slices.DeleteFunc(result.Revoked, func(p inject.Position) bool { return p == inject.AfterUser })
		}
	}
}

// read sorts the blocks that the compiler added, and returns the size of the appended lines.
func (c *compiledContext) read(places []int) (appended int) {
	c.shown = map[string]string{}
	for _, b := range c.compiled.System() {
		if name, isSection := strings.CutPrefix(b.Source, "section:"); isSection {
			c.shown[name] = b.Text
		} else if strings.HasPrefix(b.Source, "module:") {
			b.Text = strings.TrimLeft(b.Text, "\n")
			c.system = append(c.system, b)
		}
	}
	for _, at := range append(places, -1) {
		c.turns = append(c.turns, addition{at: at})
	}
	turn := 0
	for _, m := range c.compiled.Messages() {
		if m.Role == history.RoleAssistant {
			turn = min(turn+1, len(places))
		}
		for _, b := range m.Blocks {
			name, isSection := strings.CutPrefix(b.Source, "section:")
			isLine := isSection && name != receipt.GuideSection && name != receipt.TagsSection // see explain
			switch a := &c.turns[turn]; {
			case b.Source == "user": // what moves and came before it is to go before the host's words
				c.early, c.moving = append(c.early, c.moving...), nil
			case !isLine && !strings.HasPrefix(b.Source, "module:"):
			case b.Moving:
				c.moving = append(c.moving, b)
			case m.Role == history.RoleSystem:
				a.system = append(a.system, b)
			default:
				a.user = append(a.user, b)
			}
			if isLine {
				appended += len(b.Text)
			}
		}
	}
	return appended
}

// forOneRequest places context that no later request will find at the end of this one.
func (c *compiledContext) forOneRequest(host *request) {
	a := &c.turns[0]
	if first := slices.IndexFunc(host.messages(), func(m message) bool { return m.isReply() }); host.model.Traits.BindsThinking {
		a.at = first // where it stays, and so keeps the thinking after it valid
		return
	}
	c.moving, a.user = append(a.user, c.moving...), nil
}

// explain puts the key on every frame, and the guide before the first. Only a
// system prompt that has frames gains the guide, since any change to one breaks the cache.
func (c *compiledContext) explain(host *request) {
	lists := []*[]wire.Block{&c.system}
	for i := range c.turns {
		lists = append(lists, &c.turns[i].user, &c.turns[i].system)
	}
	guide, explained := system.Guide().Text.String()+"\n\n"+words.FrameKey(c.key), words.Tags()
	for _, list := range append(lists, &c.early, &c.moving) {
		var lead []wire.Block
		if len(*list) > 0 && guide != "" {
			lead, guide = append(lead, textOnly(guide)), ""
		}
		for i := range *list {
			b := &(*list)[i]
			tag := words.FrameTag(b.Text)
			if tag == "" {
				continue
			}
			b.Text = strings.Replace(b.Text, ">\n", ` key="`+c.key+"\">\n", 1)
			if !slices.Contains(explained, tag) {
				lead, explained = append(lead, textOnly(words.FurtherTags([]escape.Tag{tag}))), append(explained, tag)
			}
		}
		*list = append(lead, *list...)
	}
}

// layOut inserts all context that later requests will have too.
func (c *compiledContext) layOut(e *editor) {
	e.showLines(c.lines, c.shown)
	if len(c.system) > 0 {
		e.addToSystemPrompt(joinTexts(c.system))
	}
	for _, a := range c.turns {
		at := a.at
		if at < 0 {
			at = e.endOfInput()
		}
		e.addBlocks(e.beforeInstructions(at), a.user)
		if len(a.system) > 0 {
			e.addMessages(at, e.encode(history.RoleSystem, textOnly(joinTexts(a.system))))
		}
	}
}

// withMoving returns a marked body with the context for this request only, which no marker may follow.
func (c *compiledContext) withMoving(r *request, body string) (string, error) {
	if c == nil || len(c.moving)+len(c.early) == 0 {
		return body, nil
	}
	r, err := r.withText(body)
	if err != nil {
		return "", err
	}
	e := r.edit()
	end := e.endOfInput()
	moving := slices.Concat(c.early, c.moving)
	if newest := e.beforeInstructions(end) - 1; newest >= 0 && e.messages[newest].Role == history.RoleUser && !e.messages[newest].opensWithResult() {
		e.addBlocks(newest, c.early)
		moving = c.moving
	}
	if r.model.Traits.SystemMessages == wire.BeforeReply {
		end = e.beforeInstructions(end)
	}
	e.addBlocks(end, moving)
	return e.done(), nil
}

func joinTexts(blocks []wire.Block) string {
	var texts []string
	for _, b := range blocks {
		texts = append(texts, b.Text)
	}
	return strings.Join(texts, "\n\n")
}

// endOfInput returns the index after the last message that is not the model's.
func (e *editor) endOfInput() int {
	end := len(e.messages)
	for end > 0 && e.messages[end-1].isReply() {
		end--
	}
	return end
}

// beforeInstructions moves an index before the system messages that lead up to it,
// since some models take those only directly before a reply.
func (e *editor) beforeInstructions(at int) int {
	for i := at; i > 0; i-- {
		if !e.messages[i-1].isSystem() {
			return i
		}
	}
	return at
}

// addToSystemPrompt adds a block to the end of the system prompt, which it makes if there is none.
func (e *editor) addToSystemPrompt(text string) {
	added := e.textBlock(jsonx.Quote(text))
	gemini := firstOf(e.root.Span, e.systemKey, "system_instruction")
	leading := slices.IndexFunc(e.messages, func(m message) bool { return !m.isSystem() })
	switch {
	case e.isGemini() && gemini.IsObject():
		e.add(gemini, e.content, false, added)
	case e.isGemini():
		e.set(e.root.Span, e.systemKey, jsonx.Value(`{"parts":[`+added+"]}"))
	case e.systemKey != "":
		e.add(e.root.Span, e.systemKey, false, added)
	case leading > 0 && e.messages[leading-1].Get(e.content).Exists(): // some chat templates take only one system message
		e.add(e.messages[leading-1].Span, e.content, false, added)
	default:
		e.addMessages(max(leading, 0), e.encode(history.RoleSystem, textOnly(text)))
	}
}
