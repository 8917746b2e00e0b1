package transport

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/wire"
)

// maxRequests bounds what is sent for one request of the host's.
const maxRequests = 3

// An attempt is one way to send the host's request.
type attempt struct {
	cures []cure
	// guess says that the refusal did not point at what was changed.
	guess bool

	// base is the request before any cure, adjusted has the adjustments, and final the repairs too.
	base, adjusted, final *request
	// body is final with the markers, and with any context that moves.
	body    string
	marked  bool
	renames renames
	repairs []wire.Notice

	reuse reuse
	// record adds the attempt to the table of prefixes.
	record func()
}

func (x *exchange) asWritten() *attempt {
	a := &attempt{final: x.host, body: x.host.text}
	a.reuse, a.record = x.prefixes.compare(x.host, x.conversation, x.started)
	return a
}

// firstAttempt has only the cures that the provider has confirmed for these bytes.
func (x *exchange) firstAttempt() (*attempt, error) {
	base, err := x.withMemory(false)
	if err != nil {
		return nil, err
	}
	return x.build(base, x.recall(base))
}

func (x *exchange) build(base *request, cures []cure) (a *attempt, err error) {
	a = &attempt{cures: cures, base: base, adjusted: base}
	if hasCure(cures, restoreNothing) {
		if a.adjusted, err = x.withMemory(true); err != nil {
			return nil, err
		}
	}
	body := a.adjusted.root.Value
	for _, adjustment := range adjustmentsIn(cures) {
		if next := adjustment.Apply(body); next != body {
			body = next
			a.repairs = append(a.repairs, noticeOfAdjustment(adjustment))
		}
	}
	if len(a.repairs) > 0 {
		if a.adjusted, err = base.withText(string(body)); err != nil {
			return nil, err
		}
	}
	a.final = a.adjusted
	chosen := map[cure]bool{}
	for _, c := range cures {
		if c.adjustment == nil && c.kind != addNoMarkers && c.kind != restoreNothing {
			chosen[c] = true
		}
	}
	if len(chosen) > 0 {
		anchors := x.anchorsOf(base)
		repaired, err := a.adjusted.repair(func(f fault) bool { return chosen[anchors.cureFor(f)] })
		if err != nil {
			return nil, err
		}
		a.final, a.renames, a.repairs = repaired.request, repaired.renames, append(a.repairs, repaired.notices...)
	}
	a.body = a.final.text
	a.reuse, a.record = x.prefixes.compare(a.final, x.conversation, x.started)
	if x.marks && !hasCure(cures, addNoMarkers) {
		a.body = a.final.withMarkers(a.reuse)
		a.marked = len(a.body) != len(a.final.text)
	}
	a.body, err = x.context.withMoving(a.final, a.body)
	return a, err
}

// send makes the first attempt, and further ones while the provider refuses them as invalid.
func (x *exchange) send(first *attempt) (*http.Response, error) {
	firstResp, err := x.post(first)
	if err != nil {
		x.report(first, 0, wire.Reply{}, err)
		return nil, err
	}
	tried := []*attempt{first}
	for why := x.refusalIn(first, firstResp); why != nil && len(tried) < maxRequests && x.ctx.Err() == nil; {
		next := x.nextAttempt(tried, why)
		if next == nil {
			break
		}
		tried = append(tried, next)
		resp, err := x.post(next)
		if err != nil {
			x.writeRecord(next, 0, wire.Usage{})
			break
		}
		if resp.StatusCode/100 == 2 {
			_ = firstResp.Body.Close() // it has been read
			x.writeRecord(first, firstResp.StatusCode, wire.Usage{})
			x.learn(next.cures)
			next.record()
			x.follow(next, resp)
			return resp, nil
		}
		earlier := why
		why = x.refusalIn(next, resp)
		_ = resp.Body.Close() // the host gets the first answer
		x.writeRecord(next, resp.StatusCode, wire.Usage{})
		// A new complaint confirms the cure of the last one. Thinking that was refused stays out in any case.
		newest := next.cures[len(next.cures)-1].adjustment
		if !next.guess && (why != nil && why.Message != earlier.Message || newest != nil && newest.Kind == refusal.DropThinking) {
			x.learn(next.cures)
		}
	}
	if firstResp.StatusCode/100 == 2 {
		first.record()
	}
	x.follow(first, firstResp)
	return firstResp, nil
}

// refusalIn returns why the provider found an attempt invalid, or nil if it did not. The body can be read again.
func (x *exchange) refusalIn(a *attempt, resp *http.Response) *wire.ProviderError {
	invalid := resp.StatusCode == http.StatusBadRequest || resp.StatusCode == http.StatusUnprocessableEntity
	if x.fixed || !invalid && (resp.StatusCode != http.StatusForbidden || !a.marked) {
		return nil
	}
	body, _ := readWhole(&resp.Body, resp.ContentLength) // the host meets any error
	why := &wire.ProviderError{Message: body, Status: resp.StatusCode}
	_, err := x.decode([]byte(body), resp.StatusCode, encodingOf(resp))
	errors.As(err, &why)
	if adjustment, _ := refusal.Read(why, jsonx.Value(a.body)); !invalid && adjustment.Kind != refusal.DropMarkers {
		return nil // Bedrock forbids markers on a model that has no cache
	}
	return why
}

// nextAttempt returns what to try after a refusal of the last attempt, or nil.
func (x *exchange) nextAttempt(tried []*attempt, why *wire.ProviderError) (next *attempt) {
	defer func() {
		if cause := recover(); cause != nil {
			x.logger.Warn("stet: the request cannot be repaired", "panic", cause)
			next = nil
		}
	}()
	last := tried[len(tried)-1]
	try := func(from *attempt, guess bool, more ...cure) *attempt {
		a, err := x.build(from.base, slices.Concat(from.cures, more))
		if err != nil || len(more) == 0 || slices.ContainsFunc(tried, func(old *attempt) bool { return old.body == a.body }) {
			return nil
		}
		a.guess = guess || from.guess
		return a
	}
	anchors := x.anchorsOf(last.base)
	adjustment, understood := refusal.Read(why, jsonx.Value(strings.Trim(last.body, "\ufeff \t\r\n")))
	switch {
	case understood && adjustment.Kind == refusal.DropMarkers && adjustment.Apply(last.final.root.Value) == last.final.root.Value:
		// The host's own markers are not at fault. Too many is a matter of this conversation only.
		if adjustment.Limit > 0 {
			return try(last, false, cure{anchor: anchors.conversation, kind: addNoMarkers})
		}
		return try(last, false, cure{anchor: anchors.model, kind: addNoMarkers})
	case understood && adjustment.Kind != refusal.Window:
		// It may be kept for long, and must not keep the body alive.
		for _, text := range []*string{&adjustment.Setting, &adjustment.Value, &adjustment.To, &adjustment.Tool, &adjustment.Media} {
			*text = strings.Clone(*text)
		}
		adjust := cure{anchor: anchors.ofAdjustment(adjustment), adjustment: &adjustment, turn: len(last.cures)}
		if adjustment.LimitsMarkers() { // ours must not take the place of the host's
			return try(last, false, cure{anchor: anchors.conversation, kind: addNoMarkers}, adjust)
		}
		return try(last, false, adjust)
	case why.PromptTooLong() || why.Retryable():
		return nil
	}

	// A provider names only the first fault of a kind. Once the rules have been right
	// twice, the last request is spent on all that they find.
	var all, named []cure
	faults, kinds := last.adjusted.faults(), map[string]bool{}
	for _, f := range faults {
		kinds[f.kind] = kinds[f.kind] || f.isNamedIn(why) && !slices.Contains(last.cures, anchors.cureFor(f))
	}
	for _, f := range faults {
		all = append(all, anchors.cureFor(f))
		if kinds[f.kind] {
			named = append(named, anchors.cureFor(f))
		}
	}
	if len(named) > 0 && len(tried) == maxRequests-1 && !last.guess && last.cures[len(last.cures)-1].adjustment == nil {
		named = all
	}
	if a := try(last, false, named...); a != nil {
		return a
	}
	if last.guess {
		last = tried[len(tried)-2]
	}
	guesses := [][]cure{{{anchor: anchors.conversation, kind: addNoMarkers}}, all, {{anchor: anchors.thread, kind: restoreNothing}}}
	if aboutThinking.MatchString(why.Message) {
		guesses = guesses[1:]
	}
	for _, more := range guesses {
		if a := try(last, true, more...); a != nil {
			return a
		}
	}
	return nil
}

var (
	wordOfError   = regexp.MustCompile(`[\w-]+`)
	aboutThinking = regexp.MustCompile(`(?i)thinking|reasoning|signature`)
)

// isNamedIn reports whether a refusal gives the place, the id or the name of what is at fault.
func (f fault) isNamedIn(why *wire.ProviderError) bool {
	const enough = 4 << 10 // some errors go on to quote the request
	text := why.Param + " " + why.Message[:min(len(why.Message), enough)]
	words := " " + strings.Join(wordOfError.FindAllString(text, -1), " ") + " "
	has := func(clue string) bool { return clue != "" && strings.Contains(words, " "+clue+" ") }
	if f.kind == sameRole {
		return has("alternate")
	}
	if index := slices.IndexFunc(f.steps, isIndex); index > 0 {
		return has(f.steps[index-1]+" "+f.steps[index]) || f.block != nil && has(f.block.ID)
	}
	return !isPromptMember(f.Path) && has(f.steps[len(f.steps)-1])
}
