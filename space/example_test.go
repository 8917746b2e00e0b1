package space_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/space"
	"github.com/stet/stet/toolreg"
)

func Example() {
	files := fstest.MapFS{"todo.md": {}, "notes/a.md": {}, "notes/b.md": {}}
	tools, err := toolreg.New(toolreg.Seed())
	if err != nil {
		log.Fatal(err)
	}
	key := space.Key{Account: "team", Agent: "editor", Callables: []string{"web_search"}}

	var cache space.Cache // call cache.Invalidate("team", "editor") after a write
	section, err := cache.Get(context.Background(), key, func(ctx context.Context) (system.Section, error) {
		memory, err := space.ReadMemory(ctx, files)
		if err != nil {
			log.Print(err) // and show the memory as empty
		}
		index := space.Index{Memory: memory, Triggers: []space.Trigger{{Name: "mentions"}}}
		for _, tool := range tools.Grant(key.Callables).Callables() {
			index.Tools = append(index.Tools, space.Tool{Name: tool.Name, Summary: tool.Summary, Authored: tool.Kind == toolreg.Lambda})
		}
		return space.Config{}.Section(index)
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(section.Text)
	// Output:
	// <space>
	// tools/
	// - web_search — Find pages on the public web.
	// memory/ — 3 files: notes/(2) · todo.md
	// triggers/ — active: mentions
	// </space>
}
