package openai_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// The SDK ships no OpenAPI spec, but its source is generated from one. These
// tests read that source, so that upgrading the SDK shows what stet lacks.

// inSDK returns the first group of each match of pattern in a file of the SDK.
func inSDK(t *testing.T, file, pattern string) (found []string) {
	t.Helper()
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/openai/openai-go/v3").Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), file))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(source, -1) {
		found = append(found, string(match[1]))
	}
	if len(found) == 0 {
		t.Fatalf("nothing in %s matches %s", file, pattern)
	}
	return found
}

func TestEachModelOfTheSDKHasARow(t *testing.T) {
	undocumented := []string{"gpt-daybreak-blue-latest", "gpt-daybreak-red-latest", "gpt-rosalind-research"}
	ids := inSDK(t, "shared/shared.go", `(?:Chat|Responses)Model\w+ +(?:Chat|Responses)Model = "(.+)"`)
	for _, id := range ids {
		if unknown := openai.Responses(id).Unknown; unknown != slices.Contains(undocumented, id) {
			t.Errorf("%s: Unknown is %t", id, unknown)
		}
	}
	t.Log(len(ids), "models")
}

func compileWith(t *testing.T, model wire.Model, opts ...prompt.Option) []byte {
	t.Helper()
	c, err := prompt.New(model, opts...)
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{Tools: []history.Tool{{Name: "lookup"}}, History: []history.Message{history.UserText("Hi.")}})
	if err != nil {
		t.Fatal(err)
	}
	return req.Body
}

// An effort that stet cannot rank would reach a model that does not take it.
func TestEachEffortOfTheSDKIsRanked(t *testing.T) {
	for _, effort := range inSDK(t, "shared/shared.go", `ReasoningEffort\w+ +ReasoningEffort = "(.+)"`) {
		if body := compileWith(t, openai.Responses("gpt-5-pro"), prompt.Effort(effort)); !strings.Contains(string(body), `"effort":"high"`) {
			t.Errorf("a model with one effort, asked for %s, gets %s", effort, body)
		}
	}
}

func TestTheSDKHasEachMemberThatIsSent(t *testing.T) {
	for _, api := range []struct {
		model        func(id string) wire.Model
		file, params string
	}{{openai.Chat, "chatcompletion.go", "ChatCompletionNewParams"}, {openai.Responses, "responses/response.go", "ResponseNewParams"}} {
		fields := inSDK(t, api.file, `(?s)\ntype `+api.params+` struct \{(.*?)\n\}`)[0]
		for _, id := range []string{"gpt-4.1", "gpt-5.2", "gpt-5.6-sol", "gpt-6.3-astra"} {
			body := compileWith(t, api.model(id), prompt.MaxTokens(99), prompt.Effort("none"), prompt.ShowThinking(), prompt.CacheKey("k"),
				prompt.Temperature(0.5), prompt.TopP(0.5), prompt.StopSequences("END"), prompt.ToolChoice(wire.ToolsRequired, "lookup"))
			var members map[string]json.RawMessage
			if err := json.Unmarshal(body, &members); err != nil {
				t.Fatal(err)
			}
			for name := range members {
				if !regexp.MustCompile(`json:"` + name + `[",]`).MatchString(fields) {
					t.Errorf("%s has no %s, which %s is sent", api.params, name, id)
				}
			}
		}
	}
}
