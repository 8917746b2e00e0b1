// Package traffic reads recorded provider exchanges for tests.
package traffic

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/testing/testenv"
)

// An Exchange is one request and its answer.
type Exchange struct {
	// Name is the recording's source and the exchange's position in it.
	Name     string
	Provider string
	Path     string
	Beta     string
	Request  []byte
	Status   int
	// Response is the whole answer; a streamed one is in Events instead.
	Response, Events []byte
}

// Load returns the recordings of a format, each a run of exchanges in order.
func Load(t testing.TB, format string) [][]Exchange {
	t.Helper()
	return read(t, testenv.Shared(t, "traffic/"+format+".jsonl"))
}

// Each runs a test twice: on the exchanges written for the calling package, in
// testdata/exchanges.jsonl, and on the format's recordings, which a clone may lack.
func Each(t *testing.T, format string, test func(*testing.T, []Exchange)) {
	t.Run("written", func(t *testing.T) { test(t, slices.Concat(read(t, "testdata/exchanges.jsonl")...)) })
	t.Run("recorded", func(t *testing.T) { test(t, slices.Concat(Load(t, format)...)) })
}

func read(t testing.TB, path string) [][]Exchange {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var recordings [][]Exchange
	for line := range strings.Lines(string(data)) {
		v, err := jsonx.ParseObject(line)
		if err != nil {
			t.Fatal(err)
		}
		var run []Exchange
		for i, e := range v.Get("exchanges").Items() {
			run = append(run, Exchange{
				Name:     fmt.Sprintf("%s#%d", v.Get("source").Str(), i),
				Provider: e.Get("provider").Str(),
				Path:     e.Get("url_path").Str(),
				Beta:     e.Get("beta").Str(),
				Request:  []byte(e.Get("request")),
				Status:   e.Get("status").Int(),
				Response: []byte(e.Get("response")),
				Events:   []byte(e.Get("response_sse").Str()),
			})
		}
		recordings = append(recordings, run)
	}
	return recordings
}
