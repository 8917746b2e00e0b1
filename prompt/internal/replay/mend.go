package replay

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/fault"
	"github.com/stet/stet/prompt/wire"
)

// A Mend records that a block of a message had to be changed.
type Mend struct {
	Block int
	Code  wire.Code
}

// check refuses a message that cannot be read at all, and counts its bytes.
func (l *Ledger) check(index int, m *history.Message) error {
	if m.Role != history.RoleUser && m.Role != history.RoleAssistant && m.Role != history.RoleSystem {
		return fault.New(fault.ErrInvalid, fault.Message(index), `use "user", "assistant" or "system"; tool results go in a user message`, "unknown role %.20q", m.Role)
	}
	if err := l.checkRaw(index, m.Raw); err != nil {
		return err
	}
	l.bytes += int64(len(m.Receipt))
	return l.checkBlocks(index, m.Blocks, false)
}

func (l *Ledger) checkBlocks(index int, blocks []history.Block, nested bool) error {
	for i := range blocks {
		b := &blocks[i]
		switch b.Kind {
		case history.KindText, history.KindFrame, history.KindCall, history.KindThinking, history.KindOpaque, history.KindEffort:
		case history.KindMedia:
			if b.Media == nil {
				return fault.New(fault.ErrInvalid, fault.Message(index), "make it with history.File, or set Media", "block %d is media but has none", i)
			}
			l.bytes += int64(len(b.Media.Data))
		case history.KindResult:
			if nested {
				return fault.New(fault.ErrInvalid, fault.Message(index), "put each result directly in the message", "a result holds another result")
			}
			if err := l.checkBlocks(index, b.Content, true); err != nil {
				return err
			}
		default:
			return fault.New(fault.ErrInvalid, fault.Message(index), "make blocks with the functions of package history", "block %d has the unknown kind %.20q", i, b.Kind)
		}
		if l.bytes += int64(len(b.Text) + len(b.Args) + len(b.Raw) + len(b.Frame.String())); l.bytes > MaxHistoryBytes {
			return fault.New(fault.ErrTooLarge, fault.Message(index), "pass only the messages that a fold has kept", "the history has more than %d bytes", MaxHistoryBytes)
		}
		if err := l.checkRaw(index, b.Raw); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) checkRaw(index int, raw string) error {
	if raw == "" {
		return nil
	}
	v, broken, err := jsonx.Inspect(raw)
	if err != nil || !v.IsObject() {
		return fault.New(fault.ErrInvalid, fault.Message(index), "store Raw as a string, unchanged, or clear it", "Raw is not a JSON object")
	}
	l.hasher.flawed = l.hasher.flawed || broken || len(v) != len(raw)
	return nil
}

// mend returns a copy of m with valid Unicode and with an object as each call's arguments.
func mend(m *history.Message) (*history.Message, []Mend) {
	out := *m
	out.Raw, out.Blocks = mendRaw(m.Raw), slices.Clone(m.Blocks)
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
	if raw := mendRaw(b.Raw); raw != strings.TrimSpace(b.Raw) || clip.Mend(b.Frame.String()) != b.Frame.String() {
		code = wire.UnicodeRepaired // a frame is mended when it is sealed
	}
	b.Raw = mendRaw(b.Raw)
	if b.Kind == history.KindResult {
		b.Content = slices.Clone(b.Content)
		for i := range b.Content {
			if mendBlock(&b.Content[i]) != "" {
				code = wire.UnicodeRepaired
			}
		}
	}
	if b.Kind == history.KindCall {
		var argsCode wire.Code
		if b.Args, argsCode = mendArgs(b.Args); argsCode != "" {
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
		return `{"invalid_arguments":` + string(jsonx.Quote(clip.Mend(args))) + "}", wire.ArgsRepaired
	}
	if mended := string(jsonx.Repair(jsonx.Value(args))); mended != args {
		return mended, wire.UnicodeRepaired
	}
	return args, ""
}
