package mcpl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Policy is what the host allows one server. The zero Policy allows all that
// the server advertises, except [InjectSystem].
//
// A nil allowlist allows everything and an empty one nothing. Disabling wins.
type Policy struct {
	// EnabledCapabilities is an allowlist. An entry also covers everything below
	// it, except InjectSystem, which needs an entry that matches its whole path.
	// To allow everything, list "*" and InjectSystem.
	EnabledCapabilities []Capability `json:"enabledCapabilities,omitzero"`
	// DisabledCapabilities are denied, with everything below them.
	DisabledCapabilities []Capability `json:"disabledCapabilities,omitempty"`

	// EnabledFeatureSets is an allowlist of names, or of patterns such as "memory.*".
	// A server labels its own answers, so feature sets are no security boundary.
	EnabledFeatureSets []string `json:"enabledFeatureSets,omitzero"`
	// DisabledFeatureSets are switched off. A set that uses a denied capability
	// is off too.
	DisabledFeatureSets []string `json:"disabledFeatureSets,omitempty"`

	// RecentMessages sends a server that has [Observe] the last few messages too. Replies
	// can repeat what tools returned, so Observe alone does not allow that.
	RecentMessages bool `json:"recentMessages,omitempty"`
}

// validate refuses an entry that names nothing: a misspelt denial would allow.
func (p Policy) validate() error {
	for _, pattern := range slices.Concat(p.EnabledCapabilities, p.DisabledCapabilities) {
		if !slices.ContainsFunc(vocabulary, func(c Capability) bool { return covers(pattern, c) }) {
			return fmt.Errorf("the policy's %q names no capability: write the path from its start, as in %q", pattern, Observe)
		}
	}
	return nil
}

func (p Policy) allows(c Capability) bool {
	covered := func(pattern Capability) bool { return covers(pattern, c) }
	switch {
	case slices.ContainsFunc(p.DisabledCapabilities, covered):
		return false
	case c == InjectSystem:
		return slices.ContainsFunc(p.EnabledCapabilities, func(pattern Capability) bool { return matches(pattern, c) })
	}
	return p.EnabledCapabilities == nil || slices.ContainsFunc(p.EnabledCapabilities, covered)
}

// whyDisabled returns the reason why a feature set is off, or "" if it is on.
func (p Policy) whyDisabled(name string, uses []Capability, grant grant) string {
	named := func(pattern string) bool {
		return matches(pattern, name) || strings.HasSuffix(pattern, "*") && covers(pattern, name)
	}
	switch {
	case len(uses) == 0:
		return "invalid_uses"
	case slices.ContainsFunc(p.DisabledFeatureSets, named):
		return "disabled"
	case p.EnabledFeatureSets != nil && !slices.ContainsFunc(p.EnabledFeatureSets, named):
		return "not_selected"
	case slices.ContainsFunc(uses, func(c Capability) bool { return !grant.allows(c) }):
		return "capability_denied"
	}
	return ""
}

// permissions are a policy applied to a manifest. They are never changed.
type permissions struct {
	grant          grant
	recentMessages bool
	sets           map[string]string // for each declared feature set, why it is off, or ""
}

func (p Policy) apply(m manifest) permissions {
	perms := permissions{grant: grant{}, recentMessages: p.RecentMessages, sets: map[string]string{}}
	for _, c := range m.capabilities {
		if p.allows(c) {
			perms.grant = append(perms.grant, c)
		}
	}
	for name, uses := range m.featureSets {
		perms.sets[name] = p.whyDisabled(name, uses, perms.grant)
	}
	return perms
}

// intersect returns what both allow. They must come from one manifest.
func (p permissions) intersect(q permissions) permissions {
	both := permissions{recentMessages: p.recentMessages && q.recentMessages, sets: map[string]string{}}
	for _, c := range p.grant {
		if q.grant.allows(c) {
			both.grant = append(both.grant, c)
		}
	}
	for name, reason := range p.sets {
		both.sets[name] = cmp.Or(q.sets[name], reason)
	}
	return both
}

// checkSet reports why a feature set cannot be used, if it cannot.
func (p permissions) checkSet(name string) error {
	switch reason, declared := p.sets[name]; {
	case !declared:
		return &Error{codeUnknownFeatureSet, fmt.Sprintf("unknown feature set %.100q", name), ErrorData{FeatureSet: name}}
	case reason != "":
		message := fmt.Sprintf("feature set %.100q is off (%s)", name, reason)
		return &Error{codeFeatureSetDisabled, message, ErrorData{FeatureSet: name, Reason: reason}}
	}
	return nil
}

// update returns the message that tells a server of its permissions.
func (p permissions) update(m manifest) UpdateParams {
	params := UpdateParams{EffectiveCapabilities: p.grant, Enabled: []string{}}
	for _, c := range m.capabilities {
		if !p.grant.allows(c) {
			params.DeniedCapabilities = append(params.DeniedCapabilities, c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.sets)) {
		if p.sets[name] == "" {
			params.Enabled = append(params.Enabled, name)
		} else {
			params.Disabled = append(params.Disabled, name)
		}
	}
	return params
}
