package mcpl

import (
	"slices"
	"strings"

	"github.com/stet/stet/inject"
)

// A Capability is something that a server may do or receive, named by a dotted
// path. In a [Grant] or a [Policy] it may be a pattern, where * is one segment.
type Capability string

// The capabilities that this package acts on.
const (
	Observe            Capability = "contextHooks.beforeInference.observe" // be sent the user's message
	InjectSystem       Capability = "contextHooks.beforeInference.inject.system"
	InjectBeforeUser   Capability = "contextHooks.beforeInference.inject.beforeUser"
	InjectAfterUser    Capability = "contextHooks.beforeInference.inject.afterUser"
	InferenceLifecycle Capability = "inferenceLifecycle"
)

// The capabilities that a host serves itself, after asking [Server.Authorize].
const (
	PushEvents          Capability = "pushEvents"
	Tools               Capability = "tools"
	ModelInformation    Capability = "modelInfo"
	InferenceRequest    Capability = "inferenceRequest"
	InferenceStreaming  Capability = "inferenceRequest.streaming"
	ChannelsRegister    Capability = "channels.register"
	ChannelsLifecycle   Capability = "channels.lifecycle"
	ChannelsPublish     Capability = "channels.publish"
	ChannelsIncoming    Capability = "channels.incoming"
	ChannelsStreaming   Capability = "channels.streaming"
	ChannelsAcknowledge Capability = "channels.acknowledge"
	ChannelsTyping      Capability = "channels.typing"
)

var vocabulary = []Capability{
	Observe, InjectSystem, InjectBeforeUser, InjectAfterUser, InferenceLifecycle,
	PushEvents, Tools, ModelInformation, InferenceRequest, InferenceStreaming,
	ChannelsRegister, ChannelsLifecycle, ChannelsPublish, ChannelsIncoming,
	ChannelsStreaming, ChannelsAcknowledge, ChannelsTyping,
}

// needs gives the capability that each position takes.
var needs = map[inject.Position]Capability{
	inject.AfterUser:  InjectAfterUser,
	inject.System:     InjectSystem,
	inject.BeforeUser: InjectBeforeUser, //nolint:staticcheck // Deprecated, but part of the protocol.
}

// A Grant lists what a server may do. Whatever it does not list is denied.
type Grant []Capability

// Allows reports whether an entry matches c segment for segment. A parent grants
// nothing below it: neither "contextHooks" nor "contextHooks.*" allows an injection.
func (g Grant) Allows(c Capability) bool {
	return slices.ContainsFunc(g, func(pattern Capability) bool { return matches(pattern, c) })
}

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
