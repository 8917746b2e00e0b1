package claude

import (
	"slices"
	"strings"
)

const newestRender = 2

// pinned lists the features whose absence changes how messages and tools are
// encoded. Receipts store the words, so they never change. Encoders must ask
// for these features with [Model.Lacks], since only absence is stored.
var pinned = []struct {
	word    string
	feature Feature
}{
	{"no-xhigh", EffortXHigh},
	{"no-max", EffortMax},
	{"no-strict", Strict},
	{"pre-4.5", Modern},
}

// At returns m as the table of a render version has it.
func (m Model) At(render int) Model {
	if render == 1 {
		return released(m.key).model(m.key, render)
	}
	return current(m.key)
}

// Facts returns what the encoding of messages and tools reads from m, as words
// with spaces between them. A format may add words of its own.
func (m Model) Facts() string {
	var words []string
	for _, p := range pinned {
		if m.Lacks(p.feature) {
			words = append(words, p.word)
		}
	}
	return strings.Join(words, " ")
}

// Resume returns m for a conversation that began at a render version with the
// given facts. Its messages and tools are encoded as they were then. Settings
// that the model is now known to refuse are still repaired.
func (m Model) Resume(render int, facts string) Model {
	today := current(m.key)
	if render == 1 {
		return m.At(render).withRefusals(today)
	}
	words := strings.Fields(facts)
	for _, p := range pinned {
		today.lacks &^= p.feature
		if slices.Contains(words, p.word) {
			today.lacks |= p.feature
		}
	}
	return today
}

// withRefusals adds to a released row the settings that today's row refuses.
func (m Model) withRefusals(today Model) Model {
	const (
		refusals = AlwaysThinks | CapsEffort | OneSampler | NoSampling | NoForcedTools | SteadyEffort
		// The released table did not record these.
		unrecorded = ThinksByDefault | MediumByDefault | SmallTokens | EffortOnBedrock
		modes      = Budget | Adaptive | BetweenTools | Effort
	)
	if !today.Listed {
		return m
	}
	learned := refusals | unrecorded
	if !m.Known() {
		learned |= modes
	}
	m.has |= today.has & learned
	m.lacks = (m.lacks | today.lacks&learned) &^ m.has
	return m
}
