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
	"github.com/stet/stet/prompt/internal/testing/host"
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
	claude := host.Speaks("anthropic", "bedrock")
	for name, c := range map[string]struct {
		block   history.Block
		applies func(host.Target) bool
	}{
		"too many pixels": {picture(9000), claude},
		"too many bytes":  {history.File("chart.png", "image/png", append(pngOf(1), make([]byte, 8<<20)...)), func(to host.Target) bool { return claude(to) && to.Binds }},
		"unknown type":    {history.File("chart.bin", "application/x-unknown", []byte("data")), nil},
		"not base64":      {history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", Name: "chart.png", Data: "%%%"}}, nil},
		"local URL":       {history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", Name: "chart.png", URL: "file:///chart.png"}}, nil},
	} {
		host.Everywhere(t, name, func(h *host.Host) {
			h.Add(history.User(history.Text("see"), c.block))
			for range 50 {
				h.Add(said("ok")).Say("more")
			}
			if h.Send().Tells(1, c.block.Media.Name).Reports(wire.MediaReplaced); len(h.Atoms("other")) > 0 {
				h.Failf("the media is still sent")
			}
			h.OK().Say("more").Send().Extends()
		}, func(to host.Target) bool { return c.applies == nil || c.applies(to) })
	}
	host.Everywhere(t, "too many large images", func(h *host.Host) {
		breaks := 0
		for n := range 26 {
			newest := picture(2100 + n)
			h.Add(history.User(history.Text("see"), newest)).Send().Holds(newest.Media.Data)
			if len(h.Atoms("other")) > 20 {
				h.Failf("%d images", len(h.Atoms("other")))
			}
			if h.Request.Report().Break != nil {
				breaks++
				h.Breaks(prompt.CauseMedia).Reports(wire.MediaReplaced)
			} else if n > 0 {
				h.Extends()
			}
			h.OK()
		}
		if breaks != 1 {
			h.Failf("%d cache breaks, want one batch", breaks)
		}
	}, claude)
	host.Everywhere(t, "too many bytes in all", func(h *host.Host) {
		h.Model.Traits.MaxMediaBytes = 3 * len(picture(1).Media.Data)
		for range 5 {
			h.Add(history.User(history.Text("see"), picture(1)), said("ok"))
		}
		if h.Say("more").Send().Reports(wire.MediaReplaced); len(h.Atoms("other")) > 3 || len(h.Atoms("other")) == 0 {
			h.Failf("%d images", len(h.Atoms("other")))
		}
	}, seesImages)
	host.Everywhere(t, "a body too large", func(h *host.Host) {
		h.Model.MaxBodyBytes = 20_000
		h.Say(strings.Repeat("x", 30_000))
		if _, err := h.Compiler().Compile(h.Input); !errors.Is(err, prompt.ErrTooLarge) {
			h.Fatalf("got %v, want a refusal", err)
		}
	})
	host.Everywhere(t, "documents of one name", func(h *host.Host) {
		for n := range 7 {
			h.Add(history.User(history.File("my  report.v2.pdf", "application/pdf", fmt.Append(nil, "%PDF-1.4 ", n))), said("ok"))
		}
		h.Say("more").Send().OK().Say("again").Send().Extends()
	})
	host.Everywhere(t, "an image as a result", func(h *host.Host) {
		h.Say("hi").Send().Calls("a", "b").Add(result("a", "", picture(1)), result("b", "B")).Send().Extends().Holds(picture(1).Media.Data)
		if h.Model.Server == "llama.cpp" {
			h.Shows(user("hi"), aCall, aCall, "user result .*image_url", answered("B"))
		} else if h.Format == "openai-chat" {
			h.Shows(user("hi"), aCall, aCall, `user result \S`, answered("B"), framed("tool_output", host.ID("a")), "user other").Reports(wire.MediaMoved)
		}
		h.OK().Say("more").Send().Extends()
	}, seesImages)
}
