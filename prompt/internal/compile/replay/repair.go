package replay

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// A Repair records that a block of a message had to be changed.
type Repair struct {
	Block int
	Code  wire.Code
}

// repair returns a copy of m with valid Unicode and with an object as each call's arguments.
func repair(m *history.Message) (*history.Message, []Repair) {
	out := *m
	out.Raw = repairRaw(m.Raw)
	out.Blocks = slices.Clone(m.Blocks)
	var repairs []Repair
	for i := range out.Blocks {
		if code := repairBlock(&out.Blocks[i]); code != "" {
			repairs = append(repairs, Repair{i, code})
		}
	}
	return &out, repairs
}

func repairBlock(b *history.Block) (code wire.Code) {
	fields := []*string{&b.Text, &b.ID, &b.Name}
	if b.Media != nil {
		media := *b.Media
		b.Media = &media
		fields = append(fields, &media.Type, &media.Name, &media.Data, &media.URL, &media.FileID)
	}
	for _, field := range fields {
		if repaired := clip.Mend(*field); repaired != *field {
			*field = repaired
			code = wire.UnicodeRepaired
		}
	}
	raw := repairRaw(b.Raw)
	if raw != strings.TrimSpace(b.Raw) || clip.Mend(b.Frame.String()) != b.Frame.String() {
		code = wire.UnicodeRepaired // a frame is repaired when it is escaped
	}
	b.Raw = raw
	if b.Kind == history.KindResult {
		b.Content = slices.Clone(b.Content)
		for i := range b.Content {
			if repairBlock(&b.Content[i]) != "" {
				code = wire.UnicodeRepaired
			}
		}
	}
	if b.Kind == history.KindCall {
		args, argsCode := repairArgs(b.Args)
		b.Args = args
		if argsCode != "" {
			code = argsCode
		}
	}
	return code
}

func repairRaw(raw string) string { return string(jsonx.Repair(jsonx.Value(strings.TrimSpace(raw)))) }

// repairArgs returns args as a JSON object. What is not one is kept as a string
// inside one, so the model can see what it got wrong.
func repairArgs(args string) (string, wire.Code) {
	v, _, err := jsonx.Inspect(args)
	switch {
	case strings.TrimSpace(args) == "" || v == "null":
		return "{}", ""
	case err != nil || !v.IsObject():
		return words.InvalidArgs(clip.Mend(args)), wire.ArgsRepaired
	}
	if repaired := string(jsonx.Repair(jsonx.Value(args))); repaired != args {
		return repaired, wire.UnicodeRepaired
	}
	return args, ""
}
