// Command sqlite holds a conversation with Claude in a SQLite database, and can
// be killed at any moment.
//
//	export STET_API_KEY=...
//	go run ./sqlite -url https://api.anthropic.com "What should I do first?"
//	go run ./sqlite -url https://api.anthropic.com   # resumes after a crash
//
// There is one table, of messages. Compiling changes nothing, and what a request
// added is on the receipt of its reply, so one INSERT saves both or neither. After
// a crash the next request extends the last one whose reply was saved. If the
// modules still say the same, it is the lost request byte for byte.
//
// The driver is github.com/mattn/go-sqlite3, which is SQLite's own C code and so
// needs cgo. Any driver for database/sql will do.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/relay"
	"github.com/stet/stet/prompt/system"
)

var sections = []system.Section{
	{Name: "role", Text: escape.Const("You help the user work through their notes.")},
	system.Guide(),
}

func main() {
	var (
		url   = flag.String("url", "", "the base `URL` of Anthropic's API")
		model = flag.String("model", "claude-opus-5-5", "the model's `id`")
		file  = flag.String("db", "conversation.db", "the database `file`")
	)
	flag.Parse()
	answer, err := run(context.Background(), *url, *model, *file, strings.TrimSpace(strings.Join(flag.Args(), " ")))
	if err != nil {
		fmt.Fprintln(os.Stderr, "sqlite:", printable(err.Error()))
		os.Exit(1)
	}
	fmt.Println(printable(answer))
}

func run(ctx context.Context, url, model, file, question string) (string, error) {
	if url == "" {
		return "", errors.New("give -url and then a question; -help lists all flags")
	}
	client := relay.Client{BaseURL: url, Header: http.Header{"X-Api-Key": {os.Getenv("STET_API_KEY")}}}
	compiler, err := prompt.New(anthropic.Model(model), prompt.MaxTokens(4096))
	if err != nil {
		return "", err
	}
	var modules inject.Registry
	if err := modules.Add("notes", inject.Instructions{FS: os.DirFS("."), Path: "NOTES.md"}); err != nil {
		return "", err
	}
	db, err := open(ctx, file)
	if err != nil {
		return "", err
	}
	defer db.Close()

	msgs, err := db.load(ctx)
	if err != nil {
		return "", err
	}
	if question != "" {
		asked := history.UserText(question)
		if err := db.save(ctx, len(msgs), asked); err != nil {
			return "", err
		}
		msgs = append(msgs, asked)
	}
	if len(msgs) == 0 || msgs[len(msgs)-1].Role != history.RoleUser {
		return "", errors.New("no question is waiting for an answer: give one")
	}

	in := prompt.Input{System: sections, History: msgs}
	in.Context, err = modules.Gather(ctx, compiler.Turn(file, in))
	if err != nil {
		return "", err
	}
	req, err := compiler.Compile(in)
	if err != nil {
		return "", err
	}
	slog.Info("sending", "prompt", req.Report())
	reply, err := client.Send(ctx, req)
	if err != nil {
		return "", err
	}
	return reply.Message.Text(), db.save(ctx, len(msgs), reply.Message)
}

// printable keeps a server's text from driving the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}
