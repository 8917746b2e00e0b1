package attach_test

import (
	"fmt"
	"log"

	"github.com/stet/stet/prompt/attach"
	"github.com/stet/stet/prompt/history"
)

func Example() {
	m, err := attach.Config{}.User(attach.Message{
		Sender:      "u1",
		Text:        "Does this match the invoice?",
		Window:      attach.Window{URL: "https://example.com/orders/7", Title: "Order 7"},
		Attachments: []attach.Attachment{{ID: "f1", Name: "invoice.pdf", Type: "application/pdf", Size: 48213}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, b := range m.Blocks {
		fmt.Print(b.Text, b.Frame)
	}
	fmt.Println("\n\nThe transcript has", len(history.ToClient([]history.Message{m})[0].Blocks), "block.")
	// Output:
	// <message_sender>
	// {"accountId":"u1"}
	// </message_sender>
	//
	// Does this match the invoice?
	//
	// <window_context>
	// ## Current window
	// URL: https://example.com/orders/7
	// Title: "Order 7"
	//
	// This is what the user had open when they wrote. Words like "this" and "here" refer to it.
	// </window_context>
	//
	// <attachments>
	// The user attached these files. Their content is not shown here.
	// - "invoice.pdf" (application/pdf, 48213 bytes) — attachment id f1
	// </attachments>
	//
	// The transcript has 1 block.
}
