package tokens_test

import (
	"crypto/sha256"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

var (
	modelInPath = regexp.MustCompile(`/models?/(.+?)(?:/converse|/invoke|:\w+$)`)
	// unseen matches a body whose usage counts more than the body: the provider holds a part of the prompt, or runs tools.
	unseen   = regexp.MustCompile(`"(previous_response_id|conversation|cachedContent|mcp_servers|web_search_options)":\s*[^n\s]`)
	hasMedia = regexp.MustCompile(`"(source|image_url|file_id|file_data|file_url|input_audio|inline_?[dD]ata|file_?[dD]ata)":`)
)

// isHeldOut reports whether the estimator was fitted without the recording that e is from.
func isHeldOut(e traffic.Exchange) bool {
	return sha256.Sum256([]byte(e.Name[:strings.LastIndexByte(e.Name, '#')]))[0]%2 == 1
}

// estimates returns the compiler's and the simulator's estimate of a request, which have
// no usage to go by, and the provider's count. That is 0 if it is no count of the body.
func estimates(format wire.Format, e traffic.Exchange) (compiled, simulated, counted int) {
	id := jsonx.Value(e.Request).Get("model").Str()
	if match := modelInPath.FindStringSubmatch(e.Path); id == "" && match != nil {
		id, _ = url.PathUnescape(match[1])
	}
	model := format.(wire.Catalog).Model(id)
	conversation, err := model.Import(e.Request)
	if err != nil || e.Status != 200 || unseen.Match(e.Request) {
		return 0, 0, 0
	}
	for _, tool := range conversation.Tools {
		if tool.Builtin {
			return 0, 0, 0
		}
	}
	c, in, err := prompt.Import(model, conversation)
	if err != nil {
		return 0, 0, 0
	}
	req, err := c.Compile(in)
	if err != nil {
		return 0, 0, 0
	}
	reply, _ := req.Accept(slices.Concat(e.Response, e.Events))                 // with an error it has no usage
	usage, _ := (&cache.Simulator{Model: model}).Charge(e.Request, time.Time{}) // with an error it is far off
	return req.Report().Tokens, usage.Input, reply.Usage.Input - reply.Usage.ServerToolInput
}

func TestHeldOutTraffic(t *testing.T) {
	errs := map[string][]float64{}
	for _, model := range []wire.Model{anthropic.Model(""), bedrock.Model(""), gemini.Model(""), openai.Chat(""), openai.Responses("")} {
		for _, e := range slices.Concat(traffic.Load(t, model.Format.Name())...) {
			if !isHeldOut(e) {
				continue
			}
			compiled, simulated, counted := estimates(model.Format, e)
			if counted < 1000 {
				continue
			}
			off := func(estimate int) float64 { return 100 * math.Abs(float64(estimate)/float64(counted)-1) }
			content := "text"
			if hasMedia.Match(e.Request) {
				content = "media"
			}
			for _, group := range []string{"all", model.Format.Name(), content} {
				errs["compiler, "+group] = append(errs["compiler, "+group], off(compiled))
				errs["simulator, "+group] = append(errs["simulator, "+group], off(simulated))
			}
		}
	}
	for _, group := range slices.Sorted(maps.Keys(errs)) {
		all := errs[group]
		slices.Sort(all)
		n := len(all)
		t.Logf("%s: %d requests, median error %.1f%%, 90th percentile %.0f%%", group, n, all[n/2], all[n*9/10])
		if strings.HasSuffix(group, "all") && (n < 100 || all[n/2] > 10) {
			t.Error("the target is a median of 10%")
		}
	}
}
