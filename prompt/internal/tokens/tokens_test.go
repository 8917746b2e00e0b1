package tokens

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// samples returns 40 KB of each kind of text.
func samples() map[string]string {
	r := rand.New(rand.NewPCG(1, 1))
	fill := func(next func() string) string {
		var text strings.Builder
		for text.Len() < 40_000 {
			text.WriteString(next())
		}
		return text.String()
	}
	repeat := func(unit string) string { return fill(func() string { return unit }) }
	return map[string]string{
		"prose":   repeat("The index is rebuilt on every start, which takes too long for large stores. "),
		"code":    repeat("\tif err := s.shards[i].load(ctx); err != nil {\n\t\treturn Entry{}, fmt.Errorf(\"loading shard %d: %w\", i, err)\n\t}\n"),
		"chinese": repeat("每次启动时都会重建索引，这对于大型存储来说耗时太长。"),
		"table":   fill(func() string { return fmt.Sprintf("%d,%.2f,%d\n", r.IntN(9000), r.Float64()*100, r.IntN(50)) }),
		"hashes":  fill(func() string { return fmt.Sprintf("%016x%016x\n", r.Uint64(), r.Uint64()) }),
		"gene":    fill(func() string { return string("ACGT"[r.IntN(4)]) }),
		"base64": fill(func() string {
			return base64.StdEncoding.EncodeToString([]byte{byte(r.Uint32()), byte(r.Uint32()), byte(r.Uint32())})
		}),
		// Its lines are as long as a stretch, and only their second half is dense.
		"columns": fill(func() string { return strings.Repeat("the box ", 32) + strings.Repeat("1,", 127) + "1\n" }),
	}
}

func TestTextIsNearO200k(t *testing.T) {
	counted := map[string]int{ // by github.com/tiktoken-go/tokenizer
		"prose": 8433, "code": 12996, "chinese": 10260, "table": 26227, "hashes": 23698, "gene": 20686, "base64": 27192, "columns": 25359,
	}
	for name, text := range samples() {
		if got := For("gpt-4o").Text(text); math.Abs(float64(got)/float64(counted[name])-1) > 0.1 {
			t.Errorf("%s: %d tokens, and o200k has %d", name, got, counted[name])
		}
	}
}

func TestTextOfAnyLength(t *testing.T) {
	e, text := For("gpt-4o"), samples()["prose"]
	for n := 1; n < 3000; n++ {
		if got := e.Text(text[:n]); got < 1 || got < n/8 || got > n/3+2 {
			t.Fatalf("%d bytes are %d tokens", n, got)
		}
	}
}

func TestFamilies(t *testing.T) {
	seen := map[*family]bool{}
	for _, ids := range [][]string{
		{"claude-haiku-4-5", "claude-sonnet-4-20250514", "us.anthropic.claude-opus-4-1-20250805-v1:0", "anthropic/claude-sonnet-4.6",
			"claude-3-7-sonnet@20250219", "claude-sonnet-4", "claude-opus-4@20250514", "claude-4-sonnet", "anthropic.claude-v2"},
		{"claude-opus-4-7", "anthropic/claude-opus-4.8", "claude-opus-5-5", "claude-mythos-preview", "claude-opus-4-10", "claude-new-9"},
		{"gpt-4o", "o3-mini", "openai/gpt-5.6-sol"},
		{"gemini-2.5-flash", "google/Gemma-3-27b"},
		{"gemini-3-pro", "gemini-10"},
		{"qwen3", "mistral-small", ""},
	} {
		first := For(ids[0]).family
		if seen[first] {
			t.Errorf("%s has an earlier row's family", ids[0])
		}
		seen[first] = true
		for _, id := range ids {
			if For(id).family != first {
				t.Errorf("%q is not of the family of %s", id, ids[0])
			}
		}
	}
}

func TestMedia(t *testing.T) {
	picture := func(width, height int) history.Block {
		var file bytes.Buffer
		if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, width, height))); err != nil {
			t.Fatal(err)
		}
		return history.File("", "image/png", file.Bytes())
	}
	pdf := func(objects string) history.Block {
		return history.File("", "application/pdf", []byte("%PDF-1.5\n"+objects))
	}
	const content, font = "1 0 obj <</Length 1>> stream x endstream endobj\n", "2 0 obj <</Length1 1>> stream x endstream endobj\n"
	for name, tc := range map[string]struct {
		block history.Block
		want  int
	}{
		"an icon":                 {picture(30, 50), 2},
		"a picture":               {picture(540, 360), 259},
		"one that is scaled down": {picture(3000, 2000), 1600},
		"an address":              {history.Block{Media: &history.Media{Type: "image/*", URL: "https://example.com/a"}}, 1500},
		"three pages":             {pdf("<</Type /Pages>>" + strings.Repeat("<</Type/Page>>", 3)), 4 * 2800},
		"five compressed pages":   {pdf(strings.Repeat(content+font, 5)), 6 * 2800},
		"an unreadable PDF":       {pdf(""), 9 * 2800},
		"a text file":             {history.File("", "text/plain", []byte("one two three")), 3},
	} {
		size := For("claude-haiku-4-5").Block(&wire.Block{Kind: history.KindResult, Content: []wire.Block{{Media: tc.block.Media}}})
		if size.Guessed != tc.want || size.Tokens != tc.want+2*PerMessage {
			t.Errorf("%s: %+v, want %d guessed", name, size, tc.want)
		}
	}
}

func BenchmarkText(b *testing.B) {
	e, text := For("gpt-4o"), samples()["code"][:1000]
	for b.Loop() {
		e.Text(text)
	}
}
