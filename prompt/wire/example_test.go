package wire_test

import (
	"fmt"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/wire"
)

// A model is data. This one stands for a private alias of a known model, behind
// a gateway that passes no system messages or tool changes.
func ExampleModel() {
	model := anthropic.Model("claude-opus-5-5")
	model.ID = "team-default"
	model.Traits.SystemMessages = wire.Nowhere
	model.Traits.AddsTools, model.Traits.RemovesTools = false, false

	fmt.Println(model.Issuer(), model.Traits.BindsThinking, model.Cache.Markers)
	// Output: anthropic true 4
}

func ExampleChecker() {
	model := anthropic.Model("claude-opus-5-5")
	body := `{"model":"claude-opus-5-5","max_tokens":10,"messages":[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a"}]}]}`

	findings, err := model.Format.(wire.Checker).Check([]byte(body), model)
	for _, f := range findings {
		fmt.Println(f.Path)
	}
	fmt.Println(err)
	// Output:
	// messages[0].content[0]
	// <nil>
}
