package plan

import (
	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/fallback"
)

// A Config holds wording and limits. A zero field takes its default.
type Config struct {
	// PlanTool and ResultTool name the tools that write the plan and deliver a
	// typed result. The default wording names a tool only if it is set here.
	PlanTool   string
	ResultTool string

	// Guidance follows the steps in <plan_state>.
	Guidance escape.Text
	// ContinueIntro and ContinueOutro surround the obligations in the message
	// that sends the model back to work.
	ContinueIntro, ContinueOutro escape.Text
	// ResultOwed and StepsOwed are the lines of that message. The labels of the
	// open steps follow StepsOwed.
	ResultOwed, StepsOwed escape.Text
	// StopIntro and StopOutro surround the obligations in the closing notice,
	// which the user reads too.
	StopIntro, StopOutro escape.Text
	// ResultUnmet and StepsUnmet are the lines of that notice.
	ResultUnmet, StepsUnmet escape.Text

	// MaxSteps is how many steps a write keeps. The default is 100.
	MaxSteps int
	// MaxLabelBytes bounds the title and each label, which are cut, and each id.
	// The default is 200.
	MaxLabelBytes int
	// MaxContinuations is how often a run is sent back to work, for all its
	// obligations together. The default is 3, and a negative number means never.
	MaxContinuations int

	// PlacedEachCompile shows the plan after the newest user message of every
	// request, as Seed Hypermedia's own runtime does. No old copy then stays in
	// the prompt, but the plan is paid for in full each time.
	PlacedEachCompile bool
}

const (
	defaultMaxSteps         = 100
	defaultMaxLabelBytes    = 200
	defaultMaxContinuations = 3
)

// Seed returns the tool names of a Seed Hypermedia agent.
func Seed() Config { return Config{PlanTool: "plan", ResultTool: "return_result"} }

func (c Config) maxSteps() int      { return fallback.Limit(c.MaxSteps, defaultMaxSteps) }
func (c Config) maxLabelBytes() int { return fallback.Limit(c.MaxLabelBytes, defaultMaxLabelBytes) }

// with returns " with `tool`", or nothing for a tool that has no name.
func with(tool string) escape.Text {
	if tool == "" {
		return escape.Text{}
	}
	return escape.Format(" with %s", escape.ToolName(tool))
}
