package mcp_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/internal/testing/testenv"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/mcp"
	"github.com/stet/stet/prompt/wire"
)

func Example() {
	list, err := mcp.Tools([]byte(`{"jsonrpc":"2.0","id":1,"result":{"tools":[
		{"name":"weather.get","description":"Gives the weather.","inputSchema":{"type":"object"}},
		{"name":"broken","inputSchema":7}]}}`))
	if err != nil {
		panic(err)
	}
	fmt.Println(list.Tools[0].Name) // pass list.Tools as prompt.Input.Tools
	fmt.Println(list.Skipped[0])

	result, err := mcp.Result("call_1", []byte(`{"content":[{"type":"text","text":"Sunny."}]}`))
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Text)
	// Output:
	// weather.get
	// mcp: tools[1] "broken" is skipped: its inputSchema is not a JSON object
	// Sunny.
}

func TestTools(t *testing.T) {
	const tools = `[{"name":"a","title":"A.","inputSchema":{ "type": "object" }},{"name":"a"},7,{"name":"b","inputSchema":null}]`
	want := []history.Tool{{Name: "a", Description: "A.", Schema: `{"type":"object"}`}, {Name: "b"}}
	for data, cursor := range map[string]string{
		tools: "",
		"\ufeff{\r\n\"tools\": " + tools + "}\r\n":                            "",
		`{"jsonrpc":"2.0","result":{"nextCursor":"c","tools":` + tools + `}}`: "c",
	} {
		list, err := mcp.Tools([]byte(data))
		if diff := cmp.Diff(want, list.Tools); diff != "" || err != nil || len(list.Skipped) != 2 || list.NextCursor != cursor {
			t.Errorf("%s: %+v, %v\n%s", data, list, err, diff)
		}
	}
	var refusal *mcp.Error
	if _, err := mcp.Tools([]byte(`{"error":{"code":-32601,"message":"no"}}`)); !errors.As(err, &refusal) || refusal.Code != -32601 {
		t.Errorf("got %v, want the server's error", err)
	}
}

func TestOtherDataIsAnError(t *testing.T) {
	for _, data := range []string{``, `{}`, `null`, `{"result":{}}`, "event: message\ndata: {}"} {
		_, toolsErr := mcp.Tools([]byte(data))
		_, resultErr := mcp.Result("c", []byte(data))
		if toolsErr == nil || resultErr == nil {
			t.Errorf("%q gives %v and %v", data, toolsErr, resultErr)
		}
	}
}

func TestResult(t *testing.T) {
	png, pdf := history.File("", "image/png", []byte("abc")), history.File("", "application/pdf", []byte("abc"))
	for data, want := range map[string]history.Block{
		`{"content":[]}`: history.Result("c", ""),
		`{"result":{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}],"isError":true}}`: history.ErrorResult("c", "a\nb"),

		`{"error":{"code":-32602,"message":"Unknown tool"}}`: history.ErrorResult("c", "Unknown tool (-32602)"),

		`{"content":[{"type":"image","mimeType":"image/png","data":"YWJj"},{"type":"text","text":"a"}]}`: history.Result(
			"c", "", png, history.Text("a")),
		`{"content":[{"type":"image","data":"data:image/png;base64,YWJj"}]}`: history.Result("c", "", png),
		`{"content":[{"type":"audio","mimeType":"audio/wav","data":"YWJj"}]}`: history.Result(
			"c", "", history.File("", "audio/wav", []byte("abc"))),
		`{"content":[{"type":"resource","resource":{"uri":"file:///a","text":"x < y"}}]}`: history.Result(
			"c", `{"type":"resource","uri":"file:///a"}`+"\nx < y"),
		`{"content":[{"type":"resource","resource":{"uri":"u","mimeType":"text/csv","blob":"YWJj"}}]}`: history.Result(
			"c", `{"type":"resource","uri":"u","mimeType":"text/csv"}`+"\nabc"),
		`{"content":[{"type":"resource","resource":{"uri":"u","mimeType":"application/pdf","blob":"YWJj"}}]}`: history.Result(
			"c", `{"type":"resource","uri":"u","mimeType":"application/pdf"}`, pdf),
		`{"content":[{"type":"resource_link", "uri":"https://a.example/?b=1&c=2","name":"n","_meta":{}}]}`: history.Result(
			"c", `{"type":"resource_link","uri":"https://a.example/?b=1&c=2","name":"n"}`),
		`{"structuredContent":{"n": 1}}`:                                                 history.Result("c", `{"n":1}`),
		`{"content":[{"type":"text","text":"{\"n\": 1}"}],"structuredContent":{"n":1}}`:  history.Result("c", `{"n": 1}`),
		`{"content":[{"type":"text","text":"hi"}],"structuredContent":{"result":"hi"}}`:  history.Result("c", "hi"),
		`{"content":[{"type":"text","text":"Found one."}],"structuredContent":{"n":1}}`:  history.Result("c", "Found one.\n"+`{"n":1}`),
		`{"content":[{"type":"text","text":"tip","annotations":{"audience":["user"]}}]}`: history.Result("c", ""),
	} {
		got, err := mcp.Result("c", []byte(data))
		if diff := cmp.Diff(stored(t, want), stored(t, got)); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", data, err, diff)
		}
	}
}

func stored(t *testing.T, b history.Block) string {
	data, err := history.User(b).MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestRealToolsOnEveryTarget(t *testing.T) {
	data, err := os.ReadFile(testenv.Shared(t, "samples/github-mcp-tools.json"))
	if err != nil {
		t.Fatal(err)
	}
	list, err := mcp.Tools(data)
	if err != nil || list.Skipped != nil || len(list.Tools) != strings.Count(string(data), `"inputSchema"`) {
		t.Fatalf("%d tools, skipped %v, %v", len(list.Tools), list.Skipped, err)
	}
	host.Everywhere(t, "tools", func(h *host.Host) {
		h.Tools = append(h.Tools, list.Tools...)
		h.Say("hi").Send().ReportsNo(wire.ToolDropped).Calls("a")
		result, err := mcp.Result(host.ID("a"), []byte(`{"content":[{"type":"text","text":"done"},{"type":"audio","data":"YWJj"}]}`))
		if err != nil {
			h.Fatal(err)
		}
		h.Add(history.User(result)).Send().Extends().Holds("done")
	})
}
