package mcp_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/testing/testenv"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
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

func TestResultThatNeedsInputIsNoSuccess(t *testing.T) {
	for _, content := range []string{``, `"content":null,`, `"content":[],`} {
		got, err := mcp.Result("c", []byte(`{"result":{`+content+`"resultType":"input_required","requestState":"private",
			"inputRequests":{"a":{"method":"elicitation/create","params":{"message":"Which account?"}}}}}`))
		if err != nil || !got.IsError || !strings.Contains(got.Text, "Which account?") || strings.Contains(got.Text, "private") {
			t.Errorf("%s gives %+v, %v", content, got, err)
		}
	}
	if got, err := mcp.Result("c", []byte(`{"resultType":"complete","content":[]}`)); err != nil || got.IsError {
		t.Errorf("a complete result gives %+v, %v", got, err)
	}
}

func TestServersKeepToolsOfOneNameApart(t *testing.T) {
	tools := []history.Tool{{Name: "search"}, {Name: "_a__b.c" + strings.Repeat("d", 70)}}
	servers := mcp.Servers{{Name: "docs", Tools: tools, Instructions: strings.Repeat("Search first. ", 9000)}, {Name: "my mail", Tools: tools}}
	var modules inject.Registry
	in := prompt.Input{History: []history.Message{history.UserText("Find it.")}}
	compiler, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(errors.Join(err, modules.Add("mcp", servers, inject.Required())))
	in.Tools, err = servers.Tools()
	check(err)
	in.Context, err = modules.Gather(t.Context(), inject.Turn{})
	check(err)
	req, err := compiler.Compile(in)
	check(err)
	if !strings.Contains(string(req.Body), "Search first.") {
		t.Error("the instructions are not sent")
	}
	routed := map[[2]string]bool{}
	for _, sent := range req.Tools() {
		call := req.AcceptReply(wire.Reply{Message: history.Assistant(history.Call("c", sent.Name, "{}"))}).Message.Calls()[0]
		server, tool, ok := servers.Route(call.Name)
		routed[[2]string{server, tool}] = ok
	}
	want := map[[2]string]bool{{"docs", "search"}: true, {"my mail", "search"}: true, {"docs", tools[1].Name}: true, {"my mail", tools[1].Name}: true}
	if diff := cmp.Diff(want, routed); diff != "" {
		t.Error(diff)
	}
	if _, _, ok := servers.Route("docs__delete"); ok {
		t.Error("a tool that was not offered is routed")
	}
	for _, name := range []string{"", "docs", "a__b", "a_"} {
		if _, err := append(servers[:2:2], mcp.Server{Name: name}).Tools(); err == nil {
			t.Errorf("a server may be named %q", name)
		}
	}
}
