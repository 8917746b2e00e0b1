package prompt_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"image"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// sentType returns the type that media is sent as, or "note" if a note replaces it.
func sentType(t *testing.T, model wire.Model, media history.Media, opts ...prompt.Option) (string, *prompt.Request) {
	t.Helper()
	message := history.User(history.Block{Kind: history.KindMedia, Media: &media}, history.Text("What is it?"))
	req := must(must(prompt.New(model, opts...)).Compile(prompt.Input{History: []history.Message{message}}))
	if sent := req.Messages()[0].Blocks[0].Media; sent != nil {
		return sent.Type, req
	}
	return "note", req
}

func TestMediaGetsTheTypeOfItsBytes(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
		t.Fatal(err)
	}
	encode := func(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }
	sound := encode(picture.String())
	for _, target := range []struct {
		model  wire.Model
		checks bool
	}{
		{anthropic.Model("claude-sonnet-4-6"), true},
		{bedrock.Model("us.anthropic.claude-sonnet-4-6"), true},
		{gemini.Model("gemini-3.5-flash"), false},
		{openai.Responses("gpt-5.4"), false},
		{openai.Chat("gpt-4.1"), false},
	} {
		mislabelled := "image/jpeg"
		if target.checks {
			mislabelled = "image/png"
		}
		for name, c := range map[string]struct{ declared, data, now, pinned string }{
			"right":          {"image/png", sound, "image/png", "image/png"},
			"another image":  {"image/jpeg", sound, "image/png", mislabelled},
			"no type":        {"application/octet-stream", sound, "image/png", "note"},
			"a family":       {"image/*", sound, "image/png", "note"},
			"an alias":       {"image/pjpeg", encode("\xff\xd8\xff\xe0"), "image/jpeg", "note"},
			"a data URL":     {"image/png", "data:image/png;base64," + sound, "image/png", "note"},
			"wrapped lines":  {"image/png", sound[:76] + "\r\n" + sound[76:], "image/png", "note"},
			"a PDF":          {"image/png", encode("%PDF-1.4"), "application/pdf", "application/pdf"},
			"an error page":  {"application/pdf", encode("\n<!DOCTYPE html>"), "note", "note"},
			"a vector image": {"image/png", encode("<svg/>"), "note", "note"},
			"cut short":      {"image/png", encode(picture.String()[:50]), "note", "image/png"},
			"encoded twice":  {"image/png", encode(sound), "note", "image/png"},
			"empty":          {"image/png", "", "note", "note"},
		} {
			name = target.model.Format.Name() + ", " + name
			media := history.Media{Type: c.declared, Data: c.data}
			got, req := sentType(t, target.model, media)
			if reported := len(req.Report().Notices) > 0; got != c.now || reported == strings.HasSuffix(name, "right") {
				t.Errorf("%s: sent as %s, want %s; notices %v", name, got, c.now, req.Report().Notices)
			}
			checker := target.model.Format.(wire.Checker)
			if found := must(checker.Check(req.Body, target.model)); len(found) > 0 {
				t.Errorf("%s: %v", name, found)
			}
			got, req = sentType(t, target.model, media, prompt.RenderVersion(1))
			if got != c.pinned {
				t.Errorf("%s: version 1 sends it as %s, want %s", name, got, c.pinned)
			}
			if damaged := c.now == "note" && got != "note"; damaged && len(must(checker.Check(req.Body, target.model))) == 0 {
				t.Errorf("%s: Check passes %s", name, req.Body)
			}
		}
	}
}

func TestDenseTextIsEstimatedHigher(t *testing.T) {
	noise := make([]byte, 30_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it never fails
	perByte := func(text string, opts ...prompt.Option) float64 {
		c := must(prompt.New(gemini.Model("gemini-3.5-flash"), opts...))
		req := must(c.Compile(prompt.Input{History: []history.Message{history.UserText(text)}}))
		return float64(req.Report().Tokens) / float64(len(text))
	}
	for name, c := range map[string]struct {
		text      string
		low, high float64
	}{
		"base64": {base64.StdEncoding.EncodeToString(noise), 0.82, 0.95},
		"hex":    {hex.EncodeToString(noise), 0.55, 0.75},
		"prose":  {strings.Repeat("The shelf holds seven boxes. ", 1000), 0.24, 0.26},
		"JSON":   {strings.Repeat(`{"shelfName":"north","count":7},`, 1000), 0.24, 0.3},
	} {
		if got := perByte(c.text); got < c.low || got > c.high {
			t.Errorf("%s: %.2f tokens a byte, want %.2f to %.2f", name, got, c.low, c.high)
		}
		if got := perByte(c.text, prompt.RenderVersion(1)); got > 0.26 {
			t.Errorf("%s: version 1 stores %.2f tokens a byte", name, got)
		}
	}
}
