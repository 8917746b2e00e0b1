package prompt

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/format/codec"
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
// For another format or server, all that both have is carried over, and a speaker's name
// goes in a frame. Whatever is lost is a repair in the report, which [Strict] refuses.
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
	c.settings.Imported = slices.Clone(conv.Notices)
	c.settings.Marks = marksOf(conv)
	for i, text := range conv.System {
		if i == 0 && conv.Attribution != "" && !sameFormat {
			text = strings.TrimPrefix(text, conv.Attribution)
			c.settings.Imported = append(c.settings.Imported, wire.Notice{Level: wire.Info, Code: wire.BlockDropped, Place: "system",
				Detail: "the billing line is left out, since it changes in every request and only its own provider ignores it"})
		}
		in.System = append(in.System, system.Section{Name: importedName(i), Text: escape.Trust(text), Apart: true})
	}

	p := conv.Params
	if sameFormat {
		c.setIssuers(&in, conv)
		c.settings.Params = wire.Params{Stream: p.Stream, Prefill: p.Prefill, CacheTTL: p.CacheTTL, Raw: cmp.Or(conv.Raw, "{}")}
		if p.Extra != "" {
			opts = append([]Option{Extra(p.Extra)}, opts...)
		}
	} else {
		c.reportLoss("", conv.Format, conv.Unshared)
		c.settings.Params = p
		c.settings.Params.Extra = ""
	}
	c.carryOver(&in, conv.Speakers)
	if c, err = c.With(opts...); err != nil {
		return nil, Input{}, err
	}
	if sameFormat {
		if option := overruled(p, c.settings.Params); option != "" {
			return nil, Input{}, inputError(inputerr.New(ErrInvalid, "option "+option, "change the body's own field with the Extra option",
				"the imported body already has this setting"))
		}
		imported := c.given(in)
		imported.Importing = true
		if err := compile.Vouch(imported); err != nil {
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
	case body.Temperature != "" && asked.Temperature != "":
		return "Temperature"
	case body.TopP != "" && asked.TopP != "":
		return "TopP"
	case body.StopSequences != nil && asked.StopSequences != nil:
		return "StopSequences"
	case body.Output != "" && asked.Output != "":
		return "Output"
	case body.CacheKey != "" && asked.CacheKey != "":
		return "CacheKey"
	}
	return ""
}

// carryOver goes through the tools and messages whose Raw data the model will not get.
// It puts a user's name in a frame, and reports the thinking, the other fields and any
// file name with no place as lost. The compiler reports the whole blocks and
// tools that it leaves out.
func (c *Compiler) carryOver(in *Input, speakers map[int]string) {
	issuer := c.model.Issuer()
	for _, t := range in.Tools {
		if t.Issuer != issuer && !t.Builtin {
			c.reportLoss("tools", t.Issuer, ownFields(t.Raw))
		}
	}
	for i, m := range in.History {
		if m.Issuer == issuer {
			continue
		}
		if name := speakers[i]; name != "" && m.Role == history.RoleUser {
			frame := escape.Frame(escape.MessageSender, escape.JSON(`{"name":`+string(jsonx.Quote(name))+`}`))
			in.History[i].Blocks = slices.Concat([]history.Block{history.Frame(frame)}, m.Blocks)
			m.Raw = string(jsonx.Value(m.Raw).Without("name"))
		}
		c.reportLoss(codec.Index("history", i), m.Issuer, c.appendLostFields(ownFields(m.Raw), m.Blocks))
	}
}

func (c *Compiler) reportLoss(place, owner string, fields []string) {
	if len(fields) > 0 {
		c.settings.Imported = append(c.settings.Imported, codec.Notice(wire.Repair, wire.ParamChanged, place,
			"only %s takes %q, so that is left out", owner, slices.Compact(fields)))
	}
}

func (c *Compiler) appendLostFields(fields []string, blocks []history.Block) []string {
	for _, b := range blocks {
		switch b.Kind {
		case history.KindOpaque:
		case history.KindThinking:
			fields = append(fields, "thinking")
		default:
			fields = c.appendLostFields(append(fields, ownFields(b.Raw)...), b.Content)
		}
		if b.Media != nil && b.Media.Name != "" && !c.sendsName(*b.Media) {
			fields = append(fields, "the file name "+b.Media.Name)
		}
	}
	return fields
}

// sendsName reports whether the model's format has a place for the name of such media.
func (c *Compiler) sendsName(media history.Media) bool {
	media.Data = media.Data[:min(len(media.Data), 4)] // only the kind of source matters
	media.Name = "name"
	m := wire.Message{Role: history.RoleUser, Blocks: []wire.Block{{Kind: history.KindMedia, Media: &media}}}
	named := c.model.Format.AppendMessage([]byte("["), c.model, &m)
	media.Name = ""
	return !bytes.Equal(named, c.model.Format.AppendMessage([]byte("["), c.model, &m))
}

// ownFields returns the fields that Raw data states, less those that only say how a
// neutral field was spelled.
func ownFields(raw string) []string {
	spelling := []string{"type", "role", "id", "call_id", "index", "status", "format", "defer_loading", "displayName", "display_name"}
	fields := codec.Stated(jsonx.Value(raw), "parameters", "functionResponse.response", "function_response.response")
	return slices.DeleteFunc(fields, func(path string) bool {
		return slices.Contains(spelling, path[strings.LastIndexByte(path, '.')+1:])
	})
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

func marksOf(conv wire.Conversation) given.Marks {
	var h given.Marks
	for _, i := range conv.Marked {
		switch {
		case i < 0:
			h.Tools = true
		case i < len(conv.System):
			h.Sections = append(h.Sections, "section:"+importedName(i))
		default:
			h.Opening = append(h.Opening, i-len(conv.System))
		}
	}
	return h
}
