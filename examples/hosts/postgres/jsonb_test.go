package postgres_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/lib/pq"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// throughColumn writes JSON text to a jsonb column, and returns what is read back.
func throughColumn(t *testing.T, db *sql.DB, text string) (string, error) {
	const insert = `INSERT INTO stet_records (conversation, record) VALUES ('', $1) RETURNING record`
	var stored string
	err := db.QueryRowContext(t.Context(), insert, text).Scan(&stored)
	return stored, err
}

// The control for the test after it.
func TestJSONBRefusesPlainNULsAndLoneSurrogates(t *testing.T) {
	db := newDatabase(t)()
	for text, want := range map[string]string{
		`{"text":"a\u0000b"}`: "untranslatable_character",
		`{"text":"a\ud83db"}`: "invalid_text_representation",
	} {
		_, err := throughColumn(t, db, text)
		if refusal, ok := errors.AsType[*pq.Error](err); !ok || refusal.Code.Name() != want {
			t.Errorf("%s gives the error %v, want %s", text, err, want)
		}
	}
}

// An awkward string is given as Go text, and as it is spelled inside a JSON string.
type awkward struct{ name, text, spelled string }

// conversation returns two tool calls, with s in every place that is stored.
func conversation(t *testing.T, c *prompt.Compiler, s awkward) prompt.Input {
	in := prompt.Input{
		System:  []system.Section{{Name: "role", Text: escape.Trust("You read " + s.text)}},
		Tools:   []history.Tool{{Name: "read", Description: "Reads " + s.text, Schema: `{"type":"object"}`}},
		History: []history.Message{history.User(history.Text("Read "+s.text), history.Frame(escape.Trust("From "+s.text)))},
	}
	for step := range 2 {
		injection := inject.Injection{Namespace: "step", Text: fmt.Sprint("Step ", step, s.text)}
		in.Context = []inject.Result{{Source: "progress", Injections: []inject.Injection{injection}}}
		req, err := c.Compile(in)
		must(t, err)
		id := fmt.Sprint("call_", step)
		call := history.Call(id, "read", `{"z":1.0,"path":"`+s.spelled+`","id":9007199254740993}`)
		reply := req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("Reading "+s.text), call), Stop: wire.StopToolCalls})
		result := history.User(history.Result(id, "ELF"+s.text, history.Text(s.text)))
		result.Meta = map[string]string{"key " + s.text: s.text}
		in.History = append(in.History, reply.Message, result)
	}
	return in
}

func TestMessagesCompileTheSameAfterJSONB(t *testing.T) {
	db := newDatabase(t)()
	models := []wire.Model{
		anthropic.Model(model), openai.Chat("gpt-5"), openai.Responses("gpt-5"),
		gemini.Model("gemini-2.5-flash"), bedrock.Model("us.anthropic." + model),
	}
	for _, s := range []awkward{
		{"NUL", "a\x00b\x00", `a\u0000b\u0000`},
		{"NUL beside its stand-in", "\x00\x010\x011\\u0000", `\u0000\u00010\u00011\\u0000`},
		{"lone surrogates", "a\xed\xa0\xbdb\xed\xb8\x80", `a\ud83db\ude00`},
		{"NUL and broken UTF-8", "\x00\xff\xf0\x9f", `\u0000\ud83d`},
	} {
		for _, m := range models {
			for name, option := range map[string]prompt.Option{"": {}, " carrying replies": prompt.CarryReplies()} {
				t.Run(s.name+" on "+m.Format.Name()+name, func(t *testing.T) {
					c, err := prompt.New(m, option)
					must(t, err)
					checkStored(t, db, c, s)
				})
			}
		}
	}
}

func checkStored(t *testing.T, db *sql.DB, c *prompt.Compiler, s awkward) {
	in := conversation(t, c, s)
	want, err := c.Compile(in)
	must(t, err)

	loaded := make([]history.Message, len(in.History))
	for i, m := range in.History {
		text, err := json.Marshal(m)
		must(t, err)
		stored, err := throughColumn(t, db, string(text))
		must(t, err)
		must(t, json.Unmarshal([]byte(stored), &loaded[i]))
	}
	// JSON has no spelling for broken UTF-8, which comes back as U+FFFD.
	diff := cmp.Diff(in.History, loaded, cmp.Transformer("text", escape.Text.String))
	if utf8.ValidString(s.text) && diff != "" {
		t.Errorf("the messages changed in storage:\n%s", diff)
	}

	in.History = loaded
	got, err := c.Compile(in)
	must(t, err)
	if !bytes.Equal(got.Body, want.Body) {
		t.Errorf("the request was\n%s\nand after storage is\n%s", want.Body, got.Body)
	}
	if found := got.Report().Break; found != nil || !strings.Contains(string(got.Body), "Step 0") {
		t.Errorf("the first receipt was not replayed: the break is %v, and the request\n%s", found, got.Body)
	}
}
