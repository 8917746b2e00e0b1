package prompt_test

import (
	"encoding/json"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// stored returns msgs after a trip through storage.
func stored(msgs []history.Message) (out []history.Message) {
	if err := json.Unmarshal(must(json.Marshal(msgs)), &out); err != nil {
		panic(err)
	}
	return out
}

func blockTexts(blocks []wire.Block) (texts []string) {
	for _, b := range blocks {
		texts = append(texts, b.Text)
	}
	return texts
}
