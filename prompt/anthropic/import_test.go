package anthropic_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/wire"
)

func TestImportReportsEachChange(t *testing.T) {
	const unpadded = `{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"JVBERg"}}`
	prompted := func(blocks string) string { return request("opus-5", `"system":[`+blocks+`],`, hello) }
	for place, body := range map[string]string{
		"messages[0]":                        talk(system(words), hello),
		"messages[1]":                        talk(hello, with(hello, `"name":"ann"`)),
		"messages[1].role":                   talk(hello, role("developer")(words)),
		"messages[1].output_config":          talk(hello, with(system(), `"output_config":{"effort":"low","mood":1}`)),
		"messages[0].content[0].source":      talk(user(strings.Replace(picture(1), `"data"`, `"detail":"low","data"`, 1))),
		"messages[0].content[0].source.data": talk(user(unpadded)),
		"system[0]":                          prompted(with(words, `"citations":[]`)),
		"system[1]":                          prompted(words + `,{"type":"text","text":" "}`),
		"tools[0]":                           tools(`{"name":"t"}`),
	} {
		req := recompile(t, anthropic.Model("claude-opus-5"), []byte(body))
		wantLegal(t, req)
		if notices := req.Report().Notices; !slices.ContainsFunc(notices, func(n wire.Notice) bool { return n.Place == place }) {
			t.Errorf("no notice at %s: %v", place, notices)
		}
	}
}

func TestImportAddsNoTurnAroundACompaction(t *testing.T) {
	for _, body := range []string{
		talk(assistant(summary)),
		talk(hello, assistant(`{"type":"compaction","content":"At a threshold."}`)),
		request("opus-5-5", `"compaction":{"type":"summarize"},`, hello, assistant(words)),
	} {
		req := recompile(t, anthropic.Model("claude-opus-5-5"), []byte(body))
		wantLegal(t, req)
		if messages := req.Messages(); messages[len(messages)-1].Role != "assistant" || len(req.Report().Notices) > 0 {
			t.Errorf("%s\nbecame %s\nwith %v", body, req.Body, req.Report().Notices)
		}
	}
}

func TestImportReadsAQuotedLimit(t *testing.T) {
	conv, err := format.(wire.Importer).Import([]byte(`{"max_tokens":"100","messages":[]}`))
	if err != nil || conv.Params.MaxTokens != 100 {
		t.Errorf("got %+v, %v", conv.Params, err)
	}
}
