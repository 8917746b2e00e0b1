package transport

import (
	"math"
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
	var stray []*block
	strays := map[string][]*block{} // by pairKey
	late := map[int][]insertion{}   // by the first message of their turn
	for _, f := range faults {
		if !f.unpaired || f.block == nil {
			continue
		}
		p.notices = append(p.notices, noticeOfFault(f))
		switch b := f.block; f.problem {
		case cacheread.SecondCall:
			p.badIDs[b.ID] = true
			unanswered[b] = true
		case cacheread.NoResult:
			unanswered[b] = true
		case cacheread.LateResult:
			p.removed[b] = true
			turn := messageOf(b)
			for turn > 0 && p.messages[turn-1].Role == history.RoleUser {
				turn--
			}
			late[turn] = append(late[turn], insertion{math.MaxInt, string(b.Value)})
		default:
			p.removed[b] = true
			stray = append(stray, b)
			strays[p.pairKey(b)] = append(strays[p.pairKey(b)], b)
		}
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
		if end > i {
			p.addResults(end, append(results, late[end]...))
		}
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

// addResults puts results among those that open the turn at message i, in the order of their calls.
func (p *repairer) addResults(i int, results []insertion) {
	present := slices.DeleteFunc(resultsIn(p.messages[i:]), func(b *block) bool { return p.removed[b] })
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
