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
	// Observe lets a server be sent the user's message.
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

// The capabilities that a host serves itself, after asking [Server.Authorize].
const (
	// PushEvents lets a server send events that nobody asked for.
	PushEvents Capability = "pushEvents"
	// Tools lets a server offer MCP tools.
	Tools Capability = "tools"
	// ModelInformation lets a server ask which model the host uses.
	ModelInformation Capability = "modelInfo"
	// InferenceRequest lets a server ask the host to run the model.
	InferenceRequest Capability = "inferenceRequest"
	// InferenceStreaming lets a server get that answer as a stream.
	InferenceStreaming Capability = "inferenceRequest.streaming"
	// ChannelsRegister lets a server announce its channels.
	ChannelsRegister Capability = "channels.register"
	// ChannelsLifecycle covers opening and closing a server's channels.
	ChannelsLifecycle Capability = "channels.lifecycle"
	// ChannelsPublish covers sending the agent's messages to a channel.
	ChannelsPublish Capability = "channels.publish"
	// ChannelsIncoming lets a server deliver messages from a channel.
	ChannelsIncoming Capability = "channels.incoming"
	// ChannelsStreaming covers streaming the agent's messages to a channel.
	ChannelsStreaming Capability = "channels.streaming"
	// ChannelsAcknowledge covers acknowledging a channel's messages.
	ChannelsAcknowledge Capability = "channels.acknowledge"
	// ChannelsTyping covers a channel's typing indicator.
	ChannelsTyping Capability = "channels.typing"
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
