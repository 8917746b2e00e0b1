package gemini

import (
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

const formatName = "gemini"

// format is the wire format as one model speaks it.
type format struct {
	// id is the id that the model was looked up with.
	id string
	// row decides the settings.
	row *google.Model
	// version decides how messages and tools are encoded. It is the version of
	// row, unless the conversation began under another table.
	version google.Version
	// today and released are the model's rows in each table.
	today, released *google.Model
	// renderOne says that the conversation has render version 1.
	renderOne bool
}

var _ interface {
	wire.Format
	wire.Streamer
	wire.Importer
	wire.Checker
	wire.ToolAdapter
	wire.Catalog
	wire.Versioner
} = format{}

var _ wire.DeltaQueue = (*accumulator)(nil)

func (format) Name() string { return formatName }

func (format) Model(id string) wire.Model { return Model(id) }

// Model returns the model with the given id, such as "gemini-3.5-flash", a
// dated preview, an alias that ends in "-latest", or a resource name that ends
// in such an id. A later generation gets the traits of the newest known
// generation, and any other unknown id gets cautious traits. For a tuned
// endpoint, look up the model behind it and then set the ID.
func Model(id string) wire.Model {
	today, released := google.Lookup(id), google.Released(id)
	return format{id: id, row: &today, version: today.Version, today: &today, released: &released}.model()
}

func (f format) Stock(render int) wire.Model {
	f = f.at(render)
	if f.renderOne {
		return f.releasedModel()
	}
	return f.model()
}

func (f format) Facts() string { return f.version.String() }

func (f format) Resume(model wire.Model, render int, facts string) wire.Model {
	f = f.at(render)
	if facts != "" {
		f.version = google.ParseVersion(facts)
	}
	model.Format = f
	return model
}

// at returns f with the table of a render version.
func (f format) at(render int) format {
	f.renderOne = render == 1
	f.row = f.today
	if f.renderOne {
		f.row = f.released
	}
	f.version = f.row.Version
	return f
}

func (f format) model() wire.Model {
	return wire.Model{
		ID:           f.id,
		Format:       f,
		Unknown:      f.row.Guessed,
		Window:       f.row.Window,
		MaxBodyBytes: 100_000_000,
		Traits: wire.Traits{
			TrailingThinking: true,
			Prefill:          f.version.Before(google.V36),
			Alternate:        f.version >= google.V35, // so that frames reach the results before them
			RepeatsRequest:   f.version >= google.V4,
			ErrorFlag:        true,
			MaxTools:         maxTools,
			RepeatedIDs:      true,
			ToolName:         toolName,
			Media:            mediaRules(f.version),
		},
		Cache: f.row.Cache(),
		Price: f.row.Price,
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
