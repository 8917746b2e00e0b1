package bedrock_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/framing"
	"github.com/stet/stet/prompt/wire"
)

var format = bedrock.Model("").Format

const (
	rawUsage = `{"inputTokens":1,"cacheReadInputTokens":20,"cacheWriteInputTokens":300,"outputTokens":7,` +
		`"cacheDetails":[{"ttl":"1h","inputTokens":200},{"ttl":"5m","inputTokens":100}]}`
	trace      = `"trace":{"promptRouter":{"invokedModelId":"m"}}`
	usage      = `"usage":` + rawUsage + "," + trace
	wholeReply = `{"output":{"message":{"content":[{"reasoningContent":{"reasoningText":{"signature":"sig","text":"Hm"}}},` +
		`{"reasoningContent":{"redactedContent":"YWI="}},{"citationsContent":{"citations":[{"n":1}],"content":[{"text":"Hi there"}]}},` +
		`{"toolUse":{"input":{"z":1.0},"name":"read","toolUseId":"a"}}]}},"stopReason":"tool_use",` + usage + `}`
	streamedReply = `messageStart {"role":"assistant"}
contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"Hm"}}}
contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"signature":"sig"}}}
contentBlockStop {"contentBlockIndex":0}
contentBlockDelta {"contentBlockIndex":1,"delta":{"reasoningContent":{"redactedContent":"YQ=="}}}
contentBlockDelta {"contentBlockIndex":1,"delta":{"reasoningContent":{"redactedContent":"Yg=="}}}
contentBlockStop {"contentBlockIndex":1}
contentBlockDelta {"contentBlockIndex":2,"delta":{"citation":{"n":1}}}
contentBlockDelta {"contentBlockIndex":2,"delta":{"text":"Hi "}}
contentBlockDelta {"contentBlockIndex":2,"delta":{"text":"there"}}
contentBlockStop {"contentBlockIndex":2}
contentBlockStart {"contentBlockIndex":3,"start":{"toolUse":{"name":"read","toolUseId":"a"}}}
contentBlockDelta {"contentBlockIndex":3,"delta":{"toolUse":{"input":"{\"z\": "}}}
contentBlockDelta {"contentBlockIndex":3,"delta":{"toolUse":{"input":"1.0}"}}}
contentBlockStop {"contentBlockIndex":3}
messageStop {"stopReason":"tool_use"}
metadata {` + usage + `}`
)

// frame returns one frame of AWS's event stream. Headers are names and values in turn.
func frame(payload string, headers ...string) []byte {
	block := []byte("\x01n\x04\x00\x00\x00\x07") // a header that is a number
	for i := 0; i < len(headers); i += 2 {
		block = append(append(append(block, byte(len(headers[i]))), headers[i]...), 7)
		block = append(binary.BigEndian.AppendUint16(block, uint16(len(headers[i+1]))), headers[i+1]...)
	}
	out := binary.BigEndian.AppendUint32(nil, uint32(16+len(block)+len(payload)))
	out = binary.BigEndian.AppendUint32(out, uint32(len(block)))
	out = binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
	out = append(append(out, block...), payload...)
	return binary.BigEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
}

func binaryStream(events string) *bytes.Buffer {
	var out bytes.Buffer
	for line := range strings.Lines(events) {
		name, payload, _ := strings.Cut(line, " ")
		out.Write(frame(payload, ":message-type", "event", ":event-type", name))
	}
	return &out
}

func read(stream io.Reader) (wire.Reply, error) { return framing.Read(format, stream, nil) }

func TestStreamEqualsWholeReply(t *testing.T) {
	want, err := format.Decode([]byte(wholeReply))
	wantUsage := wire.Usage{Input: 321, CacheRead: 20, CacheWrite: 300, CacheWriteLong: 200, Output: 7, Model: "m", Raw: rawUsage}
	if err != nil || want.Usage != wantUsage || want.Extra != "{"+trace+"}" || want.Stop != wire.StopToolCalls {
		t.Fatalf("got %+v, %v", want, err)
	}
	var bare, wrapped strings.Builder
	for line := range strings.Lines(streamedReply) {
		name, payload, _ := strings.Cut(strings.TrimSpace(line), " ")
		bare.WriteString(" " + payload + "\n")
		wrapped.WriteString(` {"` + name + `":` + payload + "}\n")
	}
	for name, events := range map[string]string{"named": streamedReply, "bare": bare.String(), "wrapped": wrapped.String()} {
		got, err := read(binaryStream(events))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(name, err, diff)
		}
	}
}

func TestInterruptedStreamKeepsCompleteBlocks(t *testing.T) {
	whole, _ := format.Decode([]byte(wholeReply))
	events := strings.SplitAfter(streamedReply, "\n")
	for n := range len(events) - 1 {
		stream := binaryStream(strings.Join(events[:n+1], ""))
		stream.Truncate(stream.Len() - 1)
		got, err := read(stream)
		want := append([]history.Block(nil), whole.Message.Blocks[:strings.Count(strings.Join(events[:n], ""), "contentBlockStop")]...)
		if diff := cmp.Diff(want, got.Message.Blocks); !errors.Is(err, io.ErrUnexpectedEOF) || got.Stop != wire.StopInterrupted || diff != "" {
			t.Errorf("after %d events: %v, %s\n%s", n, err, got.Stop, diff)
		}
	}
}

func TestACallThatWasCutOffIsLeftOut(t *testing.T) {
	got, err := read(binaryStream(strings.NewReplacer("1.0}", "", `"tool_use"`, `"max_tokens"`).Replace(streamedReply)))
	if err != nil || len(got.Message.Calls()) != 0 || len(got.Notices) != 1 || got.Stop != wire.StopMaxTokens {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestStreamErrors(t *testing.T) {
	for kind, data := range map[string][]byte{
		"throttlingException": frame(`{"message":"Slow"}`, ":message-type", "exception", ":exception-type", "throttlingException"),
		"Internal":            frame("", ":message-type", "error", ":error-code", "Internal", ":error-message", "Slow"),
	} {
		var refusal *wire.ProviderError
		if _, err := read(bytes.NewReader(data)); !errors.As(err, &refusal) || refusal.Type != kind || refusal.Message != "Slow" {
			t.Errorf("%s: %v", kind, err)
		}
	}
	for want, data := range map[string][]byte{
		"Access denied":         []byte("\ufeff\r\n{\r\n  \"message\": \"Access denied\"\r\n}"),
		"Bad Gateway":           []byte(`<html>Bad Gateway</html>`),
		"empty":                 nil,
		"the limit is 33554432": oversized(),
		"checksum":              bytes.Replace(frame(`{"a":1}`), []byte(`"a"`), []byte(`"b"`), 1),
		"malformed":             frame("{}", strings.Repeat("x", 300), ""),
	} {
		if _, err := read(bytes.NewReader(data)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestImport(t *testing.T) {
	conv, err := format.(wire.Importer).Import([]byte(`{
		"modelId": "m", "inferenceConfig": {"maxTokens": 9}, "additionalModelRequestFields": {"reasoning_effort": "low"},
		"toolConfig": {"tools": [{"systemTool": {"name": "nova_grounding"}}], "toolChoice": {"any": {}}},
		"system": [{"text": "One"}, {"cachePoint": {"type": "default", "ttl": "1h"}}],
		"messages": [
			{"role": "user", "content": [{"document": {"name": "D", "source": {"content": [{"text": "Body"}]}}}]},
			{"role": "assistant", "content": [{"text": "Well"}]}
		]}`))
	if err != nil {
		t.Fatal(err)
	}
	conv.Params.Extra = ""
	want := wire.Params{MaxTokens: 9, Thinking: wire.Thinking{Effort: "low"}, ToolChoice: wire.ToolsRequired, Prefill: true, CacheTTL: time.Hour}
	if !reflect.DeepEqual(conv.Params, want) || conv.Model != "m" || len(conv.System) != 1 || !conv.Tools[0].Builtin || conv.History[0].Blocks[0].Text != "D\nBody" {
		t.Errorf("got %+v", conv)
	}
}

func TestImportNamesWhatIsOfAnotherFormat(t *testing.T) {
	for body, path := range map[string]string{
		`{"contents":[]}`:                                                       "messages: expected",
		`{"messages":[{"role":"tool"}]}`:                                        "messages[0].role",
		`{"messages":[{"role":"user","content":"a"}]}`:                          "messages[0].content: expected",
		`{"messages":[{"role":"user","content":[{"type":"text","text":"a"}]}]}`: "messages[0].content[0]",
		"{\n\"messages\"":                                                       "line 2",
	} {
		if _, err := format.(wire.Importer).Import([]byte(body)); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", body, err, path)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(wholeReply)
	f.Add(streamedReply)
	f.Add(binaryStream(streamedReply).String())
	for _, c := range rejected {
		f.Add(c.body)
	}
	model := bedrock.Model(sonnet)
	f.Fuzz(func(t *testing.T, data string) {
		_, _ = format.(wire.Checker).Check([]byte(data), model)
		_, _ = read(strings.NewReader(data))
		decoded, _ := format.Decode([]byte(data))
		streamed, _ := read(binaryStream(data))
		conv, _ := format.(wire.Importer).Import([]byte(data))
		for _, m := range append(conv.History, decoded.Message, streamed.Message) {
			for _, b := range m.Blocks {
				if b.Raw != "" && !json.Valid([]byte(b.Raw)) {
					t.Fatalf("Raw is %s", b.Raw)
				}
			}
		}
		c, in, err := prompt.Import(model, conv)
		if err != nil {
			return
		}
		if req, err := c.Compile(in); err == nil && !json.Valid(req.Body) {
			t.Fatalf("the body is %s", req.Body)
		}
	})
}
