package codec

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// Settings are the top-level fields of a body, as they are being put right. A format
// has one set of rules for them: a compile reports the faults as repairs, and a
// check as findings.
type Settings struct {
	Body   jsonx.Value
	faults []fault
}

type fault struct {
	path    []string
	problem string
	fix     jsonx.Value
}

// Get returns the setting at path. A nil path is that of a setting which the format lacks.
func (s *Settings) Get(path ...string) jsonx.Value {
	if path == nil {
		return ""
	}
	return s.Body.Get(path...)
}

// Set changes the setting at path.
func (s *Settings) Set(v jsonx.Value, path ...string) { s.Body = s.Body.With(v, path...) }

// Fix records a problem with the setting at path, and replaces the setting by
// v, or removes it if v is empty.
func (s *Settings) Fix(path []string, v jsonx.Value, problem string) {
	s.faults = append(s.faults, fault{path, problem, v})
	for v == "" && len(path) > 0 { // an object that is left empty goes too
		last := len(path) - 1
		if parent := s.Get(path[:last]...).Without(path[last]); parent != "{}" || last == 0 {
			v = parent
		}
		path = path[:last]
	}
	s.Set(v, path...)
}

// LeaveOut removes each of the settings that is there, and records the problem.
func (s *Settings) LeaveOut(problem string, paths ...[]string) {
	for _, path := range paths {
		if s.Get(path...).Exists() {
			s.Fix(path, "", problem)
		}
	}
}

// Rename records a problem with a top-level setting, and gives the setting another name.
func (s *Settings) Rename(name, to, problem string) {
	s.faults = append(s.faults, fault{[]string{name}, problem, jsonx.Value(to)})
	s.Body = s.Body.With(s.Get(name), to).Without(name)
}

// Lacks records that the format has no place for the named setting.
func (s *Settings) Lacks(name string) {
	s.faults = append(s.faults, fault{path: []string{name}, problem: "this API has no such setting"})
}

// Notices returns what was fixed.
func (s *Settings) Notices() []wire.Notice {
	var notices []wire.Notice
	for _, f := range s.faults {
		outcome := "left out"
		if f.fix != "" {
			outcome = "sent as " + string(f.fix)
		}
		notices = append(notices, Notice(wire.Repair, wire.ParamChanged, strings.Join(f.path, "."), "%s; %s", f.problem, outcome))
	}
	return notices
}

// Findings returns what had to be fixed.
func (s *Settings) Findings() Findings {
	var found Findings
	for _, f := range s.faults {
		remedy := "leave it out"
		if f.fix != "" {
			remedy = "send " + string(f.fix)
		}
		found.Add(strings.Join(f.path, "."), remedy, "%s", f.problem)
	}
	return found
}

// Clamp keeps a numeric setting within a range.
func (s *Settings) Clamp(path []string, least, most int) {
	v := s.Get(path...)
	switch n, err := strconv.ParseFloat(string(Unquoted(v)), 64); {
	case !v.Exists():
	case err != nil:
		s.Fix(path, "", "the value is not a number")
	case n < float64(least):
		s.Fix(path, Number(least), fmt.Sprintf("the value is below %d", least))
	case n > float64(most):
		s.Fix(path, Number(most), fmt.Sprintf("the value is above %d", most))
	}
}

// Keep removes from the list at path each item for which keep is false. An empty list goes too.
func (s *Settings) Keep(path []string, problem string, keep func(i int, item jsonx.Value) bool) {
	var kept jsonx.Writer
	dropped := false
	for i, item := range s.Get(path...).Items() {
		if keep(i, item) {
			kept.Raw(item)
		} else {
			dropped = true
		}
	}
	if dropped && len(kept.Buf) == 0 {
		s.Fix(path, "", problem)
	} else if dropped {
		s.Fix(path, "["+kept.Value()+"]", problem)
	}
}

// Number returns n as JSON.
func Number(n int) jsonx.Value { return jsonx.Value(strconv.Itoa(n)) }

// Bool returns b as JSON.
func Bool(b bool) jsonx.Value { return jsonx.Value(strconv.FormatBool(b)) }

// Unquoted returns the number that v is, or that it holds as a string, as a
// limit taken from an environment variable often does. Otherwise it returns "".
func Unquoted(v jsonx.Value) jsonx.Value {
	if v.IsString() {
		v, _ = jsonx.Parse(v.Str()) // empty unless it is JSON
	}
	if v == "" || !strings.Contains("-0123456789", string(v[:1])) {
		return ""
	}
	return v
}

// EnvelopeSize estimates the bytes of a request before its messages.
func EnvelopeSize(r *wire.Request) int {
	size := 256 + len(r.Params.Extra)
	for i := range r.System {
		size += 96 + len(r.System[i].Text)
	}
	for i := range r.Tools {
		t := &r.Tools[i]
		size += 80 + len(t.Name) + len(t.Description) + len(t.Schema) + len(t.Raw)
	}
	return size + size/8
}
