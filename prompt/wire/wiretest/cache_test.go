package wiretest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/wire"
	"github.com/stet/stet/prompt/wire/wiretest"
)

// outlined is acme with a wire.CacheReader.
type outlined struct {
	acme
	settings []wire.CacheSetting
}

func (f outlined) CacheOutline(body []byte) ([]wire.CacheSetting, []wire.CacheBlock, error) {
	var request struct {
		Tools, System []json.RawMessage
		Turns         []struct {
			Role  history.Role
			Parts []json.RawMessage
		}
	}
	if err := json.Unmarshal(body, &request); err != nil || request.Turns == nil {
		return nil, nil, errors.New("it has no turns")
	}
	var blocks []wire.CacheBlock
	add := func(section wire.Section, path string, role history.Role, list []json.RawMessage) {
		for i, raw := range list {
			blocks = append(blocks, wire.CacheBlock{Section: section, Path: fmt.Sprintf("%s[%d]", path, i), Role: role, JSON: string(raw)})
		}
	}
	add(wire.SectionTools, "tools", "", request.Tools)
	add(wire.SectionSystem, "system", history.RoleSystem, request.System)
	for i, turn := range request.Turns {
		add(wire.SectionMessages, fmt.Sprintf("turns[%d].parts", i), turn.Role, turn.Parts)
	}
	return f.settings, blocks, nil
}

func TestCustomFormatGivesItsOutline(t *testing.T) {
	m := wire.Model{ID: "acme-1", Format: outlined{}}
	script := prompttest.NewScript(t, m)
	script.Input.Tools = []history.Tool{{Name: "lookup", Description: "Looks a word up."}}
	first := script.Send(history.UserText("It is 09:00. "+strings.Repeat("Look this up. ", 2000)), history.Call("call00001", "lookup", "{}"))
	second := script.Send(history.User(history.Result("call00001", "Found.")), history.Text("Done."))
	prompttest.Extends(t, first, second)

	for _, c := range []struct{ old, with, path string }{
		{"09:00", "09:01", "turns[0].parts[0].text"},
		{"Looks a word", "Looks a name", "tools[0].description"},
	} {
		found, err := cache.Explain(m, first.Body, []byte(strings.Replace(string(second.Body), c.old, c.with, 1)))
		if err != nil || found == nil || found.Path != c.path || !strings.Contains(found.After, c.with) || found.Lost < 2000 {
			t.Errorf("after %q became %q: got %v, %v", c.old, c.with, found, err)
		}
	}
	if _, err := cache.Explain(m, first.Body, []byte(`{"other":[]}`)); err == nil {
		t.Error("a body with no messages was accepted")
	}
	m.Format = acme{}
	if _, err := cache.Explain(m, first.Body, second.Body); err == nil || !strings.Contains(err.Error(), "wire.CacheReader") {
		t.Errorf("with no outline: got %v", err)
	}
}

// failures collects what a check reports.
type failures struct {
	testing.TB
	text string
}

func (f *failures) Errorf(format string, args ...any) { f.text += fmt.Sprintf(format, args...) }

func TestExtendsNeedsNoOutline(t *testing.T) {
	script := prompttest.NewScript(t, wire.Model{ID: "acme-1", Format: acme{}})
	first := script.Send(history.UserText("Hello."), history.Text("Hi."))
	second := script.Send(history.UserText("Again."), history.Text("Hi."))
	prompttest.Extends(t, first, second)

	script.Input.History[0] = history.UserText("Hullo.")
	got := failures{TB: t}
	prompttest.Extends(&got, second, script.Send(history.UserText("More."), history.Text("Hi.")))
	if !strings.Contains(got.text, "-| Hello.") || !strings.Contains(got.text, "+| Hullo.") {
		t.Errorf("got %q", got.text)
	}
}

func TestEnvelopeAndOutlineMustAgree(t *testing.T) {
	m := wire.Model{ID: "acme-1", Format: outlined{settings: []wire.CacheSetting{{Path: "speed", Value: `"fast"`}}}}
	if err := wiretest.TestFormat(m); err == nil || !strings.Contains(err.Error(), "CacheReader: the envelope has the settings") {
		t.Errorf("got %v", err)
	}
}
