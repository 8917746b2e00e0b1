package openai_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// For each pair of settings, Check flags the very members that a compile repairs,
// and passes the repaired body.
func TestCheckFlagsWhatCompileRepairs(t *testing.T) {
	settings := []string{
		`"temperature":0.2`, `"top_p":"0.5"`, `"top_k":5`, `"stop":["a","b","c","d","e"]`, `"seed":1`, `"presence_penalty":0.5`,
		`"logprobs":true`, `"top_logprobs":2`, `"max_tokens":5`, `"store":false`, `"service_tier":"ultrafast"`, `"stream_options":{}`,
		`"tool_choice":"required"`, `"parallel_tool_calls":false`, `"thinking":{"type":"disabled"}`, `"prompt_cache_options":{"ttl":"1h"}`,
	}
	forChat := []string{stockTool, `"reasoning_effort":"none"`, `"reasoning_effort":"minimal"`, `"reasoning_effort":"high"`}
	forResponses := []string{
		`"tools":[{"type":"function","name":"stock"}]`, `"reasoning":{"effort":"none","mode":"pro"}`, `"reasoning":{"effort":"high"}`,
	}
	var models []wire.Model
	for _, id := range []string{"gpt-4.1", "o3", "gpt-5.4", "gpt-5.6", "gpt-6.3-astra", "grok-4-0709", "grok-4.5", "unknown"} {
		models = append(models, openai.Chat(id), openai.Responses(id))
	}
	for _, id := range []string{"deepseek-flash", "kimi-k2.6", "glm-5.3", "mistral-large-4", "llama-3.3-70b-versatile", "gemini-3.5-flash"} {
		models = append(models, openai.Chat(id))
	}
	for _, model := range models {
		conversation, all := justHi, slices.Concat(settings, forChat)
		if model.Format.Name() == "openai-responses" {
			conversation, all = `"input":"hi"`, slices.Concat(settings, forResponses)
		}
		for i, first := range all {
			for _, second := range all[:i] {
				if key, _, _ := strings.Cut(first, ":"); !strings.HasPrefix(second, key) {
					compareFaults(t, model, `{"model":"`+model.ID+`",`+conversation+","+first+","+second+"}")
				}
			}
		}
	}
}

func compareFaults(t *testing.T, model wire.Model, body string) {
	t.Helper()
	findings, err := model.Format.(wire.Checker).Check([]byte(body), model)
	var flagged, repaired []string
	for _, f := range findings {
		flagged = append(flagged, f.Path)
	}
	for _, n := range recompile(t, model, []byte(body)).Report().Notices {
		if n.Level == wire.Repair {
			repaired = append(repaired, n.Place)
		}
	}
	slices.Sort(flagged)
	slices.Sort(repaired)
	if err != nil || !slices.Equal(flagged, repaired) {
		t.Errorf("%s: flagged %q, repaired %q; %v", body, flagged, repaired, err)
	}
}

func TestLegalBodiesAreLeftAlone(t *testing.T) {
	const (
		hi     = `{"role":"user","content":[{"type":"input_text","text":"hi"}]}`
		audio  = `{"type":"input_audio","audio_url":"data:audio/mpeg;base64,SUQzBAAAAAAA"}`
		search = `{"type":"function","name":"search","description":"Finds.","parameters":{"type":"object","properties":{}},"strict":false}`
		groups = `"tools":[{"type":"namespace","name":"crm","description":"Customers.","tools":[` + search + `,{"type":"custom","name":"sql"}]},` +
			`{"type":"namespace","name":"wiki","description":"Pages.","tools":[` + search + `]}],"input":[` + hi +
			`,{"type":"function_call","call_id":"a","name":"search","namespace":"wiki","arguments":"{}"},` +
			`{"type":"function_call_output","call_id":"a","output":"7"}]`
	)
	for name, c := range map[string]struct {
		model wire.Model
		body  string
	}{
		"tools and no effort": {openai.Chat("gpt-5.4-mini"), stockTool + `,"messages":[{"role":"user","content":[{"type":"text","text":"hi"}]}]`},
		"audio": {openai.Responses("gpt-6.3-astra"),
			`"input":[{"role":"user","content":[` + audio + `,{"type":"input_audio","file_id":"file_1"},{"type":"input_video_reference","video_id":"v"}]}]`},
		"a tool that an update adds": {openai.Responses("gpt-6.3-astra"), `"tool_choice":{"type":"function","name":"search"},"input":[` +
			`{"type":"configuration_update","tools":{"add":[{"definition":` + search + `}]}},` + hi + `]`},
		"a search that a function's output answers": {openai.Responses("gpt-5.4"), `"input":[` + hi +
			`,{"type":"tool_search_call","call_id":"s","execution":"client"},{"type":"function_call_output","call_id":"s","output":"None."}]`},
		"namespaces": {openai.Responses("gpt-5-pro"), groups},
	} {
		checkPaths(t, c.model, [][3]string{{c.model.ID, c.body, ""}})
		want := `{"model":"` + c.model.ID + `",` + c.body + `}`
		req := recompile(t, c.model, []byte(want))
		if strings.ReplaceAll(string(req.Body), `,"prompt_cache_breakpoint":{"mode":"explicit"}`, "") != want {
			t.Errorf("%s %v:\n got %s\nwant %s", name, req.Report().Notices, req.Body, want)
		}
	}

	moved := string(move(t, openai.Responses("gpt-5"), `{`+groups+`}`, openai.Chat("gpt-4.1")).Body)
	for want, count := range map[string]int{`"name":"crm__search"`: 1, `"name":"wiki__search"`: 2, "Customers.": 1} {
		if strings.Count(moved, want) != count {
			t.Errorf("want %s %d times in %s", want, count, moved)
		}
	}
}

func TestAPathMayNameTheModel(t *testing.T) {
	checker, body := openai.Chat("").Format.(wire.Checker), []byte(`{`+justHi+`}`)
	if findings, err := checker.Check(body, openai.Chat("my-deployment")); err != nil || len(findings) > 0 {
		t.Errorf("got %v, %v", findings, err)
	}
}

func TestMistralTakesEmptyLists(t *testing.T) {
	const reply = `"messages":[` + userHi + `,{"role":"assistant","content":[],` + stockCall + `},` +
		`{"role":"tool","tool_call_id":"abcdefghi","content":"7"},{"role":"assistant","content":"a","tool_calls":[]},` + userHi + `]`
	checkPaths(t, openai.Mistral("m"), [][3]string{{"m", reply, ""}})
	checkPaths(t, openai.Chat("gpt-4.1"), [][3]string{{"gpt-4.1", reply, "messages[1].content messages[3].tool_calls"}})
}

func TestInstructionsAloneBecomeTheInput(t *testing.T) {
	req := recompile(t, openai.Responses("gpt-4.1"), []byte(`{"model":"gpt-4.1","instructions":"Write.","input":""}`))
	if !strings.Contains(string(req.Body), `"input":[{"role":"developer","content":"Write."}]`) {
		t.Errorf("got %s", req.Body)
	}
}
