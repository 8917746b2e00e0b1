package openai

import (
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
)

// A profile is a model on its server, in one of the two formats.
type profile struct {
	*servers.Target
	isChat bool
}

func profileOf(format wire.Format) (profile, bool) {
	f, ok := format.(interface{ base() profile })
	if !ok {
		return profile{}, false
	}
	return f.base(), true
}

func (p profile) base() profile { return p }

// complete is all that a format can do.
type complete interface {
	wire.Format
	wire.Streamer
	wire.Importer
	wire.Checker
	wire.Marker
	wire.ToolAdapter
	wire.OutputAdapter
	wire.Catalog
	cacheread.Format
}
