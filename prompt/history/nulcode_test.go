package history_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/history"
)

func TestANULIsStoredWithoutOneAndComesBack(t *testing.T) {
	for _, text := range []string{"a\x00b", "\x00", "\x01\x000\x011", `\` + "\x00", `\u0000` + "\x00" + `\u00010`, "\x010", `\u0000`} {
		want := history.User(history.Result("id", text, history.Frame(escape.Format("<%s>", escape.Free(text)))))
		want.Meta = map[string]string{text: text}
		data, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		if strings.Contains(strings.ReplaceAll(string(data), `\\`, ""), `\u0000`) {
			t.Errorf("%q is stored with a NUL: %s", text, data)
		}
		if isVersion1 := strings.HasPrefix(string(data), `{"v":1,`); isVersion1 == strings.Contains(text, "\x00") {
			t.Errorf("%q is stored as %s, want version 2 only for a NUL", text, data)
		}
		var got history.Message
		if err := json.Unmarshal(data, &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-stored +loaded):\n%s", text, diff)
		}
	}
}

func TestANULOfVersion1StillOpens(t *testing.T) {
	var m history.Message
	err := json.Unmarshal([]byte(`{"v":1,"role":"user","blocks":[{"kind":"text","text":"\u0000\u00010"}]}`), &m)
	if err != nil || m.Text() != "\x00\x010" {
		t.Errorf("got %q, %v", m.Text(), err)
	}
}
