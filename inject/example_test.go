package inject_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"testing/fstest"
	"time"

	"github.com/stet/stet/inject"
)

func Example() {
	mode := func(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
		return []inject.Injection{{Text: "Read-only mode is on for " + turn.Agent + "."}}, nil
	}
	search := func(context.Context, inject.Turn) ([]inject.Injection, error) {
		panic("no index")
	}

	modules := inject.Registry{Logger: slog.New(slog.DiscardHandler)}
	if err := errors.Join(
		modules.Add("mode", inject.Func(mode), inject.Required()),
		modules.Add("search", inject.Func(search), inject.Timeout(2*time.Second)),
	); err != nil {
		log.Fatal(err)
	}

	results, err := modules.Gather(context.Background(), inject.Turn{Agent: "coder"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(results[0].Injections[0].Text)
	fmt.Println(results[1].Err)
	// Output:
	// Read-only mode is on for coder.
	// module "search": panic: no index
}

func ExampleClock() {
	clock := inject.Clock{Now: func() time.Time { return time.Date(2026, 3, 2, 9, 41, 7, 0, time.UTC) }}
	state, err := clock.Inject(context.Background(), inject.Turn{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(state[0].Trusted)
	// Output: Today is Monday, 2026-03-02. The time is 09:30 (UTC+00:00), rounded down to 15 minutes.
}

func ExampleInstructions() {
	project := fstest.MapFS{"AGENTS.md": {Data: []byte("Run the tests before you commit.\r\n")}}

	var modules inject.Registry
	rules := inject.Instructions{FS: project, Path: "AGENTS.md", Position: inject.System}
	if err := modules.Add("rules", rules, inject.Grant(inject.System)); err != nil {
		log.Fatal(err)
	}
	results, err := modules.Gather(context.Background(), inject.Turn{})
	if err != nil {
		log.Fatal(err)
	}
	in := results[0].Injections[0]
	fmt.Printf("%v: %q\n", in.Position, in.Text)
	// Output: system: "Run the tests before you commit."
}
