package mcp

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// Result reads the result of tools/call, as the answer to the call with the
// given id.
//
// Text stays text, and images, audio and binary resources become media. The text
// of a resource follows a line of JSON with its address. Links and content of
// unknown types are shown as JSON. So is structuredContent, unless a text already
// repeats it. Content whose audience is the user alone is left out.
//
// A JSON-RPC error becomes an error result, so that the model can correct its
// call. So does a result that is not final, such as one that asks the client for
// input. The returned error is for data that is no result at all.
func Result(callID string, data []byte) (history.Block, error) {
	result, err := unwrap(data)
	if refusal := (*Error)(nil); errors.As(err, &refusal) {
		return history.ErrorResult(callID, fmt.Sprintf("%s (%d)", refusal.Message, refusal.Code)), nil
	}
	if err != nil {
		return history.Block{}, err
	}
	if kind := result.Get("resultType").Str(); kind != "" && kind != "complete" {
		return history.ErrorResult(callID, unfinished(kind, result)), nil
	}
	content, structured := result.Get("content"), result.Get("structuredContent")
	if !content.IsArray() && content != "null" && !structured.Exists() && !result.Get("isError").Bool() {
		return history.Block{}, errors.New(`mcp: the JSON has no array "content"; pass the final result of tools/call`)
	}
	var blocks []history.Block
	for _, item := range content.Items() {
		if !forUserAlone(item) {
			blocks = append(blocks, readContent(item)...)
		}
	}
	if structured.Exists() && !repeats(blocks, structured) {
		blocks = append(blocks, jsonText(structured))
	}
	block := codec.Result(callID, separate(blocks))
	block.IsError = result.Get("isError").Bool()
	return block, nil
}

// unfinished leaves out the result's requestState, which is for the server alone.
func unfinished(kind string, result jsonx.Value) string {
	text := fmt.Sprintf("The call did not finish: its server answered %.40q, and the host did not follow that up.", kind)
	for _, request := range result.Get("inputRequests").Members() {
		if message := request.Get("params", "message").Str(); message != "" {
			text += "\nThe server asks: " + message
		}
	}
	return text
}

// jsonText returns v as compact text in which the model can copy an address or code.
func jsonText(v jsonx.Value) history.Block {
	return history.Text(unescapeHTML.Replace(jsonx.Compact(v)))
}

var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func forUserAlone(item jsonx.Value) bool {
	audience := item.Get("annotations", "audience")
	return audience.Len() == 1 && audience.Index(0).Str() == "user"
}

func repeats(blocks []history.Block, structured jsonx.Value) bool {
	// Servers wrap a value that is no object in {"result":...}, and give it bare as text.
	var wrapped jsonx.Value
	if structured.Len() == 1 {
		wrapped = structured.Get("result")
	}
	_, whole, _, _ := jsonx.Digest(string(structured))
	_, inner, _, _ := jsonx.Digest(string(wrapped))
	plain := wrapped.Str()
	return slices.ContainsFunc(blocks, func(b history.Block) bool {
		_, sum, _, err := jsonx.Digest(strings.TrimSpace(b.Text))
		return err == nil && (sum == whole || wrapped != "" && sum == inner) || plain != "" && b.Text == plain
	})
}

func readContent(item jsonx.Value) []history.Block {
	switch item.Get("type").Str() {
	case "text":
		if item.Get("text").IsString() {
			return []history.Block{history.Text(item.Get("text").Str())}
		}
	case "image", "audio":
		return []history.Block{media(item.Get("mimeType").Str(), item.Get("data").Str())}
	case "resource":
		return readResource(item.Get("resource"))
	}
	if item.IsObject() {
		item = item.Without("_meta", "annotations", "icons")
	}
	return []history.Block{jsonText(item)}
}

func readResource(resource jsonx.Value) []history.Block {
	label := jsonText(jsonx.Merge(`{"type":"resource"}`, resource.Without("text", "blob", "_meta")))
	mimeType, blob := resource.Get("mimeType").Str(), resource.Get("blob").Str()
	if blob == "" {
		return []history.Block{label, history.Text(resource.Get("text").Str())}
	}
	if strings.HasPrefix(mimeType, "text/") || strings.HasSuffix(mimeType, "json") {
		if data, err := base64.StdEncoding.DecodeString(blob); err == nil && utf8.Valid(data) {
			return []history.Block{label, history.Text(string(data))}
		}
	}
	return []history.Block{label, media(mimeType, blob)}
}

func media(mimeType, data string) history.Block {
	if url, ok := strings.CutPrefix(data, "data:"); ok { // against the protocol, but common
		var declared string
		declared, data, _ = strings.Cut(url, ";base64,")
		mimeType = cmp.Or(mimeType, declared)
	}
	return history.Block{Kind: history.KindMedia, Media: &history.Media{Type: cmp.Or(mimeType, "application/octet-stream"), Data: data}}
}

// separate joins neighbouring texts by line breaks, since providers join them by nothing.
func separate(blocks []history.Block) []history.Block {
	var out []history.Block
	var texts []string
	for i, b := range blocks {
		if b.Text != "" {
			texts = append(texts, b.Text)
		}
		if texts != nil && (b.Kind != history.KindText || i == len(blocks)-1) {
			out = append(out, history.Text(strings.Join(texts, "\n")))
			texts = nil
		}
		if b.Kind != history.KindText {
			out = append(out, b)
		}
	}
	return out
}
