package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// blankModels has a model with no id for each format.
var blankModels = sync.OnceValue(func() []wire.Model {
	var models []wire.Model
	for _, model := range formats {
		models = append(models, model(""))
	}
	return models
})

// holdsPrompt reports whether some format takes an object with this one member as a request.
func holdsPrompt(key string, value jsonx.Value) bool {
	body, _ := jsonx.ParseTree("{" + string(jsonx.Quote(key)+":"+value) + "}")
	return slices.ContainsFunc(blankModels(), func(m wire.Model) bool { return cacheread.Read(&m, body).Foreign == nil })
}

// A detector finds the format and the model of each body in a log.
type detector struct {
	// format and id are those that flags give, or empty.
	format, id string
	// guessed has the model that was last found by a body's shape, for each id.
	guessed map[string]wire.Model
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

// stated returns the model in the format that a flag, the record or its URL
// gives. It has no Format if none does.
func (d *detector) stated(f found) wire.Model {
	format := d.format
	if format == "" && slices.ContainsFunc(blankModels(), func(m wire.Model) bool { return m.Format.Name() == f.format }) {
		format = f.format
	}
	routed, route := routeOf(f.host, f.path)
	format = cmp.Or(format, routed)
	id := strings.Clone(cmp.Or(d.id, f.model, route.Model))
	if format == routed && route.LookUp != nil && d.id == "" {
		return route.LookUp(id)
	}
	model, _ := lookUp("", format, id) // which fails if nothing gives the format
	model.ID = id
	return model
}

// routeOf returns the name of the format whose requests a URL takes, or "".
func routeOf(host, path string) (string, cacheread.Route) {
	for _, m := range blankModels() {
		if router, ok := m.Format.(cacheread.Format); ok && path != "" {
			if route, ok := router.Route(host, path); ok {
				return m.Format.Name(), route
			}
		}
	}
	return "", cacheread.Route{}
}

// model returns the model of a body. It keeps to an earlier guess for the same id unless anew is set.
func (d *detector) model(f found, anew bool) (wire.Model, error) {
	const maxGuesses = 256
	stated := d.stated(f)
	if stated.Format != nil {
		return stated, nil
	}
	if m, ok := d.guessed[stated.ID]; ok && !anew {
		return m, nil
	}
	fits := fitting(f.data, stated.ID)
	if len(fits) == 0 {
		return wire.Model{}, fmt.Errorf("it is not a request in the format of %s; name one with -format to see why", formatNames())
	}
	if d.guessed == nil || len(d.guessed) == maxGuesses {
		d.guessed = map[string]wire.Model{}
	}
	d.guessed[stated.ID] = fits[0]
	return fits[0], nil
}

// fitting returns the model with the given id in each format that can read body, the likeliest first.
func fitting(body []byte, id string) []wire.Model {
	var fits []wire.Model
	doubts := map[string][]int{}
	for _, model := range formats {
		m := model(id)
		reader := cache.Simulator{Model: m}
		if _, err := reader.Charge(body, time.Time{}); err == nil {
			fits = append(fits, m)
			doubts[m.Format.Name()] = doubtsAbout(m, body)
		}
	}
	slices.SortStableFunc(fits, func(a, b wire.Model) int { return slices.Compare(doubts[a.Format.Name()], doubts[b.Format.Name()]) })
	return fits
}

// doubtsAbout counts what speaks against a body being for a model, the weightiest first.
func doubtsAbout(m wire.Model, body []byte) []int {
	var strange, faults, unknown int
	if importer, ok := m.Format.(wire.Importer); ok {
		conv, err := importer.Import(body)
		if err != nil {
			strange += len(body)
		}
		strange += countStrange(conv)
	}
	if checker, ok := m.Format.(wire.Checker); ok {
		findings, _ := checker.Check(body, m) // the body is an object
		faults = len(findings)
	}
	if m.Unknown {
		unknown = 1
	}
	return []int{strange, faults + 2*unknown}
}

// countStrange counts the tools and blocks that a format can only pass on unread.
func countStrange(conv wire.Conversation) int {
	n := 0
	for _, tool := range conv.Tools {
		if tool.Builtin || tool.Schema == "" {
			n++
		}
	}
	for _, m := range conv.History {
		for _, b := range m.Blocks {
			if b.Kind == history.KindOpaque {
				n++
			}
		}
	}
	return n
}

// misfit adds to the error for a body that its stated format cannot read.
func misfit(err error, body []byte, id string) error {
	problem := strings.ReplaceAll(strings.TrimPrefix(err.Error(), "cache: "), "\n", "; ")
	if fits := fitting(body, id); len(fits) > 0 {
		problem += "; it reads as " + fits[0].Format.Name()
	}
	return errors.New(problem)
}
