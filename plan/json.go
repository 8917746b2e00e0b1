package plan

import (
	"encoding/json"
	"fmt"

	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/prompt/history"
)

// version is that of the stored form, written as "v".
const version = 1

// fields is Plan without its methods.
type fields Plan

type storedPlan struct {
	Version int `json:"v"`
	fields
}

// MarshalJSON writes the stored form of p, which names its version:
//
//	{"v":1,"title":"…","steps":[{"id":"…","label":"…","status":"done","resolvedBy":"runtime"}],
//	 "ownerRunId":"…","settledAt":"2026-01-02T15:04:05Z"}
//
// A plan that could not be read back gives a [*FieldError].
func (p Plan) MarshalJSON() ([]byte, error) {
	if err := p.validate(); err != nil {
		return nil, err
	}
	if p.Steps == nil {
		p.Steps = []Step{}
	}
	return json.Marshal(storedPlan{version, fields(p)})
}

// UnmarshalJSON reads the stored form, and trusts its Owner and ResolvedBy.
// Pass what the model wrote through [Config.Write] instead. A plan without "v"
// is read as version 1. A later version gives an error that wraps
// [history.ErrNewer].
func (p *Plan) UnmarshalJSON(data []byte) error {
	var stored storedPlan
	err := json.Unmarshal(data, &stored)
	if stored.Version > version {
		return fmt.Errorf("plan: version %d: %w", stored.Version, history.ErrNewer)
	}
	if err != nil {
		return err
	}
	read := Plan(stored.fields)
	if err := read.validate(); err != nil {
		return err
	}
	if len(read.Steps) == 0 {
		read.Steps = nil
	}
	*p = read
	return nil
}

func (p Plan) validate() error {
	first := make(map[string]int, len(p.Steps))
	for i, s := range p.Steps {
		switch j, repeated := first[s.ID]; {
		case s.ID == "":
			return stepError(i, ".id", "is required")
		case repeated:
			return stepError(i, ".id", "is also the id of steps[%d]; give each step its own", j)
		case !s.Status.known():
			return stepError(i, ".status", "is %.40q; use pending, running, done, failed or skipped", s.Status)
		}
		first[s.ID] = i
	}
	return nil
}

// A FieldError says what is wrong with a plan. Its text is fit to return to the
// model as the result of its call.
// It has the strings Field and Problem.
type FieldError = field.Error

func stepError(index int, member, format string, args ...any) error {
	return field.Errorf(fmt.Sprintf("steps[%d]%s", index, member), format, args...)
}
