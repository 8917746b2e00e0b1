package skills

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

// ToolName is the name of the tool with which the model loads a skill.
const ToolName = "load_skill"

// Tool returns the tool with which the model loads a skill, or reads a file in a
// skill's folder. It names no skill, so it is the same whichever skills there are.
func (l *Library) Tool() history.Tool {
	return history.Tool{
		Name:        ToolName,
		Description: "Load the instructions of one of the listed skills, or read a file that comes with a skill.",
		Schema: `{"type":"object","properties":{` +
			`"name":{"type":"string","description":"The skill's name, as listed."},` +
			`"resource":{"type":"string","description":"Leave this out to load the skill. ` +
			`Otherwise the path of a file to read or a folder to list, relative to the skill's folder."}` +
			`},"required":["name"]}`,
	}
}

// Run returns the result of a call of [Library.Tool]. A failure is an error result,
// from which the model can try again. The result of loading a skill only confirms
// it: the instructions come from the next gather, so that they outlast a fold.
func (l *Library) Run(call history.Block) history.Block {
	text, err := l.run(call)
	if err != nil {
		return history.ErrorResult(call.ID, err.Error())
	}
	return history.Result(call.ID, text)
}

func (l *Library) run(call history.Block) (string, error) {
	if call.Name != ToolName {
		return "", fmt.Errorf("there is no tool named %.100q", call.Name)
	}
	args, err := parseArguments(call.Args)
	if err != nil {
		return "", err
	}
	skill, err := l.find(args.Name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || skill.Manual && args.loads():
		return "", fmt.Errorf("there is no skill named %.100q: use a name from the newest list of skills", args.Name)
	case err != nil:
		return "", err
	case args.loads():
		text := "The skill is loaded. " + whereInstructionsAre
		if files, _ := skill.resource("."); files != "" {
			text += " It comes with these resources:\n" + files
		}
		return text, nil
	}
	text, err := skill.resource(args.Resource)
	if err != nil {
		return "", fmt.Errorf("%.200q is %w", args.Resource, err)
	}
	return text, nil
}

const whereInstructionsAre = "Its instructions are in the injected_context whose namespace is the skill's name."

// Start returns a block that loads a skill for the user, as after a command such as
// "/release". Put it in the user's message. It is the only way to load a
// [Skill.Manual] one. For an unknown name the error wraps [fs.ErrNotExist].
func (l *Library) Start(name string) (history.Block, error) {
	if _, err := l.find(name); err != nil {
		return history.Block{}, err
	}
	notice := escape.Format(`The user has started the skill "%s". `+whereInstructionsAre, escape.Line(name))
	block := history.Frame(escape.Frame(escape.HostNotice, notice))
	block.Name = ToolName
	block.Args = `{"name":` + string(jsonx.Quote(name)) + "}"
	return block, nil
}

func (l *Library) find(name string) (Skill, error) {
	all, _, err := l.read()
	if err != nil {
		return Skill{}, err
	}
	i := slices.IndexFunc(all, func(s Skill) bool { return s.Name == name })
	if i < 0 {
		return Skill{}, fmt.Errorf("skills: no skill is named %.100q: %w", name, fs.ErrNotExist)
	}
	return all[i], nil
}

type arguments struct{ Name, Resource string }

func parseArguments(text string) (arguments, error) {
	var args arguments
	if json.Unmarshal([]byte(text), &args) != nil || args.Name == "" {
		return args, errors.New(`the arguments must be an object with a "name", and may have a "resource"; both are strings`)
	}
	return args, nil
}

// loads reports whether the call asks for the skill's instructions.
func (a arguments) loads() bool {
	return a.Resource == "" || strings.EqualFold(path.Clean(a.Resource), skillFile)
}

// loadedIn returns the names of the skills that the agent has loaded.
func loadedIn(past *inject.Past) map[string]bool {
	loaded := map[string]bool{}
	for _, key := range past.Held {
		loaded[key.Namespace] = true
	}
	for _, call := range past.Calls {
		if call.Name != ToolName || !call.Succeeded {
			continue
		}
		if args, err := parseArguments(call.Args); err == nil && args.loads() {
			loaded[args.Name] = true
		}
	}
	return loaded
}
