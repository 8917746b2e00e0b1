package mcpl_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/mcpl"
)

// cannedConn stands in for a JSON-RPC connection.
type cannedConn struct{}

func (cannedConn) Send(_ context.Context, req mcpl.Request) (json.RawMessage, error) {
	if req.Method == mcpl.MethodUpdate {
		return json.RawMessage(`{"accepted": true}`), nil
	}
	return json.RawMessage(`{"featureSet": "memory.recall", "contextInjections": [
		{"namespace": "facts", "position": "afterUser", "content": "The user prefers tabs."}
	]}`), nil
}

func Example() {
	ctx := context.Background()
	// From the server's reply to initialize.
	capabilities := json.RawMessage(`{"experimental": {"mcpl": {
		"contextHooks": {"beforeInference": true},
		"featureSets": {"memory.recall": {"uses": ["contextHooks.beforeInference.inject.afterUser"]}}
	}}}`)

	server, err := mcpl.Connect(ctx, "memory", cannedConn{}, capabilities, mcpl.Config{})
	if err != nil {
		log.Fatal(err)
	}
	var modules inject.Registry
	if err := modules.Add("memory", server); err != nil {
		log.Fatal(err)
	}
	gather := func() inject.Result {
		results, err := modules.Gather(ctx, inject.Turn{UserText: "Format this file."})
		if err != nil {
			log.Fatal(err)
		}
		return results[0]
	}
	fmt.Println(gather().Injections[0].Text)

	if err := server.SetPolicy(ctx, mcpl.Policy{DisabledCapabilities: []mcpl.Capability{"contextHooks"}}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("revoked:", gather().Revoked)
	// Output:
	// The user prefers tabs.
	// revoked: [afterUser system beforeUser]
}
