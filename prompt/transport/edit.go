package transport

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// An editor collects changes to a request, and keeps all its other bytes. Every
// change is made of whole values or members, so the editor can supply the commas.
// Insertions at one place keep their order.
type editor struct {
	*request
	messages []message
	splices  []splice
	// lists has the members that must become lists to take what is added.
	lists []*newList
	// listAt finds them by their object's offset and their key.
	listAt map[memberPlace]*newList
	// added has the members that have been inserted, so that none is written twice.
	added map[memberPlace]bool
	// grown has the offsets of the objects whose lists gain items.
	grown map[int]bool
}

// A splice replaces the bytes from start up to end.
type splice struct {
	start, end int
	text       string
}

type memberPlace struct {
	object int
	key    string
}

// A newList takes the place of a member that is a string, is null or is missing.
type newList struct {
	object jsonx.Span
	key    string
	// front and back are the items before and after the old value.
	front, back []string
}

func (r *request) edit() *editor {
	return &editor{request: r, messages: r.messages(), listAt: map[memberPlace]*newList{}, grown: map[int]bool{}}
}

func endOfSpan(s jsonx.Span) int { return s.At + len(s.Value) }

func (e *editor) insert(at int, text string) { e.splices = append(e.splices, splice{at, at, text}) }

// replace puts text for a value. Empty text removes an element.
func (e *editor) replace(old jsonx.Span, text string) {
	if old.Value != "" {
		e.splices = append(e.splices, splice{old.At, endOfSpan(old), text})
	}
}

// set gives an object's member a value, or removes the member if the value is empty.
func (e *editor) set(object jsonx.Span, key string, value jsonx.Value) {
	start := object.At + len("{")
	for name, member := range object.Fields() {
		switch {
		case name != key:
			start = endOfSpan(member)
			continue
		case value == "":
			start += strings.IndexByte(e.text[start:], '"')
			e.splices = append(e.splices, splice{start, endOfSpan(member), ""})
		default:
			e.replace(member, string(value))
		}
		return
	}
	at := endOfSpan(object) - len("}")
	if value != "" && object.IsObject() && !e.added[memberPlace{at, key}] {
		if e.added == nil {
			e.added = map[memberPlace]bool{}
		}
		e.added[memberPlace{at, key}] = true
		e.insert(at, string(jsonx.Quote(key)+":"+value))
	}
}

// add puts items first or last in an object's list.
func (e *editor) add(object jsonx.Span, key string, first bool, items string) {
	e.grown[object.At] = true
	old := object.Field(key)
	switch {
	case old.IsArray() && first:
		e.insert(old.At+len("["), items)
		return
	case old.IsArray():
		e.insert(endOfSpan(old)-len("]"), items)
		return
	}
	list := e.listAt[memberPlace{object.At, key}]
	if list == nil {
		list = &newList{object: object, key: key}
		e.listAt[memberPlace{object.At, key}] = list
		e.lists = append(e.lists, list)
	}
	if first {
		list.front = append(list.front, items)
	} else {
		list.back = append(list.back, items)
	}
}

// addMessages inserts elements before message i, or after the last if there is no such message.
func (e *editor) addMessages(i int, elements string) {
	switch list := e.outline.List; {
	case !list.IsArray():
		e.add(e.root.Span, e.list, i < len(e.messages), elements)
	case i < len(e.messages):
		e.insert(e.messages[i].At, elements)
	default:
		e.insert(endOfSpan(list)-len("]"), elements)
	}
}

// addUserBlocks has the user say blocks between the messages i-1 and i.
func (e *editor) addUserBlocks(i int, blocks ...string) {
	takes := func(i int) bool {
		return e.model.Traits.Alternate && i >= 0 && i < len(e.messages) && e.messages[i].Role == history.RoleUser &&
			e.outline.List.IsArray() && (!e.isGemini() || !e.messages[i].opensWithResult())
	}
	list := strings.Join(blocks, ",")
	switch text := jsonx.Value(list).Get("text"); {
	case takes(i - 1):
		e.add(e.messages[i-1].Span, e.content, false, list)
	case takes(i):
		e.add(e.messages[i].Span, e.content, true, list)
	case e.textType != "" && len(blocks) == 1 && text != "": // every compatible server takes a string
		e.addMessages(i, `{"role":"user","content":`+string(text)+"}")
	default:
		e.addMessages(i, `{"role":"user","`+e.content+`":[`+list+"]}")
	}
}

// extend adds text to the end of a string.
func (e *editor) extend(literal jsonx.Span, text string) {
	e.replace(literal, string(literal.Value[:len(literal.Value)-1]+jsonx.Quote(words.JoinedGap + text)[1:]))
}

// joinResult adds text to the output of a result, and reports whether that can take it.
func (e *editor) joinResult(result *block, text string) bool {
	const key = "application_context"
	switch output := outputOf(result); {
	case output.IsString():
		e.extend(output, text)
	case output.IsArray():
		e.insert(endOfSpan(output)-len("]"), e.textBlock(jsonx.Quote(text)))
	case output.IsObject() && output.Get(key) == "":
		e.set(output, key, jsonx.Quote(text))
	default:
		return false
	}
	return true
}

// addBlocks lays out text and media of the application's in the user's turn, between the messages i-1 and i.
func (e *editor) addBlocks(i int, blocks []wire.Block) {
	var texts, list []string
	for _, b := range blocks {
		if b.Kind != history.KindMedia {
			texts = append(texts, b.Text)
			continue
		}
		list = append(list, string(jsonx.Value(e.encode(history.RoleUser, b)).Get(e.content).Index(0)))
	}
	text := strings.Join(texts, words.JoinedGap)
	if result := e.resultToJoin(i); text != "" && (result == nil || !e.joinResult(result, text)) {
		list = slices.Insert(list, 0, e.textBlock(jsonx.Quote(text)))
	}
	if len(list) > 0 {
		e.addUserBlocks(i, list...)
	}
}

// resultToJoin returns the result that ends message i-1, if text after it would be refused
// or would end the tool loop.
func (e *editor) resultToJoin(i int) *block {
	traits := e.model.Traits
	// A tool that the provider runs may be waiting for the results.
	serverWaits := i > 1 && slices.ContainsFunc(e.messages[i-2].blocks, func(b *block) bool { return b.Kind == "" })
	if i == 0 || traits.AfterResults == wire.TextFollows && (!e.isGemini() || !traits.Alternate) && !serverWaits {
		return nil
	}
	if blocks := e.messages[i-1].blocks; len(blocks) > 0 && blocks[len(blocks)-1].Kind == history.KindResult {
		return blocks[len(blocks)-1]
	}
	return nil
}

// done returns the body with the changes made. Of two that overlap, the first stands.
func (e *editor) done() string {
	for _, list := range e.lists {
		e.finish(list)
	}
	if len(e.splices) == 0 {
		return e.text
	}
	slices.SortStableFunc(e.splices, func(a, b splice) int {
		return cmp.Or(a.start-b.start, min(a.end-a.start, 1)-min(b.end-b.start, 1)) // insertions first
	})
	var out joiner
	size := len(e.text)
	for _, s := range e.splices {
		size += max(len(s.text)+len(",")-(s.end-s.start), 0)
	}
	out.Grow(size)
	done := 0
	for _, s := range e.splices {
		if s.start >= done {
			out.add(e.text[done:s.start])
			out.add(s.text)
			done = s.end
		}
	}
	out.add(e.text[done:])
	return out.String() + out.held
}

// finish writes a new list around the old value, which other changes may still edit.
func (e *editor) finish(list *newList) {
	old, opening, closing := list.object.Field(list.key), "", ""
	switch {
	case !old.Exists() || old.Value == `""`:
		e.set(list.object, list.key, jsonx.Value("["+strings.Join(slices.Concat(list.front, list.back), ",")+"]"))
		return
	case old.IsString() && list.key == e.list:
		opening, closing = `{"role":"user","content":`, "}"
	case old.IsString():
		opening, closing = strings.TrimSuffix(e.textBlock(""), "}"), "}"
	}
	e.insert(old.At, "["+strings.Join(append(list.front, opening), ","))
	e.insert(endOfSpan(old), strings.Join(slices.Insert(list.back, 0, closing), ",")+"]")
}

// A joiner puts the pieces of a JSON text together, with a comma more or less where a seam needs it.
type joiner struct {
	strings.Builder
	// last is the last byte written. held is the white space after it, with any comma.
	last byte
	held string
}

func (j *joiner) add(piece string) {
	const between = ", \t\r\n"
	rest := strings.TrimLeft(piece, between)
	j.held += piece[:len(piece)-len(rest)]
	if rest == "" {
		return
	}
	extra := strings.Count(j.held, ",")
	if j.last != 0 && !strings.ContainsRune("[{:", rune(j.last)) && rest[0] != ']' && rest[0] != '}' {
		extra--
	}
	if extra < 0 {
		j.held += ","
	}
	values := strings.TrimRight(rest, between)
	j.WriteString(strings.Replace(j.held, ",", "", max(extra, 0)))
	j.WriteString(values)
	j.last, j.held = values[len(values)-1], rest[len(values):]
}

// spanAt follows the steps of a path.
func spanAt(v jsonx.Span, steps []string) jsonx.Span {
	for _, step := range steps {
		next := v.Field(step)
		for i, element := range v.Elements() {
			if strconv.Itoa(i) == step {
				next = element
				break
			}
		}
		v = next
	}
	return v
}

// adopt makes the part of own that is at a path the same as that of fixed, with the fewest edits.
func (e *editor) adopt(own jsonx.Span, fixed jsonx.Value, steps []string) {
	switch {
	case own.IsArray() && fixed.IsArray() && own.Len() == fixed.Len():
		for i, item := range own.Elements() {
			if len(steps) == 0 || steps[0] == strconv.Itoa(i) {
				e.adopt(item, fixed.Index(i), steps[min(len(steps), 1):])
			}
		}
	case !own.IsObject() || !fixed.IsObject():
		if (len(steps) == 0 || !own.IsArray()) && !jsonx.Equal(own.Value, fixed) {
			e.replace(own, string(fixed))
		}
	default:
		if own.Get("type") != fixed.Get("type") && fixed.Get("type") != "" || len(steps) > 1 && fixed.Get("text") != "" {
			steps = nil // it has become another kind of thing
		}
		e.adoptMembers(own, fixed, steps)
	}
}

func (e *editor) adoptMembers(own jsonx.Span, fixed jsonx.Value, steps []string) {
	atFault := func(key string) bool { return !cacheread.IsMarker(key) && (len(steps) == 0 || steps[0] == key) }
	var removed jsonx.Value
	for key, member := range own.Fields() {
		switch other := fixed.Get(key); {
		case !atFault(key):
		case other == "":
			removed = member.Value
			e.set(own, key, "")
		default:
			e.adopt(member, other, steps[min(len(steps), 1):])
		}
	}
	for key, member := range fixed.Members() {
		// A member may have been given another name.
		renamed := member == removed || removed.IsObject() && slices.Contains(schemaKeys, key)
		if own.Get(key) == "" && (atFault(key) || renamed) {
			e.set(own, key, member)
		}
	}
}
