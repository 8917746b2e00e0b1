package main

import (
	"go/format"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnAnnouncedPriceSucceedsTodays(t *testing.T) {
	dir := t.TempDir()
	files := map[string]string{"data": `[{"id":"google","models":[{"id":"a","context_window":9,"match":{"or":[{"starts_with":"B-"}]},"prices":[
		{"prices":{"input_mtok":9,"output_mtok":9}},
		{"constraint":{"start_date":"2026-06-01"},"prices":{"input_mtok":1,"output_mtok":2,"cache_read_mtok":0.1}},
		{"constraint":{"start_date":"2027-01-01"},"prices":{"input_mtok":3,"output_mtok":4}}]}]}]`}
	for _, p := range providers {
		files[p.catwalk+".json"] = `{}`
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	o := options{today: "2026-12-01", genai: source{filepath.Join(dir, "data"), "then"}, catwalk: source{path: dir}}
	o.modelsDev.path = filepath.Join(dir, "xai.json")
	table, err := read(o)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	write(&out, table, o)
	const want = `{"gemini b", Listing{wire.Price{Input: 1, Output: 2, Date: "then", Until: "2027-01-01", ` +
		`Next: &wire.Price{Input: 3, Output: 4, Date: "then"}}, 0.1, 9}},`
	if formatted, err := format.Source([]byte(out.String())); err != nil || string(formatted) != out.String() || !strings.Contains(out.String(), want) {
		t.Errorf("%v:\n%s", err, &out)
	}
}
