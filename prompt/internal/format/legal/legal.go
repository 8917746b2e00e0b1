// Package legal rewrites ids and names that a provider would refuse.
package legal

import (
	"strconv"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/wire"
)

// Name returns name if rule allows it, and its first replacement otherwise.
func Name(name string, rule wire.NameRule) string {
	if rule.Allows(name) {
		return name
	}
	return Respell(name, rule, 0)
}

// Respell returns the nth valid replacement for name: as much of the name as
// fits, then a hash that keeps different names apart.
func Respell(name string, rule wire.NameRule, n int) string {
	const hashLen = 9
	hash := strings.Repeat("0", hashLen) + strconv.FormatUint(uint64(digest.Of(name).Int(n)), 36)
	hash = hash[len(hash)-hashLen:]

	chars := wire.NameRule{Extra: rule.Extra, Max: 1}
	gap := ""
	if rule.AnyChar || strings.Contains(rule.Extra, "_") {
		gap = "_"
	}
	var stem strings.Builder
	for i := range len(name) {
		if chars.Allows(name[i : i+1]) {
			stem.WriteByte(name[i])
		} else {
			stem.WriteString(gap)
		}
	}
	out := stem.String() + gap
	if rule.Max > 0 {
		out = out[:min(len(out), max(rule.Max-hashLen, 0))]
	}
	out += hash
	if rule.Exact {
		out += strings.Repeat("0", max(rule.Max-len(out), 0))
	}
	if rule.Max > 0 {
		out = out[:min(len(out), rule.Max)]
	}
	if !rule.Allows(out) { // only the first character can be at fault
		out = "x" + out[1:]
	}
	return out
}
