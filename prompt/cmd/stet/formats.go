package main

import (
	"fmt"
	"strings"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// formats is the command line's one list of formats: for each, the function that looks up a model.
var formats = []func(id string) wire.Model{anthropic.Model, openai.Responses, openai.Chat, gemini.Model, bedrock.Model}

// formatNames lists the formats for a sentence.
func formatNames() string {
	var names []string
	for _, m := range blankModels() {
		names = append(names, m.Format.Name())
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// lookUp returns the model with the given id, in the format that a flag names.
func lookUp(flagName, format, id string) (wire.Model, error) {
	if format == "" {
		return wire.Model{}, fmt.Errorf("%s is required: %s", flagName, formatNames())
	}
	for i, m := range blankModels() {
		if m.Format.Name() == format {
			return formats[i](id), nil
		}
	}
	return wire.Model{}, fmt.Errorf("unknown format %q for %s; use %s", format, flagName, formatNames())
}
