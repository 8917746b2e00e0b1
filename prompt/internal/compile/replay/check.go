package replay

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// Limits on a history.
const (
	maxMessages     = 1 << 20
	maxHistoryBytes = 1 << 30
)

const shorten = "pass only the messages that a fold has kept"

// count refuses the message with which a history becomes too large, before anything reads it.
func (l *Ledger) count(index int, m *history.Message) error {
	l.bytes += int64(len(m.Receipt) + len(m.Raw))
	for i := range m.Blocks {
		l.bytes += size(&m.Blocks[i])
		for n := range m.Blocks[i].Content {
			l.bytes += size(&m.Blocks[i].Content[n])
		}
	}
	if l.bytes > maxHistoryBytes {
		return inputerr.New(inputerr.ErrTooLarge, inputerr.Message(index), shorten, "the history has more than %d bytes", maxHistoryBytes)
	}
	return nil
}

func size(b *history.Block) int64 {
	n := int64(len(b.Text)) + int64(len(b.Args)) + int64(len(b.Raw)) + int64(len(b.Frame.String()))
	if b.Media != nil {
		n += int64(len(b.Media.Data))
	}
	return n
}

// check refuses a message that cannot be read at all.
func (h *hasher) check(index int, m *history.Message) error {
	if m.Role != history.RoleUser && m.Role != history.RoleAssistant && m.Role != history.RoleSystem {
		return inputerr.New(inputerr.ErrInvalid, inputerr.Message(index),
			`use "user", "assistant" or "system"; tool results go in a user message`, "unknown role %.20q", m.Role)
	}
	if m.Fold != nil && len(m.Blocks) > 0 {
		return inputerr.New(inputerr.ErrInvalid, inputerr.Message(index), "put them in a message of their own",
			"a fold has blocks, which would never be shown")
	}
	if err := h.checkRaw(index, m.Raw); err != nil {
		return err
	}
	return h.checkBlocks(index, m.Blocks, false)
}

func (h *hasher) checkBlocks(index int, blocks []history.Block, nested bool) error {
	for i := range blocks {
		b := &blocks[i]
		switch b.Kind {
		case history.KindText, history.KindFrame, history.KindCall, history.KindThinking, history.KindOpaque, history.KindEffort:
		case history.KindMedia:
			if b.Media == nil {
				return inputerr.New(inputerr.ErrInvalid, inputerr.Message(index), "make it with history.File, or set Media",
					"block %d is media but has none", i)
			}
		case history.KindResult:
			if nested {
				return inputerr.New(inputerr.ErrInvalid, inputerr.Message(index), "put each result directly in the message",
					"a result holds another result")
			}
			if err := h.checkBlocks(index, b.Content, true); err != nil {
				return err
			}
		default:
			return inputerr.New(inputerr.ErrInvalid, inputerr.Message(index), "make blocks with the functions of package history",
				"block %d has the unknown kind %.20q", i, b.Kind)
		}
		if err := h.checkRaw(index, b.Raw); err != nil {
			return err
		}
	}
	return nil
}

func (h *hasher) checkRaw(index int, raw string) error {
	if raw == "" {
		return nil
	}
	v, broken, err := jsonx.Inspect(raw)
	if err != nil || !v.IsObject() {
		return inputerr.New(inputerr.ErrInvalid, inputerr.Message(index), "store Raw as a string, unchanged, or clear it",
			"Raw is not a JSON object")
	}
	h.flawed = h.flawed || broken || len(v) != len(raw)
	return nil
}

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
