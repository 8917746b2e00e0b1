package anthropic_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

const bedrockID = "us.anthropic.claude-opus-5-5"

func TestPlatformsShapeTheRequest(t *testing.T) {
	const (
		onVertex  = "/publishers/anthropic/models/claude-opus-5-5:streamRawPredict"
		onBedrock = "/model/" + bedrockID + "/invoke-with-response-stream"
	)
	for _, c := range []struct {
		model               wire.Model
		version, path, body string
	}{
		{anthropic.Vertex("claude-opus-5-5"), "", onVertex, `{"stream":true,"anthropic_version":"vertex-2023-10-16","speed"`},
		{anthropic.Bedrock(bedrockID), "", onBedrock, `{"anthropic_version":"bedrock-2023-05-31","speed"`},
		{anthropic.Foundry("claude-opus-5-5"), "", "/anthropic/v1/messages", `{"stream":true,"model":"claude-opus-5-5","speed"`},
		{anthropic.Bedrock(bedrockID), "2023-06-01", onBedrock, `{"anthropic_version":"bedrock-2023-05-31","speed"`},
		{anthropic.Model("claude-opus-5-5"), "vertex-2023-10-16", onVertex, `{"stream":true,"anthropic_version":"vertex-2023-10-16","speed"`},
		{anthropic.Model("claude-opus-5-5"), "2026-10-21", onVertex, `{"stream":true,"anthropic_version":"2026-10-21","speed"`},
		{anthropic.Model(bedrockID), "bedrock-2023-05-31", onBedrock, `{"anthropic_version":"bedrock-2023-05-31","speed"`},
		{anthropic.Model(bedrockID), "2026-10-21", onBedrock, `{"anthropic_version":"2026-10-21","speed"`},
	} {
		fields := `"speed":"fast"`
		if c.version != "" {
			fields = `"anthropic_version":"` + c.version + `",` + fields
		}
		req := compile(t, start(t, c.model, append(extra(fields), prompt.Stream())...), prompt.Input{History: hi()})
		wantLegal(t, req)
		if req.Path != c.path || !strings.HasPrefix(string(req.Body), c.body) {
			t.Errorf("got %s at %s\nwant %s at %s", req.Body, req.Path, c.body, c.path)
		}
		flagInBody := strings.Contains(string(req.Body), `"anthropic_beta":["fast-mode-2026-02-01"]`)
		if flagInBody != (c.path == onBedrock) || flagInBody == (req.Header.Get("anthropic-beta") != "") {
			t.Errorf("%s: the beta flag is misplaced: %v, %s", c.path, req.Header, req.Body)
		}
		if (req.Header.Get("anthropic-version") == "") != strings.Contains(c.body, "anthropic_version") {
			t.Errorf("%s: the header is %v", c.path, req.Header)
		}
	}
}

func TestBedrockEscapesAnARN(t *testing.T) {
	model := anthropic.Bedrock(bedrockID)
	model.ID = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"
	req := compile(t, start(t, model), prompt.Input{History: hi()})
	if req.Path != "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Aapplication-inference-profile%2Fabc/invoke" {
		t.Error(req.Path)
	}
}

func TestPlatformsGetOnlyWhatTheyTake(t *testing.T) {
	const url = "https://example.com/a.png"
	linked := history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", URL: url}}
	large := history.File("", "image/gif", append([]byte("GIF89a\x01\x00\x01\x00"), make([]byte, 5<<20)...))
	for _, c := range []struct {
		model               wire.Model
		media, tools, level bool
	}{
		{anthropic.Model("claude-opus-5"), true, true, true},
		{anthropic.Vertex("claude-opus-5"), false, true, true},
		{anthropic.Bedrock("us.anthropic.claude-opus-5"), false, false, false},
		{anthropic.Bedrock(bedrockID), false, false, true},
		{anthropic.Model(bedrockID), false, false, true},
		{anthropic.Foundry("claude-opus-5"), true, false, false},
	} {
		compiler := start(t, c.model)
		in := prompt.Input{History: []history.Message{history.User(linked, large)}, Tools: []history.Tool{{Name: "a"}}}
		reply, err := compile(t, compiler, in).Accept([]byte(done))
		if err != nil {
			t.Fatal(err)
		}
		in.History = append(in.History, reply.Message, history.UserText("Next"), history.System(history.Effort("low")))
		in.Tools = append(in.Tools, history.Tool{Name: "b"})
		req := compile(t, compiler, in)
		wantLegal(t, req)
		for part, want := range map[string]bool{
			`"url":"` + url: c.media, large.Media.Data[:40]: c.media, "tool_addition": c.tools, `"content":[],"output_config"`: c.level,
		} {
			if strings.Contains(string(req.Body), part) != want {
				t.Errorf("%s: %s is sent: %v", req.Path, part, !want)
			}
		}
	}
}

func TestVersionAsAnExtraFieldReportsWhatThePlatformRefuses(t *testing.T) {
	linked := history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", URL: "https://example.com/a.png"}}
	c := start(t, anthropic.Model("claude-opus-5"), extra(`"anthropic_version":"vertex-2023-10-16"`)...)
	notices := compile(t, c, prompt.Input{History: []history.Message{history.User(linked)}}).Report().Notices
	if len(notices) != 1 || notices[0].Level != wire.Repair || !strings.Contains(notices[0].Detail, "anthropic.Vertex") {
		t.Error(notices)
	}
}

func TestCheckKnowsThePlatforms(t *testing.T) {
	body := func(fields string, messages ...string) string {
		return `{"max_tokens":9,"tools":[` + tool + `],` + fields + `"messages":[` + strings.Join(messages, ",") + `]}`
	}
	const aws, google = `"anthropic_version":"bedrock-2023-05-31",`, `"anthropic_version":"vertex-2023-10-16",`
	for _, c := range []struct {
		model      wire.Model
		body, path string
	}{
		{anthropic.Vertex("claude-opus-5"), body("", hello), "anthropic_version"},
		{anthropic.Bedrock("anthropic.claude-opus-4-6-v1"), body(`"anthropic_version":"2026-10-21",`, hello), "anthropic_version"},
		{wire.Model{}, body(aws+`"stream":true,`, hello), "stream"},
		{wire.Model{}, body(aws+`"model":"m",`, hello), "model"},
		{wire.Model{}, body(aws+`"cache_control":{"type":"ephemeral"},`, hello), "cache_control"},
		{wire.Model{}, body(aws, hello, system(removal)), "messages[1].content[0].tool"},
		{wire.Model{}, body(google+`"thread":{"type":"create"},`, hello), "thread"},
		{wire.Model{}, body(google, user(`{"type":"image","source":{"type":"url","url":"u"}}`)), "messages[0].content[0].source.type"},
	} {
		got, err := format.(wire.Checker).Check([]byte(c.body), c.model)
		if err != nil || len(got) != 1 || got[0].Path != c.path {
			t.Errorf("%s: got %v, %v; want a finding at %s", c.body, got, err, c.path)
		}
	}
}
