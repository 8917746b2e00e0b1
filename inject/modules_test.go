package inject_test

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unicode/utf16"

	"github.com/stet/stet/inject"
)

func TestClock(t *testing.T) {
	nepal := time.FixedZone("", 5*3600+45*60)
	late := time.Date(2026, 3, 1, 23, 59, 59, 0, nepal)
	for _, tt := range []struct {
		now  time.Time
		step time.Duration
		want string
	}{
		{late, 0, "Today is Sunday, 2026-03-01. The time is 23:45 (UTC+05:45), rounded down to 15 minutes."},
		{late.Add(-14 * time.Minute), 0, "Today is Sunday, 2026-03-01. The time is 23:45 (UTC+05:45), rounded down to 15 minutes."},
		{late, time.Hour, "Today is Sunday, 2026-03-01. The time is 23:00 (UTC+05:45), rounded down to 60 minutes."},
		{late.UTC(), time.Minute, "Today is Sunday, 2026-03-01. The time is 18:14 (UTC+00:00)."},
		{late, 24 * time.Hour, "Today is Sunday, 2026-03-01."},
		{late.Add(time.Second), 24 * time.Hour, "Today is Monday, 2026-03-02."},
	} {
		got, err := inject.Clock{Now: func() time.Time { return tt.now }, Step: tt.step}.Inject(t.Context(), inject.Turn{})
		if err != nil || len(got) != 1 || got[0].Note || got[0].Trusted.String() != tt.want {
			t.Errorf("at %v by %v: got %v, %v; want the state %q", tt.now, tt.step, got, err, tt.want)
		}
	}
	if got, err := (inject.Clock{}).Inject(t.Context(), inject.Turn{}); err != nil || len(got) != 1 {
		t.Errorf("the zero Clock gave %v, %v", got, err)
	}
	if _, err := (inject.Clock{Step: 15}).Inject(t.Context(), inject.Turn{}); err == nil {
		t.Error("a step of 15 ns was accepted")
	}
}

func file(content string) fs.FS { return fstest.MapFS{"AGENTS.md": {Data: []byte(content)}} }

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestInstructionsAsUsersSaveThem(t *testing.T) {
	const clean = "  Run the tests.\n\nSay héllo 🙂"
	windows := strings.ReplaceAll(clean+"\n", "\n", "\r\n")
	for name, content := range map[string]string{
		"clean":       clean,
		"blank lines": "\n\n" + clean + "\n\n",
		"CRLF":        windows,
		"BOM":         "\uFEFF" + windows,
		"UTF-16LE":    inUTF16(binary.LittleEndian, windows),
		"UTF-16BE":    inUTF16(binary.BigEndian, windows),
	} {
		t.Run(name, func(t *testing.T) {
			m := inject.Instructions{FS: file(content), Path: "AGENTS.md", MaxBytes: len(clean), Position: inject.System}
			got, err := m.Inject(t.Context(), inject.Turn{})
			equal(t, err, nil)
			equal(t, got, []inject.Injection{{Namespace: "AGENTS.md", Position: inject.System, Trusted: got[0].Trusted, Text: clean}})
			m.MaxBytes--
			if _, err := m.Inject(t.Context(), inject.Turn{}); !errors.Is(err, inject.ErrTooLarge) {
				t.Errorf("one byte over the limit: %v", err)
			}
		})
	}
}

func TestInstructionsFollowTheFile(t *testing.T) {
	files := fstest.MapFS{}
	h := newHost(t)
	h.add("rules", inject.Instructions{FS: files, Path: "AGENTS.md", MaxBytes: math.MaxInt})
	h.want(inject.Turn{}, "rules:")
	for content, want := range map[string]string{"one": "rules:one", "two": "rules:two", "\uFEFF \r\n": "rules:"} {
		files["AGENTS.md"] = &fstest.MapFile{Data: []byte(content)}
		h.want(inject.Turn{}, want)
	}
}

// endless is a file system whose every file never ends.
type endless struct{ fstest.MapFS }

func (e endless) Open(name string) (fs.File, error) {
	f, err := e.MapFS.Open(name)
	return endlessFile{f}, err
}

type endlessFile struct{ fs.File }

func (endlessFile) Read(p []byte) (int, error) { return copy(p, "\n\n\n\n"), nil }

func TestInstructionsRefuse(t *testing.T) {
	for want, m := range map[string]inject.Instructions{
		"no FS":            {Path: "AGENTS.md"},
		"no leading":       {FS: file("x"), Path: "./AGENTS.md"},
		"negative":         {FS: file("x"), Path: "AGENTS.md", MaxBytes: -1},
		"save it as UTF-8": {FS: file("caf\xe9"), Path: "AGENTS.md"},
		"not Unicode text": {FS: file("a\x00b\x00"), Path: "AGENTS.md"},
		"32768 bytes":      {FS: endless{fstest.MapFS{"AGENTS.md": {}}}, Path: "AGENTS.md"},
		"not a plain file": {FS: file("x"), Path: "."},
	} {
		if got, err := m.Inject(t.Context(), inject.Turn{}); got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, %v; want an error with %q", got, err, want)
		}
	}
}
