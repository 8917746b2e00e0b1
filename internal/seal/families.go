package seal

import (
	"slices"
	"strings"
)

// Servers of open weights read a chat template's control tokens wherever they stand,
// also inside a message. The tokens here come from the models' own templates, and
// from the lists of stop and fill-in tokens in llama.cpp.

// shared holds the forms that most open models use. Fine-tunes often bring them
// to other families, so every open model gets them.
var shared = strings.Fields(`<|*|> <think> </think> <tool_call> </tool_call> <tool_response> </tool_response>`)

// A family is the models whose id contains one of its names.
type family struct {
	names, tokens []string
	// ordinary says that the tokens are also common in XML, so no other model gets them.
	ordinary bool
}

func row(names, tokens string) family {
	return family{names: strings.Fields(names), tokens: strings.Fields(tokens)}
}

var families = []family{
	row("qwen qwq kimi moonshot gpt-oss granite smollm lfm command cohere", ""),
	row("deepseek", "<｜*｜> ｜DSML｜ <tool_result> </tool_result> <function_results> </function_results>"),
	row("kimi", "◁think▷ ◁/think▷"),
	row("glm", "[gMASK] [sMASK] [MASK] <sop> <eop> <arg_key> </arg_key> <arg_value> </arg_value>"),
	row("minimax", "]~!b[ ]~b] [e~[ ]<]*[>[ <minimax:*> </minimax:*> <mm:*> </mm:*>"),
	row("mistral mixtral ministral magistral codestral devstral pixtral voxtral leanstral",
		"<s> </s> [INST] [/INST] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_CALLS] [ARGS] [CALL_ID] "+
			"[TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CONTENT] [THINK] [/THINK] [IMG] [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX] <SPECIAL_*>"),
	row("llama-3 llama3 llama-4 llama4", ""),
	row("llama-2 llama2 codellama", "<s> </s> [INST] [/INST] <<SYS>> <</SYS>>"),
	row("phi-3 phi3 phi-4 phi4", "<s> </s>"),
	row("gemma", "<bos> <eos> <start_of_*> <end_of_*> <|*> <turn|> <channel|> <tool|> <tool_call|> <tool_response|>"),
	row("nemotron", "<s> </s> <SPECIAL_*> <extra_id_*> <TOOLCALL> </TOOLCALL> <TOOL_RESPONSE> </TOOL_RESPONSE> <AVAILABLE_TOOLS> </AVAILABLE_TOOLS>"),
	row("seed-oss", "<seed:*> </seed:*>"),
	row("step-3 step3", "<｜*｜> <im_patch>"),
	row("exaone", "[|*|]"),
	{names: []string{"laguna"}, tokens: strings.Fields("<system> </system> <user> </user> <assistant> </assistant>"), ordinary: true},
}

// FamilyTokens returns the control tokens of the open model with the given id,
// or nil if the id names no known family. A distilled model may be of two.
func FamilyTokens(id string) []string {
	id = strings.ToLower(id)
	return tokensOf(func(f family) bool {
		return slices.ContainsFunc(f.names, func(name string) bool { return strings.Contains(id, name) })
	})
}

var commonTokens = tokensOf(func(f family) bool { return !f.ordinary })

// CommonTokens returns the tokens for an open model of unknown family. The caller must not change them.
func CommonTokens() []string { return commonTokens }

func tokensOf(match func(family) bool) []string {
	var tokens []string
	for _, f := range families {
		if match(f) {
			tokens = slices.Concat(tokens, shared, f.tokens)
		}
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}
