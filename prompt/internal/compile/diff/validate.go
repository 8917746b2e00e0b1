package diff

import (
	"fmt"

	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
)

// MaxBytes bounds the sections, tools and injections of one request together.
const MaxBytes = 64 << 20

func validate(in *given.Input) error {
	size := 0
	names := make(map[string]bool, len(in.System))
	for i, s := range in.System {
		if names[s.Name] {
			return inputerr.New(inputerr.ErrInvalid, fmt.Sprintf("system[%d]", i), "give each section its own name",
				"two sections are named %q", s.Name)
		}
		names[s.Name] = s.Name != ""
		size += len(s.Text.String())
	}
	for i := range in.Tools {
		size += len(in.Tools[i].Description) + len(in.Tools[i].Schema) + len(in.Tools[i].Raw)
	}
	clear(names)
	for i, result := range in.Context {
		if result.Source == "" || names[result.Source] {
			return inputerr.New(inputerr.ErrInvalid, fmt.Sprintf("context[%d]", i), "give each source one Result, under its own name",
				"the source %q is empty or repeated", result.Source)
		}
		names[result.Source] = true
		for _, injection := range result.Injections {
			if err := injection.Validate(); err != nil {
				return inputerr.New(inputerr.ErrInvalid, fmt.Sprintf("source %q", result.Source), "fix the module", "%v", err)
			}
			size += len(injection.Text) + len(injection.Trusted.String())
			size += len(injection.Document.Title) + len(injection.Document.Source)
			for _, media := range injection.Media {
				size += len(media.Data)
			}
		}
	}
	if size > MaxBytes {
		return inputerr.New(inputerr.ErrTooLarge, "input", "give modules a size budget",
			"sections, tools and injections have %d bytes and the limit is %d", size, MaxBytes)
	}
	return nil
}
