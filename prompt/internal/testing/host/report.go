package host

import (
	"slices"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/wire"
)

// Declares checks the cause and the source of the break in the report.
func (h *Host) Declares(cause prompt.Cause, source string) *Host {
	h.Helper()
	if b := h.Request.Report().Break; b == nil || b.Cause != cause || b.Source != source {
		h.Failf("want a break of cause %q from %q", cause, source)
	}
	return h
}

// DeclaresNoBreak checks that the report has no break.
func (h *Host) DeclaresNoBreak() *Host {
	h.Helper()
	if h.Request.Report().Break != nil {
		h.Failf("want no break")
	}
	return h
}

// Extends checks, on the bytes and in the report, that the request begins with the last one.
func (h *Host) Extends() *Host {
	h.Helper()
	b, err := cache.Explain(h.Model, h.Answered, h.Request.Body)
	h.check(err)
	if b != nil {
		h.Failf("the request does not extend the last: %v", b)
	}
	return h.DeclaresNoBreak()
}

// Breaks checks that the bytes break the cache, and that the report says why and where.
func (h *Host) Breaks(cause prompt.Cause) *Host {
	h.Helper()
	if b := h.Request.Report().Break; b == nil || b.Cause != cause || b.Place == "" || b.Detail == "" {
		h.Failf("want a declared break of cause %q", cause)
	}
	b, err := cache.Explain(h.Model, h.Answered, h.Request.Body)
	h.check(err)
	if b == nil {
		h.Failf("a break is declared, but the bytes have none")
	}
	return h
}

// Reports checks that each code has a notice with a detail, and a place or a source.
func (h *Host) Reports(codes ...wire.Code) *Host {
	h.Helper()
	for _, code := range codes {
		if !h.hasNotice(func(n wire.Notice) bool { return n.Code == code && n.Detail != "" && n.Place+n.Source != "" }) {
			h.Failf("no notice %q with a place and a cause", code)
		}
	}
	return h
}

// ReportsAt checks that there is a notice of this level and code.
func (h *Host) ReportsAt(level wire.Level, code wire.Code) *Host {
	h.Helper()
	if !h.hasNotice(func(n wire.Notice) bool { return n.Level == level && n.Code == code }) {
		h.Failf("no %s %s", level, code)
	}
	return h
}

// ReportsNo checks that no notice has this code.
func (h *Host) ReportsNo(code wire.Code) *Host {
	h.Helper()
	if h.hasNotice(func(n wire.Notice) bool { return n.Code == code }) {
		h.Failf("a needless notice %q", code)
	}
	return h
}

func (h *Host) hasNotice(match func(wire.Notice) bool) bool {
	return slices.ContainsFunc(h.Request.Report().Notices, match)
}
