package anthropic

import (
	"slices"
	"strings"

	"github.com/stet/stet/prompt/wire"
)

func (f format) Stock(render int) wire.Model {
	f.facts = f.facts.At(render)
	return f.model()
}

// Facts also names the platform whose limits the stored traits already keep to.
func (f format) Facts() string {
	return strings.TrimSpace(f.facts.Facts() + " " + string(f.platform))
}

func (f format) Resume(model wire.Model, render int, facts string) wire.Model {
	f.facts = f.facts.Resume(render, facts)
	model.Format = f
	model.Traits.ChecksImageType = true
	if f.platform.isCloud() && !slices.Contains(strings.Fields(facts), string(f.platform)) {
		model.Traits = f.platform.restrict(model.Traits, f.facts)
	}
	return model
}
