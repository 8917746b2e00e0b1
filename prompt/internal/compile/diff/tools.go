package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/seal"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// A ToolCache remembers the last tools that were prepared for one model.
type ToolCache struct {
	given    []history.Tool
	base     *receipt.Base
	hasCalls bool

	tools   []receipt.PinnedTool
	notices []wire.Notice
}

// pinnedAsGiven reports whether the base has exactly the host's tools, none of
// which had to be changed. That is the usual case, and needs no preparing.
func pinnedAsGiven(given []history.Tool, pinned []receipt.PinnedTool) bool {
	if len(given) != len(pinned) || len(given) == 0 {
		return false
	}
	matched := make([]bool, len(pinned))
	for _, tool := range given {
		i, found := slices.BinarySearchFunc(pinned, tool.Name,
			func(p receipt.PinnedTool, name string) int { return strings.Compare(p.Given, name) })
		if !found || matched[i] || pinned[i].Tool != tool {
			return false
		}
		matched[i] = true
	}
	return true
}

// keepsToolOrder reports whether the conversation was imported from a body of its own
// format, whose order of tools the provider may have cached.
func keepsToolOrder(in *given.Input) bool { return in.Params.Raw != "" }

// prepare returns the host's tools as the provider can take them under the plan's base.
func (c *ToolCache) prepare(offered []history.Tool, keepOrder bool, plan *Plan, hasCalls bool) ([]receipt.PinnedTool, []wire.Notice, error) {
	base := plan.Base
	if c.base == base && c.hasCalls == hasCalls && slices.Equal(c.given, offered) {
		return c.tools, c.notices, nil
	}
	t := toolPreparer{model: plan.Model, escaper: plan.Escaper, given: map[string]receipt.PinnedTool{}}
	tools := slices.Clone(offered)
	if !keepOrder { // the order of registration must not reach the cache
		slices.SortStableFunc(tools, func(a, b history.Tool) int { return strings.Compare(a.Name, b.Name) })
	}
	pinned, err := t.all(tools)
	if err == nil && len(pinned) == 0 && hasCalls && plan.Model.Traits.NeedsTool {
		placeholder := words.PlaceholderTool()
		t.notice(wire.Info, wire.Fallback, placeholder.Name, "the history has calls, so the provider needs a tool; a placeholder is declared")
		pinned, err = t.all([]history.Tool{placeholder})
	}
	if err == nil {
		*c = ToolCache{given: slices.Clone(offered), base: base, hasCalls: hasCalls, tools: pinned, notices: t.notices}
	}
	return pinned, t.notices, err
}

// DeclaresExactly reports whether the plan's base has the given tools, in order
// and with nothing changed that the model reads.
func (p *Plan) DeclaresExactly(tools []history.Tool) bool {
	return slices.EqualFunc(p.Base.Tools, tools, func(pinned receipt.PinnedTool, given history.Tool) bool {
		return sameDefinition(&pinned.Tool, &given)
	})
}

// sameDefinition reports whether the model reads the same in two tools.
func sameDefinition(a, b *history.Tool) bool {
	_, schemaA, _, _ := jsonx.Digest(a.Schema)
	_, schemaB, _, _ := jsonx.Digest(b.Schema)
	return a.Name == b.Name && a.Description == b.Description && a.Strict == b.Strict && schemaA == schemaB
}

type toolPreparer struct {
	model   *wire.Model
	escaper seal.Sealer
	given   map[string]receipt.PinnedTool // by the name on the wire
	notices []wire.Notice
}

func (t *toolPreparer) all(tools []history.Tool) ([]receipt.PinnedTool, error) {
	kept := tools[:0]
	for _, tool := range tools {
		sum, err := t.read(&tool)
		if err != nil {
			return nil, err
		}
		given := tool.Name
		if !t.fit(&tool) {
			continue
		}
		if first, repeated := t.given[tool.Name]; repeated {
			if first.Sum != sum {
				t.notice(wire.Repair, wire.ToolDropped, given, "two tools have this name; the first is kept")
			}
			continue
		}
		t.given[tool.Name] = receipt.PinnedTool{Tool: tool, Given: given, Sum: sum}
		kept = append(kept, tool)
	}
	if adapter, ok := t.model.Format.(wire.ToolAdapter); ok && len(kept) > 0 {
		var notices []wire.Notice
		kept, notices = adapter.AdaptTools(t.model, kept)
		t.notices = append(t.notices, notices...)
	}
	pinned := make([]receipt.PinnedTool, 0, len(kept))
	for i, tool := range kept {
		p := t.given[tool.Name]
		if limit := t.model.Traits.MaxTools; limit > 0 && i >= limit {
			t.notice(wire.Repair, wire.ToolDropped, p.Given, "the provider takes at most %d tools", limit)
			continue
		}
		p.Params = schema.Renamed(jsonx.Value(p.Schema), jsonx.Value(tool.Schema))
		if p.Params != nil {
			t.notice(wire.Info, wire.Renamed, p.Given, "the model knows the parameters %q by other names; calls come back with their own",
				slices.Sorted(maps.Values(p.Params)))
		}
		p.Tool = tool
		pinned = append(pinned, p)
	}
	return pinned, nil
}

// read checks and repairs a tool, and returns a digest of its meaning.
func (t *toolPreparer) read(tool *history.Tool) (string, error) {
	if tool.Name == "" {
		return "", inputerr.New(inputerr.ErrInvalid, "tools", "give every tool a Name", "a tool has no name")
	}
	before := *tool
	tool.Name = clip.Mend(tool.Name)
	tool.Description = clip.Mend(tool.Description)
	repaired := *tool != before
	sum := digest.Of(tool.Name, tool.Description).Bool(tool.Strict).Bool(tool.Verbatim).Bool(tool.Builtin)
	for _, field := range []struct {
		name string
		text *string
	}{{"Schema", &tool.Schema}, {"Raw", &tool.Raw}} {
		*field.text = strings.TrimSpace(strings.TrimPrefix(*field.text, "\ufeff"))
		if *field.text == "" && (field.name == "Schema" || !tool.Builtin) {
			sum = sum.Int(0)
			continue
		}
		v, meaning, broken, err := jsonx.Digest(*field.text)
		if err != nil {
			return "", inputerr.New(inputerr.ErrInvalid, fmt.Sprintf("tool %q", tool.Name), "give it as the text of a JSON object",
				"its %s is %v", field.name, err)
		}
		if broken {
			*field.text = string(jsonx.Repair(v))
			repaired = true
		}
		sum = sum.Sum(meaning)
	}
	if tool.Deferred {
		sum = sum.Bool(true)
	}
	if repaired {
		t.notice(wire.Repair, wire.UnicodeRepaired, tool.Name, "broken characters became U+FFFD")
	}
	return sum.Hex(), nil
}

// fit makes a tool valid and escaped, or reports that it cannot be sent.
func (t *toolPreparer) fit(tool *history.Tool) bool {
	own := tool.Issuer == "" || tool.Issuer == t.model.Issuer()
	if tool.Builtin {
		if !own {
			t.notice(wire.Repair, wire.ToolDropped, tool.Name, "only %s can run it", tool.Issuer)
		}
		return own
	}
	if !own {
		tool.Raw = ""
	}
	escapeText := func(s string) string {
		escaper := t.escaper
		return escaper.Free(s)
	}
	before := *tool
	tool.Description = escapeText(tool.Description)
	tool.Schema = string(jsonx.MapStrings(jsonx.Value(tool.Schema), escapeText))
	if *tool != before {
		t.notice(wire.Info, wire.TagEscaped, tool.Name, "it imitated a reserved tag, which is escaped")
	}
	tool.Name = legal.Name(tool.Name, t.model.Traits.ToolName)
	if tool.Name != before.Name {
		t.notice(wire.Info, wire.Renamed, before.Name, "the model knows it as %q; calls come back under its own name", tool.Name)
	}
	return true
}

func (t *toolPreparer) notice(level wire.Level, code wire.Code, name, format string, args ...any) {
	t.notices = append(t.notices, wire.Notice{Level: level, Code: code, Source: "tool:" + name, Place: "tools",
		Detail: fmt.Sprintf(format, args...)})
}
