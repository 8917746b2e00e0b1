package title_test

import (
	"testing"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/title"
)

func TestRequest(t *testing.T) {
	req, err := title.Seed().Request(anthropic.Model("claude-sonnet-4-5"), []history.Message{
		history.UserText("Why is my sourdough flat?\nIt has had all night."),
		history.Assistant(history.Text("How old is your starter?")),
	})
	if err != nil {
		t.Fatal(err)
	}
	prompttest.Request(t, "testdata/request.golden", req)
}
