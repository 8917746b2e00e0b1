package transport

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// A request is a body that has been read. It never changes.
type request struct {
	model  wire.Model
	format cacheread.Format
	body   []byte
	// text is body as a string. The spans of members and outline are of text.
	text    jsonx.Value
	root    jsonx.Node
	members members
	outline *cacheread.Outline

	abridged      abridgement
	brokenUnicode bool
}

// readRequest reads a body, and looks up the model that it or its route names.
func (t *Transport) readRequest(format cacheread.Format, route cacheread.Route, body []byte) (*request, error) {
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
	tree, err := jsonx.ParseTree(text)
	if err != nil {
		return nil, fmt.Errorf("its body cannot be read: %w", err)
	}
	return &request{body: body, text: jsonx.Value(text), root: tree, members: membersOf(root), abridged: abridge(root), brokenUnicode: broken}, nil
}

// members holds the top-level members of a request.
type members map[string]jsonx.Span

func membersOf(request jsonx.Span) members { return maps.Collect(request.Fields()) }

func (r *request) setModel(model wire.Model) error {
	format, ok := model.Format.(cacheread.Format)
	if !ok {
		return errors.New("its format is not one of stet's own")
	}
	r.model = model
	r.format = format
	r.outline = cacheread.Read(&r.model, r.root)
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
