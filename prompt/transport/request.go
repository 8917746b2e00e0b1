package transport

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/transit"
	"github.com/stet/stet/prompt/wire"
)

// A request is a body that has been read. It never changes.
type request struct {
	model  wire.Model
	format transit.Format
	body   []byte
	// text is body as a string. The spans of members and outline are of text.
	text    jsonx.Value
	members transit.Body
	outline transit.Outline

	abridged        abridgement
	abridgedMembers transit.Body
	brokenUnicode   bool
}

// readRequest reads a body, and looks up the model that it or its route names.
func (t *Transport) readRequest(format transit.Format, route transit.Route, body []byte) (*request, error) {
	r, err := parse(body)
	if err != nil {
		return nil, err
	}
	lookUp := route.LookUp
	if lookUp == nil {
		lookUp = format.Model
	}
	model := lookUp(strings.Clone(cmp.Or(r.members["model"].Str(), route.Model)))
	if t.Model != nil {
		model = t.Model(model)
	}
	if model.Format == nil || model.Format.Name() != format.Name() {
		return nil, fmt.Errorf("Transport.Model must return a model of the format %s", format.Name())
	}
	return r, r.setModel(model)
}

func newRequest(model wire.Model, body []byte) (*request, error) {
	r, err := parse(body)
	if err != nil {
		return nil, err
	}
	if catalog, ok := model.Format.(wire.Catalog); ok && model.ID == "" && r.members["model"].Str() != "" {
		model = catalog.Model(strings.Clone(r.members["model"].Str()))
	}
	return r, r.setModel(model)
}

func parse(body []byte) (*request, error) {
	text := string(body)
	value, broken, err := jsonx.Inspect(strings.TrimPrefix(text, "\ufeff"))
	if err != nil {
		return nil, fmt.Errorf("its body cannot be read: %w", err)
	}
	if !value.IsObject() {
		return nil, errors.New("its body is not a JSON object")
	}
	root := jsonx.Span{Value: value, At: strings.IndexByte(text, '{')}
	r := &request{body: body, text: jsonx.Value(text), members: transit.Body{}, abridged: abridge(root), brokenUnicode: broken}
	r.abridgedMembers = transit.Index(r.abridged.short)
	for key, member := range r.abridgedMembers {
		r.members[key] = r.abridged.expand(member)
	}
	return r, nil
}

func (r *request) setModel(model wire.Model) error {
	format, ok := model.Format.(transit.Format)
	if !ok {
		return errors.New("its format is not one of stet's own")
	}
	r.model = model
	r.format = format
	r.outline = format.Outline(r.abridgedMembers)
	for i := range r.outline.Blocks {
		b := &r.outline.Blocks[i]
		b.Span = r.abridged.expand(b.Span)
	}
	return nil
}

// findings lists what the provider would refuse.
func (r *request) findings() []wire.Finding {
	// The abridged body has the same faults, unless size or Unicode could be one.
	const belowAnyLimit = 1 << 20
	body := r.body
	if len(body) < belowAnyLimit && !r.brokenUnicode {
		body = []byte(r.abridged.short.Value)
	}
	findings, _ := r.format.Check(body, r.model) // the body is known to be an object
	return findings
}
