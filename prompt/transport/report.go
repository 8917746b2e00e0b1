package transport

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/wire"
)

// A Report tells what became of one request to a model.
type Report struct {
	// Conversation is the name given to [WithConversation], if any.
	Conversation string
	// Model is the one that the request named. Its Cost method prices Usage.
	Model wire.Model
	// Started is when the host made the request.
	Started time.Time
	// Took is how long it was until the reply ended.
	Took time.Duration
	// Sent counts the requests to the provider. It is over 1 if a refused one was sent again.
	Sent int

	// Status is the HTTP status that the host got, or 0 if it got an error.
	Status int
	// Stop says why the reply ended.
	Stop wire.Stop
	// Usage is what the provider counted.
	Usage wire.Usage
	// Err says why there is no whole reply. It wraps a [*wire.ProviderError] if the provider sent one.
	Err error

	// Repairs lists the changes that the provider's refusals called for, in this request or an earlier one.
	Repairs []wire.Notice
	// Break is nil unless the request is known not to begin with the previous one.
	Break *prompt.Break
}

// report tells of the attempt whose answer the host gets, which is nil if nothing was sent.
func (x *exchange) report(sent *attempt, status int, reply wire.Reply, err error) {
	r := Report{
		Conversation: x.conversation, Model: x.host.model, Started: x.started, Took: time.Since(x.started), Sent: x.requests,
		Status: status, Stop: reply.Stop, Usage: reply.Usage, Err: err,
	}
	if sent != nil {
		r.Repairs, r.Break = sent.repairs, sent.cacheBreak()
		x.writeRecord(sent, status, reply.Usage)
	}
	if len(r.Repairs) > 0 {
		x.logger.Info("stet: the request was repaired", "requests", r.Sent, "repairs", firstFew(r.Repairs))
	}
	if r.Break != nil {
		x.logger.Warn("stet: cache break: the request does not begin with the last one", "place", r.Break.Place)
	}
	if u := r.Usage; u.Input > 0 || u.Output > 0 {
		x.logger.Info("stet: usage", "input", u.Input, "cache_read", u.CacheRead, "cache_write", u.CacheWrite, "output", u.Output)
	}
	if x.OnReport != nil {
		x.OnReport(x.ctx, r)
	}
}

func (a *attempt) cacheBreak() *prompt.Break {
	const bytesPerToken = 4
	if a.reuse.brokenAt < 0 {
		return nil
	}
	b := &a.final.outline.Blocks[a.reuse.brokenAt]
	cause := prompt.CauseEdit
	switch {
	case b.Section != wire.SectionMessages && b.Value != "":
		cause = prompt.CauseRebase
	case b.Value == "":
		cause = prompt.CauseSettings
	}
	return &prompt.Break{
		Cause: cause, Source: "host", Place: strings.Clone(b.Place.String()), TokensLost: a.reuse.lostBytes / bytesPerToken,
		Detail: "the request differs from the previous one here",
	}
}

var codeOfAdjustment = map[refusal.Kind]wire.Code{
	refusal.DropThinking: wire.ThinkingDropped, refusal.ReplaceMedia: wire.MediaReplaced, refusal.RelaxTool: wire.SchemaChanged,
}

func noticeOfAdjustment(a refusal.Adjustment) wire.Notice {
	return wire.Notice{Level: wire.Repair, Code: cmp.Or(codeOfAdjustment[a.Kind], wire.ParamChanged), Place: a.Setting, Detail: a.String()}
}

var (
	codeOfMismatch = map[cacheread.Problem]wire.Code{
		cacheread.NoResult: wire.MissingResult, cacheread.NoCall: wire.OrphanResult, cacheread.SecondCall: wire.Renamed,
		cacheread.SecondResult: wire.DuplicateResult, cacheread.LateResult: wire.LateResult,
	}
	codeOfKind = map[history.Kind]wire.Code{
		cacheread.KindTool: wire.SchemaChanged, history.KindCall: wire.ArgsRepaired, history.KindText: wire.BlankDropped,
		history.KindThinking: wire.ThinkingDropped, history.KindMedia: wire.MediaReplaced,
	}
)

func noticeOfFault(f fault) wire.Notice {
	code := wire.Fallback
	switch last := f.steps[len(f.steps)-1]; {
	case f.unpaired:
		code = codeOfMismatch[f.problem]
	case last == "name" || slices.Contains(idKeys, last):
		code = wire.Renamed
	case f.block != nil:
		code = cmp.Or(codeOfKind[f.block.Kind], code)
	case !isPromptMember(f.steps[0]):
		code = wire.ParamChanged
	}
	return wire.Notice{Level: wire.Repair, Code: code, Place: f.Path, Detail: f.Problem}
}

// logRefusal leaves out the provider's message, which may quote a credential.
func (x *exchange) logRefusal(status int, err error) {
	attrs := []any{"status", status}
	if refusal := new(*wire.ProviderError); errors.As(err, refusal) {
		attrs = append(attrs, "type", (*refusal).Type, "code", (*refusal).Code)
	}
	if status == http.StatusBadRequest || status == http.StatusUnprocessableEntity {
		attrs = append(attrs, "findings", firstFew(x.host.faults()))
	}
	x.logger.Warn("stet: the provider refused the request", attrs...)
}

func firstFew[T fmt.Stringer](all []T) (lines []string) {
	const most = 8
	for _, item := range all[:min(len(all), most)] {
		lines = append(lines, item.String())
	}
	return lines
}

// writeRecord adds an attempt to the Log. The status is 0 if no answer came.
func (x *exchange) writeRecord(sent *attempt, status int, usage wire.Usage) {
	if x.Log == nil {
		return
	}
	body, _ := jsonx.ParseObject(sent.body) // it has been parsed before
	hidden := jsonx.Apply(body, findSecrets(nil, jsonx.Span{Value: body}, false))

	var w jsonx.Writer
	w.Open("{").Key("time").Str(x.started.UTC().Format(time.RFC3339Nano))
	w.Key("format").Str(x.host.format.Name())
	w.Key("model").Str(x.host.model.ID)
	w.Key("path").Str(x.request.URL.Path)
	if x.conversation != "" {
		w.Key("conversation").Str(x.conversation)
	}
	w.Key("status").Int(status)
	w.Key("request").Raw(jsonx.Value(hidden))
	if usage.Input > 0 || usage.Output > 0 {
		text, _ := json.Marshal(usage) // numbers and strings cannot fail
		w.Key("usage").Raw(jsonx.Value(text))
	}
	w.Lit("}\n")

	x.logMu.Lock()
	defer x.logMu.Unlock()
	if _, err := x.Log.Write(w.Buf); err != nil {
		x.logger.Warn("stet: the log cannot be written", "error", err)
	}
}

// A body can hold credentials: for the remote tools that the provider is to call, and
// for a gateway. Keys are compared in lower case, without underscores and hyphens.
var (
	// secretEndings end the keys of credentials. A URL can hold one in any of its parts.
	secretEndings = []string{
		"authorization", "authentication", "auth", "authconfig", "headers", "url", "token", "secret", "secrets", "password",
		"credential", "credentials", "connectionstring", "apikey", "accesskey", "secretkey", "privatekey", "embeddingkey",
	}
	// promptKeys hold conversation and schemas, where such a key is only a word.
	promptKeys = []string{"messages", "input", "contents", "properties", "$defs", "definitions", "inputexamples"}
	separators = strings.NewReplacer("_", "", "-", "")
)

// findSecrets appends an edit that puts a placeholder in place of each credential
// in v.
func findSecrets(edits []jsonx.Edit, v jsonx.Span, secret bool) []jsonx.Edit {
	if secret && v.IsString() {
		return append(edits, jsonx.Edit{Old: v, New: `"redacted"`})
	}
	for _, item := range v.Elements() {
		edits = findSecrets(edits, item, secret)
	}
	for key, member := range v.Fields() {
		name := strings.ToLower(separators.Replace(key))
		switch {
		case secret || !slices.Contains(promptKeys, name):
			isSecret := slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
			edits = findSecrets(edits, member, secret || isSecret)
		case name == "input": // OpenAI Responses also declares tools among the messages
			for _, item := range member.Elements() {
				edits = findSecrets(edits, item.Field("tools"), false)
			}
		}
	}
	return edits
}
