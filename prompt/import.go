package prompt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// Import takes over a conversation from a request body that other code built. Read
// the body with [wire.Model.Import] first. Import returns a Compiler with the body's
// settings and then opts, and the Input that goes on from there. The body's system
// text is trusted, so it must be the host's own.
//
// If model has the body's format, every parameter is kept, and a parameter that the
// body sets can be changed only with [Extra]. Each reply before the first repair
// gets a receipt, which keeps that reply's thinking valid.
//
// For another format, the parameters that only the body's format knows are dropped,
// and the report names them.
//
// A cache marker that the body has before its first reply stays, since other
// conversations may read it. The compiler places the rest anew.
func Import(model wire.Model, conv wire.Conversation, opts ...Option) (*Compiler, Input, error) {
	c, err := New(model)
	if err != nil {
		return nil, Input{}, err
	}
	in := Input{Tools: slices.Clone(conv.Tools), History: slices.Clone(conv.History)}
	sameFormat := conv.Format == model.Format.Name()
	c.imported = slices.Clone(conv.Notices)
	c.hostMarks = hostMarksOf(conv)
	for i, text := range conv.System {
		if i == 0 && conv.Attribution != "" && !sameFormat {
			text = strings.TrimPrefix(text, conv.Attribution)
			c.imported = append(c.imported, wire.Notice{Level: wire.Info, Code: wire.BlockDropped, Place: "system",
				Detail: "the billing line is left out, since it changes in every request and only its own provider ignores it"})
		}
		in.System = append(in.System, system.Section{Name: importedName(i), Text: escape.Trust(text), Apart: true})
	}

	p := conv.Params
	if sameFormat {
		c.params = wire.Params{Stream: p.Stream, Prefill: p.Prefill, CacheTTL: p.CacheTTL, Raw: cmp.Or(conv.Raw, "{}")}
		if p.Extra != "" {
			opts = append([]Option{Extra(p.Extra)}, opts...)
		}
	} else {
		c.imported = append(c.imported, droppedParams(conv)...)
		c.params = p
		c.params.Extra = ""
		c.params.Prefill = false
	}
	if c, err = c.With(opts...); err != nil {
		return nil, Input{}, err
	}
	if sameFormat {
		if option := overruled(p, c.params); option != "" {
			return nil, Input{}, inputError(inputerr.New(ErrInvalid, "option "+option, "change the body's own field with the Extra option",
				"the imported body already has this setting"))
		}
		c.setIssuers(&in, conv)
		if err := c.giveReceipts(&in); err != nil {
			return nil, Input{}, inputError(err)
		}
	}
	return c, in, nil
}

func importedName(block int) string { return fmt.Sprintf("imported-%d", block+1) }

// overruled names an option that would lose to the body's own field for the setting.
func overruled(body, asked wire.Params) string {
	switch {
	case body.MaxTokens != 0 && asked.MaxTokens != 0:
		return "MaxTokens"
	case body.Thinking != (wire.Thinking{}) && asked.Thinking != (wire.Thinking{}):
		return "Effort or ThinkingBudget"
	case asked.ToolChoice != wire.ToolsAuto && (body.ToolChoice != wire.ToolsAuto || jsonx.Value(body.Extra).Get("tool_choice").Exists()):
		return "ToolChoice"
	case body.Output != "" && asked.Output != "":
		return "Output"
	case body.CacheKey != "" && asked.CacheKey != "":
		return "CacheKey"
	}
	return ""
}

func droppedParams(conv wire.Conversation) []wire.Notice {
	var names []string
	for name, value := range jsonx.Value(conv.Params.Extra).Members() {
		if value.Exists() {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []wire.Notice{{Level: wire.Advice, Code: wire.ParamChanged, Detail: fmt.Sprintf(
		"of the %s parameters %q, only the reply's length and schema, thinking and the tool choice carry over", conv.Format, names)}}
}

// setIssuers says which server issued in's replies and tools.
func (c *Compiler) setIssuers(in *Input, conv wire.Conversation) {
	issuer := c.model.Issuer()
	isOtherModel := conv.Model != "" && conv.Model != c.model.ID
	if catalog, ok := c.model.Format.(wire.Catalog); ok && isOtherModel {
		issuer = catalog.Model(conv.Model).Issuer()
	}
	replyIssuer := issuer
	if c.model.Traits.SharedIssuer && isOtherModel {
		replyIssuer += "/" + conv.Model // the issuer alone would not tell the two models apart
	}
	for i := range in.History {
		switch m := &in.History[i]; {
		case m.Issuer != conv.Format:
		case m.Role == history.RoleAssistant:
			m.Issuer = replyIssuer
		default:
			m.Issuer = issuer
		}
	}
	for i := range in.Tools {
		if in.Tools[i].Issuer == conv.Format {
			in.Tools[i].Issuer = issuer
		}
		if !c.model.Traits.SearchesTools {
			in.Tools[i].Deferred = false // Raw still says so, in the body's own words
		}
	}
}

// giveReceipts gives a receipt to each of in's replies before which nothing has to be repaired.
func (c *Compiler) giveReceipts(in *Input) error {
	j := &job{Compiler: c, in: in, importing: true}
	if err := j.prepare(); err != nil {
		return err
	}
	for n, reply := range j.layout.Imported {
		m := &in.History[reply.Index]
		point := j.layout.Points[reply.Blocks]
		r := j.newReceipt()
		r.Blocks = reply.Blocks
		r.Size = point.Tokens
		r.Sums.Wire = point.Sum
		replay.DigestReply(&r.Sums, m)
		if n == 0 {
			r.Base = j.plan.NewBase
		}
		if m.Receipt == "" {
			m.Receipt = r.String()
		}
	}
	return nil
}
