package gemini

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

func (f format) AdaptOutput(_ *wire.Model, p wire.Params, tools []history.Tool) codec.Output {
	if len(tools) > 0 && f.row.Version.Before(google.V3) {
		return codec.Output{Unsupported: "this model takes no schema for a reply together with tools"}
	}
	// The fields are merged with the host's, so they follow the host's name for
	// generationConfig.
	extra := jsonx.Value(p.Extra)
	fields := jsonx.Value("").With(jsonx.Quote(jsonType), keysIn(extra, mimeTypePath...)...)
	if f.row.Version.Before(google.V25) {
		return codec.Output{Fields: string(fields), Unsupported: "this model takes no JSON Schema for a reply"}
	}
	fitted, notices, unfit := schema.Gemini.Output(jsonx.Value(p.Output))
	if unfit == "" {
		fields = fields.With(fitted, keysIn(extra, outputPath...)...)
	}
	return codec.Output{Fields: string(fields), Unsupported: unfit, Notices: notices}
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
