package scenarios

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func pngOf(width int) []byte {
	var data bytes.Buffer
	if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
		panic(err)
	}
	return data.Bytes()
}

func picture(width int) history.Block { return history.File("chart.png", "image/png", pngOf(width)) }

func TestMediaTheTargetRefuses(t *testing.T) {
	claude := speaks("anthropic", "bedrock")
	for name, c := range map[string]struct {
		block   history.Block
		applies func(target) bool
	}{
		"too many pixels": {picture(9000), claude},
		"too many bytes":  {history.File("chart.png", "image/png", append(pngOf(1), make([]byte, 4<<20)...)), func(to target) bool { return claude(to) && to.Binds }},
		"unknown type":    {history.File("chart.bin", "application/x-unknown", []byte("data")), nil},
		"not base64":      {history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", Name: "chart.png", Data: "%%%"}}, nil},
		"local URL":       {history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", Name: "chart.png", URL: "file:///chart.png"}}, nil},
	} {
		everywhere(t, name, func(h *host) {
			h.add(history.User(history.Text("see"), c.block))
			for range 50 {
				h.add(said("ok")).say("more")
			}
			if h.send().tells(1, c.block.Media.Name).reports(wire.MediaReplaced); len(h.atoms("other")) > 0 {
				h.fail("the media is still sent")
			}
			h.ok().say("more").send().extends()
		}, func(to target) bool { return c.applies == nil || c.applies(to) })
	}
	everywhere(t, "too many large images", func(h *host) {
		breaks := 0
		for n := range 26 {
			newest := picture(2100 + n)
			h.add(history.User(history.Text("see"), newest)).send().holds(newest.Media.Data)
			if len(h.atoms("other")) > 20 {
				h.fail("%d images", len(h.atoms("other")))
			}
			if h.req.Report().Break != nil {
				breaks++
				h.breaks(prompt.CauseMedia).reports(wire.MediaReplaced)
			} else if n > 0 {
				h.extends()
			}
			h.ok()
		}
		if breaks != 1 {
			h.fail("%d cache breaks, want one batch", breaks)
		}
	}, claude)
	everywhere(t, "too many bytes in all", func(h *host) {
		h.model.Traits.MaxMediaBytes = 3 * len(picture(1).Media.Data)
		for range 5 {
			h.add(history.User(history.Text("see"), picture(1)), said("ok"))
		}
		if h.say("more").send().reports(wire.MediaReplaced); len(h.atoms("other")) > 3 || len(h.atoms("other")) == 0 {
			h.fail("%d images", len(h.atoms("other")))
		}
	}, seesImages)
	everywhere(t, "a body too large", func(h *host) {
		h.model.MaxBodyBytes = 20_000
		h.say(strings.Repeat("x", 30_000))
		if _, err := must(prompt.New(h.model)).Compile(h.Input); !errors.Is(err, prompt.ErrTooLarge) {
			h.Fatalf("got %v, want a refusal", err)
		}
	})
	everywhere(t, "documents of one name", func(h *host) {
		for n := range 7 {
			h.add(history.User(history.File("my  report.v2.pdf", "application/pdf", fmt.Append(nil, "%PDF-1.4 ", n))), said("ok"))
		}
		h.say("more").send().ok().say("again").send().extends()
	})
	everywhere(t, "an image as a result", func(h *host) {
		h.say("hi").send().calls("a", "b").add(result("a", "", picture(1)), result("b", "B")).send().extends().holds(picture(1).Media.Data)
		if h.Format == "openai-chat" {
			h.shows(user("hi"), aCall, aCall, `user result \S`, answered("B"), framed("tool_output", id("a")), "user other").reports(wire.MediaMoved)
		}
		h.ok().say("more").send().extends()
	}, seesImages)
}
