package bench

import (
	"encoding/json"
	"net/http"
	"testing"

	"charm.land/fantasy"
	provider "charm.land/fantasy/providers/anthropic"
	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"google.golang.org/genai"
)

// Each route is as cheap as its library allows with typed parameters: tools, and
// arguments where it takes only maps, are made before the clock starts.

const (
	chatReply      = `{"choices":[{"message":{"role":"assistant","content":"ok"},"finish_reason":"stop"}]}`
	responsesReply = `{"output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"ok"}]}]}`
	geminiReply    = `{"candidates":[{"content":{"role":"model","parts":[{"text":"ok"}]},"finishReason":"STOP"}]}`
)

func anthropicClient(web *http.Client) *anthropic.Client {
	return new(anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(),
		anthropicoption.WithBaseURL(baseURL), anthropicoption.WithHTTPClient(web), anthropicoption.WithAPIKey("dummy")))
}

func openaiClient(web *http.Client) openai.Client {
	return openai.NewClient(openaioption.WithBaseURL(baseURL), openaioption.WithHTTPClient(web), openaioption.WithAPIKey("dummy"))
}

func viaAnthropic(b *testing.B, c *conversation, web *http.Client) func() string {
	client := anthropicClient(web)
	base := anthropic.MessageNewParams{Model: c.plain.Model, MaxTokens: 4096, System: []anthropic.TextBlockParam{{Text: c.plain.System[0].Text}}}
	for _, t := range c.plain.Tools {
		schema := decode[struct {
			Properties json.RawMessage
			Required   []string
		}](t.InputSchema)
		base.Tools = append(base.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: t.Name, Description: anthropic.String(t.Description),
			InputSchema: anthropic.ToolInputSchemaParam{Properties: schema.Properties, Required: schema.Required},
		}})
	}
	return func() string {
		params := base
		for _, m := range c.plain.Messages {
			var blocks []anthropic.ContentBlockParamUnion
			for _, block := range m.Content {
				switch block.Type {
				case "tool_use":
					blocks = append(blocks, anthropic.NewToolUseBlock(block.ID, block.Input, block.Name))
				case "tool_result":
					blocks = append(blocks, anthropic.NewToolResultBlock(block.ToolUseID, block.Content, false))
				default:
					blocks = append(blocks, anthropic.NewTextBlock(block.Text))
				}
			}
			message := anthropic.NewUserMessage
			if m.Role == "assistant" {
				message = anthropic.NewAssistantMessage
			}
			params.Messages = append(params.Messages, message(blocks...))
		}
		return must(client.Messages.New(b.Context(), params)).Content[0].Text
	}
}

func viaChat(b *testing.B, c *conversation, web *http.Client) func() string {
	client, base := openaiClient(web), openai.ChatCompletionNewParams{Model: "gpt-5.6"}
	for _, t := range c.plain.Tools {
		base.Tools = append(base.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: t.Name, Description: openai.String(t.Description), Parameters: decode[map[string]any](t.InputSchema),
		}))
	}
	return func() string {
		params := base
		add := func(m openai.ChatCompletionMessageParamUnion) { params.Messages = append(params.Messages, m) }
		add(openai.SystemMessage(c.plain.System[0].Text))
		for _, m := range c.plain.Messages {
			for _, block := range m.Content {
				switch {
				case block.Type == "tool_use":
					add(openai.ChatCompletionMessageParamUnion{OfAssistant: &openai.ChatCompletionAssistantMessageParam{
						ToolCalls: []openai.ChatCompletionMessageToolCallUnionParam{{OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
							ID: block.ID, Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: block.Name, Arguments: c.args[block.ID]},
						}}},
					}})
				case block.Type == "tool_result":
					add(openai.ToolMessage(block.Content, block.ToolUseID))
				case m.Role == "assistant":
					add(openai.AssistantMessage(block.Text))
				default:
					add(openai.UserMessage(block.Text))
				}
			}
		}
		return must(client.Chat.Completions.New(b.Context(), params)).Choices[0].Message.Content
	}
}

func viaResponses(b *testing.B, c *conversation, web *http.Client) func() string {
	client, base := openaiClient(web), responses.ResponseNewParams{Model: "gpt-5.6", Instructions: openai.String(c.plain.System[0].Text)}
	for _, t := range c.plain.Tools {
		base.Tools = append(base.Tools, responses.ToolUnionParam{OfFunction: &responses.FunctionToolParam{
			Name: t.Name, Description: openai.String(t.Description), Parameters: decode[map[string]any](t.InputSchema),
		}})
	}
	return func() string {
		params := base
		items := &params.Input.OfInputItemList
		for _, m := range c.plain.Messages {
			for _, block := range m.Content {
				switch block.Type {
				case "tool_use":
					*items = append(*items, responses.ResponseInputItemParamOfFunctionCall(c.args[block.ID], block.ID, block.Name))
				case "tool_result":
					result := responses.ResponseInputItemParamOfFunctionCallOutput(block.Content)
					result.OfFunctionCallOutput.CallID = openai.String(block.ToolUseID)
					*items = append(*items, result)
				default:
					*items = append(*items, responses.ResponseInputItemParamOfMessage(block.Text, responses.EasyInputMessageRole(m.Role)))
				}
			}
		}
		return must(client.Responses.New(b.Context(), params)).OutputText()
	}
}

func viaGenai(b *testing.B, c *conversation, web *http.Client) func() string {
	client := must(genai.NewClient(b.Context(), &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: "dummy", HTTPClient: web, HTTPOptions: genai.HTTPOptions{BaseURL: baseURL},
	}))
	tool, args := new(genai.Tool), map[string]map[string]any{}
	for _, t := range c.plain.Tools {
		tool.FunctionDeclarations = append(tool.FunctionDeclarations, &genai.FunctionDeclaration{Name: t.Name, Description: t.Description, ParametersJsonSchema: t.InputSchema})
	}
	for id, text := range c.args {
		args[id] = decode[map[string]any]([]byte(text))
	}
	config := &genai.GenerateContentConfig{SystemInstruction: genai.NewContentFromText(c.plain.System[0].Text, genai.RoleUser), Tools: []*genai.Tool{tool}}
	return func() string {
		var contents []*genai.Content
		var called string
		for _, m := range c.plain.Messages {
			content := &genai.Content{Role: genai.RoleUser}
			if m.Role == "assistant" {
				content.Role = genai.RoleModel
			}
			for _, block := range m.Content {
				part := &genai.Part{Text: block.Text}
				switch block.Type {
				case "tool_use":
					part.FunctionCall, called = &genai.FunctionCall{ID: block.ID, Name: block.Name, Args: args[block.ID]}, block.Name
				case "tool_result":
					part.FunctionResponse = &genai.FunctionResponse{ID: block.ToolUseID, Name: called, Response: map[string]any{"output": block.Content}}
				}
				content.Parts = append(content.Parts, part)
			}
			contents = append(contents, content)
		}
		return must(client.Models.GenerateContent(b.Context(), "gemini-2.5-pro", contents, config)).Text()
	}
}

func viaFantasy(b *testing.B, c *conversation, web *http.Client) func() string {
	p := must(provider.New(provider.WithBaseURL(baseURL), provider.WithHTTPClient(web), provider.WithAPIKey("dummy")))
	model := must(p.LanguageModel(b.Context(), c.plain.Model))
	var tools []fantasy.Tool
	for _, t := range c.plain.Tools {
		tools = append(tools, fantasy.FunctionTool{Name: t.Name, Description: t.Description, InputSchema: decode[map[string]any](t.InputSchema)})
	}
	return func() string {
		call := fantasy.Call{Tools: tools, Prompt: fantasy.Prompt{fantasy.NewSystemMessage(c.plain.System[0].Text)}}
		for _, m := range c.plain.Messages {
			for _, block := range m.Content {
				role, part := fantasy.MessageRoleUser, fantasy.MessagePart(nil)
				if m.Role == "assistant" {
					role = fantasy.MessageRoleAssistant
				}
				switch block.Type {
				case "tool_use":
					part = fantasy.ToolCallPart{ToolCallID: block.ID, ToolName: block.Name, Input: c.args[block.ID]}
				case "tool_result":
					role, part = fantasy.MessageRoleTool, fantasy.ToolResultPart{ToolCallID: block.ToolUseID, Output: fantasy.ToolResultOutputContentText{Text: block.Content}}
				default:
					part = fantasy.TextPart{Text: block.Text}
				}
				call.Prompt = append(call.Prompt, fantasy.Message{Role: role, Content: []fantasy.MessagePart{part}})
			}
		}
		return must(model.Generate(b.Context(), call)).Content.Text()
	}
}
