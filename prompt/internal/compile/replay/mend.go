package replay

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/render"
	"github.com/stet/stet/prompt/wire"
)

// A Mend records that a block of a message had to be changed.
type Mend struct {
	Block int
	Code  wire.Code
}

// mend returns a copy of m with valid Unicode and with an object as each call's arguments.
func mend(m *history.Message) (*history.Message, []Mend) {
	out := *m
	out.Raw = mendRaw(m.Raw)
	out.Blocks = slices.Clone(m.Blocks)
	var mends []Mend
	for i := range out.Blocks {
		if code := mendBlock(&out.Blocks[i]); code != "" {
			mends = append(mends, Mend{i, code})
		}
	}
	return &out, mends
}

func mendBlock(b *history.Block) (code wire.Code) {
	fields := []*string{&b.Text, &b.ID, &b.Name}
	if b.Media != nil {
		media := *b.Media
		b.Media = &media
		fields = append(fields, &media.Type, &media.Name, &media.Data, &media.URL, &media.FileID)
	}
	for _, field := range fields {
		if mended := clip.Mend(*field); mended != *field {
			*field, code = mended, wire.UnicodeRepaired
		}
	}
	raw := mendRaw(b.Raw)
	if raw != strings.TrimSpace(b.Raw) || clip.Mend(b.Frame.String()) != b.Frame.String() {
		code = wire.UnicodeRepaired // a frame is mended when it is sealed
	}
	b.Raw = raw
	if b.Kind == history.KindResult {
		b.Content = slices.Clone(b.Content)
		for i := range b.Content {
			if mendBlock(&b.Content[i]) != "" {
				code = wire.UnicodeRepaired
			}
		}
	}
	if b.Kind == history.KindCall {
		args, argsCode := mendArgs(b.Args)
		b.Args = args
		if argsCode != "" {
			code = argsCode
		}
	}
	return code
}

func mendRaw(raw string) string { return string(jsonx.Repair(jsonx.Value(strings.TrimSpace(raw)))) }

// mendArgs returns args as a JSON object. What is not one is kept as a string
// inside one, so the model can see what it got wrong.
func mendArgs(args string) (string, wire.Code) {
	v, _, err := jsonx.Inspect(args)
	switch {
	case strings.TrimSpace(args) == "" || v == "null":
		return "{}", ""
	case err != nil || !v.IsObject():
		return render.InvalidArgs(clip.Mend(args)), wire.ArgsRepaired
	}
	if mended := string(jsonx.Repair(jsonx.Value(args))); mended != args {
		return mended, wire.UnicodeRepaired
	}
	return args, ""
}
