package receipt

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// version1Members returns the members that an object may have in stored version 1,
// given the name of the member that holds the object. A reader of version 1 skips
// any other member, and so would send other bytes than the writer did. A member is
// added here only if skipping it changes nothing that the model reads.
func version1Members(parent string) string {
	switch parent {
	case "":
		return "sums seen blocks mark size tokens keyed at ttl add running prefill revoked base reply erased"
	case "add":
		return "slot source name text media tool id host gone hidden stands redefines"
	case "revoked":
		return "source position"
	case "base":
		return "render tags max_result_bytes result_advice traits sections tools"
	case "sections":
		return "slot source name text host apart"
	case "tool", "tools":
		return "name description schema strict verbatim builtin issuer raw given sum"
	case "traits":
		return "system_messages adds_tools removes_tools redefines_tools changes_effort binds_thinking trailing_thinking " +
			"any_first prefill alternate error_flag needs_tool max_tools repeated_ids call_id tool_name media max_media_bytes"
	case "call_id", "tool_name":
		return "max exact extra any_char letter_first"
	case "media": // of an entry, then of the traits
		return "type name data url file_id " +
			"types schemes in_results in_replies max_bytes max_pixels max_count max_with_large large_pixels"
	}
	return ""
}

// fitsVersion1 reports whether a reader of stored version 1 reads all of v, the
// value of the member named parent.
func fitsVersion1(parent string, v jsonx.Value) bool {
	if parent == "reply" {
		return true // a message names its own version
	}
	for _, item := range v.Items() {
		if !fitsVersion1(parent, item) {
			return false
		}
	}
	for name, member := range v.Members() {
		if !slices.Contains(strings.Fields(version1Members(parent)), name) || !fitsVersion1(name, member) {
			return false
		}
	}
	return true
}

// Version1Settings returns Sums.Settings as stored version 1 defines it: a digest
// of some settings as the host gave them, or 0 if there are none.
func Version1Settings(p wire.Params) (sum digest.Sum) {
	const extras = " thinking output_config tool_choice speed instructions reasoning reasoning_effort text response_format " +
		"parallel_tool_calls prompt_cache_key service_tier additionalModelRequestFields toolConfig "
	if p.Thinking != (wire.Thinking{}) || p.ToolChoice != wire.ToolsAuto || p.CacheKey != "" {
		sum = digest.Of(p.Thinking.Effort, string(p.ToolChoice), p.ToolName, p.CacheKey).Int(p.Thinking.Budget)
	}
	for key, value := range jsonx.Value(p.Extra).Members() {
		if strings.Contains(extras, " "+key+" ") {
			_, meaning, _, _ := jsonx.Digest(string(value))
			sum += digest.Of(key).Sum(meaning)
		}
	}
	return sum
}
