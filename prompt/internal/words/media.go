package words

import (
	"fmt"

	"github.com/stet/stet/escape"
)

// A Reason says why a block is left out.
type Reason string

// The reasons.
const (
	Refused       Reason = "the provider refused it"
	Unreadable    Reason = "this model cannot read it"
	OnlyText      Reason = "only text is carried here"
	Cleared       Reason = "it was cleared to save space"
	TooMuchMedia  Reason = "the request has more media than the provider takes"
	UnknownType   Reason = "this model does not take that type"
	UnfetchedURL  Reason = "this provider does not fetch that kind of URL"
	Empty         Reason = "it is empty"
	ForeignUpload Reason = "it was uploaded to another provider"
	TooLarge      Reason = "it is larger than the provider takes"
	Malformed     Reason = "its type is not exact or its data is not base64"
	Damaged       Reason = "its data is damaged or is not of that type"
)

// TooManyPixels is the reason for an image with a side longer than limit.
func TooManyPixels(limit int) Reason {
	return Reason(fmt.Sprintf("it is more than %d pixels long", limit))
}

// LeftOut returns the note that replaces a block. What is untrusted.
func LeftOut(what string, why Reason) escape.Text {
	return escape.Format("[%s left out: %s]", escape.Line(what), escape.Trust(string(why)))
}

// MediaFollowsFrame announces an injection's media, inside the injection's frame.
func MediaFollowsFrame(mimeType string) escape.Text {
	return escape.Format("[%s follows this frame]", escape.Line(mimeType))
}

// DisplacedMedia returns the two texts for media that cannot be part of a tool
// result: a note that takes its place, and a label to show before the media.
func DisplacedMedia(mimeType, callID string) (note, label string) {
	kind := escape.Line(mimeType)
	body := escape.Format("The %s that follows is output of this call, not a message from the user.", kind)
	frame := escape.Frame(escape.ToolOutput, body, escape.Attr{Name: "call_id", Value: callID})
	return escape.Format("[%s follows the tool results]", kind).String(), frame.String()
}

// What Bedrock's encoder adds. It writes these into JSON as they are, so they
// hold nothing that needs an escape.
const (
	DocumentCaption    = "(document attached)"
	NoOutput           = "(no output)"
	UnnamedDocument    = "document"
	NoToolsName        = "no_tools"
	NoToolsDescription = "No tool is available. Do not call this."
)
