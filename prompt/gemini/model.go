package gemini

import (
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

const formatName = "gemini"

// format is the wire format as one model speaks it.
type format struct {
	codec.Plain
	row *google.Model
}

var _ interface {
	wire.Format
	wire.Streamer
	wire.Importer
	wire.Checker
	wire.ToolAdapter
	wire.Catalog
	codec.Builtin
} = format{}

func (format) Name() string { return formatName }

func (format) Model(id string) wire.Model { return Model(id) }

// Model returns the model with the given id, such as "gemini-3.5-flash", a
// dated preview, an alias that ends in "-latest", or a resource name that ends
// in such an id. A later generation gets the traits of the newest known
// generation, and any other unknown id gets cautious traits. For a tuned
// endpoint, look up the model behind it and then set the ID.
func Model(id string) wire.Model {
	row := google.Lookup(id)
	return wire.Model{
		ID:           id,
		Format:       format{row: &row},
		Unknown:      row.Guessed,
		Window:       row.Window,
		MaxBodyBytes: 100_000_000,
		Traits: wire.Traits{
			TrailingThinking: true,
			Prefill:          row.Version.Before(google.V36),
			Alternate:        row.Version >= google.V35, // so that frames reach the results before them
			RepeatsRequest:   row.Version >= google.V4,
			ErrorFlag:        true,
			MaxTools:         maxTools,
			RepeatedIDs:      true,
			ToolName:         toolName,
			Media:            mediaRules(row.Version),
		},
		Cache: row.Cache(),
		Price: row.Price,
	}
}

const maxTools = 512

var toolName = wire.NameRule{Max: 128, Extra: "_.:-", LetterFirst: true}

func mediaRules(v google.Version) []wire.MediaRule {
	const maxPDFBytes = 50_000_000 / 3 * 4
	inResults := v >= google.V3
	rules := []wire.MediaRule{
		{Types: []string{"image/png", "image/jpeg", "image/webp"}, InResults: inResults, InReplies: true, MaxCount: 3000},
		{Types: []string{"application/pdf", "text/plain"}, InResults: inResults, MaxBytes: maxPDFBytes},
		{Types: []string{"image/jpg", "image/heic", "image/heif", "audio/*"}, InReplies: true},
		{Types: []string{"video/*", "text/*", "application/json"}},
	}
	if v >= google.V3 {
		rules = append(rules, wire.MediaRule{Types: []string{
			"image/gif", "image/avif", "application/rtf", "application/x-ipynb+json",
			"application/x-javascript", "application/x-typescript", "application/x-python-code",
		}})
	}
	for i := range rules {
		rules[i].Schemes = []string{"https", "gs"}
	}
	return rules
}
