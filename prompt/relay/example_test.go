package relay_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/relay"
)

// generate stands for an SDK's method, which encodes a body of its own.
func generate(ctx context.Context, client *http.Client, url string) error {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(`{"messages":[]}`))
	if err != nil {
		return err
	}
	resp, err := client.Do(r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.ReadAll(resp.Body)
	return err
}

func Example() {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Println("the question arrived:", strings.Contains(string(body), "Anyone there?"))
		fmt.Fprint(w, `{"choices":[{"message":{"role":"assistant","content":"Yes."},"finish_reason":"stop"}]}`)
	}))
	defer provider.Close()
	client := &http.Client{Transport: relay.Transport{}} // for the SDK

	c, err := prompt.New(openai.Chat("gpt-4o"))
	if err != nil {
		log.Panic(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Anyone there?")}})
	if err != nil {
		log.Panic(err)
	}
	ctx, exchange := relay.Attach(context.Background(), req)
	if err := generate(ctx, client, provider.URL+req.Path); err != nil {
		log.Panic(err)
	}
	reply, err := exchange.Reply()
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("reply:", reply.Message.Text())
	fmt.Println("it has a receipt:", reply.Message.Receipt != "")
	// Output:
	// the question arrived: true
	// reply: Yes.
	// it has a receipt: true
}
