package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/stet/stet/internal/aging"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// formats is the command's one list of formats.
var formats = sync.OnceValue(func() []cacheread.Format {
	var list []cacheread.Format
	for _, model := range []func(string) wire.Model{anthropic.Model, openai.Responses, openai.Chat, gemini.Model, bedrock.Model} {
		list = append(list, model("").Format.(cacheread.Format))
	}
	return list
})

// formatNames lists the formats for a sentence.
func formatNames() string {
	var names []string
	for _, f := range formats() {
		names = append(names, f.Name())
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// formatNamed returns nil if there is no such format.
func formatNamed(name string) cacheread.Format {
	for _, f := range formats() {
		if f.Name() == name {
			return f
		}
	}
	return nil
}

// lookUp returns the model with the given id, in the format that a flag names.
func lookUp(flagName, name, id string) (wire.Model, error) {
	switch f := formatNamed(name); {
	case f != nil:
		return f.Model(id), nil
	case name == "":
		return wire.Model{}, fmt.Errorf("%s is required: %s", flagName, formatNames())
	}
	return wire.Model{}, fmt.Errorf("unknown format %q for %s; use %s", name, flagName, formatNames())
}

// requiredModel is like lookUp, for a command that needs the -model flag too.
func requiredModel(flagName, name, id string) (wire.Model, error) {
	model, err := lookUp(flagName, name, id)
	if err == nil && id == "" {
		err = errors.New("-model is required")
	}
	return model, err
}

// routeOf returns the name of the format whose requests a URL takes, or "".
func routeOf(host, path string) (string, cacheread.Route) {
	for _, f := range formats() {
		if route, ok := f.Route(host, path); ok {
			return f.Name(), route
		}
	}
	return "", cacheread.Route{}
}

// otherAPI names the API of a request that only looks like one of the formats, or returns "".
func otherAPI(path, id string, body jsonx.Node) string {
	isGemini := has(body, "previous_interaction_id", "system_instruction", "generation_config", "agent") || path == "" && strings.HasPrefix(id, "gemini-")
	switch {
	case strings.HasSuffix(path, "/interactions"), has(body, "input") && !has(body, "contents", "messages") && isGemini:
		return "Gemini's Interactions API"
	case strings.HasSuffix(path, "/api/chat"), strings.HasSuffix(path, "/api/generate"):
		return "Ollama's own API"
	case strings.HasSuffix(path, "/v2/chat"):
		return "Cohere's API"
	case has(body, "prompt") && !body.Get("prompt").IsObject() && !has(body, "messages", "input", "contents"):
		return "an API for plain completions"
	}
	return ""
}

// A reading is a body as one format reads it.
type reading struct {
	model    wire.Model
	outline  *cacheread.Outline
	findings []wire.Finding
	// data is the body.
	data []byte
}

func readAs(model wire.Model, body jsonx.Node, data []byte) reading {
	findings, _ := model.Format.(wire.Checker).Check(data, model) // the body is an object
	return reading{model, cacheread.Read(&model, body), findings, data}
}

// doubts counts what speaks against a reading, the weightiest first.
func (r reading) doubts() []int {
	strange := 0
	for i := range r.outline.Blocks {
		if r.outline.Blocks[i].Kind == "" {
			strange++
		}
	}
	if r.model.Unknown {
		return []int{strange, len(r.findings) + 2}
	}
	return []int{strange, len(r.findings)}
}

// likeliest returns the best reading of a body in any format, if it has one.
func likeliest(id string, body jsonx.Node, data []byte) (best reading, ok bool) {
	for _, f := range formats() {
		r := readAs(f.Model(id), body, data)
		if r.outline.Foreign == nil && (!ok || slices.Compare(r.doubts(), best.doubts()) < 0) {
			best = r
			ok = true
		}
	}
	return best, ok
}

// A detector finds the format and the model of each body in a log.
type detector struct {
	// format and id are those that flags give, or empty.
	format, id string
	// known has the last model for each format, host and id. Without a format, it was guessed.
	known aging.Map[wire.Model]
}

func (d *detector) define(flags *flag.FlagSet) {
	flags.StringVar(&d.format, "format", "", "the `FORMAT` of the bodies (default: the one that each record or body shows)")
	flags.StringVar(&d.id, "model", "", "apply the rules of model `M` (default: the one that each body or record names)")
}

func (d *detector) validate() error {
	if d.format == "" {
		return nil
	}
	_, err := lookUp("-format", d.format, d.id)
	return err
}

// read reads a body in the format that a flag, its record or its URL gives, or
// else in the likeliest. Only in the first case can the outline be Foreign.
func (d *detector) read(e *entry) (reading, error) {
	routed, route := routeOf(e.host, e.path)
	id := cmp.Or(d.id, cacheread.ModelID(e.body), cacheread.ModelID(e.Node), strings.Clone(route.Model))
	if api := otherAPI(e.path, id, e.body); api != "" {
		return reading{}, fmt.Errorf("it is a request to %s, which stet does not read, so nothing of it is judged", api)
	}
	format := cmp.Or(formatNamed(d.format), formatNamed(e.Get("format").Str()), formatNamed(routed))
	key := digest.Of(e.host, id)
	if format != nil {
		key = key.Text(format.Name())
	}
	model, known := d.known.Get(key)
	switch {
	case known || format == nil:
	case format.Name() == routed && route.LookUp != nil && d.id == "":
		model = route.LookUp(id)
	default:
		model = format.Model(id)
	}

	var r reading
	data := []byte(e.body.Value)
	if model.Format != nil {
		r = readAs(model, e.body, data)
	}
	// An earlier guess stands for as long as the bodies are faultless by it.
	if format == nil && (!known || r.outline.Foreign != nil || len(r.findings) > 0) {
		if r, known = likeliest(id, e.body, data); !known {
			return r, fmt.Errorf("it is not a request in the format of %s; name one with -format to see why", formatNames())
		}
	}
	const maxKnown = 256
	d.known.Age(maxKnown)
	d.known.Put(key, r.model, 1)
	return r, nil
}
