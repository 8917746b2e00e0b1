package openai

import (
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
)

// A profile is a model on its server, in one of the two formats.
type profile struct {
	*servers.Target
	isChat bool
}

func profileOf(model wire.Model) (profile, bool) {
	f, ok := model.Format.(interface{ base() profile })
	if !ok {
		return profile{}, false
	}
	return f.base(), true
}

func (p profile) base() profile { return p }
