package skills_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/skills"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
)

func Example() {
	dir := fstest.MapFS{ // or os.DirFS(".agents/skills")
		"release/SKILL.md": {Data: []byte("---\nname: release\ndescription: Use it to cut a release.\n---\nTag, then push.")},
	}
	library := &skills.Library{Dirs: []skills.Dir{{FS: dir}}}
	var modules inject.Registry
	if err := modules.Add("skills", library); err != nil {
		log.Fatal(err)
	}
	compiler, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		log.Fatal(err)
	}

	// The model has called the library's tool.
	call := history.Call("call_1", skills.ToolName, `{"name":"release"}`)
	in := prompt.Input{
		Tools:   []history.Tool{library.Tool()},
		History: []history.Message{history.UserText("Ship it."), history.Assistant(call), history.User(library.Run(call))},
	}
	in.Context, err = modules.Gather(context.Background(), compiler.Turn("conversation 1", in))
	if err != nil {
		log.Fatal(err)
	}
	for _, injection := range in.Context[0].Injections {
		fmt.Printf("%q: %s\n", injection.Namespace, injection.Text)
	}
	// Output:
	// "": - release: Use it to cut a release.
	// "release": Tag, then push.
}
