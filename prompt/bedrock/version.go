package bedrock

import (
	"slices"
	"strings"

	"github.com/stet/stet/prompt/wire"
)

// factNova is the fact that tools are adapted as Nova needs them.
const factNova = "nova"

func (f format) Stock(render int) wire.Model {
	f = f.at(render)
	f.facts = f.facts.At(render)
	m := f.model()
	if render == 1 {
		m.Price = wire.Price{}
		m.Traits.AfterResults = wire.TextFollows
	}
	return m
}

func (f format) Facts() string {
	if f.nova {
		return factNova
	}
	return f.facts.Facts()
}

func (f format) Resume(model wire.Model, render int, facts string) wire.Model {
	f = f.at(render)
	f.facts = f.facts.Resume(render, facts)
	if render > 1 {
		f.nova = slices.Contains(strings.Fields(facts), factNova)
	}
	if render == 1 && model.Traits.AfterResults == wire.TextFollows {
		model.Traits.AfterResults = f.afterResults()
	}
	model.Traits.ChecksImageType = true
	model.Format = f
	return model
}

// at returns f with the family that a render version gives it.
func (f format) at(render int) format {
	switch {
	case f.vendor == "" || f.vendor == vendorClaude:
	case render == 1:
		f.family = familyOf(releasedFamilies, f.name)
	default:
		f.family = f.currentFamily()
	}
	return f
}
