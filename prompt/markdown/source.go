package markdown

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
)

// A Source is a prompt, a message or a document as it was written: Markdown or
// Blocks, not both. It is untrusted unless it has been through [Trust].
//
// In JSON it is a string or an array of nodes. Only what this package renders is
// read, so a host that edits blocks should store its own copy.
type Source struct {
	// Markdown is the source as text.
	Markdown string
	// Blocks is the source as a tree.
	Blocks []Node

	trusted bool
}

// Trust declares that the host wrote src, so that its own text is not escaped
// and may contain reserved tags. What src embeds stays untrusted. Trust is not
// stored in JSON.
func Trust(src Source) Source {
	src.trusted = true
	return src
}

// A Node is a block and the blocks below it.
type Node struct {
	// Block is the node's own content.
	Block Block `json:"block"`
	// Children are the nodes nested under Block.
	Children []Node `json:"children,omitempty"`
}

// A Block is one paragraph, heading, picture or the like.
type Block struct {
	// ID is what a link's #fragment selects the block by.
	ID string `json:"id"`
	// Type is Paragraph, Heading, Code, Math, Image, Video, File, WebEmbed, Button,
	// Nostr, Embed, Query or Table. The children of a Table are TableColumn and
	// TableRow blocks, and those of a row are its cells. Any other type shows its text.
	Type string `json:"type"`
	// Text is the block's plain text.
	Text string `json:"text,omitempty"`
	// Link is the address of an embed, a picture, a video, a file or a button.
	Link string `json:"link,omitempty"`
	// Annotations style ranges of Text.
	Annotations []Annotation `json:"annotations,omitempty"`
	// Attributes are the block's settings.
	Attributes Attributes `json:"attributes,omitzero"`
}

// Attributes are the settings of a block that affect its Markdown.
type Attributes struct {
	// ChildrenType is Ordered, Unordered or Blockquote. Anything else just indents.
	ChildrenType string `json:"childrenType,omitempty"`
	// Language is the language of a Code block.
	Language string `json:"language,omitempty"`
	// Name is the label of a File, Video or Button.
	Name string `json:"name,omitempty"`
	// IsHeader makes a table's first row its header.
	IsHeader bool `json:"isHeader,omitempty"`
	// ColumnID names the column of a cell. Without it, cells go in order.
	ColumnID string `json:"columnId,omitempty"`
	// Query is handed to [Config.Query]. Its member "limit" defaults to 10.
	Query json.RawMessage `json:"query,omitempty"`
}

// An Annotation styles ranges of a block's text.
type Annotation struct {
	// Type is Bold, Italic, Strike, Underline, Code, Link, or Embed, which puts
	// the title of what it links to in place of its range. Others are ignored.
	Type string `json:"type"`
	// Starts holds the start of each range, in Unicode code points.
	Starts []int `json:"starts"`
	// Ends holds the end of each range, in the order of Starts.
	Ends []int `json:"ends"`
	// Link is the address of a Link or an Embed.
	Link string `json:"link,omitempty"`
}

// A FieldError says which part of a source is wrong.
// It has the strings Field and Problem.
type FieldError = field.Error

const maxNesting = 64

// ParseJSON reads a source from a JSON string of Markdown or array of nodes.
// The error is a [*FieldError].
func ParseJSON(text string) (Source, error) {
	v, err := jsonx.Parse(text)
	switch {
	case err != nil:
		return Source{}, field.Errorf("source", "%s", err)
	case v.IsString():
		return Source{Markdown: v.Str()}, nil
	}
	var nodes []Node
	err = field.Unmarshal("blocks", string(v), &nodes)
	return Source{Blocks: nodes}, err
}

// UnmarshalJSON is [ParseJSON].
func (s *Source) UnmarshalJSON(data []byte) (err error) {
	*s, err = ParseJSON(string(data))
	return err
}

// MarshalJSON writes the blocks if there are any, and otherwise the Markdown.
func (s Source) MarshalJSON() ([]byte, error) {
	if len(s.Blocks) > 0 {
		return json.Marshal(s.Blocks)
	}
	return json.Marshal(s.Markdown)
}

func (s Source) check() error {
	if s.Markdown != "" && len(s.Blocks) > 0 {
		return field.Errorf("source", "has both Markdown and Blocks; give one")
	}
	return checkNodes("blocks", s.Blocks, 0)
}

func checkNodes(path string, nodes []Node, depth int) error {
	for i, node := range nodes {
		at := fmt.Sprintf("%s[%d]", path, i)
		switch {
		case depth == maxNesting:
			return field.Errorf("source", "is nested more than %d deep", maxNesting)
		case strings.TrimSpace(node.Block.ID) == "":
			return field.Errorf(at+".block.id", "is required")
		case strings.TrimSpace(node.Block.Type) == "":
			return field.Errorf(at+".block.type", "is required")
		}
		if j := slices.IndexFunc(node.Block.Annotations, unpaired); j >= 0 {
			return field.Errorf(fmt.Sprintf("%s.block.annotations[%d]", at, j), "starts and ends must pair up, with 0 ≤ start ≤ end")
		}
		if err := checkNodes(at+".children", node.Children, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func unpaired(a Annotation) bool {
	return !slices.EqualFunc(a.Starts, a.Ends, func(start, end int) bool { return 0 <= start && start <= end })
}
