package plan_test

import (
	"fmt"
	"log"
	"time"

	"github.com/stet/stet/plan"
)

func Example() {
	config := plan.Config{PlanTool: "todo"}
	args := `{"steps": [{"label": "Reproduce the bug", "status": "done"}, {"label": "Fix it", "status": "running"}]}`
	p, err := config.Write(plan.Plan{}, args, "run-1", time.Now())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(config.State(p))

	// The model stops with a step still open.
	verdict := config.EndTurn(p, plan.Run{})
	fmt.Println(verdict.Outcome, verdict.Obligations)
	// Output:
	// <plan_state>
	// step-1 · Reproduce the bug · done
	// step-2 · Fix it · running
	//
	// This is your live checklist; it replaces any earlier copy. Before you finish, update it with `todo` so that every status is true.
	// </plan_state>
	// continues [{plan [Fix it]}]
}
