package bedrock_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/internal/format/framing"
	"github.com/stet/stet/prompt/wire"
)

// oversized returns the prelude of a frame of a gigabyte.
func oversized() []byte {
	prelude := binary.BigEndian.AppendUint64(nil, (32<<20+1)<<32)
	return binary.BigEndian.AppendUint32(prelude, crc32.ChecksumIEEE(prelude))
}

func TestAStreamCutBetweenFramesIsAnError(t *testing.T) {
	events := strings.SplitAfter(streamedReply, "\n")
	for n := range len(events) - 1 {
		if _, err := read(binaryStream(strings.Join(events[:n], ""))); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after %d events: %v", n, err)
		}
	}
}

func invokeModelStream() *bytes.Buffer {
	var stream bytes.Buffer
	for _, event := range []string{
		`{"type":"message_start","message":{"id":"m","role":"assistant","content":[],"usage":{"input_tokens":5}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hi"}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1}}`,
		`{"type":"message_stop"}`,
	} {
		chunk := `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(event)) + `","p":"abc"}`
		stream.Write(frame(chunk, ":message-type", "event", ":event-type", "chunk"))
	}
	return &stream
}

func TestInvokeModelStream(t *testing.T) {
	shown := ""
	reply, err := framing.Read(anthropic.Model("claude-opus-5-5").Format, invokeModelStream(), func(d wire.Delta) { shown += d.Text })
	if err != nil || shown != "Hi" || reply.Message.Text() != "Hi" || reply.Stop != wire.StopEnd {
		t.Errorf("got %+v, %v, having shown %q", reply, err, shown)
	}
	req := compile(t, start(t, anthropic.Model("claude-opus-5-5"), prompt.Stream()), prompt.Input{History: hi()})
	if reply, err := req.Accept(invokeModelStream().Bytes()); err != nil || reply.Message.Text() != "Hi" {
		t.Errorf("Accept gives %+v, %v", reply, err)
	}
	if _, err := read(invokeModelStream()); err == nil || !strings.Contains(err.Error(), "package anthropic") {
		t.Errorf("read as Converse: %v", err)
	}
}

func TestStreamedCallsAreRightOrAnError(t *testing.T) {
	const (
		stop  = "contentBlockStop {}\n"
		text  = `contentBlockDelta {"delta":{"text":"Hi"}}` + "\n"
		think = `contentBlockDelta {"delta":{"reasoningContent":{"text":"Hm","signature":"s"}}}` + "\n"
	)
	start := func(id string) string {
		return `contentBlockStart {"start":{"toolUse":{"name":"f","toolUseId":"` + id + `"}}}` + "\n"
	}
	args := func(s string) string {
		return `contentBlockDelta {"delta":{"toolUse":{"input":"` + strings.ReplaceAll(s, `"`, `\"`) + `"}}}` + "\n"
	}
	one, two := args(`{"n":1}`), args(`{"n":2}`)
	for name, c := range map[string]struct{ events, want string }{
		"one index for all":   {think + text + stop + start("a") + one + stop + start("b") + two + stop, `Hm Hi a{"n":1} b{"n":2}`},
		"no stop between":     {start("a") + one + start("b") + two, `a{"n":1} b{"n":2}`},
		"start resent":        {start("a") + start("a") + one + stop + stop, `a{"n":1}`},
		"call resent":         {start("a") + one + stop + start("a") + args(`{"n"`) + args(`:1}`) + stop, `a{"n":1}`},
		"arguments resent":    {start("a") + args(`{"n"`) + args(`:1}`) + one + stop, `a{"n":1}`},
		"no arguments":        {start("a") + args("") + stop, `a{}`},
		"resent and changed":  {start("a") + one + stop + start("a") + two + stop, "error"},
		"begun again":         {start("a") + args(`{"n"`) + start("a") + one + stop, "error"},
		"no start":            {text + one + stop, "error"},
		"arguments after end": {start("a") + one + stop + two, "error"},
		"a second reply":      {text + "messageStart {}\n" + text, "error"},
	} {
		var shown, wantShown []wire.CallDelta
		reply, err := framing.Read(format, binaryStream(c.events+`messageStop {"stopReason":"tool_use"}`), func(d wire.Delta) {
			if d.Call.Name != "" {
				shown = append(shown, d.Call)
			} else if d.Call.Args != "" {
				shown[d.Call.Index].Args += d.Call.Args
			}
		})
		if (err != nil) != (c.want == "error") {
			t.Errorf("%s: got the error %v", name, err)
		}
		if err != nil {
			continue
		}
		var got []string
		for _, b := range reply.Message.Blocks {
			got = append(got, b.Text+b.ID+b.Args)
		}
		for i, call := range reply.Message.Calls() {
			wantShown = append(wantShown, wire.CallDelta{Index: i, ID: call.ID, Name: call.Name, Args: call.Args})
		}
		if diff := cmp.Diff(wantShown, shown); diff != "" || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s\n%s", name, got, c.want, diff)
		}
	}
}
