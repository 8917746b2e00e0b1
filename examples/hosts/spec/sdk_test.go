package spec

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/testing/testenv"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// sdkFile reads a file of the version of a module that go.mod names.
func sdkFile(t *testing.T, module, name string) []byte {
	t.Helper()
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(must(exec.Command("go", "mod", "download", "-json", module).Output()), &downloaded); err != nil {
		t.Fatal(err)
	}
	return must(os.ReadFile(filepath.Join(downloaded.Dir, name)))
}

// names returns the first group of each match of a pattern in a file of an SDK.
func names(t *testing.T, module, file, pattern string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(sdkFile(t, module, file), -1) {
		found = append(found, string(match[1]))
	}
	if len(found) == 0 {
		t.Fatalf("%s has nothing like %s", file, pattern)
	}
	return found
}

func compile(from, to wire.Model, body []byte) *prompt.Request {
	c, in, err := prompt.Import(to, must(from.Import(body)))
	if err != nil {
		panic(err)
	}
	return must(c.Compile(in))
}

// eachCompiled compiles for a model the accepted requests of other formats: those
// written for stet's tests, and the recorded ones if they are present.
func eachCompiled(t *testing.T, to wire.Model, test func(t *testing.T, name string, req *prompt.Request)) {
	run := func(t *testing.T, from wire.Model, path string) {
		if from.Format.Name() == to.Format.Name() {
			return // a body's own fields are kept, whatever a spec says
		}
		for line := range strings.Lines(string(must(os.ReadFile(path)))) {
			for _, e := range jsonx.Value(line).Get("exchanges").Items() {
				if request := e.Get("request"); e.Get("status") == "200" && request.Get("prompt") == "" {
					test(t, jsonx.Value(line).Get("source").Str(), compile(from, to, []byte(request)))
				}
			}
		}
	}
	sources := []wire.Model{anthropic.Model(""), bedrock.Model(""), gemini.Model("")}
	t.Run("written", func(t *testing.T) {
		for _, from := range sources {
			run(t, from, filepath.Join(testenv.Root(), "prompt", from.Format.Name(), "testdata", "exchanges.jsonl"))
		}
	})
	t.Run("recorded", func(t *testing.T) {
		for _, from := range append(sources, openai.Chat(""), openai.Responses("")) {
			run(t, from, testenv.Shared(t, "traffic/"+from.Format.Name()+".jsonl"))
		}
	})
}

const genaiSDK = "google.golang.org/genai"

func TestGeminiBodiesUseTheSDKsFields(t *testing.T) {
	fields := append(names(t, genaiSDK, "types.go", `json:"(\w+)`), "generationConfig")
	hostsOwn := []string{"args", "response", "parametersJsonSchema", "responseJsonSchema"}
	eachCompiled(t, gemini.Model("gemini-3.5-flash"), func(t *testing.T, name string, req *prompt.Request) {
		var walk func(v jsonx.Value)
		walk = func(v jsonx.Value) {
			for key, member := range v.Members() {
				if !slices.Contains(fields, key) {
					t.Errorf("%s: the SDK has no field %q", name, key)
				}
				if !slices.Contains(hostsOwn, key) {
					walk(member)
				}
			}
			for _, item := range v.Items() {
				walk(item)
			}
		}
		walk(jsonx.Value(req.Body))
	})
}

func TestGeminisFinishReasonsAreKnown(t *testing.T) {
	// These have no neutral Stop, or need a token to have one.
	passedOn := []string{"OTHER", "LANGUAGE", "IMAGE_OTHER", "NO_IMAGE", "MISSING_THOUGHT_SIGNATURE", "PUP_LIMITED_DISABLED", "CONTINUATION"}
	for _, reason := range names(t, genaiSDK, "types.go", `\w+ FinishReason = "(\w+)"`) {
		reply := must(gemini.Model("").Format.Decode([]byte(`{"candidates":[{"finishReason":"` + reason + `"}]}`)))
		if (reply.Stop == wire.Stop(reason)) != slices.Contains(passedOn, reason) {
			t.Errorf("%s gives the Stop %q", reason, reply.Stop)
		}
	}
}

func TestOpenAIsModelsAreKnown(t *testing.T) {
	for _, id := range names(t, "github.com/openai/openai-go/v3", "shared/shared.go", `\w+ +(?:Chat|Responses)Model = "(gpt-[4-9].*|o\d.*)"`) {
		if openai.Responses(id).Unknown {
			t.Errorf("%s is in no table", id)
		}
	}
}
