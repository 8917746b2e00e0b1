// Package mcp reads the JSON of the Model Context Protocol: a server's list of
// tools, and the result of calling one. It does no I/O and needs no SDK. With an
// SDK, pass it json.Marshal of the SDK's result.
//
// Each function takes the result itself, or the JSON-RPC response around it.
// [Servers] offers the tools of several servers together, and their instructions.
package mcp

import (
	"errors"
	"fmt"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

// maxBytes is the size of the largest response.
const maxBytes = 256 << 20

// A List is one page of a server's tools.
type List struct {
	// Tools are in the server's order. The compiler rewrites any name or schema
	// that a provider would refuse.
	Tools []history.Tool
	// Skipped names each entry that is no usable tool, and says why.
	Skipped []error
	// NextCursor asks the server for the next page. It is empty on the last.
	NextCursor string
}

// An Error is a JSON-RPC error that a server sent in place of a result.
type Error struct {
	// Code is the JSON-RPC code, such as -32602 for invalid parameters.
	Code int
	// Message is the server's description.
	Message string
}

func (e *Error) Error() string {
	return fmt.Sprintf("mcp: the server sent error %d: %.500q", e.Code, e.Message)
}

// Tools reads the result of tools/list, or a bare array of tools. One bad tool
// is skipped and does not cost the others. A JSON-RPC error gives an [*Error].
func Tools(data []byte) (List, error) {
	result, err := unwrap(data)
	if err != nil {
		return List{}, err
	}
	entries := result
	if result.IsObject() {
		entries = result.Get("tools")
	}
	emptyList := result.IsObject() && entries == "null" // as Go writes one
	if !entries.IsArray() && !emptyList {
		return List{}, errors.New(`mcp: the JSON has no array "tools"; pass the result of tools/list`)
	}
	list := List{NextCursor: result.Get("nextCursor").Str()}
	taken := map[string]bool{}
	for i, entry := range entries.Items() {
		tool, err := readTool(entry)
		if err == nil && taken[tool.Name] {
			err = errors.New("an earlier tool has its name")
		}
		if err != nil {
			list.Skipped = append(list.Skipped, fmt.Errorf("mcp: tools[%d] %.128q is skipped: %w", i, tool.Name, err))
			continue
		}
		taken[tool.Name] = true
		list.Tools = append(list.Tools, tool)
	}
	return list, nil
}

func readTool(entry jsonx.Value) (history.Tool, error) {
	tool := history.Tool{Name: entry.Get("name").Str()}
	tool.Description = firstString(entry.Get("description"), entry.Get("title"), entry.Get("annotations", "title"))
	schema := entry.Get("inputSchema")
	switch {
	case tool.Name == "":
		return tool, errors.New("it has no name")
	case schema.IsObject():
		tool.Schema = jsonx.Compact(schema)
	case schema.Exists() && schema != "true" && schema != "[]": // PHP writes an empty object as []
		return tool, errors.New("its inputSchema is not a JSON object")
	}
	return tool, nil
}

func firstString(values ...jsonx.Value) string {
	for _, v := range values {
		if text := v.Str(); text != "" {
			return text
		}
	}
	return ""
}

// unwrap returns the result in data.
func unwrap(data []byte) (jsonx.Value, error) {
	if len(data) > maxBytes {
		return "", fmt.Errorf("mcp: the response has %d bytes; the limit is %d", len(data), maxBytes)
	}
	v, err := jsonx.Parse(string(data))
	if err != nil {
		return "", fmt.Errorf("mcp: the response, which begins %.40q, is not one JSON value: %w", data[:min(len(data), 160)], err)
	}
	v = jsonx.Repair(v)
	switch e := v.Get("error"); {
	case v.Get("content").IsArray() || v.Get("tools").IsArray():
	case e.Exists():
		return "", &Error{Code: e.Get("code").Int(), Message: firstString(e.Get("message"), e)}
	case v.Get("result").Exists():
		return v.Get("result"), nil
	}
	return v, nil
}
