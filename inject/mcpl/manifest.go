package mcpl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/jsonx"
)

// ErrNotMCPL is the error of [Connect] for a server that speaks only MCP.
var ErrNotMCPL = errors.New("its capabilities have no experimental.mcpl object")

const maxManifestBytes = 1 << 20

// A manifest is what a server advertises. It grants nothing.
type manifest struct {
	capabilities []Capability
	featureSets  map[string][]Capability // what each uses; nil if that is invalid
}

func parseManifest(capabilities []byte) (manifest, error) {
	if len(capabilities) > maxManifestBytes {
		return manifest{}, fmt.Errorf("capabilities %w: %d bytes, and the limit is %d",
			inject.ErrTooLarge, len(capabilities), maxManifestBytes)
	}
	root, err := jsonx.ParseObject(string(capabilities))
	if err != nil {
		return manifest{}, fmt.Errorf("reading its capabilities: %w", err)
	}
	if root.Get("capabilities").IsObject() {
		return manifest{}, errors.New("got the whole initialize result: pass only its capabilities member")
	}
	advertised := root.Get("experimental", "mcpl")
	if !advertised.IsObject() {
		return manifest{}, ErrNotMCPL
	}
	m := manifest{featureSets: map[string][]Capability{}}
	for _, c := range vocabulary {
		// Tools are advertised where MCP has them.
		if advertises(advertised, c) || c == Tools && root.Get("tools").IsObject() {
			m.capabilities = append(m.capabilities, c)
		}
	}
	for name, set := range advertised.Get("featureSets").Members() {
		m.featureSets[name] = parseUses(set.Get("uses"))
	}
	return m, nil
}

func advertises(node jsonx.Value, c Capability) bool {
	for segment := range strings.SplitSeq(string(c), ".") {
		node = node.Get(segment)
		if node.Bool() {
			return true
		}
	}
	// A capability that has others below it is advertised by the object that lists them.
	return node.IsObject() && slices.ContainsFunc(vocabulary, func(below Capability) bool {
		return below != c && covers(c, below)
	})
}

func parseUses(list jsonx.Value) []Capability {
	var uses []Capability
	for _, item := range list.Items() {
		c := Capability(item.Str())
		if !slices.Contains(vocabulary, c) {
			return nil
		}
		uses = append(uses, c)
	}
	return uses
}

// checkUse refuses a capability that a feature set has not declared.
func (m manifest) checkUse(featureSet string, c Capability) error {
	if slices.Contains(m.featureSets[featureSet], c) {
		return nil
	}
	message := fmt.Sprintf("declaration mismatch: feature set %.100q does not list %s in its uses", featureSet, c)
	return &Error{codeCapabilityDenied, message, ErrorData{Capability: c, FeatureSet: featureSet, Reason: "declaration_mismatch"}}
}
