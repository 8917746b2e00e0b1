package prompt_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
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
	for _, target := range []wire.Model{
		anthropic.Model("claude-sonnet-4-6"),
		bedrock.Model("us.anthropic.claude-sonnet-4-6"),
		gemini.Model("gemini-3.5-flash"),
		openai.Responses("gpt-5.4"),
		openai.Chat("gpt-4.1"),
	} {
		for name, c := range map[string]struct{ declared, data, now string }{
			"right":          {"image/png", sound, "image/png"},
			"another image":  {"image/jpeg", sound, "image/png"},
			"no type":        {"application/octet-stream", sound, "image/png"},
			"a family":       {"image/*", sound, "image/png"},
			"an alias":       {"image/pjpeg", encode("\xff\xd8\xff\xe0"), "image/jpeg"},
			"a data URL":     {"image/png", "data:image/png;base64," + sound, "image/png"},
			"wrapped lines":  {"image/png", sound[:76] + "\r\n" + sound[76:], "image/png"},
			"a PDF":          {"image/png", encode("%PDF-1.4"), "application/pdf"},
			"an error page":  {"application/pdf", encode("\n<!DOCTYPE html>"), "note"},
			"a vector image": {"image/png", encode("<svg/>"), "note"},
			"cut short":      {"image/png", encode(picture.String()[:50]), "note"},
			"encoded twice":  {"image/png", encode(sound), "note"},
			"empty":          {"image/png", "", "note"},
		} {
			name = target.Format.Name() + ", " + name
			media := history.Media{Type: c.declared, Data: c.data}
			got, req := sentType(t, target, media)
			if reported := len(req.Report().Notices) > 0; got != c.now || reported == strings.HasSuffix(name, "right") {
				t.Errorf("%s: sent as %s, want %s; notices %v", name, got, c.now, req.Report().Notices)
			}
			checker := target.Format.(wire.Checker)
			if found := must(checker.Check(req.Body, target)); len(found) > 0 {
				t.Errorf("%s: %v", name, found)
			}
		}
	}
}
