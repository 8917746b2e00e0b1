package render

import (
	"fmt"

	"github.com/stet/stet/escape"
)

// A Reason says why a block is left out.
type Reason string

// TooManyPixels is the reason for an image with a side longer than limit.
func TooManyPixels(limit int) Reason { return Reason(fmt.Sprintf(tooManyPixels, limit)) }

// LeftOut returns the note that replaces a block. What is untrusted.
func (Version) LeftOut(what string, why Reason) escape.Text {
	return escape.Format(leftOut, escape.Line(what), escape.Trust(string(why)))
}

// MediaFollowsFrame announces an injection's media, inside the injection's frame.
func (Version) MediaFollowsFrame(mimeType string) escape.Text {
	return escape.Format(mediaFollowsFrame, escape.Line(mimeType))
}

// DisplacedMedia returns the two texts for media that cannot be part of a tool
// result: a note that takes its place, and a label to show before the media.
func (Version) DisplacedMedia(mimeType, callID string) (note, label string) {
	kind := escape.Line(mimeType)
	frame := escape.Frame(escape.ToolOutput, escape.Format(mediaOfCall, kind), escape.Attr{Name: "call_id", Value: callID})
	return escape.Format(mediaFollowsResults, kind).String(), frame.String()
}
