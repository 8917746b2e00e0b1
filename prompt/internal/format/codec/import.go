package codec

import (
	"fmt"
	"iter"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// An Importer takes a request body apart, and keeps the first error that it meets.
type Importer struct {
	wire.Conversation
	api string
	err error
}

// Open starts on a body of the named format and API. It returns "" if the body is no JSON object.
func (im *Importer) Open(format, api string, body []byte) jsonx.Value {
	im.Format, im.api = format, api
	request, err := Parse(body)
	if err != nil {
		im.err = fmt.Errorf("%s: request: %w", format, err)
	}
	return request
}

// Expect fails the import unless ok, which says that the value at path is what the API wants. It returns ok.
func (im *Importer) Expect(ok bool, path, want string) bool {
	if !ok && im.err == nil {
		im.err = fmt.Errorf("%s: request: %s: expected %s; is this a request for the %s API?", im.Format, path, want, im.api)
	}
	return ok
}

// Each is like the function [Each], and expects an array or nothing.
func (im *Importer) Each(path string, list jsonx.Value) iter.Seq2[string, jsonx.Value] {
	im.Expect(list.IsArray() || !list.Exists(), path, "an array")
	return Each(path, list)
}

// Report tells of something in the body that is not sent again as it is.
func (im *Importer) Report(level wire.Level, code wire.Code, path, format string, args ...any) {
	im.Notices = append(im.Notices, Notice(level, code, path, format, args...))
}

// Result returns the conversation, or else the first error.
func (im *Importer) Result() (wire.Conversation, error) {
	if im.err != nil {
		return wire.Conversation{}, im.err
	}
	return im.Conversation, nil
}
