package history_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/history"
)

func TestAProvidersMessageIsNotReadAsEmpty(t *testing.T) {
	for text, refused := range map[string]bool{
		`{"role":"user","content":"hi"}`:                                       true,
		`{"role":"user","content":[{"type":"text","text":"hi"}]}`:              true,
		`{"role":"model","parts":[{"text":"hi"}]}`:                             true,
		`{"role":"assistant","content":null,"tool_calls":[{}]}`:                true,
		`{"type":"function_call_output","call_id":"a","output":"7"}`:           true,
		`{"role":"assistant"}`:                                                 false,
		`{"v":1,"role":"user","content":"a column of the host's"}`:             false,
		`{"role":"user","blocks":[{"kind":"text","text":"hi"}],"content":"h"}`: false,
	} {
		var m history.Message
		err := json.Unmarshal([]byte(text), &m)
		if (err != nil) != refused || refused && !strings.Contains(err.Error(), "Import") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
