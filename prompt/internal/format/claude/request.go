package claude

import (
	"slices"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// BetaToolChanges is the flag that tool additions and removals need.
const BetaToolChanges = "mid-conversation-tool-changes-2026-07-01"

// ThinkingBetas returns the flags that a thinking setting needs.
func ThinkingBetas(thinking jsonx.Value) []string {
	var flags []string
	if thinking.Get("block_binding").Exists() {
		flags = append(flags, "thinking-binding-controls-2026-08-01")
	}
	switch thinking.Get("display").Str() {
	case "updates":
		flags = append(flags, "thinking-display-updates-2026-08-18")
	case "titles":
		flags = append(flags, "thinking-display-titles-2026-12-01")
	}
	return flags
}

// AddBetas adds flags to the list at path, where Bedrock takes them.
func (s *Settings) AddBetas(flags []string, path ...string) {
	if len(flags) == 0 {
		return
	}
	var list jsonx.Writer
	var given []string
	list.Open("[")
	for _, flag := range s.Get(path...).Items() {
		list.Raw(flag)
		given = append(given, flag.Str())
	}
	for _, flag := range flags {
		if !slices.Contains(given, flag) {
			list.Str(flag)
		}
	}
	s.Set(list.Lit("]").Value(), path...)
}

// TTL returns the lifetime that a cache marker asks for, or 0 for the default.
func TTL(marker jsonx.Value) time.Duration {
	if marker.Get("ttl").Str() == "1h" {
		return time.Hour
	}
	return 0
}

// EnvelopeSize estimates the bytes of a request before its messages.
func EnvelopeSize(r *wire.Request) int {
	size := 256 + len(r.Params.Extra)
	for i := range r.System {
		size += 96 + len(r.System[i].Text)
	}
	for i := range r.Tools {
		t := &r.Tools[i]
		size += 80 + len(t.Name) + len(t.Description) + len(t.Schema) + len(t.Raw)
	}
	return size + size/8
}
