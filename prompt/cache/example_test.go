package cache_test

import (
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/cache"
)

func ExampleExplain() {
	previous := `{"system": "It is 09:00.", "messages": [{"role": "user", "content": "Hello"}]}`
	next := `{"system": "It is 09:01.", "messages": [{"role": "user", "content": "Hello"},
		{"role": "assistant", "content": "Hi"}, {"role": "user", "content": "Any news?"}]}`

	b, err := cache.Explain(anthropic.Model("claude-sonnet-4-6"), []byte(previous), []byte(next))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s at %s: %q became %q\n", b.Cause, b.Path, b.Before, b.After)
	// Output: changing_value at system: "It is 09:00." became "It is 09:01."
}

func ExampleSimulator() {
	sim := cache.Simulator{
		Model: anthropic.Model("claude-sonnet-4-6"),
		Count: func(text string) int { return len(strings.Fields(text)) },
	}
	body := fmt.Appendf(nil, `{"cache_control": {"type": "ephemeral"},
		"messages": [{"role": "user", "content": %q}]}`, strings.Repeat("word ", 1996))

	start := time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC)
	for _, after := range []time.Duration{0, time.Minute, 2 * time.Minute, time.Hour} {
		step, err := sim.Add(body, start.Add(after))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d read, %d written\n", step.Read, step.Written)
		for _, advice := range step.Advice {
			fmt.Println(advice.Cause)
		}
	}
	fmt.Printf("%.3f of the uncached price\n", sim.Total().Relative())
	// Output:
	// 0 read, 2000 written
	// 2000 read, 0 written
	// 2000 read, 0 written
	// 0 read, 2000 written
	// expired
	// 0.675 of the uncached price
}
