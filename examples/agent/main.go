// Agent answers questions about the files of a directory. It is a whole agent
// loop over net/http, with tools that list and read files and a conversation that is saved
// to a file. It follows the directory's AGENTS.md files, offers the skills in its
// .agents/skills, and folds the conversation when that grows long. So run it only
// on a directory whose instructions you trust.
//
//	go run ./examples/agent -url http://127.0.0.1:8080 -format openai-chat -model qwen3 "What is in go.mod?"
//
// Each run is one turn, and the next run carries on with the cache intact. If the
// server needs a key, put it in STET_API_KEY.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/rules"
	"github.com/stet/stet/inject/skills"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/relay"
	"github.com/stet/stet/prompt/typed"
	"github.com/stet/stet/prompt/wire"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr, time.Now)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "agent:", printable(err.Error()))
		os.Exit(1)
	}
}

const (
	formats   = "anthropic, bedrock, gemini, openai-chat or openai-responses"
	skillsDir = ".agents/skills"
)

func run(ctx context.Context, args []string, stdout, stderr io.Writer, now func() time.Time) error {
	flags := flag.NewFlagSet("agent", flag.ContinueOnError)
	flags.SetOutput(stderr)
	var (
		url       = flags.String("url", "", "the server's base `URL`, without /v1")
		format    = flags.String("format", "openai-chat", formats)
		id        = flags.String("model", "", "the model's `id`")
		file      = flags.String("file", "conversation.json", "where the conversation is saved")
		dir       = flags.String("dir", ".", "the `directory` whose files the model may read")
		maxTokens = flags.Int("max-tokens", 4096, "the longest reply")
		stream    = flags.Bool("stream", false, "print the reply as it is written")
		schema    = flags.String("schema", "", "a JSON Schema that the answer must fit")
		budget    = flags.Int("budget", 0,
			"fold the conversation when a request passes so many `tokens`; 0 leaves that to the model's window")
		foldNow = flags.Bool("fold", false, "fold the conversation before asking")
	)
	if err := flags.Parse(args); err != nil {
		return err
	}
	question := strings.TrimSpace(strings.Join(flags.Args(), " "))
	if *url == "" || *id == "" || question == "" {
		return errors.New("give -url, -model and then a question; -help lists all flags")
	}

	model, credentials, err := provider(*format, *id, os.Getenv("STET_API_KEY"))
	if err != nil {
		return err
	}
	options := []prompt.Option{prompt.MaxTokens(*maxTokens), prompt.Output(*schema)}
	if *stream {
		options = append(options, prompt.Stream())
	}
	compiler, err := prompt.New(model, options...)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(*dir)
	if err != nil {
		return err
	}
	defer root.Close()
	skillsFS, err := fs.Sub(root.FS(), skillsDir)
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(stderr, nil))
	a := &agent{
		compiler: compiler,
		modules:  inject.Registry{Logger: log},
		skills:   &skills.Library{Dirs: []skills.Dir{{FS: skillsFS, Location: skillsDir}}, Logger: log},
		policy:   fold.Policy{Budget: *budget, Force: *foldNow},
		client: relay.Client{
			BaseURL:    strings.TrimSuffix(strings.TrimRight(*url, "/"), "/v1"),
			Header:     credentials,
			HTTPClient: &http.Client{Timeout: 10 * time.Minute},
		},
		root: root,
		file: *file,
		out:  stdout,
		log:  log,
	}
	if *schema != "" {
		if a.decoder, err = typed.NewDecoder(*schema); err != nil {
			return err
		}
	}
	err = errors.Join(
		a.modules.Add("clock", inject.Clock{Now: now}),
		a.modules.Add("rules", rules.Project{FS: root.FS(), Dir: *dir}),
		a.modules.Add("skills", a.skills),
	)
	if err != nil {
		return err
	}
	return a.turn(ctx, question)
}

// provider returns a model, and the header in which its API takes a key.
func provider(format, id, key string) (wire.Model, http.Header, error) {
	var model wire.Model
	credentials := http.Header{"Authorization": {"Bearer " + key}}
	switch format {
	case "anthropic":
		model = anthropic.Model(id)
		credentials = http.Header{"X-Api-Key": {key}}
	case "bedrock":
		model = bedrock.Model(id)
	case "gemini":
		model = gemini.Model(id)
		credentials = http.Header{"X-Goog-Api-Key": {key}}
	case "openai-chat":
		model = openai.Chat(id)
	case "openai-responses":
		model = openai.Responses(id)
	default:
		return model, nil, fmt.Errorf("unknown format %q: use %s", format, formats)
	}
	if key == "" {
		return model, nil, nil
	}
	return model, credentials, nil
}
