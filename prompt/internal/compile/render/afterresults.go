package render

const (
	resultsReceived = "[Tool results received.]"
	joinedGap       = "\n\n"
)

// ResultsReceived is the reply that stands between tool results and a user's
// words, for a model that takes nothing else there.
func (Version) ResultsReceived() string { return resultsReceived }

// JoinedGap separates a result from a frame that is joined to it.
func (Version) JoinedGap() string { return joinedGap }
