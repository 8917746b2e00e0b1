package prompt

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/render"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// RenderVersion pins new conversations to a render version, which numbers all
// that decides a request's bytes: stet's own wording, its escaping, the model
// tables, and where cache markers go. Pin it to keep golden files still across
// upgrades. Without it a new conversation gets the newest version, which is 2.
//
// A conversation keeps the version that it began with until a rebase, a fold or a
// change to a new model. With version 1, the first release can read the receipts, so
// a rollback works. The exception is a conversation that uses a newer
// feature, such as numbered documents: the first release refuses it with an error.
func RenderVersion(n int) Option {
	if n < int(render.V1) || n > int(render.Newest) {
		return invalid("RenderVersion", fmt.Sprintf("use 1 to %d, or upgrade stet", render.Newest), "there is no version %d", n)
	}
	return set(func(s *settings) { s.pinned = render.Version(n) })
}

// A target is the host's model as a render version has it.
type target struct {
	version render.Version
	model   *wire.Model
	// alias is the same model under the Server of another version, or nil. A
	// server changes when the model table learns an id.
	alias *wire.Model
}

func newTarget(given *wire.Model, pinned render.Version) target {
	t := target{version: cmp.Or(pinned, render.Newest), model: given}
	versioner, ok := given.Format.(wire.Versioner)
	if !ok {
		return t
	}
	today := cloneModel(versioner.Stock(int(render.Newest)))
	first := cloneModel(versioner.Stock(int(render.V1)))
	if t.version == render.V1 {
		model := *given
		model.Traits = withChanges(first.Traits, today.Traits, given.Traits)
		model.Cache = withChanges(first.Cache, today.Cache, given.Cache)
		t.model = &model
	}
	if given.Server == today.Server && first.Server != today.Server {
		alias := *t.model
		alias.Server = first.Server
		t.alias = &alias
		if t.version == render.V1 {
			t.model, t.alias = t.alias, t.model
		}
	}
	return t
}

// withChanges returns old with the host's changes, which are where given differs from stock.
func withChanges[T wire.Traits | wire.CacheRules](old, stock, given T) T {
	copyChanges(reflect.ValueOf(&old).Elem(), reflect.ValueOf(stock), reflect.ValueOf(given))
	return old
}

func copyChanges(dst, stock, given reflect.Value) {
	switch {
	case reflect.DeepEqual(stock.Interface(), given.Interface()):
	case dst.Kind() == reflect.Struct:
		for i := range dst.NumField() {
			copyChanges(dst.Field(i), stock.Field(i), given.Field(i))
		}
	case dst.Kind() == reflect.Slice && dst.Len() == stock.Len() && dst.Len() == given.Len():
		for i := range dst.Len() {
			copyChanges(dst.Index(i), stock.Index(i), given.Index(i))
		}
	default:
		dst.Set(given)
	}
}

// modelFor returns the model under the Server that the conversation has used, so
// that the conversation keeps its receipts and its thinking.
func (t *target) modelFor(in *Input) *wire.Model {
	if t.alias == nil {
		return t.model
	}
	own, other := replay.Lane(in.Agent, t.model), replay.Lane(in.Agent, t.alias)
	for i := range slices.Backward(in.History) {
		switch receipt.LaneOf(in.History[i].Receipt) {
		case own:
			return t.model
		case other:
			return t.alias
		}
	}
	return t.model
}
