// Package plan keeps an agent's checklist and holds the agent to it.
//
// A [Plan] is a value that the host stores, with encoding/json, for each
// conversation. Every function here is pure: it takes the plan and returns the
// next plan. A run is the host's unit of work, from a user's message to the
// agent's last word on it, and is known here only by its id. A child is another
// agent or a script to which a run has delegated work.
//
//	a turn starts            [Plan.Retire] sets aside what an earlier run finished
//	before each request      [Config.Module] shows the plan as <plan_state>
//	the model calls the tool [Config.Write] replaces the plan
//	a child is spawned       [Plan.Running] names the step that it works on
//	a child ends             [Plan.Resolve] closes that step if all succeeded
//	the model stops          [Config.EndTurn] says whether it may
//	the last live run ends   [Plan.Finish] leaves no step running
//
// A host that only wants a checklist needs [Config.Tool], Write and Module.
//
// The plan reaches the model as injected state (see package inject). So it is
// never part of the history, is sent again only when it changes, and does not
// break the cache. Ids and labels are the model's own words and may repeat
// anything it has read, so they are escaped wherever they are shown.
package plan
