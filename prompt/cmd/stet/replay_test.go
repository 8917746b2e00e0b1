package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/wire"
)

func TestReplayPrintsTheGoldenText(t *testing.T) {
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		t.Fatal(err)
	}
	msgs := []history.Message{history.UserText("Hello \x1b[31m")}
	context := []inject.Result{{Source: "clock", Injections: []inject.Injection{{Text: "It is noon."}}}}
	req, err := c.Compile(prompt.Input{History: msgs, Context: context})
	if err != nil {
		t.Fatal(err)
	}
	msgs = append(msgs, req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("Hi."))}).Message)
	data, err := json.MarshalIndent(msgs, "", "  ")
	if err != nil {
		t.Fatal(err)
	}

	const line = "replay -format anthropic -model claude-opus-5-5"
	saved := "\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n")
	got := stet(saved, line)
	got.want(t, exitFine, "It is noon.", "")
	if want := prompttest.Text(req); got.stdout != want {
		t.Errorf("it prints\n%s\nwant\n%s", got.stdout, want)
	}
	wantPrintable(t, got.stdout)

	stet(strings.Replace(saved, "Hello", "Bye", 1), line).want(t, exitFindings, "", "has been changed")
	stet(saved, line+" -reply 0").want(t, exitTrouble, "", "not a reply")
	stet("[]", line).want(t, exitTrouble, "", "no reply")
}
