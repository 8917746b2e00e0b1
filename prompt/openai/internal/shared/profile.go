// Package shared holds what Chat Completions and Responses have in common: the
// settings and their rules, the parts of a message, and the reading of errors.
package shared

import (
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
)

// A Profile is a model on its server, in one of the two formats.
type Profile struct {
	*servers.Target
	codec.Plain
	IsChat bool
}

// ProfileOf returns the profile of a format, if that is one of the two.
func ProfileOf(format wire.Format) (Profile, bool) {
	f, ok := format.(interface{ base() Profile })
	if !ok {
		return Profile{}, false
	}
	return f.base(), true
}

// FormerServer implements [codec.Builtin].
func (p Profile) FormerServer() (string, bool) { return p.Target.FormerServer() }

func (p Profile) base() Profile { return p }

// A Format has all that both formats can do.
type Format interface {
	wire.Format
	wire.Streamer
	wire.Importer
	wire.Checker
	wire.Marker
	wire.ToolAdapter
	codec.Builtin
	wire.Catalog
	cacheread.Format
}
