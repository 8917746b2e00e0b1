// Package responses is the Responses format.
package responses

import (
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

// format is the Responses format.
type format struct{ shared.Profile }

var _ shared.Format = format{}

func (format) Name() string { return "openai-responses" }

// hostRole returns the role in which the host speaks.
func (f format) hostRole() string {
	if f.HostIsSystem {
		return "system"
	}
	return "developer"
}

// Model implements [wire.Catalog].
func (f format) Model(id string) wire.Model { return Model(f.Sibling(id)) }

// Model returns the target as a model of this format.
func Model(t *servers.Target) wire.Model {
	m := t.Describe(format{shared.Profile{Target: t}})
	traits := &m.Traits
	if !traits.CallID.Exact && traits.CallID.Max > 0 { // else the weights have a rule of their own
		traits.CallID = wire.NameRule{Max: 64, AnyChar: true}
	}
	traits.MaxTools = 0
	traits.MaxCalls = 0
	traits.Prefill = t.OpenAI
	traits.Alternate = false
	traits.Media = mediaRules(t, traits.Media)
	if !t.GPT.Known() {
		return m
	}
	version := t.GPT.Version
	traits.BindsThinking = version >= 602
	m.Cache.StripsThinking = t.GPT.Efforts != "" && version < 506
	m.Cache.LateInstructions = version >= 602
	if !t.OpenAI {
		return m
	}
	traits.RemovesTools = version >= 500
	traits.AddsTools = version >= 504
	traits.SearchesTools = version >= 504 && !strings.Contains(m.ID, "nano")
	traits.ChangesEffort = version >= 600
	if t.GPT.HasMarkers() {
		m.Cache.Lifetimes = append(m.Cache.Lifetimes, wire.Lifetime{TTL: 12 * time.Hour, WritePrice: 2.5})
	}
	return m
}

// mediaRules turns a model's rules for Chat Completions into those for this format.
func mediaRules(t *servers.Target, rules []wire.MediaRule) []wire.MediaRule {
	const office = "application/vnd.openxmlformats-officedocument."
	rules = slices.DeleteFunc(rules, func(r wire.MediaRule) bool { return strings.HasPrefix(r.Types[0], "audio/") })
	for i := range rules {
		rule := &rules[i]
		rule.InResults = t.OpenAI
		if rule.Types[0] != shared.PDF {
			continue
		}
		rule.Schemes = []string{"https", "http"}
		if t.OpenAI {
			rule.Types = append(rule.Types, "text/*", "application/json", "application/rtf", "application/msword", "application/vnd.ms-excel",
				office+"wordprocessingml.document", office+"spreadsheetml.sheet", office+"presentationml.presentation")
		}
	}
	if t.OpenAI && t.GPT.Has(gpt.Hears) {
		rules = append(rules, wire.MediaRule{
			Types:     []string{"audio/wav", "audio/x-wav", "audio/mpeg", "audio/mp3", "audio/mp4", "audio/webm", "audio/ogg"},
			InResults: true,
			MaxBytes:  50<<20 - len("data:audio/x-wav;base64,"),
		})
	}
	return rules
}
