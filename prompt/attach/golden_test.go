package attach_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/attach"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
)

func TestSeedFrames(t *testing.T) {
	must := func(m history.Message, err error) history.Message {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	c := attach.Seed()
	c.MaxResultBytes = 300
	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	s.Input.Tools = []history.Tool{{Name: "read", Description: "Read."}, {Name: "write", Description: "Write."}, {Name: "call", Description: "Call."}}
	s.Send(must(c.User(attach.Message{
		Sender:      "u1",
		Text:        "Does this match the invoice?",
		Window:      attach.Window{URL: "hm://shop/orders/7", Title: "Order 7", Block: "b1", End: 4, Draft: true},
		Attachments: []attach.Attachment{{ID: "f1", Name: "invoice.pdf", Type: "application/pdf", Size: 48213}},
	})), history.Text("I will check."))

	s.Input.History = append(s.Input.History, must(c.Action("read", `{"address": "~/memory/prices.csv"}`)))
	s.Send(must(c.ActionResult("read", `"`+strings.Repeat("tea,4;", 99)+`"`, nil)), history.Text("I see the prices."))

	s.Input.Context = []inject.Result{{Source: "host", Injections: []inject.Injection{
		{Trusted: c.BackgroundWork("c1"), Note: true},
		{Trusted: c.ConcurrentMessages(attach.Queued{EventID: "e9", AccountID: "u2", Content: "Is it paid?"}), Note: true},
	}}}
	s.Send(history.UserText("Well?"))
	prompttest.Conversation(t, "testdata/seed.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
}
