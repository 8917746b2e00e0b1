// Package eino puts stet under an eino agent. Copy it into your host.
//
//	client := relay.Client{BaseURL: url, Header: credentials}
//	agent, err := adk.NewChatModelAgent(ctx, &adk.ChatModelAgentConfig{
//		Instruction: "You look things up.",
//		Model:       Model{Compiler: compiler, Modules: modules, Send: client.Send, SendStream: client.Stream},
//		ToolsConfig: tools,
//	})
//
// eino keeps its loop, tools, middleware and checkpoints, and stet is its chat
// model, for any provider. Each reply holds its receipt in Extra, so store the
// agent's messages as you already do. Only text, calls and results are converted.
//
// To keep eino's own chat model and change one line, see package dropin.
package eino

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

const receiptKey = "stet.receipt"

// A Model is a [model.BaseChatModel] whose requests stet compiles.
type Model struct {
	// Compiler has all settings. Of eino's options, only the tools are taken.
	Compiler *prompt.Compiler
	Modules  *inject.Registry

	// Send and SendStream reach the provider. Give them the Send and Stream of a
	// relay.Client, or those of an SDK, as in the packages beside this one.
	Send       func(ctx context.Context, req *prompt.Request) (wire.Reply, error)
	SendStream func(ctx context.Context, req *prompt.Request, show func(wire.Delta)) (wire.Reply, error)
}

// Generate implements [model.BaseChatModel].
func (m Model) Generate(ctx context.Context, msgs []*schema.Message, opts ...model.Option) (*schema.Message, error) {
	req, err := m.compile(ctx, msgs, opts, prompt.Option{})
	if err != nil {
		return nil, err
	}
	reply, err := m.Send(ctx, req)
	if err != nil {
		return nil, err
	}
	return message(reply.Message.Text(), reply), nil
}

// Stream implements [model.BaseChatModel]. The last chunk has the calls and the receipt.
func (m Model) Stream(ctx context.Context, msgs []*schema.Message, opts ...model.Option) (*schema.StreamReader[*schema.Message], error) {
	req, err := m.compile(ctx, msgs, opts, prompt.Stream())
	if err != nil {
		return nil, err
	}
	chunks, w := schema.Pipe[*schema.Message](0)
	go func() {
		defer w.Close()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		reply, err := m.SendStream(ctx, req, func(d wire.Delta) {
			if closed := w.Send(&schema.Message{Role: schema.Assistant, Content: d.Text, ReasoningContent: d.Thinking}, nil); closed {
				cancel()
			}
		})
		w.Send(message("", reply), err)
	}()
	return chunks, nil
}

func (m Model) compile(ctx context.Context, msgs []*schema.Message, opts []model.Option, stream prompt.Option) (*prompt.Request, error) {
	o := model.GetCommonOptions(nil, opts...)
	if !reflect.DeepEqual(o, &model.Options{Tools: o.Tools}) {
		return nil, errors.New("set model options other than tools on the compiler")
	}
	// eino's messages have no place for signatures or the order of blocks, so the receipt carries the reply.
	c, err := m.Compiler.With(prompt.CarryReplies(), stream)
	if err != nil {
		return nil, err
	}
	in, err := input(msgs, o.Tools)
	if err != nil {
		return nil, err
	}
	in.Context, err = m.Modules.Gather(ctx, c.Turn("", in))
	if err != nil {
		return nil, err
	}
	return c.Compile(in)
}

func input(msgs []*schema.Message, tools []*schema.ToolInfo) (in prompt.Input, err error) {
	for _, info := range tools {
		tool := history.Tool{Name: info.Name, Description: info.Desc}
		if info.ParamsOneOf != nil {
			params, err := info.ToJSONSchema()
			text, jsonErr := json.Marshal(params)
			if err := errors.Join(err, jsonErr); err != nil {
				return in, fmt.Errorf("tool %q: %w", info.Name, err)
			}
			tool.Schema = string(text)
		}
		in.Tools = append(in.Tools, tool)
	}
	for i, msg := range msgs {
		switch {
		case len(msg.UserInputMultiContent)+len(msg.AssistantGenMultiContent)+len(msg.MultiContent) > 0:
			return in, fmt.Errorf("message %d: only text is converted", i)
		case msg.Role == schema.System && len(in.History) == 0:
			in.System = append(in.System, system.Section{Name: fmt.Sprint("system", i), Text: escape.Trust(msg.Content)})
		case msg.Role == schema.System:
			in.History = append(in.History, history.System(history.Frame(escape.Trust(msg.Content))))
		case msg.Role == schema.Tool:
			in.History = append(in.History, history.User(history.Result(msg.ToolCallID, msg.Content)))
		case msg.Role == schema.Assistant:
			reply := history.Assistant(history.Text(msg.Content))
			for _, call := range msg.ToolCalls {
				reply.Blocks = append(reply.Blocks, history.Call(call.ID, call.Function.Name, call.Function.Arguments))
			}
			reply.Receipt, _ = msg.Extra[receiptKey].(string)
			in.History = append(in.History, reply)
		default:
			in.History = append(in.History, history.UserText(msg.Content))
		}
	}
	return in, nil
}

func message(text string, reply wire.Reply) *schema.Message {
	msg := schema.AssistantMessage(text, nil)
	for _, call := range reply.Message.Calls() {
		function := schema.FunctionCall{Name: call.Name, Arguments: call.Args}
		msg.ToolCalls = append(msg.ToolCalls, schema.ToolCall{ID: call.ID, Type: "function", Function: function})
	}
	u := reply.Usage
	msg.ResponseMeta = &schema.ResponseMeta{FinishReason: string(reply.Stop), Usage: &schema.TokenUsage{
		PromptTokens: u.Input, CompletionTokens: u.Output, TotalTokens: u.Input + u.Output,
		PromptTokenDetails: schema.PromptTokenDetails{CachedTokens: u.CacheRead, CacheWriteTokens: u.CacheWrite},
	}}
	msg.Extra = map[string]any{receiptKey: reply.Message.Receipt}
	return msg
}
