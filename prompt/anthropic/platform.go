package anthropic

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A platform is where Claude is served.
type platform string

const (
	direct  platform = ""
	vertex  platform = "Vertex"
	bedrock platform = "Bedrock"
	foundry platform = "Foundry"
)

// strictVersion is the first API version that refuses all sampling settings. It
// has the same name on every platform.
const strictVersion = "2026-10-21"

func isStrict(version string) bool {
	return strings.HasPrefix(version, "2") && version >= strictVersion
}

// platformOfID returns the platform whose ids have the form of id, or direct.
func platformOfID(id string) platform {
	switch {
	case strings.Contains(id, "anthropic.claude"), strings.HasPrefix(id, "arn:"):
		return bedrock
	case strings.Contains(id, "claude-") && strings.Contains(id, "@"):
		return vertex
	}
	return direct
}

// platformFor returns the platform that a body is for. A body that has an
// anthropic_version is for Bedrock or Vertex, however the model was looked up.
func (f format) platformFor(body jsonx.Value, id string) platform {
	switch version := body.Get("anthropic_version").Str(); {
	case f.platform != direct || version == "":
		return f.platform
	case strings.HasPrefix(version, "bedrock"):
		return bedrock
	case strings.HasPrefix(version, "vertex"):
		return vertex
	case body.Get("anthropic_beta").Exists():
		return bedrock
	}
	return cmp.Or(platformOfID(id), platformOfID(f.id), vertex)
}

// isCloud reports whether p is Bedrock or Vertex. Both take the model from the
// path and the API version from the body, and neither fetches or keeps anything.
func (p platform) isCloud() bool { return p == bedrock || p == vertex }

func (f format) LacksUploads() bool { return f.platform.isCloud() }

func (p platform) path(id string, stream bool) string {
	switch p {
	case bedrock:
		return "/model/" + url.QueryEscape(id) + choose(stream, "/invoke-with-response-stream", "/invoke")
	case vertex:
		return "/publishers/anthropic/models/" + url.PathEscape(id) + choose(stream, ":streamRawPredict", ":rawPredict")
	case foundry:
		return "/anthropic/v1/messages"
	}
	return "/v1/messages"
}

var (
	versions   = map[platform]string{bedrock: "bedrock-2023-05-31", vertex: "vertex-2023-10-16"}
	bodyLimits = map[platform]int{bedrock: 20_000_000, vertex: 30_000_000}
)

func (p platform) defaultVersion() string { return cmp.Or(versions[p], "2023-06-01") }

func (p platform) maxBodyBytes() int { return cmp.Or(bodyLimits[p], 32_000_000) }

// maxMediaBytes leaves an eighth of the body for text.
func (p platform) maxMediaBytes() int { return p.maxBodyBytes() / 8 * 7 }

func (p platform) takesEffortMessages(facts claude.Model) bool {
	return p != bedrock || !facts.Lacks(claude.EffortOnBedrock)
}

// restrict returns traits without what p does not offer.
func (p platform) restrict(traits wire.Traits, facts claude.Model) wire.Traits {
	if p == foundry {
		traits.SystemMessages = wire.Nowhere
	}
	if p == foundry || p == bedrock {
		traits.AddsTools = false
		traits.RemovesTools = false
	}
	if p == foundry || !p.takesEffortMessages(facts) {
		traits.ChangesEffort = false
	}
	if p == bedrock { // its tool search differs in ways that are unconfirmed, and an index always works
		traits.SearchesTools = false
	}
	if p != direct {
		traits.ExpiresSystem = false
	}
	if !p.isCloud() {
		return traits
	}
	traits.RedefinesTools = false
	traits.MaxMediaBytes = min(traits.MaxMediaBytes, p.maxMediaBytes())
	traits.Media = slices.Clone(traits.Media)
	for i := range traits.Media {
		traits.Media[i].Schemes = nil
		traits.Media[i].MaxBytes = min(traits.Media[i].MaxBytes, smallImageBytes)
	}
	return traits
}

// review fixes the settings that p would refuse.
func (p platform) review(s *claude.Settings) {
	leaveOut := func(key string) { s.LeaveOut(string(p)+" does not take this field", []string{key}) }
	if p == foundry {
		leaveOut("anthropic_version")
	}
	if !p.isCloud() {
		return
	}
	leaveOut("thread")
	if p == bedrock {
		leaveOut("cache_control")
	}
	version := s.Get("anthropic_version").Str()
	tooNew := isStrict(version) && p == bedrock && s.Model.Lacks(claude.NoSampling)
	known := isStrict(version) || strings.HasPrefix(version, strings.ToLower(string(p)))
	if tooNew || !known {
		problem := fmt.Sprintf("%s does not take the version %q for this model", p, version)
		s.Fix([]string{"anthropic_version"}, jsonx.Quote(p.defaultVersion()), problem)
	}
}

// refusals reports content that p will refuse. There is none unless the model's
// traits are those of another platform.
func (p platform) refusals(r *wire.Request, facts claude.Model) []wire.Notice {
	if !p.isCloud() {
		return nil
	}
	for i := range r.Messages {
		if what := p.refused(r.Messages[i].Blocks, facts); what != "" {
			return []wire.Notice{codec.Notice(wire.Repair, wire.Fallback, codec.Index("messages", i),
				"%s refuses %s; look the model up with anthropic.%[1]s, and rebase", p, what)}
		}
	}
	return nil
}

func (p platform) refused(blocks []wire.Block, facts claude.Model) string {
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.Media != nil && b.Media.Data == "":
			return "media that is not given as data"
		case b.Media != nil && codec.IsImage(b.Media) && len(b.Media.Data) > smallImageBytes:
			return "an image of over 5 MB"
		case b.Redefines, p == bedrock && (b.Kind == wire.KindAddTool || b.Kind == wire.KindRemoveTool):
			return "this change of tools"
		case b.Kind == history.KindEffort && !p.takesEffortMessages(facts):
			return "a change of effort on this model"
		}
		if what := p.refused(blocks[i].Content, facts); what != "" {
			return what
		}
	}
	return ""
}
