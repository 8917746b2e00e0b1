package claude

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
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

// AddCacheSettings adds the settings that cost Claude the cache of its messages.
// The paths are where the format keeps them.
func (m Model) AddCacheSettings(s *cacheread.Settings, thinkingPath string, thinking jsonx.Value, effortPath string, effort jsonx.Value) {
	if thinking.Exists() {
		s.AddValue(wire.SectionMessages, thinkingPath, thinking.Without("display", "block_binding"), m.defaultThinking())
	}
	s.AddValue(wire.SectionMessages, effortPath, effort, jsonx.Value(`"`+m.DefaultEffort()+`"`))
}

func (m Model) defaultThinking() jsonx.Value {
	if m.Has(ThinksByDefault | AlwaysThinks) {
		return `{"type":"adaptive"}`
	}
	return `{"type":"disabled"}`
}

// ThinkingOf returns what a request's thinking and effort settings mean in any format.
func ThinkingOf(thinking, effort jsonx.Value) wire.Thinking {
	t := wire.Thinking{Effort: effort.Str()}
	switch thinking.Get("type").Str() {
	case "disabled", "between_tools":
		t.Effort = "none"
	case "enabled":
		t.Budget = max(0, codec.Unquoted(thinking.Get("budget_tokens")).Int())
	case "adaptive":
		if t.Effort == "" {
			t.Effort = "high" // the default of most models
		}
	}
	return t
}

// An Importer takes apart a body of the Messages API or of Converse.
type Importer struct{ codec.Importer }

// AddBuiltin adds one of the provider's own tools. One with no name is called after
// its type, and numbered if need be.
func (im *Importer) AddBuiltin(name, typeName string, tool jsonx.Value) {
	t := history.Tool{Name: cmp.Or(name, typeName), Builtin: true, Issuer: im.Format, Raw: jsonx.Compact(tool)}
	for n := len(im.Tools); name == "" && slices.ContainsFunc(im.Tools, func(other history.Tool) bool { return other.Name == t.Name }); n++ {
		t.Name = typeName + "_" + strconv.Itoa(n)
	}
	im.Tools = append(im.Tools, t)
}

// IsRole reports whether a message can have the role.
func IsRole(role history.Role) bool {
	return role == history.RoleUser || role == history.RoleAssistant || role == history.RoleSystem
}

// OpensWithInstructions reports whether a system message can join the system prompt.
func (im *Importer) OpensWithInstructions(m history.Message) bool {
	return len(im.History) == 0 && !slices.ContainsFunc(m.Blocks, func(b history.Block) bool { return b.Kind != history.KindText })
}

// TrustText makes the text of a system message the host's own.
func TrustText(m *history.Message) {
	m.Actor = history.ActorSystem
	for i, b := range m.Blocks {
		if b.Kind == history.KindText {
			m.Blocks[i] = history.Frame(escape.Trust(b.Text))
		}
	}
}

// Lines joins the texts that are not empty, each on a line of its own.
func Lines(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}
