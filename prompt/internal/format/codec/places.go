package codec

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// Places gives the path at which a format keeps each plain setting of [wire.Params].
// A path is nil if the format has no such setting.
type Places struct {
	Temperature, TopP, TopK, Seed, PresencePenalty, FrequencyPenalty, StopSequences, User []string
}

type numberSetting struct {
	name  string
	path  []string
	value *json.Number
}

func (at *Places) numbers(p *wire.Params) []numberSetting {
	return []numberSetting{
		{"temperature", at.Temperature, &p.Temperature},
		{"top_p", at.TopP, &p.TopP},
		{"top_k", at.TopK, &p.TopK},
		{"seed", at.Seed, &p.Seed},
		{"presence_penalty", at.PresencePenalty, &p.PresencePenalty},
		{"frequency_penalty", at.FrequencyPenalty, &p.FrequencyPenalty},
	}
}

// Write calls set for each plain setting that p has. It returns a repair for each
// one that the format has no place for.
func (at *Places) Write(p *wire.Params, set func(v jsonx.Value, path ...string)) []wire.Notice {
	var notices []wire.Notice
	write := func(name string, path []string, v jsonx.Value) {
		if path == nil {
			notices = append(notices, Notice(wire.Repair, wire.ParamChanged, name, "this API has no such setting; left out"))
		} else {
			set(v, path...)
		}
	}
	for _, n := range at.numbers(p) {
		if *n.value != "" {
			write(n.name, n.path, jsonx.Value(*n.value))
		}
	}
	if len(p.StopSequences) > 0 {
		var list jsonx.Writer
		for _, sequence := range p.StopSequences {
			list.Str(sequence)
		}
		write("stop_sequences", at.StopSequences, "["+list.Value()+"]")
	}
	if p.User != "" {
		write("user", at.User, jsonx.Quote(p.User))
	}
	return notices
}

// Read fills in p's plain settings from a body's settings, and returns the others.
func (at *Places) Read(p *wire.Params, settings jsonx.Value) (others jsonx.Value) {
	take := func(path []string) (v jsonx.Value) {
		if path != nil {
			v = settings.Get(path...)
		}
		if v.Exists() {
			settings = settings.With("null", path...)
		}
		return v
	}
	for _, n := range at.numbers(p) {
		if Unquoted(settings.Get(n.path...)) != "" { // any other value stays among the others, to be reported
			*n.value = json.Number(Unquoted(take(n.path)))
		}
	}
	for _, penalty := range []*json.Number{&p.PresencePenalty, &p.FrequencyPenalty} {
		if n, _ := strconv.ParseFloat(string(*penalty), 64); n == 0 { // which is no penalty
			*penalty = ""
		}
	}
	sequences := take(at.StopSequences)
	if sequences.IsString() {
		sequences = "[" + sequences + "]"
	}
	for _, sequence := range sequences.Items() {
		p.StopSequences = append(p.StopSequences, sequence.Str())
	}
	p.User = take(at.User).Str()
	return settings
}

// Stated returns the path, as in "a.b", of each value in an object that asks for
// something: one that is not null, false, empty or "auto". It skips the given
// paths, and all below them. The items of a list share its path.
func Stated(object jsonx.Value, skip ...string) []string {
	paths := map[string]bool{}
	var walk func(path string, v jsonx.Value)
	walk = func(path string, v jsonx.Value) {
		switch {
		case slices.Contains(skip, path):
		case v.IsObject():
			for key, member := range v.Members() {
				walk(strings.TrimPrefix(path+"."+key, "."), member)
			}
		case v.IsArray():
			for _, item := range v.Items() {
				walk(path, item)
			}
		case v.Exists() && v != "false" && v != `""` && !strings.EqualFold(v.Str(), "auto"):
			paths[path] = true
		}
	}
	walk("", object)
	return slices.Sorted(maps.Keys(paths))
}

// Fill sets each plain setting that p has. One that has no place is a fault.
func (s *Settings) Fill(at *Places, p *wire.Params) {
	for _, missing := range at.Write(p, s.Set) {
		s.Lacks(missing.Place)
	}
}
