package receipt

// A Document is the number under which an entry is shown, and what the number stands for.
type Document struct {
	Number int    `json:"number"`
	Title  string `json:"title,omitempty"`
	Source string `json:"source,omitempty"`
}

// LastDocument returns the highest number of a document in entries, or 0.
func LastDocument(entries []Entry) int {
	last := 0
	for i := range entries {
		if d := entries[i].Document; d != nil {
			last = max(last, d.Number)
		}
	}
	return last
}
