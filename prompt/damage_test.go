package prompt_test

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

var scalar = regexp.MustCompile(`[:,\[](\d+|true|"[\w-]*"|\[\]|\{[^{}]*\})`)

// garble replaces a value in a receipt, or adds a member, and makes the checksum fit.
func garble(r *rand.Rand, receipt string) string {
	parts := strings.SplitN(receipt, ".", 3)
	values := []string{"0", "1", "3", "-1", "99999999", "-9223372036854775808", "9223372036854775807", "null", "true", `""`, "[]", "{}", "[null]",
		`"tool"`, `"state"`, `"before"`, `"expiring"`}
	members := []string{"drop", "ttl", "at", "prefill", "running", "last_document", "patch", "base", "reply", "renamed", "revoked", "standing", "turns"}
	body, value := parts[2], values[r.IntN(len(values))]
	if places := scalar.FindAllStringIndex(body, -1); len(places) > 0 && r.IntN(4) > 0 {
		at := places[r.IntN(len(places))]
		body = body[:at[0]+1] + value + body[at[1]:]
	} else {
		body = body[:len(body)-1] + `,"` + members[r.IntN(len(members))] + `":` + value + "}"
	}
	return parts[0] + "." + digest.Of(body).Hex() + "." + body
}

// A receipt can be wrong although its checksum is right, as after a host's own migration.
func TestAGarbledReceiptGivesARequestOrAnInputError(t *testing.T) {
	for n := range targets() {
		for seed := range uint64(*conversations/15 + 1) {
			tr := newTrial(t, seed, n, map[string]int{})
			tr.features = newFeatures(tr)
			tr.calm = false
			tr.run(25)
			tr.request()
			for range 40 {
				in := tr.in
				in.History = slices.Clone(tr.history)
				i := len(in.History) - 1 - tr.IntN(len(in.History))*tr.IntN(2)
				for i >= 0 && in.History[i].Receipt == "" {
					i--
				}
				if i >= 0 {
					in.History[i].Receipt = garble(tr.Rand, in.History[i].Receipt)
					useEveryWay(t, tr.compilers[tr.target], in, i)
				}
			}
		}
	}
}

func useEveryWay(t *testing.T, c *prompt.Compiler, in prompt.Input, garbled int) {
	defer func() {
		if p := recover(); p != nil {
			t.Errorf("%v\n%s", p, debug.Stack())
		}
		if t.Failed() {
			t.Fatalf("history[%d] has the receipt %s", garbled, in.History[garbled].Receipt)
		}
	}()
	check := func(_ any, err error) {
		var input *prompt.InputError
		if err != nil && !errors.As(err, &input) {
			t.Errorf("%v is no InputError", err)
		}
	}
	req, err := c.Compile(in)
	check(req, err)
	if err == nil {
		req.Report()
		req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("ok"))})
	}
	c.Turn("", in)
	check(c.Replay(in.History, garbled))
	check(c.Replay(in.History, len(in.History)-1))
	check(prompt.Erase(in.History, func(source, namespace string) bool { return source == "search" || namespace == "live" }))
	check(prompt.Documents(in.History, in.Agent))
	plan, err := fold.Policy{Force: true}.Plan(c, in)
	check(plan, err)
	if plan != nil {
		check(plan.Summarize(in.History, "A summary."))
	}
}

func TestAZeroRequestGivesErrors(t *testing.T) {
	var req prompt.Request
	if _, err := req.Accept([]byte("{}")); !errors.Is(err, prompt.ErrInvalid) {
		t.Errorf("Accept gives %v", err)
	}
	if _, err := req.AcceptStream(strings.NewReader(""), nil); !errors.Is(err, prompt.ErrInvalid) {
		t.Errorf("AcceptStream gives %v", err)
	}
	if _, err := req.NewAccumulator(); !errors.Is(err, prompt.ErrInvalid) {
		t.Errorf("NewAccumulator gives %v", err)
	}
	if reply := req.AcceptReply(wire.Reply{}); reply.Message.Receipt != "" {
		t.Errorf("AcceptReply gives the receipt %s", reply.Message.Receipt)
	}
	if report := req.Report(); report.Tokens != 0 || req.Model().ID != "" {
		t.Errorf("the report is %v", report)
	}
}
