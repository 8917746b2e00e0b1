// Package planverb is the contract of the tool that writes a plan. Packages plan
// and toolreg both offer it, and neither imports the other.
package planverb

// Description tells the model when and how to use the tool.
const Description = `Show the user a live checklist of your work. ` +
	`Use it for any task of three or more steps, and update it whenever a step starts or ends.

Send the whole list each time: it replaces the last one. Keep each step's id from one update to the next. A new task gets a new plan, not more steps on the old one.

Mark a step done only when it is. If it went wrong or is no longer needed, say failed or skipped.`

// Schema requires nothing of a step, since each of its fields has a default.
const Schema = `{"type":"object","properties":{` +
	`"title":{"type":"string","description":"The task, in one line."},` +
	`"steps":{"type":"array","items":{"type":"object","properties":{` +
	`"id":{"type":"string","description":"Short and stable, such as s1."},` +
	`"label":{"type":"string","description":"What the step achieves, in a few words."},` +
	`"status":{"type":"string","enum":["pending","running","done","failed","skipped"]}` +
	`}}}},"required":["steps"]}`
