package mcpl

import (
	"slices"
	"strings"

	"github.com/stet/stet/inject"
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
