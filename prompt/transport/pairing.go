package transport

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// pair repairs the calls and results that do not match up. A call gets its result from
// wherever that is, or else a placeholder. A result with no call becomes quoted text.
func (p *repairer) pair(faults []fault) {
	unanswered := map[*block]bool{}
	var stray, late []*block
	strays := map[string][]*block{} // by pairKey
	for _, f := range faults {
		if !f.unpaired || f.block == nil {
			continue
		}
		p.notices = append(p.notices, noticeOfFault(f))
		switch b := f.block; {
		case f.problem == cacheread.SecondCall:
			p.badIDs[b.ID] = true
			unanswered[b] = true
		case f.problem == cacheread.NoResult:
			unanswered[b] = true
		case f.problem == cacheread.LateResult:
			late = append(late, b)
		default:
			p.removed[b] = true
			stray = append(stray, b)
			strays[p.pairKey(b)] = append(strays[p.pairKey(b)], b)
		}
	}
	for _, result := range late {
		p.moveUp(result)
	}
	moved := map[*block]bool{}
	for i := 0; i < len(p.messages); {
		end := p.endOfCalls(i)
		var results []insertion
		calls := slices.DeleteFunc(newReply(p.messages[i:end]).blocks, func(b *block) bool { return b.Kind != history.KindCall })
		for n, call := range calls {
			if !unanswered[call] {
				continue
			}
			own := strays[p.pairKey(call)]
			if k := slices.IndexFunc(own, func(b *block) bool { return b.At > call.At && !moved[b] && b.ID == call.ID }); k >= 0 {
				moved[own[k]] = true
				results = append(results, insertion{n, string(own[k].Value)})
			} else {
				results = append(results, insertion{n, p.placeholder(call)})
			}
		}
		p.addResults(end, results)
		i = max(end, i+1)
	}
	p.quote(slices.DeleteFunc(stray, func(b *block) bool { return moved[b] }))
}

// endOfCalls returns the index of the message before which the calls from message i on must be answered.
func (p *repairer) endOfCalls(i int) int {
	end := endOfReply(p.messages, i)
	for next := i + 1; next < end && p.resultsAreMessages(); next++ {
		if blocks := p.messages[next].blocks; len(blocks) == 0 || blocks[0].Kind != history.KindCall || blocks[0].Within.Member != "" {
			return next
		}
	}
	return end
}

// An insertion is the result of the nth call of a reply.
type insertion struct {
	n    int
	text string
}

// resultsAreMessages reports whether each result is an element of the list of messages.
func (s shape) resultsAreMessages() bool { return s.systemKey == "" }

// placeholder returns a result which says that the outcome of a call is unknown.
func (r *request) placeholder(call *block) string {
	result := wire.Block{Kind: history.KindResult, ID: call.ID, Name: call.Name, Text: words.UnknownResult, IsError: true}
	result.CallRaw = string(call.Value)
	if r.isGemini() && call.ID != "" {
		result.CallRaw = "" // which has the id sent
	}
	encoded := jsonx.Value(r.encode(history.RoleUser, result))
	if r.resultsAreMessages() {
		return string(encoded)
	}
	return string(encoded.Get(r.content).Index(0))
}

// resultsAt returns the results that stay, of those which open the turn at message i.
func (p *repairer) resultsAt(i int) (results []*block) {
	for _, m := range p.messages[i:] {
		for _, b := range m.blocks {
			if b.Kind != history.KindResult {
				return results
			}
			if !p.removed[b] {
				results = append(results, b)
			}
		}
		if m.Role != cacheread.RoleTool {
			break
		}
	}
	return results
}

// addResults puts results among those that open the turn at message i, in the order of their calls.
func (p *repairer) addResults(i int, results []insertion) {
	present := p.resultsAt(i)
	var texts []string
	for added, result := range results {
		switch before := result.n - added; {
		case len(present) == 0:
			texts = append(texts, result.text)
		case before < len(present):
			p.insert(present[before].At, result.text)
		default:
			p.insert(endOfSpan(present[len(present)-1].Span), result.text)
		}
	}
	switch list := strings.Join(texts, ","); {
	case list == "":
	case p.resultsAreMessages():
		p.addMessages(i, list)
	case i < len(p.messages) && p.messages[i].Role == history.RoleUser && !p.isGemini():
		p.add(p.messages[i].Span, p.content, true, list)
	default:
		p.addMessages(i, `{"role":"user","`+p.content+`":[`+list+"]}")
	}
}

// moveUp puts a result before the other content of its turn.
func (p *repairer) moveUp(result *block) {
	i := messageOf(result)
	for i > 0 && p.messages[i-1].Role == history.RoleUser {
		i--
	}
	if first := p.resultsAt(i); len(first) > 0 {
		p.insert(endOfSpan(first[len(first)-1].Span), string(result.Value))
	} else {
		p.add(p.messages[i].Span, p.content, true, string(result.Value))
	}
	p.removed[result] = true
}

// quote has the user's turn show the output of results, after the results that stay.
func (p *repairer) quote(results []*block) {
	end := 0 // of the run of results that is being read
	for _, result := range results {
		output := outputOf(result)
		var texts, media []string
		if !output.IsArray() {
			texts = append(texts, textIn(output))
		}
		for _, part := range output.Elements() {
			if text := firstOf(part, "text", "json"); text.Exists() {
				texts = append(texts, textIn(text))
			} else {
				media = append(media, string(part.Value))
			}
		}
		quoted := p.textBlock(jsonx.Quote(words.QuotedResult(strings.Join(texts, "\n"))))
		blocks := append([]string{quoted}, media...)

		i := messageOf(result)
		if !p.resultsAreMessages() && !p.isGemini() {
			p.add(p.messages[i].Span, p.content, false, strings.Join(blocks, ","))
			continue
		}
		end = max(end, i+1)
		for end < len(p.messages) && p.messages[end].Role == cacheread.RoleTool {
			end++
		}
		p.addUserBlocks(end, blocks...)
	}
}

// displace moves media that a result cannot hold to the end of its message.
func (p *repairer) displace(f fault) {
	n := slices.IndexFunc(f.within, isIndex)
	part := spanAt(f.block.Span, f.within[:n+1])
	for kind := range part.Fields() { // Bedrock's blocks have one member
		note, label := words.DisplacedMedia(kind, f.block.ID)
		p.replace(part, p.textBlock(jsonx.Quote(note)))
		p.add(p.messages[messageOf(f.block)].Span, p.content, false, p.textBlock(jsonx.Quote(label))+","+string(part.Value))
	}
}
