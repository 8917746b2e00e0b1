package main

import (
	"context"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/prompttest"
)

func TestPrompts(t *testing.T) {
	for id := range shops {
		t.Run(id, func(t *testing.T) {
			reqs, err := demo(t.Context(), id)
			if err != nil {
				t.Fatal(err)
			}
			prompttest.Conversation(t, "testdata/"+id+".golden", reqs...)
			prompttest.Extends(t, reqs...)
			prompttest.Budget(t, map[string]int{"request": 1500, "section:role": 150, "module:orders": 200}, reqs...)
		})
	}
}

func TestModules(t *testing.T) {
	ctx := context.WithValue(t.Context(), ticketKey{}, &ticket{ShopID: "birch", Orders: []order{{"1001", "lamp", "shipped"}}})
	prompttest.Module(ctx, t, inject.Func(orders), inject.Turn{})
	prompttest.Module(ctx, t, inject.Func(help), inject.Turn{UserText: "Can I have a refund?"})
}
