package anthropic

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/wire"
)

const (
	betaInlineTools = "inline-tools-2026-09-15"
	betaClearAt     = "mid-conversation-system-clear-at-2026-08-21"
	betaEffort      = "mid-conversation-output-config-2026-07-01"
	betaAdvisor     = "advisor-tool-2026-03-01"
	betaFallback    = "server-side-fallback-2026-07-01"
	betaAutoCompact = "compact-2026-01-12"
	betaCompact     = "compact-2026-09-04"
	betaResumption  = "resumption-2026-10-08"
	betaTaskBudget  = "task-budgets-2026-03-13"
	// The versions of the MCP connector, oldest first.
	betaMCP        = "mcp-client-2025-04-04"
	betaMCPToolset = "mcp-client-2025-11-20"
	betaMCPListing = "mcp-client-2026-09-15"
	betaMCPImages  = "mcp-client-2026-11-21"
)

// betaOfType has the flag that each type of built-in tool or block needs.
var betaOfType = map[string]string{
	"advisor_20260301":        betaAdvisor,
	"advisor_tool_result":     betaAdvisor,
	"bash_20241022":           "computer-use-2024-10-22",
	"code_execution_20250522": "code-execution-2025-05-22",
	"computer_20241022":       "computer-use-2024-10-22",
	"computer_20250124":       "computer-use-2025-01-24",
	"computer_20251124":       "computer-use-2025-11-24",
	"fallback":                betaFallback,
	"mcp_tool_listing":        betaMCPListing,
	"mcp_tool_use":            betaMCP,
	"mcp_tool_result":         betaMCP,
	"mcp_toolset":             betaMCPToolset,
	"text_editor_20241022":    "computer-use-2024-10-22",
	"tool_addition":           claude.BetaToolChanges,
	"tool_removal":            claude.BetaToolChanges,
}

// betaOfSetting has the flag that each top-level field needs.
var betaOfSetting = map[string]string{
	"billing_policy":         "user-profiles-billing-2026-10-01",
	"compaction":             betaCompact,
	"fallback_credit_token":  "fallback-credit-2026-07-01",
	"fallbacks":              betaFallback,
	"mcp_servers":            betaMCP,
	"output_format":          "structured-outputs-2025-11-13",
	resumption:               betaResumption,
	"server_timeout_minutes": betaResumption,
	"thread":                 "message-threads-2026-08-12",
}

type betas []string

func (b *betas) add(needed bool, flag string) {
	if needed && flag != "" && !slices.Contains(*b, flag) {
		*b = append(*b, flag)
	}
}

// betasFor returns the beta flags that a request needs, sorted.
func betasFor(r *wire.Request, settings jsonx.Value) []string {
	var b betas
	b.addSettings(settings)
	for _, tools := range [][]history.Tool{r.Tools, r.Added} {
		for i := range tools {
			if tools[i].Builtin {
				b.addTyped(jsonx.Value(tools[i].Raw))
			}
		}
	}
	for i := range r.Messages {
		b.addMessage(&r.Messages[i])
	}
	b.supersede(betaInlineTools, claude.BetaToolChanges)
	b.supersede(betaMCPToolset, betaMCP)
	b.supersede(betaMCPListing, betaMCP, betaMCPToolset)
	b.supersede(betaMCPImages, betaMCP, betaMCPToolset, betaMCPListing)
	slices.Sort(b)
	return b
}

func (b *betas) supersede(newer string, older ...string) {
	if slices.Contains(*b, newer) {
		*b = slices.DeleteFunc(*b, func(flag string) bool { return slices.Contains(older, flag) })
	}
}

func (b *betas) addSettings(settings jsonx.Value) {
	for key, v := range settings.Members() {
		b.add(v.Exists() && v != "[]", betaOfSetting[key])
	}
	for _, edit := range settings.Get("context_management", "edits").Items() {
		compacts := strings.HasPrefix(edit.Get("type").Str(), "compact_")
		b.add(true, choose(compacts, betaAutoCompact, "context-management-2025-06-27"))
	}
	b.add(settings.Get("output_config", "task_budget").Exists(), betaTaskBudget)
	b.add(settings.Get("speed").Str() == "fast", "fast-mode-2026-02-01")
	*b = append(*b, claude.ThinkingBetas(settings.Get("thinking"))...)
}

// addTyped adds the flags of a built-in tool or an opaque block.
func (b *betas) addTyped(v jsonx.Value) {
	typeName := v.Get("type").Str()
	b.add(true, betaOfType[typeName])
	switch typeName {
	case "compaction":
		b.add(true, choose(v.Get("signature").Exists(), betaCompact, betaAutoCompact))
		b.add(v.Get("encrypted_content").Exists(), betaTaskBudget)
		b.add(v.Get("tool_changes").Exists(), betaInlineTools)
	case "mcp_toolset":
		b.add(v.Get("tools").Exists(), betaMCPListing)
	case "mcp_tool_result":
		for _, part := range v.Get("content").Items() {
			b.add(part.Get("type").Str() == "image", betaMCPImages)
		}
	case "tool_addition", "tool_removal":
		b.add(strings.HasPrefix(v.Get("tool", "type").Str(), "mcp_"), betaMCP)
		b.add(v.Get("tool", "definition").Exists(), betaInlineTools)
	}
}

func (b *betas) addMessage(m *wire.Message) {
	b.add(m.Expires, betaClearAt)
	if raw := jsonx.Value(m.Raw); raw != "" {
		b.add(raw.Get("clear_at").Exists(), betaClearAt)
		b.add(raw.Get("output_config").Exists(), betaEffort)
	}
	for i := range m.Blocks {
		switch block := &m.Blocks[i]; block.Kind {
		case history.KindEffort:
			b.add(true, betaEffort)
		case wire.KindAddTool, wire.KindRemoveTool:
			b.add(true, choose(block.Redefines, betaInlineTools, claude.BetaToolChanges))
		case history.KindOpaque:
			b.addTyped(jsonx.Value(block.Raw))
		}
	}
}
