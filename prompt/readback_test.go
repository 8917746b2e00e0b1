package prompt_test

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
)

var readBackPointer = regexp.MustCompile(`use read_omitted_text with id ([\w-]*#\w+)(?:, offset (\d+), length (\d+))?`)

func numbered(word string, lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%s é %d\n", word, i)
	}
	return text.String()
}

// readBack plays a model that makes one call of the tool after msgs.
func readBack(msgs []history.Message, agent, args string) history.Block {
	reply := history.Assistant(history.Call("again", prompt.ReadBackTool().Name, args))
	reply.Agent = agent
	result, _ := prompt.Route([]history.Tool{prompt.ReadBackTool()}, reply.Blocks[0], append(msgs[:len(msgs):len(msgs)], reply)...)
	return result
}

// readAll pages through a text as its heads direct.
func readAll(t *testing.T, msgs []history.Message, id string) (whole string) {
	t.Helper()
	for offset := "0"; ; {
		result := readBack(msgs, "", fmt.Sprintf(`{"id":%q,"offset":%s,"length":1001}`, id, offset))
		head, page, _ := strings.Cut(result.Text, "\n")
		if result.IsError {
			t.Fatalf("reading %s: %s", id, result.Text)
		}
		whole += page
		_, next, goesOn := strings.Cut(head, "The next offset is ")
		if !goesOn {
			return whole
		}
		offset = strings.TrimSuffix(next, ".]")
	}
}

func TestWhatWasCutOrClearedIsReadBack(t *testing.T) {
	log, args := numbered("log", 500), fmt.Sprintf(`{"path":"a.txt","content":%q}`, numbered("file", 200))
	host.Everywhere(t, "read back", func(h *host.Host) {
		h.Options = append(h.Options, prompt.MaxResultBytes(1000, escape.Text{}))
		h.Tools = append(h.Tools, prompt.ReadBackTool())
		h.Say("Go.").Add(history.Assistant(history.Call("c.1", "run", args)), history.User(history.Result("c.1", log))).Send()
		pointer := readBackPointer.FindStringSubmatch(string(h.Request.Body))
		if pointer == nil || readAll(t, h.History, pointer[1]) != log {
			t.Fatalf("the cut result cannot be read from %s", h.Request.Body)
		}

		call := history.Call(host.ID("b"), prompt.ReadBackTool().Name, fmt.Sprintf(`{"id":%q,"offset":%s,"length":%s}`, pointer[1], pointer[2], pointer[3]))
		h.Answer(judge.Answer{Calls: []judge.Call{{ID: call.ID, Name: call.Name, Args: call.Args}}})
		result, _ := prompt.Route(h.Tools, call, h.History...)
		h.Add(history.User(result)).Send().Extends().Tells(1, "RESULT TRUNCATED").Tells(1, "log é 60")

		h.OK().Say("Next.").Add(history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: 4, ClearResults: true, ClearArgs: true}})
		h.Send().Tells(0, "file é 1").Tells(1, "a.txt")
		pointers := readBackPointer.FindAllStringSubmatch(string(h.Request.Body), -1)
		if len(pointers) != 2 || readAll(t, h.History, pointers[0][1]) != args || readAll(t, h.History, pointers[1][1]) != log {
			t.Fatalf("what was cleared cannot be read from %s", h.Request.Body)
		}
	})
}

func TestPlaceholdersPointOnlyToWhatCanBeRead(t *testing.T) {
	exchange := func(agent, word string) []history.Message {
		reply := history.Assistant(history.Call("same", "run", "{}"))
		reply.Agent = agent
		return []history.Message{history.UserText("Go."), reply, history.User(history.Result("same", numbered(word, 500)))}
	}
	var msgs []history.Message
	for _, turn := range [][2]string{{"a", "first"}, {"a", "second"}, {"b", "theirs"}} {
		msgs = append(msgs, exchange(turn[0], turn[1])...)
	}
	c := must(prompt.New(anthropic.Model("claude-opus-5-5"), prompt.MaxResultBytes(500, escape.Text{})))
	pointers := func(agent string, tools ...history.Tool) [][]string {
		return readBackPointer.FindAllStringSubmatch(string(must(c.Compile(prompt.Input{Agent: agent, Tools: tools, History: msgs})).Body), -1)
	}
	if found := pointers("a"); len(found) != 0 {
		t.Errorf("without the tool: %q", found)
	}
	ours, theirs := pointers("a", prompt.ReadBackTool()), pointers("b", prompt.ReadBackTool())
	if len(ours) != 2 || len(theirs) != 1 {
		t.Fatalf("the agents are pointed to %q and %q", ours, theirs)
	}
	for args, want := range map[string]string{
		`{"id":"` + ours[0][1] + `"}`:   "first é 499",
		`{"id":"` + ours[1][1] + `"}`:   "second é 499",
		`{"id":"same","offset":"9"}`:    "[Bytes 9 to",
		`{"id":"` + theirs[0][1] + `"}`: "Nothing that you can read",
		`{"id":"same","offset":-1}`:     "whole numbers",
		`{"id":"same","offset":1e9}`:    "whole numbers",
		`{"id":`:                        "Nothing that you can read",
	} {
		if got := readBack(msgs, "a", args).Text; !strings.Contains(got, want) || strings.Contains(got, "theirs") {
			t.Errorf("%s gives %.80q, want %q", args, got, want)
		}
	}
	msgs[2] = history.User(history.Result("same", "[removed]"))
	if got := readBack(msgs, "a", `{"id":"`+ours[0][1]+`"}`); !got.IsError {
		t.Errorf("a result that the host removed gives %.80q", got.Text)
	}
}

func TestOversizeBodyIsNotBuilt(t *testing.T) {
	model := anthropic.Model("claude-opus-5-5")
	model.MaxBodyBytes = 4 << 20
	for unit, megabytes := range map[string]int{"word": 12, "<p>a</p>": 3} {
		in := prompt.Input{}
		text := strings.Repeat(unit, 1<<20/len(unit))
		for range megabytes {
			in.History = append(in.History, history.UserText(text))
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := must(prompt.New(model)).Compile(in)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || used > 2<<20 {
			t.Errorf("%s: %d bytes were allocated, and the error is %v", unit, used, err)
		}
	}
}
