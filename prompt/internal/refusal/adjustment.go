// Package refusal turns a provider's refusal of a request into an adjustment, and
// makes that adjustment to a body. It works on the JSON of any built-in format.
//
// The adjustments are a closed list. None takes out anyone's words, a tool choice,
// an output schema, or a setting about storage, privacy or safety.
package refusal

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/words"
)

// A Kind says what an [Adjustment] does.
type Kind string

// The kinds. They are stored, so their values never change.
const (
	// DropSetting leaves out Setting: always, or if Value is set, only with that value.
	DropSetting Kind = "drop_setting"
	// RenameSetting sends the value of Setting as To.
	RenameSetting Kind = "rename_setting"
	// LowerLimit sends Limit in place of a greater value of Setting.
	LowerLimit Kind = "lower_limit"
	// Window says that the model takes Limit tokens. It changes no body.
	Window Kind = "window"
	// DropThinking leaves out the thinking in Blocks, or without Blocks, all of it.
	DropThinking Kind = "drop_thinking"
	// DropMarkers leaves out all but the last Limit cache markers. If Setting is
	// set, it only leaves that member out of each marker.
	DropMarkers Kind = "drop_markers"
	// ReplaceMedia puts a placeholder for the media in Blocks, or of the family Media.
	ReplaceMedia Kind = "replace_media"
	// RelaxTool stops the provider from enforcing the schema of Tool, or of every tool.
	RelaxTool Kind = "relax_tool"
)

// An Adjustment is a change that a provider's refusal asks for.
type Adjustment struct {
	// Kind says what is changed, and so which other fields are used.
	Kind Kind `json:"kind"`
	// Setting is a path of member names, as in "reasoning.effort".
	Setting string `json:"setting,omitempty"`
	// Value is the refused value of Setting, in JSON.
	Value string `json:"value,omitempty"`
	// To is the path that replaces Setting.
	To string `json:"to,omitempty"`
	// Limit is the most that the provider takes.
	Limit int `json:"limit,omitempty"`
	// Tool is the name of a tool.
	Tool string `json:"tool,omitempty"`
	// Media is "image", "audio", "video" or "file".
	Media string `json:"media,omitempty"`
	// Blocks holds digests of content, which find a block wherever a later body has it.
	Blocks []string `json:"blocks,omitempty"`
}

// String says what a does, for reports and logs.
func (a Adjustment) String() string {
	switch a.Kind {
	case DropSetting:
		return a.Setting + " is left out"
	case RenameSetting:
		return a.Setting + " is sent as " + a.To
	case LowerLimit:
		return fmt.Sprintf("%s is lowered to %d", a.Setting, a.Limit)
	case Window:
		return fmt.Sprintf("the window is %d tokens", a.Limit)
	case DropThinking:
		return "thinking is left out"
	case DropMarkers:
		return cmp.Or(a.Setting, "a cache marker") + " is left out"
	case ReplaceMedia:
		return "a placeholder stands for " + cmp.Or(a.Media, "media")
	case RelaxTool:
		return "the schema of " + cmp.Or(a.Tool, "each tool") + " is not enforced"
	}
	return string(a.Kind)
}

// LimitsMarkers reports whether a bounds the count of cache markers.
func (a Adjustment) LimitsMarkers() bool { return a.Kind == DropMarkers && a.Setting == "" }

// Apply returns body with the adjustment made and every other byte as it was.
// Applying it again changes nothing.
func (a Adjustment) Apply(body jsonx.Value) jsonx.Value {
	path := strings.Split(a.Setting, ".")
	switch a.Kind {
	case DropSetting:
		if a.Value == "" || a.Value == string(body.Get(path...)) {
			return set(body, path, "")
		}
	case RenameSetting:
		to := strings.Split(a.To, ".")
		if value := body.Get(path...); value != "" {
			return set(set(body, path, ""), to, cmp.Or(body.Get(to...), value))
		}
	case LowerLimit:
		if body.Get(path...).Int() > a.Limit {
			return a.fitBudget(set(body, path, jsonx.Value(strconv.Itoa(a.Limit))))
		}
	case DropThinking:
		return a.dropThinking(body)
	case DropMarkers:
		return a.dropMarkers(body)
	case ReplaceMedia:
		return editBlocks(body, a.replaceMedia)
	case RelaxTool:
		return editBlocks(body, a.relax)
	}
	return body
}

// fitBudget keeps Claude's thinking budget below a lowered limit, as Claude requires.
func (a Adjustment) fitBudget(body jsonx.Value) jsonx.Value {
	for _, name := range []string{"thinking.budget_tokens", "additionalModelRequestFields.thinking.budget_tokens"} {
		path := strings.Split(name, ".")
		if name != a.Setting && body.Get(path...).Int() >= a.Limit {
			return set(body, path, jsonx.Value(strconv.Itoa(a.Limit/2)))
		}
	}
	return body
}

func (a Adjustment) dropThinking(body jsonx.Value) jsonx.Value {
	// Responses refuses an item whose id belongs with reasoning that is gone.
	orphaned := false
	return editBlocks(body, func(at place, block jsonx.Value) jsonx.Value {
		thinking, rest := splitThinking(block)
		isItem := at.list == "input" && len(at.indexes) == 1
		switch {
		case thinking != "" && (len(a.Blocks) == 0 || slices.Contains(a.Blocks, identify(thinking))):
			orphaned = true
			return rest
		case thinking != "" || block.Get("role") == `"user"`:
			orphaned = false
		case orphaned && isItem && (block.Get("role") != "" || block.Get("call_id") != ""):
			return set(block, []string{"id"}, "")
		}
		return block
	})
}

func (a Adjustment) dropMarkers(body jsonx.Value) jsonx.Value {
	excess := countMarkers(body) - a.Limit
	return editBlocks(body, func(_ place, block jsonx.Value) jsonx.Value {
		name := markerOf(block)
		switch {
		case name == "" || excess <= 0:
			return block
		case a.Setting != "":
			return set(block, []string{name, a.Setting}, "")
		}
		excess--
		if name == "cachePoint" { // a block of its own
			return ""
		}
		return set(block, []string{name}, "")
	})
}

func (a Adjustment) replaceMedia(at place, block jsonx.Value) jsonx.Value {
	family := mediaFamily(at, block)
	if family == "" || family != a.Media && !slices.Contains(a.Blocks, identify(block)) {
		return block
	}
	note := `{"text":` + jsonx.Quote(words.LeftOut(family, words.Refused).String()) + "}"
	switch {
	case at.list == "contents" && len(at.indexes) > 2: // a function's response has no text parts
		return ""
	case at.list == "input":
		note = `{"type":"input_text",` + note[1:]
	case block.Get("type") != "":
		note = `{"type":"text",` + note[1:]
	}
	if name := markerOf(block); name != "" {
		return set(note, []string{name}, block.Get(name))
	}
	return note
}

func (a Adjustment) relax(at place, block jsonx.Value) jsonx.Value {
	if at.list != "tools" || !block.Get("strict").Bool() || a.Tool != "" && a.Tool != block.Get("name").Str() {
		return block
	}
	if block.Get("type") == `"function"` { // Responses enforces a schema unless told not to
		return set(block, []string{"strict"}, "false")
	}
	return set(block, []string{"strict"}, "")
}
