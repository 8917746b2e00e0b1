package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/plan"
	"github.com/stet/stet/prompt/history"
)

// workloads returns the five workloads, each of so many requests. Budgets and
// the heartbeat's context scale with that number, and are as described at 200.
func workloads(seed uint64, requests int) []workload {
	return []workload{
		coding(newAuthor("coding", seed, requests)),
		heartbeat(newAuthor("heartbeat", seed+1, requests)),
		seedAgent(newAuthor("Seed agent", seed+2, requests)),
		retrieval(newAuthor("retrieval", seed+3, requests)),
		restarts(newAuthor("restarts and folds", seed+4, requests)),
	}
}

// coding is an agent with a plan and a clock, in long tool loops. Its user
// answers within minutes.
func coding(a *author) workload {
	a.equip(3000, 20)
	for !a.done() {
		a.wait(20*time.Second, 4*time.Minute)
		a.plan = plan.Plan{} // the last task's plan is retired
		a.userSays(a.prose(a.between(15, 150)))
		if a.oneIn(3) { // a question, not a task
			a.useTools(1, 1000)
			a.answer(50, 250)
			continue
		}
		a.startPlan()
		for range a.plan.Steps {
			for range a.between(1, 5) {
				a.useTools(a.between(1, 2), 1000)
			}
			a.advancePlan()
		}
		a.answer(80, 300)
	}
	return a.finish()
}

// heartbeat is an agent with 170k tokens of conversation behind it, which is
// woken every 20 minutes, sees the time and a status line, and seldom has work.
func heartbeat(a *author) workload {
	a.equip(3000, 20)
	a.lifetime = 30 * time.Minute
	for range a.requests {
		a.before = append(a.before, history.UserText(a.prose(a.between(100, 500))), history.Assistant(history.Text(a.prose(a.between(200, 650)))))
	}
	for !a.done() {
		a.next.at = a.next.at.Truncate(20 * time.Minute).Add(20 * time.Minute)
		hasWork := a.oneIn(8)
		if hasWork || a.status == "" {
			a.status = "Inbox: " + a.prose(60)
		}
		a.userSays("Heartbeat. Deal with anything that needs attention, or else reply OK.")
		if !hasWork {
			a.modelSays(history.Text("OK"))
			continue
		}
		for range a.between(1, 3) {
			a.useTools(1, 400)
		}
		a.answer(20, 100)
	}
	return a.finish()
}

// seedAgent writes to its memory, which changes its index; gains tools; and has
// children, whose results come turns later. Its user takes up to 20 minutes.
func seedAgent(a *author) workload {
	a.equip(2000, 6)
	a.lifetime = 30 * time.Minute
	tools, files := a.prose(200), []string(nil)
	remember := func() {
		files = append(files, fmt.Sprintf("note-%d.md", len(files)))
		a.next.index = escape.Frame(escape.Space, escape.Trust(fmt.Sprintf("tools/ %s\nmemory/ %d files: %s",
			tools, len(files), strings.Join(files[:min(len(files), 12)], " · "))))
	}
	remember()
	for !a.done() {
		a.wait(30*time.Second, 20*time.Minute)
		if len(a.next.running) > 0 && a.oneIn(2) {
			a.receive(history.Result(a.next.running[0], a.prose(a.between(100, 800))))
			a.next.running = a.next.running[1:]
		}
		a.plan = plan.Plan{}
		a.userSays(a.prose(a.between(10, 120)))
		if a.oneIn(4) {
			a.startPlan()
		}
		for i := range max(a.between(0, 4), len(a.plan.Steps)) {
			a.useTools(1, 800)
			if a.oneIn(5) {
				remember()
			} else if a.oneIn(12) {
				a.addTool()
			}
			if i < len(a.plan.Steps) {
				a.advancePlan()
			}
		}
		if a.oneIn(4) { // the turn is parked on a child
			child := a.call()
			a.modelSays(child)
			a.next.running = append(slices.Clip(a.next.running), child.ID)
			a.wait(30*time.Second, 5*time.Minute)
			a.userSays(a.prose(a.between(5, 30)))
		}
		a.answer(40, 250)
	}
	return a.finish()
}

// retrieval is a chat in which a module finds 3k new tokens for every turn.
func retrieval(a *author) workload {
	a.equip(1500, 0)
	a.tidyBudget = 600 * a.requests
	for !a.done() {
		a.wait(15*time.Second, 4*time.Minute)
		a.found = a.prose(2650)
		a.userSays(a.prose(a.between(10, 60)))
		a.answer(60, 250)
	}
	return a.finish()
}

// restarts is another coding session, whose process is restarted about every 25
// requests, and which is folded at 50k tokens.
func restarts(a *author) workload {
	w := coding(a)
	w.budget = 12_000 + 190*a.requests
	for i := range w.steps {
		w.steps[i].restart = i > 0 && a.oneIn(25)
	}
	return w
}
