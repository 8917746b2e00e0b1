package gemini

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

var _ wire.OutputAdapter = format{}

var (
	mimeTypePath      = []string{"generationConfig", "responseMimeType"}
	outputPath        = []string{"generationConfig", "responseJsonSchema"}
	openAPIOutputPath = []string{"generationConfig", "responseSchema"}
)

const jsonType = "application/json"

func (f format) AdaptOutput(_ *wire.Model, p wire.Params, tools []history.Tool) wire.Output {
	if len(tools) > 0 && f.row.Version.Before(google.V3) {
		return wire.Output{Unsupported: "this model takes no schema for a reply together with tools"}
	}
	// The fields are merged with the host's, so they follow the host's name for
	// generationConfig.
	extra := jsonx.Value(p.Extra)
	fields := jsonx.Value("").With(jsonx.Quote(jsonType), keysIn(extra, mimeTypePath...)...)
	if f.row.Version.Before(google.V25) {
		return wire.Output{Fields: string(fields), Unsupported: "this model takes no JSON Schema for a reply"}
	}
	fitted, notices, unfit := schema.Gemini.Output(jsonx.Value(p.Output))
	if unfit == "" {
		fields = fields.With(fitted, keysIn(extra, outputPath...)...)
	}
	return wire.Output{Fields: string(fields), Unsupported: unfit, Notices: notices}
}

// outputOf returns the schema that a body asks the reply to fit, or "".
func outputOf(body jsonx.Value) string {
	if get(body, mimeTypePath...).Str() != jsonType {
		return ""
	}
	if s := get(body, outputPath...); s.Exists() {
		return schema.Imported(s)
	}
	var w jsonx.Writer
	writeSchema(&w, get(body, openAPIOutputPath...))
	return schema.Imported(w.Value())
}

func (c *checker) output() {
	mimeType := get(c.body, mimeTypePath...).Str()
	if mimeType == jsonType && c.row.Version.Before(google.V3) && c.body.Get("tools").Len() > 0 {
		c.Add(c.at(mimeTypePath...), "ask for JSON in the prompt instead", "this model does not give JSON replies together with tools")
	}
	s := get(c.body, outputPath...)
	if !s.Exists() {
		return
	}
	if get(c.body, openAPIOutputPath...).Exists() {
		c.Add(c.at(outputPath...), "keep only one", "both responseSchema and responseJsonSchema are set")
	}
	if !slices.Contains([]string{jsonType, "text/x.enum"}, mimeType) {
		c.Add(c.at(mimeTypePath...), "set it to "+jsonType, "a schema for the reply needs a JSON type")
	}
	schema.Gemini.CheckOutput(&c.Findings, c.at(outputPath...), s)
}

// output drops a host's own request for JSON if the model refuses it beside tools.
func (s *settings) output(r *wire.Request) {
	if len(r.Tools) == 0 || !s.row.Version.Before(google.V3) || get(s.body, mimeTypePath...).Str() != jsonType {
		return
	}
	s.changed("generationConfig.responseMimeType",
		"it is dropped with its schema, since the model refuses it together with tools; use the Output option instead")
	for _, path := range [][]string{mimeTypePath, outputPath, openAPIOutputPath} {
		s.set("", path...)
	}
}
