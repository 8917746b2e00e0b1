package refusal

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

// These patterns match a setting's name in lower case and without underscores.
var (
	// optional lists what may be left out: settings that tune sampling, length,
	// reasoning or speed. A setting of any other name may be about privacy, so it stays.
	optional = wording(`^(temperature|top[apk]|minp|typicalp|(random)?seed|stop(sequences)?|\w*penalty|logitbias|\w*logprobs|` +
		`max\w*tokens|\w*(reasoning|thinking|thoughts)\w*|effort|summary|display|verbosity|include(usage)?|streamoptions|` +
		`servicetier|speed|prediction|paralleltoolcalls|promptcachekey|contextmanagement)$`)
	holder     = wording(`^((generation|inference|output)config|additionalmodelrequestfields|text|extrabody|chattemplatekwargs)$`)
	replyLimit = wording(`^max\w*tokens$`)
	tokenLimit = wording(`^max\w*tokens$|budget`)
	// commonWord lists the names that messages also use as plain English.
	commonWord = wording(`^(reasoning|thinking|stop|include|summary|display|speed|prediction)$`)
)

// A setting is a member of a body that an adjustment may change.
type setting struct {
	path  []string
	value jsonx.Value
}

func (s setting) String() string { return strings.Join(s.path, ".") }

func (s setting) name() string { return plain(s.path[len(s.path)-1]) }

// plain spells a name or a path alike in snake case and camel case.
func plain(name string) string {
	return strings.NewReplacer("_", "", ".", "", "maximum", "max").Replace(strings.ToLower(name))
}

func settingsOf(object jsonx.Value, path []string) []setting {
	var found []setting
	for key, value := range object.Members() {
		s := setting{append(slices.Clip(path), key), value}
		changeable := optional.in(s.name()) || path != nil && tokenLimit.in(s.name())
		if changeable {
			found = append(found, s)
		}
		if (changeable || holder.in(s.name())) && len(path) < maxDepth {
			found = append(found, settingsOf(value, s.path)...)
		}
	}
	return found
}

var (
	term        = wording("(['\"`]?)([\\w-]+(?:\\.[\\w-]+)*)")
	replacement = wording("(?:use|moved to|did you mean) ['\"`]?(\\w+(?:\\.\\w+)*)")
	aboutBound  = wording(`at most|up to|(less|lower|greater|more) than|maximum|exceed|range|between|<=|\d > \d`)
	aboutValue  = wording(`value|level ['"]|\bwhen\b|\bwith (function )?tools|tools with|combin`)
	aboutDuty   = wording(`tool.?choice|response.?format|schema`)
)

func (r *reading) setting() Adjustment {
	s, ok := r.namedSetting()
	if !ok {
		return Adjustment{}
	}
	a := Adjustment{Kind: DropSetting, Setting: s.String()}
	to := setting{path: strings.Split(replacement.group(r.text), ".")}
	if len(to.path) == 1 {
		to.path = append(slices.Clone(s.path[:len(s.path)-1]), to.path[0])
	}
	bound := r.boundBelow(s.value.Int())
	switch {
	case tokenLimit.in(s.name()) && bound > 0:
		a.Kind, a.Limit = LowerLimit, bound
	case to.String() == a.Setting: // a gateway on the way renamed it
		return Adjustment{}
	case optional.in(to.name()) && sameMeaning(s, to):
		a.Kind, a.To = RenameSetting, to.String()
	case !optional.in(s.name()), replyLimit.in(s.name()) && (!unsupported.in(r.text) || aboutValue.in(r.text)):
		return Adjustment{}
	case a.Setting == "max_completion_tokens": // a server that lacks this name has the older one
		a.Kind, a.To = RenameSetting, "max_tokens"
	case !unsupported.in(r.text) || aboutValue.in(r.text) || s.value.IsObject():
		a.Value = string(s.value)
	}
	return a
}

// sameMeaning reports whether one setting can take the value of another.
func sameMeaning(from, to setting) bool {
	return replyLimit.in(from.name()) && replyLimit.in(to.name()) ||
		strings.HasSuffix(from.name(), to.name()) || strings.HasSuffix(to.name(), from.name())
}

// namedSetting returns the setting at the error's path, or else the first that its message names.
func (r *reading) namedSetting() (setting, bool) {
	settings := settingsOf(r.body, nil)
	if r.path != nil {
		return settingAt(settings, r.path)
	}
	if aboutTool.in(r.text) {
		return setting{}, false
	}
	if aboutThinking.in(r.text) { // the word is the type of a block
		settings = slices.DeleteFunc(settings, func(s setting) bool { return s.name() == "thinking" || s.name() == "reasoning" })
	}
	var mentioned []setting
	terms := term().FindAllStringSubmatch(r.text, -1)
	for i, t := range terms {
		quote, name := t[1], t[2]
		if i+1 < len(terms) { // as in "thinking level"
			if s, ok := settingAt(settings, []string{name + terms[i+1][2]}); ok {
				return s, true
			}
		}
		s, ok := settingAt(settings, strings.Split(name, "."))
		switch {
		case ok && (quote != "" || !commonWord.in(name)):
			return s, true
		case ok && unsupported.in(r.text) && !aboutDuty.in(r.text):
			mentioned = append(mentioned, s)
		}
	}
	if len(mentioned) == 0 {
		return setting{}, false
	}
	return mentioned[0], true
}

// settingAt returns the innermost setting on a path. The path may lack its first
// steps, and servers call the reply's limit max_tokens whatever the request called it.
func settingAt(settings []setting, path []string) (setting, bool) {
	for n := len(path); n > 0; n-- {
		name := plain(strings.Join(path[:n], ""))
		for _, s := range settings {
			for i := range s.path {
				if plain(strings.Join(s.path[i:], "")) == name {
					return s, true
				}
			}
		}
		if i := slices.IndexFunc(settings, func(s setting) bool { return replyLimit.in(s.name()) }); i >= 0 && name == "maxtokens" {
			return settings[i], true
		}
	}
	return setting{}, false
}

// boundBelow returns the greatest value under sent that the message allows, or 0.
func (r *reading) boundBelow(sent int) int {
	if !aboutBound.in(r.text) {
		return 0
	}
	_, message, _ := strings.Cut(r.text, " ") // the code may be a number
	bound := 0
	for _, t := range term().FindAllStringSubmatch(message, -1) {
		n, _ := strconv.Atoi(t[2])
		if strings.Contains(message, t[2]+" (exclusive)") {
			n--
		}
		if n < sent {
			bound = max(bound, n)
		}
	}
	if bound < minLimit {
		return 0
	}
	return bound
}

// minLimit is above the lower bounds and HTTP statuses that messages also hold.
const minLimit = 512
