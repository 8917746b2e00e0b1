package toolreg_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/toolreg"
)

const verbs = "read write call delegate plan"

func names(tools []history.Tool) string {
	var list []string
	for _, tool := range tools {
		list = append(list, tool.Name)
	}
	return strings.Join(list, " ")
}

func callables(r *toolreg.Registry) string {
	var list []string
	for _, d := range r.Callables() {
		list = append(list, d.Name)
	}
	return strings.Join(list, " ")
}

func read(address string) history.Block {
	return history.Call("id", "read", fmt.Sprintf(`{"address":%q}`, address))
}

func call(tool, input string) history.Block {
	return history.Call("id", "call", fmt.Sprintf(`{"tool":%q,"input":%s}`, tool, input))
}

// answer returns the registry's own answer to a call, which is never an error.
func answer(t *testing.T, r *toolreg.Registry, call history.Block) string {
	t.Helper()
	route := r.Route(call)
	if route.Result == nil || route.Result.IsError || route.Result.ID != call.ID || route.Tool.Name != "" {
		t.Fatalf("%s %.80s: got %+v", call.Name, call.Args, route)
	}
	return route.Result.Text
}

func TestSeedDocumentsAreSound(t *testing.T) {
	for _, d := range slices.Concat(toolreg.Seed().Verbs, toolreg.Seed().Builtins) {
		if text := d.Description + d.Input; escape.Free(text).String() != text {
			t.Errorf("%s spells a reserved tag", d.Name)
		}
		if _, err := toolreg.CompileSchema(d.Input); err != nil {
			t.Errorf("%s: %v", d.Name, err)
		}
		if page, _ := seed().Read("~/tools/" + d.Name); strings.Contains(page, "[Page ") {
			t.Errorf("%s does not fit in one result", d.Name)
		}
	}
}

func TestGrants(t *testing.T) {
	r := must(seed().With(authored(), authored(func(d *toolreg.Document) { d.Name, d.Disabled = "off", true })))
	for want, granted := range map[string]*toolreg.Registry{
		"count execute search web_search": r,
		"count":                           r.Grant(nil),
		"count search":                    r.Grant([]string{"search", "unheard_of"}),
		"count execute":                   r.Grant([]string{"search", "execute"}).Grant([]string{"execute", "web_search"}),
	} {
		if got := callables(granted); got != want || names(granted.Tools(nil, "")) != verbs {
			t.Errorf("got %s, want %s and every verb", got, want)
		}
	}
}

func TestOnlyCallablesShowAVersion(t *testing.T) {
	r := seed()
	builtin, _ := r.Contract("search")
	verb, _ := r.Contract("plan")
	if !regexp.MustCompile("^# search\n\n> builtin tool · version `[0-9a-f]{64}`\n\nFind").MatchString(builtin) || !strings.HasPrefix(verb, "# plan\n\nShow") {
		t.Errorf("got\n%.140s\nand\n%.140s", builtin, verb)
	}
}

func TestListing(t *testing.T) {
	r := must(seed().With(authored(), authored(func(d *toolreg.Document) { d.Name, d.Disabled = "off", true }))).Grant([]string{"web_search"})
	listing := answer(t, r, read("~/tools/"))
	const end = "- count — Count words. (authored)\n- web_search — Find pages on the public web."
	if !strings.Contains(listing, "\n- read — Fetch whatever is at an address.\n") || !strings.HasSuffix(listing, "\n\n"+end) || answer(t, r, read("~/tools")) != listing {
		t.Fatalf("got\n%s", listing)
	}
	unknown := answer(t, r, read("~/tools/nothing"))
	for _, c := range []history.Block{
		read("~/tools/search"), read("~/tools/off"), call("search", `{"query":"q"}`), call("off", "{}"), call("write", `{"address":"a"}`),
		history.Call("id", "search", `{"query":"q"}`),
	} {
		if got := answer(t, r, c); got != unknown || !strings.HasSuffix(got, listing) {
			t.Errorf("%s %s gave\n%s", c.Name, c.Args, got)
		}
	}
	if _, ok := r.Contract("search"); ok {
		t.Error("an ungranted tool has a contract")
	}
}

func TestValidCallsAreRouted(t *testing.T) {
	r := must(seed().With(authored(func(d *toolreg.Document) { d.Output = `{"type":"object"}` })))
	for _, tc := range []struct {
		call        history.Block
		tool, input string
	}{
		{call("search", `{"query": "q"}`), "search", `{"query": "q"}`},
		{history.Call("id", "search", `{"query":"q"}`), "search", `{"query":"q"}`},
		{history.Call("id", "call", `{"tool":"count"}`), "count", "{}"},
		{history.Call("id", "delegate", ""), "delegate", "{}"},
		{read("~/toolshed"), "read", `{"address":"~/toolshed"}`},
	} {
		if got := r.Route(tc.call); got.Result != nil || got.Tool.Name != tc.tool || got.Input != tc.input || (got.Output != nil) != (tc.tool == "count") {
			t.Errorf("%s: got %+v", tc.call.Args, got)
		}
	}
}

type expansion struct {
	Summary, Contract string
	ValidationErrors  []string
}

func expand(t *testing.T, r *toolreg.Registry, call history.Block) (e expansion) {
	t.Helper()
	if err := json.Unmarshal([]byte(answer(t, r, call)), &e); err != nil {
		t.Fatal(err)
	}
	return e
}

func TestInvalidInputGivesTheContract(t *testing.T) {
	r := seed()
	contract, _ := r.Contract("search")
	for _, c := range []history.Block{call("search", `{"query":1}`), history.Call("id", "search", `{"query":1}`)} {
		got := expand(t, r, c)
		if !strings.Contains(got.Summary, "Nothing was run") || got.Contract != contract || !slices.Equal(got.ValidationErrors, []string{"$.query: got number, want string"}) {
			t.Errorf("got %+v", got)
		}
	}
	if got := expand(t, r, history.Call("id", "call", `{"tool":`)); !strings.HasPrefix(got.Contract, "# call") || !strings.Contains(got.ValidationErrors[0], "invalid JSON") {
		t.Errorf("got %+v", got)
	}
}

var footer = regexp.MustCompile(`\n\n\[Page \d+ of \d+\.(?: [^\n]* (\S+))?\]$`)

func TestEverythingIsReadableThroughTheResultBound(t *testing.T) {
	for _, bound := range []int{2 << 10, 8 << 10} {
		c := toolreg.Seed()
		c.MaxResultBytes = bound
		docs := []toolreg.Document{authored(func(d *toolreg.Document) {
			d.Description, d.Source = strings.Repeat("<space>‹space>😀", 300), strings.Repeat("\t\"line\"\x01\n", 500)
			d.Input = `{"type":"object","additionalProperties":{"type":"string"}}`
		})}
		input := "{"
		for i := range 100 {
			docs = append(docs, authored(func(d *toolreg.Document) { d.Name, d.Summary = fmt.Sprint("tool", i), strings.Repeat("<space>", 20) }))
			input += fmt.Sprintf(`"%s%d":0,`, strings.Repeat("‹space>", 9), i)
		}
		r := must(must(toolreg.New(c)).With(docs...))
		bounded := func(call history.Block) string {
			text := answer(t, r, call)
			if size := len(escape.Free(text).String()); size > bound || !utf8.ValidString(text) {
				t.Fatalf("%.60s: %d bytes, over %d", call.Args, size, bound)
			}
			return text
		}
		follow := func(address string) (whole string) {
			for address != "" {
				page := bounded(read(address))
				m := footer.FindStringSubmatch(page)
				whole, address = whole+strings.TrimSuffix(page, m[0]), m[1]
			}
			return whole
		}
		if contract, _ := r.Contract("count"); follow("~/tools/count") != contract {
			t.Error("the pages do not add up to the contract")
		}
		if n := strings.Count(follow("~/tools/"), "(authored)"); n != len(docs) {
			t.Errorf("the listing has %d authored tools", n)
		}
		bounded(read("~/tools/nothing"))
		bounded(read("~/tools/count?page=99999"))
		bad := call("count", input+`"z":0}`)
		bounded(bad)
		if e := expand(t, r, bad); !strings.HasSuffix(e.Contract, "~/tools/count?page=2]") || len(e.ValidationErrors) < 2 || !strings.HasSuffix(e.ValidationErrors[len(e.ValidationErrors)-1], " more") {
			t.Errorf("errors: %q", e.ValidationErrors)
		}
	}
}

func TestPromotion(t *testing.T) {
	c := toolreg.Seed()
	c.PromoteAuthored = false
	r := must(must(toolreg.New(c)).With(authored()))
	byUser, byOther := history.Assistant(read("~/tools/search")), history.Assistant(read("~/tools/search"))
	byUser.Actor, byOther.Agent = history.ActorUser, "other"
	msgs := []history.Message{
		byUser, history.User(read("~/tools/search")),
		history.Assistant(read("~/tools/"), read("~/tools/plan"), read("~/memory/search"), read("search"), call("count", "{}"), call("nothing", "{}")),
		history.Assistant(read("~/tools/web_search?page=1")),
		history.Assistant(call("execute", `{"wrong":1}`), call("web_search", "{}")),
		byOther,
	}
	for n, want := range []string{"", "", "", "", "web_search ", "web_search execute ", "web_search execute search "} {
		if got := names(r.Tools(msgs[:n], "")); got != want+verbs {
			t.Errorf("after %d messages: %s", n, got)
		}
	}
	if got := names(r.Tools(msgs, "other")); got != "search "+verbs {
		t.Errorf("for one agent: %s", got)
	}
	if got := names(r.Grant([]string{"execute"}).Tools(msgs, "")); got != "execute "+verbs {
		t.Errorf("with one grant: %s", got)
	}
	if got := names(must(seed().With(authored())).Tools(msgs[:3], "")); got != "count "+verbs {
		t.Errorf("promoting authored tools: %s", got)
	}
}

func TestNarrowing(t *testing.T) {
	full := seed()
	r := must(full.Narrow("execute", "runtime", "shell", "python"))
	d, _ := full.Lookup("execute")
	const note = "only these values of `runtime`: \"python\", \"shell\"."
	contract, _ := r.Contract("execute")
	if !strings.Contains(contract, note) || strings.Contains(contract, `"ts"`) || !strings.Contains(contract, d.Version()) {
		t.Errorf("contract:\n%s", contract)
	}
	ts := call("execute", `{"runtime":"ts","code":"1"}`)
	if r.Route(ts).Result == nil || full.Route(ts).Result != nil || r.Route(call("execute", `{"runtime":"shell","code":"1"}`)).Result != nil {
		t.Error("want ts refused by the narrowed registry alone")
	}
	touched := []history.Message{history.Assistant(ts)}
	if tool := r.Tools(touched, "")[0]; !strings.Contains(tool.Schema, `"enum":["python","shell"]`) || !strings.HasSuffix(tool.Description, note) {
		t.Errorf("promoted as %+v", tool)
	}
	if diff := cmp.Diff(full.Tools(touched, ""), must(full.Narrow("execute", "runtime", "ts", "python", "shell")).Tools(touched, "")); diff != "" {
		t.Errorf("keeping every value changed the tool:\n%s", diff)
	}
	if none := must(full.Narrow("execute", "runtime")); callables(none) != "search web_search" || names(none.Tools(touched, "")) != verbs {
		t.Error("a host with no sandbox still shows the tool")
	}
	for want, args := range map[string][3]string{"name": {"run", "runtime", "ts"}, "property": {"execute", "code", "ts"}, "values[0]": {"execute", "runtime", "typescript"}} {
		if _, err := full.Narrow(args[0], args[1], args[2]); field(err) != want {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestRuntimeThatCannotRunIsNamedNowhere(t *testing.T) {
	full := must(seed().With(authored(func(d *toolreg.Document) { d.Runtime = "typescript" })))
	stored, _ := full.Lookup("count")
	mentions := regexp.MustCompile(`(?i)typescript|\bts\b|python|default export`)
	for want, runtimes := range map[string][]string{"python": {"python", "shell"}, "": {"shell"}, " ": nil} {
		before := must(full.Narrow("execute", "runtime", runtimes...))
		after := must(must(seed().Narrow("execute", "runtime", runtimes...)).With(stored))
		for _, r := range []*toolreg.Registry{before, after} {
			shown := fmt.Sprint(r.Tools([]history.Message{history.Assistant(call("execute", "{}"), call("count", "{}"))}, ""))
			for _, name := range strings.Fields(verbs + " execute count") {
				contract, _ := r.Contract(name)
				shown += contract
			}
			if got := strings.Join(slices.Compact(mentions.FindAllString(shown, -1)), " "); got != strings.TrimSpace(want) {
				t.Errorf("with %q the model reads of %q", runtimes, got)
			}
			if r.Route(call("count", "{}")).Result == nil {
				t.Errorf("with %q the tool is run", runtimes)
			}
			if _, err := r.With(authored(func(d *toolreg.Document) { d.Runtime = "typescript" })); field(err) != "runtime" {
				t.Errorf("with %q a new tool gives %v", runtimes, err)
			}
		}
	}
}

func TestLongestDescriptionArrivesWhole(t *testing.T) {
	description := strings.Repeat("Counts the words", 1<<10)
	r := must(seed().With(authored(func(d *toolreg.Document) { d.Description = description })))
	look := read("~/tools/count")
	msgs := []history.Message{history.UserText("Count."), history.Assistant(look), history.User(*r.Route(look).Result)}
	for _, model := range []wire.Model{
		anthropic.Model("claude-opus-5-5"), bedrock.Model("us.anthropic.claude-sonnet-4-6"), gemini.Model("gemini-3.5-flash"),
		openai.Responses("gpt-5.6"), openai.Chat("gpt-4.1"),
	} {
		req := must(must(prompt.New(model)).Compile(prompt.Input{History: msgs, Tools: r.Tools(msgs, "")}))
		if !strings.Contains(string(req.Body), description) {
			t.Errorf("%s is not sent the description", model.ID)
		}
	}
}

func TestOtherHosts(t *testing.T) {
	c := toolreg.Config{Builtins: []toolreg.Document{{Name: "Weather", Description: "Forecast."}}}
	direct := must(must(toolreg.New(c)).With(authored()))
	if got := names(direct.Tools(nil, "")); got != "Weather count" {
		t.Errorf("with no verbs: %s", got)
	}
	c.ReadVerb, c.CallVerb = "describe", "run"
	lazy := must(toolreg.New(c))
	look := history.Call("id", "describe", `{"address":"tools/Weather"}`)
	if got := names(lazy.Tools([]history.Message{history.Assistant(look)}, "")); got != "Weather describe run" || !strings.HasPrefix(answer(t, lazy, look), "# Weather") {
		t.Errorf("with its own verbs: %s", got)
	}
	for _, r := range []*toolreg.Registry{direct, lazy} {
		if listing, _ := r.Read("tools/"); strings.Contains(listing, "`read`") || strings.Contains(listing, "`call`") || strings.Contains(listing, "``") {
			t.Errorf("the listing names a tool that this host lacks:\n%s", listing)
		}
	}
}

func TestSeedVerbsCanBeRenamed(t *testing.T) {
	c := toolreg.Seed()
	c.ReadVerb, c.Verbs[0].Name = "get", "get"
	c.CallVerb, c.Verbs[2].Name = "run", "run"
	r := must(must(toolreg.New(c)).With(authored()))
	if got := names(r.Tools(nil, "")); got != "get write run delegate plan" {
		t.Errorf("got %s", got)
	}
	for _, address := range []string{"~/tools/", "~/tools/count"} {
		got := answer(t, r, history.Call("id", "get", fmt.Sprintf(`{"address":%q}`, address)))
		if !strings.Contains(got, "`run`") || strings.Contains(got, "`call`") || strings.Contains(got, "`read`") {
			t.Errorf("%s gives:\n%s", address, got)
		}
	}
}
