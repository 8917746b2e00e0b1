package workload

import "encoding/json"

// Body is an Anthropic request as simple structs: the baseline that the
// compiler is measured against is encoding/json on one of these.
type Body struct {
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	Tools     []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"input_schema"`
	} `json:"tools"`
	System   []Block `json:"system"`
	Messages []struct {
		Role    string  `json:"role"`
		Content []Block `json:"content"`
	} `json:"messages"`
}

// A Block is one block of a Body.
type Block struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      string          `json:"content,omitempty"`
	CacheControl *struct {
		Type string `json:"type"`
	} `json:"cache_control,omitempty"`
}
