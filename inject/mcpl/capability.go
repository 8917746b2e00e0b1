package mcpl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/jsonx"
)

// A Capability is something that a server may do or receive, named by a dotted
// path. In a [Policy] it may be a pattern, where * is one segment.
type Capability string

// The capabilities that this package acts on.
const (
	// Observe lets a server be sent the user's message, and how full the window is.
	Observe Capability = "contextHooks.beforeInference.observe"
	// InjectSystem lets a server add text to the system prompt.
	InjectSystem Capability = "contextHooks.beforeInference.inject.system"
	// InjectBeforeUser lets a server add text before the newest user message.
	InjectBeforeUser Capability = "contextHooks.beforeInference.inject.beforeUser"
	// InjectAfterUser lets a server add text after the newest user message.
	InjectAfterUser Capability = "contextHooks.beforeInference.inject.afterUser"
	// InferenceLifecycle lets a server be told when an inference starts and ends.
	InferenceLifecycle Capability = "inferenceLifecycle"
)

// The capabilities that a host serves itself, after asking [Server.Authorize]. Write
// the others as the protocol does, such as "modelInfo" or "channels.publish".
const (
	// PushEvents lets a server send events that nobody asked for.
	PushEvents Capability = "pushEvents"
	// Tools lets a server offer MCP tools.
	Tools Capability = "tools"
	// InferenceRequest lets a server ask the host to run the model.
	InferenceRequest Capability = "inferenceRequest"
)

var vocabulary = []Capability{
	Observe, InjectSystem, InjectBeforeUser, InjectAfterUser, InferenceLifecycle,
	PushEvents, Tools, "modelInfo", InferenceRequest, "inferenceRequest.streaming",
	"channels.register", "channels.lifecycle", "channels.publish", "channels.incoming",
	"channels.streaming", "channels.acknowledge", "channels.typing",
}

// needs gives the capability that each position takes.
var needs = map[inject.Position]Capability{
	inject.AfterUser:  InjectAfterUser,
	inject.System:     InjectSystem,
	inject.BeforeUser: InjectBeforeUser, //nolint:staticcheck // Deprecated, but part of the protocol.
}

// A grant lists what a server may do, without patterns. Whatever it does not list is denied.
type grant []Capability

func (g grant) allows(c Capability) bool { return slices.Contains(g, c) }

// matches reports whether pattern names path itself.
func matches[S ~string](pattern, path S) bool {
	return strings.Count(string(pattern), ".") == strings.Count(string(path), ".") && covers(pattern, path)
}

// covers reports whether pattern names path or one of its ancestors.
func covers[S ~string](pattern, path S) bool {
	rest, more := string(path), true
	for want := range strings.SplitSeq(string(pattern), ".") {
		if !more {
			return false
		}
		var segment string
		segment, rest, more = strings.Cut(rest, ".")
		if want != "*" && want != segment {
			return false
		}
	}
	return true
}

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
