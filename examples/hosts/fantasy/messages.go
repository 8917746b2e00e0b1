package fantasy

import (
	"encoding/json"
	"fmt"
	"maps"

	"charm.land/fantasy"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

const receiptKey = "stet.receipt"

// A receipt is provider data, which fantasy stores with a part and reads back from JSON.
type receipt string

func init() {
	fantasy.RegisterProviderType(receiptKey, func(data []byte) (fantasy.ProviderOptionsData, error) {
		r := new(receipt)
		return r, r.UnmarshalJSON(data)
	})
}

func (*receipt) Options() {}

func (r *receipt) MarshalJSON() ([]byte, error) {
	return fantasy.MarshalProviderType(receiptKey, string(*r))
}

func (r *receipt) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*string)(r)) }

func withReceipt(old fantasy.ProviderMetadata, reply wire.Reply) fantasy.ProviderMetadata {
	metadata := fantasy.ProviderMetadata{receiptKey: (*receipt)(&reply.Message.Receipt)}
	maps.Copy(metadata, old)
	return metadata
}

func settings(call fantasy.Call) (opts []prompt.Option) {
	if call.MaxOutputTokens != nil {
		opts = append(opts, prompt.MaxTokens(int(*call.MaxOutputTokens)))
	}
	switch choice := call.ToolChoice; {
	case choice == nil || *choice == fantasy.ToolChoiceAuto:
		return opts
	case *choice == fantasy.ToolChoiceNone:
		return append(opts, prompt.ToolChoice(wire.ToolsNone, ""))
	case *choice == fantasy.ToolChoiceRequired:
		return append(opts, prompt.ToolChoice(wire.ToolsRequired, ""))
	default:
		return append(opts, prompt.ToolChoice(wire.ToolsRequired, string(*choice)))
	}
}

func input(call fantasy.Call) (in prompt.Input, err error) {
	for _, tool := range call.Tools {
		f, ok := tool.(fantasy.FunctionTool)
		if !ok {
			return in, fmt.Errorf("tool %q: only function tools are converted", tool.GetName())
		}
		schema, err := json.Marshal(f.InputSchema)
		if err != nil {
			return in, fmt.Errorf("tool %q: %w", f.Name, err)
		}
		in.Tools = append(in.Tools, history.Tool{Name: f.Name, Description: f.Description, Schema: string(schema)})
	}
	for i, from := range call.Prompt {
		m := message(from)
		switch {
		case from.Role != fantasy.MessageRoleSystem:
			in.History = append(in.History, m)
		case len(in.History) == 0:
			in.System = append(in.System, system.Section{Name: fmt.Sprint("system", i), Text: escape.Trust(m.Text())})
		default:
			in.History = append(in.History, history.System(history.Frame(escape.Trust(m.Text()))))
		}
	}
	return in, nil
}

// message leaves out reasoning, which comes back from the receipt.
func message(from fantasy.Message) history.Message {
	m := history.User()
	if from.Role == fantasy.MessageRoleAssistant {
		m = history.Assistant()
	}
	for _, part := range from.Content {
		if r, ok := part.Options()[receiptKey].(*receipt); ok {
			m.Receipt = string(*r)
		}
		if p, ok := fantasy.AsMessagePart[fantasy.TextPart](part); ok {
			m.Blocks = append(m.Blocks, history.Text(p.Text))
		} else if p, ok := fantasy.AsMessagePart[fantasy.FilePart](part); ok {
			m.Blocks = append(m.Blocks, history.File(p.Filename, p.MediaType, p.Data))
		} else if p, ok := fantasy.AsMessagePart[fantasy.ToolCallPart](part); ok {
			m.Blocks = append(m.Blocks, history.Call(p.ToolCallID, p.ToolName, p.Input))
		} else if p, ok := fantasy.AsMessagePart[fantasy.ToolResultPart](part); ok {
			m.Blocks = append(m.Blocks, result(p))
		}
	}
	return m
}

func result(p fantasy.ToolResultPart) history.Block {
	if out, ok := fantasy.AsToolResultOutputType[fantasy.ToolResultOutputContentError](p.Output); ok {
		return history.ErrorResult(p.ToolCallID, fmt.Sprint(out.Error))
	}
	if out, ok := fantasy.AsToolResultOutputType[fantasy.ToolResultOutputContentMedia](p.Output); ok {
		return history.Result(p.ToolCallID, out.Text, history.Block{Kind: history.KindMedia, Media: &history.Media{Type: out.MediaType, Data: out.Data}})
	}
	out, _ := fantasy.AsToolResultOutputType[fantasy.ToolResultOutputContentText](p.Output)
	return history.Result(p.ToolCallID, out.Text)
}
