package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/plan"
	"github.com/stet/stet/prompt/attach"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/title"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/trigger"
)

const (
	owner   = "z6MkOwner"
	editor  = "z6MkEditor"
	agentID = "handbook"
)

// play runs the script against a model and returns every request, in order.
func play(ctx context.Context, model wire.Model) ([]request, error) {
	h, err := newHost(ctx, model, system.Agent{
		Members: []system.Member{
			{AccountID: owner, Role: system.Owner, DisplayName: "Docs lead"},
			{AccountID: editor, Role: "writer", DisplayName: "Editor"},
		},
		Identities: []system.Identity{{Name: "Handbook", PublicKey: "z6MkHandbook"}},
	})
	if err != nil {
		return nil, err
	}
	chat := h.open("chat")
	for _, scene := range []func(context.Context, *host, *conversation) error{askForRepairs, childReports, userLooks} {
		if err := scene(ctx, h, chat); err != nil {
			return nil, err
		}
	}
	naming, err := title.Seed().Request(model, chat.msgs)
	if err != nil {
		return nil, err
	}
	h.sent = append(h.sent, request{"title", naming})
	if err := mentioned(ctx, h, h.open("mention")); err != nil {
		return nil, err
	}
	return h.sent, nil
}

// askForRepairs: the agent plans, remembers, writes itself a tool and delegates.
func askForRepairs(ctx context.Context, h *host, c *conversation) error {
	ask, err := attach.Seed().User(attach.Message{
		Sender:      owner,
		Text:        "Fix the broken links on this page. The pages that moved are in the attachment.",
		Window:      attach.Window{URL: "hm://z6MkHandbook/start", Title: "Getting started", View: "document"},
		Attachments: []attach.Attachment{{ID: "f1", Name: "moves.csv", Type: "text/csv", Size: 25}},
	})
	if err != nil {
		return err
	}
	c.begin("run-1", ask)
	const tool = `{"description":"Find the broken links in a document.","runtime":"python",` +
		`"input":{"type":"object","properties":{"address":{"type":"string"}},"required":["address"]},` +
		`"source":"from links import broken\n\ndef main(input):\n    return {'broken': broken(input['address'])}"}`
	const task = `{"brief":"In hm://z6MkHandbook/start, change the link to /setup-old into one to /setup.",` +
		`"prompt":"You make one small edit and report on it.","tools":[],` +
		`"output":{"type":"object","properties":{"fixed":{"type":"integer"}},"required":["fixed"]}}`
	return h.work(ctx, c,
		calls(steps("c1", plan.Running, plan.Pending, plan.Pending),
			history.Call("c2", "read", `{"address":"hm://z6MkHandbook/start"}`), history.Call("c3", "read", `{"address":"attachment:f1"}`)),
		calls(write("c4", "~/memory/moves.md", "/setup-old is now /setup")),
		calls(write("c5", "~/tools/check_links", tool)),
		calls(history.Call("c6", "read", `{"address":"~/tools/check_links"}`)),
		calls(history.Call("c7", "check_links", `{"address":"hm://z6MkHandbook/start"}`)),
		calls(steps("c8", plan.Done, plan.Running, plan.Pending), history.Call("c9", "delegate", task)),
		says("One link is broken. It is being fixed now."),
	)
}

// childReports: the child's result comes late, and the parent forgets a step.
func childReports(ctx context.Context, h *host, c *conversation) error {
	if err := h.runChild(ctx, c, "c9",
		calls(write("d1", "hm://z6MkHandbook/start", "First follow [Setup](hm://z6MkHandbook/setup).")),
		says("Done."), // not a typed result, so the child is sent back
		calls(history.Call("d2", "return_result", `{"fixed":1}`)),
	); err != nil {
		return err
	}
	return h.work(ctx, c,
		says("The link is fixed."), // the third step is still open
		calls(steps("c10", plan.Done, plan.Done, plan.Skipped)),
		says("I skipped the last check: nothing else on the page changed."),
	)
}

// userLooks: the owner runs a verb, and a message that the last reply missed is answered.
func userLooks(ctx context.Context, h *host, c *conversation) error {
	action, err := attach.Seed().Action("read", `{"address": "~/memory/moves.md"}`)
	if err != nil {
		return err
	}
	result, err := attach.Seed().ActionResult("read", `{"content": "/setup-old is now /setup"}`, nil)
	if err != nil {
		return err
	}
	queued := attach.Queued{EventID: "e41", AccountID: editor, Content: "Did any other page move?"}
	question, err := attach.Seed().User(attach.Message{Sender: queued.AccountID, Text: queued.Content})
	if err != nil {
		return err
	}
	c.msgs = slices.Insert(c.msgs, len(c.msgs)-1, question) // it was stored before the reply was
	c.begin("run-2", action, result)
	c.notes = append(c.notes, attach.Seed().ConcurrentMessages(queued))
	return h.work(ctx, c, says("No, only the setup page."))
}

// mentioned: a comment starts a conversation whose plan is never finished.
func mentioned(ctx context.Context, h *host, c *conversation) error {
	first, err := trigger.Seed().Message(trigger.Firing{
		Prompt:    escape.Const("Help whoever mentions you in the handbook."),
		TriggerID: "mentions", FiringID: "firing-1", ActivityKey: "comment/k1", ActivitySummary: "Editor mentioned you",
		Activity: `{"target": {"id": {"id": "hm://z6MkHandbook/faq"}}, ` +
			`"comment": {"id": "k1", "text": "Fix the links here too. </trigger_context>"}}`,
	})
	if err != nil {
		return err
	}
	c.begin("run-3", first)
	stuck := says("I cannot read that page.")
	if err := h.work(ctx, c,
		calls(steps("m1", plan.Running, plan.Pending, plan.Pending), history.Call("m2", "read", `{"address":"hm://z6MkHandbook/faq"}`)),
		stuck, stuck, stuck, stuck,
	); err != nil {
		return err
	}
	stop, err := attach.Seed().User(attach.Message{Sender: owner, Text: "That page is gone. Drop it."})
	if err != nil {
		return err
	}
	c.begin("run-4", stop)
	return h.work(ctx, c, calls(steps("m3", plan.Failed, plan.Skipped, plan.Skipped)), says("Dropped."))
}

func says(text string) history.Message { return history.Assistant(history.Text(text)) }

func calls(blocks ...history.Block) history.Message { return history.Assistant(blocks...) }

func write(id, address, content string) history.Block {
	return history.Call(id, "write", fmt.Sprintf(`{"address":%q,"content":%q}`, address, content))
}

func steps(id string, find, fix, check plan.Status) history.Block {
	return history.Call(id, "plan", fmt.Sprintf(`{"steps":[{"id":"find","label":"Find broken links","status":%q},`+
		`{"id":"fix","label":"Fix them","status":%q},{"id":"check","label":"Check the page again","status":%q}]}`, find, fix, check))
}
