package receipt

import (
	"cmp"
	"fmt"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A Base is what the start of the prompt was rendered from. It stays until a rebase.
type Base struct {
	// Edition is that of the release that made the base.
	Edition int `json:"render"`
	Rules
	// Sections have the slots Section and System.
	Sections []PinnedSection `json:"sections,omitempty"`
	Tools    []PinnedTool    `json:"tools,omitempty"`
}

// Rules are the settings that decide how history is rendered.
type Rules struct {
	Tags           []escape.Tag `json:"tags"`
	MaxResultBytes int          `json:"max_result_bytes"`
	ResultAdvice   string       `json:"result_advice,omitempty"`
	Traits         wire.Traits  `json:"traits"`
}

// A PinnedSection is a rendered part of the system prompt.
type PinnedSection struct {
	Key
	Text  string `json:"text"`
	Host  bool   `json:"host,omitempty"`
	Apart bool   `json:"apart,omitempty"`
	// FirstLive marks the first section that may differ between conversations.
	FirstLive bool `json:"first_live,omitempty"`
	// Split begins a new block, so that a cache marker can go before it. Unlike Apart it keeps the gap.
	Split bool `json:"split,omitempty"`
}

// A PinnedTool is a tool as the provider gets it.
type PinnedTool struct {
	history.Tool
	// Given is the host's name for it, and Sum the digest of the host's definition.
	Given string `json:"given,omitempty"`
	Sum   string `json:"sum,omitempty"`
	// Params gives the host's name for each parameter that the model knows by another.
	Params map[string]string `json:"params,omitempty"`
}

// Reference returns just the tool's name, for removing or restoring it.
func (t *PinnedTool) Reference() *PinnedTool { return &PinnedTool{Tool: history.Tool{Name: t.Name}} }

// Defined reports whether t is more than a reference.
func (t *PinnedTool) Defined() bool { return t.Sum != "" }

// AddsBlocks reports whether e is appended to the messages. A deferred tool is only declared.
func (e *Entry) AddsBlocks() bool { return !e.Hidden && (e.Tool == nil || !e.Tool.Deferred) }

// KnownTraits are traits with their stored form. Most bases have those of the compiler's
// model, and decoding them would be a tenth of a short compile.
type KnownTraits struct {
	traits *wire.Traits
	stored jsonx.Value
}

// Know returns traits as known ones.
func Know(traits *wire.Traits) KnownTraits { return KnownTraits{traits, jsonx.Value(marshal(traits))} }

// DecodeBase reads the base of a receipt.
func DecodeBase(text RawJSON) (*Base, error) { return KnownTraits{}.DecodeBase(text) }

// DecodeBase is like the function, and quicker if the base has these traits.
func (k KnownTraits) DecodeBase(text RawJSON) (b *Base, err error) {
	b = &Base{Edition: 1}
	for key, v := range jsonx.Value(text).Members() {
		switch key {
		case "render":
			b.Edition = v.Int()
		case "tags":
			for _, tag := range v.Items() {
				b.Tags = append(b.Tags, escape.Tag(tag.Str()))
			}
		case "max_result_bytes":
			b.MaxResultBytes = v.Int()
		case "result_advice":
			b.ResultAdvice = v.Str()
		case "traits":
			if k.traits != nil && v == k.stored {
				b.Traits = *k.traits
			} else {
				b.Traits, err = unmarshal[wire.Traits](v)
			}
		case "sections":
			for i, item := range v.Items() {
				b.Sections = append(b.Sections, PinnedSection{})
				err = cmp.Or(err, b.Sections[i].decode(item))
			}
		case "tools":
			for i, item := range v.Items() {
				b.Tools = append(b.Tools, PinnedTool{})
				err = cmp.Or(err, b.Tools[i].decode(item))
			}
		}
		if err != nil {
			return nil, fmt.Errorf("the %.20q of its base is unreadable: %w", key, err)
		}
	}
	return b, nil
}

func (s *PinnedSection) decode(object jsonx.Value) error {
	for key, v := range object.Members() {
		switch key {
		case "text":
			s.Text = v.Str()
		case "host":
			s.Host = v.Bool()
		case "apart":
			s.Apart = v.Bool()
		case "first_live":
			s.FirstLive = v.Bool()
		case "split":
			s.Split = v.Bool()
		default:
			s.decodeMember(key, v)
		}
	}
	return s.Slot.check()
}

func (t *PinnedTool) decode(object jsonx.Value) error {
	for key, v := range object.Members() {
		switch key {
		case "name":
			t.Name = v.Str()
		case "description":
			t.Description = v.Str()
		case "schema":
			t.Schema = v.Str()
		case "strict":
			t.Strict = v.Bool()
		case "verbatim":
			t.Verbatim = v.Bool()
		case "deferred":
			t.Deferred = v.Bool()
		case "builtin":
			t.Builtin = v.Bool()
		case "issuer":
			t.Issuer = v.Str()
		case "raw":
			t.Raw = v.Str()
		case "given":
			t.Given = v.Str()
		case "sum":
			t.Sum = v.Str()
		case "params":
			t.Params = map[string]string{}
			for sent, given := range v.Members() {
				t.Params[sent] = given.Str()
			}
		}
	}
	for _, text := range [...]string{t.Schema, t.Raw} { // these are copied into the body
		if text == "" {
			continue
		}
		if _, _, err := jsonx.Inspect(text); err != nil {
			return fmt.Errorf("tool %.40q: %w", t.Name, err)
		}
	}
	return nil
}
