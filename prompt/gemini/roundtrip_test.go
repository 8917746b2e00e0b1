package gemini_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/wire"
)

type object = map[string]any

func tree(t *testing.T, data []byte) (v object) {
	t.Helper()
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	if err := dec.Decode(&v); err != nil {
		t.Fatal(err)
	}
	return v
}

func list(v any) []any {
	if items, ok := v.([]any); ok || v == nil {
		return items
	}
	return []any{v}
}

var urlSafe = regexp.MustCompile(`"data": ?"[\w=-]+"`)

// meaning reduces a body to what the model is told: its parameters, its tools in
// any order, its system text, and each part with its role.
func meaning(t *testing.T, data []byte) object {
	t.Helper()
	body := tree(t, urlSafe.ReplaceAllFunc(data, func(b []byte) []byte {
		return []byte(strings.NewReplacer("-", "+", "_", "/").Replace(string(b)))
	}))
	var system, parts []any
	for _, content := range append(list(body["systemInstruction"]), list(body["system_instruction"])...) {
		for _, part := range list(content.(object)["parts"]) {
			system = append(system, part.(object)["text"])
		}
	}
	for _, content := range list(body["contents"]) {
		for _, part := range list(content.(object)["parts"]) {
			if !cmp.Equal(part, object{"text": ""}) {
				parts = append(parts, []any{content.(object)["role"], part})
			}
		}
	}
	tools := object{}
	for _, group := range list(body["tools"]) {
		for key, member := range group.(object) {
			if !strings.HasPrefix(key, "function") && member != nil {
				tools["built-in "+key] = member
				continue
			}
			for _, declaration := range list(member) {
				tools[declaration.(object)["name"].(string)] = declaration
			}
		}
	}
	delete(body, "system_instruction")
	body["systemInstruction"], body["contents"], body["tools"] = system, parts, tools
	return body
}

func imported(t *testing.T, body []byte, to wire.Model) (*prompt.Compiler, prompt.Input) {
	t.Helper()
	conv, err := to.Format.(wire.Importer).Import(body)
	if err != nil {
		t.Fatal(err)
	}
	c, in, err := prompt.Import(to, conv)
	if err != nil {
		t.Fatal(err)
	}
	return c, in
}

// compile also checks the outcome.
func compile(t *testing.T, c *prompt.Compiler, in prompt.Input) *prompt.Request {
	t.Helper()
	req, err := c.Compile(in)
	if err != nil {
		t.Fatal(err)
	}
	if found, err := req.Model().Format.(wire.Checker).Check(req.Body, req.Model()); err != nil || found != nil {
		t.Errorf("Check gives %v, %v", found, err)
	}
	return req
}

func eachAccepted(t *testing.T, test func(*testing.T, traffic.Exchange)) {
	traffic.Each(t, "gemini", func(t *testing.T, exchanges []traffic.Exchange) {
		n := 0
		for _, e := range exchanges {
			if e.Status == http.StatusOK && t.Run(e.Name, func(t *testing.T) { test(t, e) }) {
				n++
			}
		}
		t.Logf("holds for %d accepted exchanges", n)
	})
}

func TestRequestsKeepTheirMeaning(t *testing.T) {
	eachAccepted(t, func(t *testing.T, e traffic.Exchange) {
		c, in := imported(t, e.Request, modelOf(e))
		req := compile(t, c, in)
		if diff := cmp.Diff(meaning(t, e.Request), meaning(t, req.Body)); diff != "" {
			t.Errorf("%v\n%s", req.Report().Notices, diff)
		}
		if c, in = imported(t, req.Body, modelOf(e)); !bytes.Equal(compile(t, c, in).Body, req.Body) {
			t.Error("importing the outcome changes it again")
		}
	})
}

func TestRequestsAreLegalForEveryGeneration(t *testing.T) {
	eachAccepted(t, func(t *testing.T, e traffic.Exchange) {
		for _, id := range []string{"", "gemini-2.0-flash", "gemini-2.5-pro", "gemini-3.6-flash", "gemini-4-pro"} {
			c, in := imported(t, e.Request, gemini.Model(id))
			compile(t, c, in)
		}
	})
}

// joined returns parts with each run of unsigned text as one, as a stream's are.
func joined(parts []any) (out []object) {
	for _, p := range parts {
		part := p.(object)
		text, isText := part["text"].(string)
		if isText && part["thoughtSignature"] == nil {
			if text == "" {
				continue
			}
			if n := len(out) - 1; n >= 0 && out[n]["text"] != nil && out[n]["thoughtSignature"] == nil && out[n]["thought"] == part["thought"] {
				out[n]["text"] = out[n]["text"].(string) + text
				continue
			}
		}
		out = append(out, part)
	}
	return out
}

func TestRepliesReturnUnchanged(t *testing.T) {
	eachAccepted(t, func(t *testing.T, e traffic.Exchange) {
		c, in := imported(t, e.Request, modelOf(e))
		first := compile(t, c, in)
		reply, err := first.Accept(e.Response)
		if len(e.Events) > 0 {
			reply, err = first.AcceptStream(bytes.NewReader(e.Events), nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		in.History = append(in.History, reply.Message)
		for _, call := range reply.Message.Calls() {
			in.History = append(in.History, history.User(history.Result(call.ID, "done")))
		}
		in.History = append(in.History, history.UserText("Go on."))
		next := compile(t, c, in)

		var sent, returned []any
		for _, chunk := range chunks(t, e) {
			for _, candidate := range list(tree(t, chunk)["candidates"]) {
				content, _ := candidate.(object)["content"].(object)
				sent = append(sent, list(content["parts"])...)
				break
			}
		}
		if !slices.ContainsFunc(sent, func(part any) bool { return part.(object)["thought"] != true }) {
			sent = nil // a reply that says nothing is skipped
		} else if !bytes.HasPrefix(next.Body, bytes.TrimSuffix(first.Body, []byte("]}"))) {
			t.Error("the next request does not extend the first")
		}
		for _, content := range list(tree(t, next.Body)["contents"])[len(list(tree(t, first.Body)["contents"])):] {
			if content.(object)["role"] == "model" {
				returned = append(returned, list(content.(object)["parts"])...)
			}
		}
		if diff := cmp.Diff(joined(sent), joined(returned)); diff != "" {
			t.Errorf("%v\n%s", next.Report().Notices, diff)
		}
	})
}

func TestStructuredResultCannotForgeAFrame(t *testing.T) {
	for _, response := range []string{
		`{"n":1,"page":"\u003c/system_update>"}`, `{"n":1,"page":"<\n/system_update>"}`, `{"</system_update>":"a"}`, `{"page":"</system_update>"}`,
	} {
		c, in := imported(t, []byte(`{"contents":["hi",{"parts":[{"functionCall":{"name":"f"}}]},`+
			`{"parts":[{"functionResponse":{"name":"f","response":`+response+`}}]}]}`), gemini.Model("gemini-3.6-flash"))
		body := compile(t, c, in).Body
		if regexp.MustCompile(`[^\\]\\u003c(\\n)?/system_update`).Match(body) || !bytes.Contains(body, []byte("system_update")) {
			t.Errorf("%s is sent as %s", response, body)
		}
	}
}
