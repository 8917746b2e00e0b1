// Package codec holds what the wire formats share.
package codec

import (
	"cmp"
	"fmt"
	"iter"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// MaxBodyBytes is the size of the largest request or reply that a format reads.
const MaxBodyBytes = 512 << 20

// Parse checks a request, reply or event, which must be a JSON object.
func Parse(body []byte) (jsonx.Value, error) {
	if len(body) > MaxBodyBytes {
		return "", fmt.Errorf("the body has %d bytes; the limit is %d", len(body), MaxBodyBytes)
	}
	return jsonx.ParseObject(string(body))
}

// Error returns the error that a body reports, or nil if it has no "error" member.
func Error(body jsonx.Value) error {
	e := body.Get("error")
	switch {
	case !e.Exists():
		return nil
	case e.IsString():
		return &wire.ProviderError{Message: e.Str()}
	}
	code := e.Get("code")
	if !code.IsString() && code.Exists() {
		code = jsonx.Quote(string(code))
	}
	for _, detail := range e.Get("details").Items() { // only the id of Google's quota tells days from minutes
		for _, violation := range detail.Get("violations").Items() {
			if quota := violation.Get("quotaId"); strings.Contains(quota.Str(), "PerDay") {
				code = quota
			}
		}
	}
	message := e.Get("message").Str()
	if upstream := e.Get("metadata", "raw").Str(); upstream != "" { // a gateway's own message may say nothing
		message += ": " + upstream
	}
	return &wire.ProviderError{
		Type:      e.Get("type").Str() + e.Get("status").Str(),
		Code:      cmp.Or(code.Str(), e.Get("details", "error_code").Str()),
		Message:   message,
		Param:     e.Get("param").Str(),
		RequestID: cmp.Or(body.Get("request_id").Str(), e.Get("request_id").Str()),
	}
}

// Opaque returns a block that only the provider that issued it can read.
func Opaque(typeName string, block jsonx.Value) history.Block {
	return history.Block{Kind: history.KindOpaque, Name: typeName, Raw: jsonx.Compact(block)}
}

// Result returns a tool result with the given content. Leading plain text goes
// in the result's Text.
func Result(id string, content []history.Block) history.Block {
	if len(content) > 0 && content[0].Kind == history.KindText && content[0].Raw == "" {
		if len(content) == 1 {
			return history.Result(id, content[0].Text)
		}
		return history.Result(id, content[0].Text, content[1:]...)
	}
	return history.Result(id, "", content...)
}

// IsText reports whether a block is sent as text.
func IsText(b *wire.Block) bool { return b.Kind == history.KindText || b.Kind == history.KindFrame }

// IsImage reports whether media is an image.
func IsImage(m *history.Media) bool { return strings.HasPrefix(m.Type, "image/") }

// Notice returns a notice about a setting or a tool.
func Notice(level wire.Level, code wire.Code, place, format string, args ...any) wire.Notice {
	return wire.Notice{Level: level, Code: code, Place: place, Detail: fmt.Sprintf(format, args...)}
}

// Findings collects what a provider would reject.
type Findings []wire.Finding

// Add records a finding. The problem is a format for args.
func (f *Findings) Add(path, remedy, problem string, args ...any) {
	*f = append(*f, wire.Finding{Path: path, Problem: fmt.Sprintf(problem, args...), Remedy: remedy})
}

// Index returns the path of an array's element.
func Index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

// Each yields the elements of the array at path, each with its own path.
func Each(path string, list jsonx.Value) iter.Seq2[string, jsonx.Value] {
	return func(yield func(string, jsonx.Value) bool) {
		for i, item := range list.Items() {
			if !yield(Index(path, i), item) {
				return
			}
		}
	}
}

// budgets has the thinking budget that stands for each effort level.
var budgets = map[string]int{"minimal": 1024, "low": 1024, "medium": 4096, "high": 16384, "xhigh": 16384, "max": 16384}

// Budget returns the thinking budget in tokens that t asks for. It is 0 for the effort "none", and for an unknown one.
func Budget(t wire.Thinking) int {
	if t.Budget > 0 && t.Effort != "none" {
		return t.Budget
	}
	return budgets[t.Effort]
}

// Effort returns the effort level that t asks for, or "".
func Effort(t wire.Thinking) string {
	switch {
	case t.Effort != "" || t.Budget == 0:
		return t.Effort
	case t.Budget < 4096:
		return "low"
	case t.Budget < 16384:
		return "medium"
	}
	return "high"
}

// DeferLoading is the member that defers a tool, in both formats that have tool search.
const DeferLoading = "defer_loading"

// StatesDeferral reports whether the provider's own form of t says whether t is deferred.
func StatesDeferral(t *history.Tool) bool { return jsonx.Value(t.Raw).Get(DeferLoading).Exists() }

// NeedsSearch reports whether tools lack a way to find those that are deferred.
// Tools that were deferred in an imported request came with a way of their own.
func NeedsSearch(tools []history.Tool, isSearch func(*history.Tool) bool) bool {
	needed := false
	for i := range tools {
		t := &tools[i]
		if t.Builtin && isSearch(t) {
			return false
		}
		needed = needed || t.Deferred && !StatesDeferral(t)
	}
	return needed
}
