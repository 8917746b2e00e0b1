// Package markdown resolves a prompt or a message, written as Markdown or as a
// tree of blocks, to the Markdown that a model reads.
//
// Embedded documents are fetched through the host and put in place:
//
//	<!-- embed: docs://style; title: House style -->
//	Prefer short words.
//	<!-- /embed: docs://style -->
//
// An embed is a block of type Embed or, in Markdown, a line of the form
//
//	> [Embed: any label](link)
//
// which is also what an embed stays as when it fails, is too deep, too large or
// part of a cycle. Embeds never cause an error. A link may end in #id to select
// a block with those below it, or #id[start:end] to select some of its text.
//
// Whoever can edit an embedded document writes part of the prompt, so
// everything that is fetched is escaped as untrusted text: it can imitate
// neither a reserved tag nor an embed comment. The source itself is untrusted
// too, which suits a user's message. For the host's own prompt, use [Trust]:
//
//	text, err := cfg.Resolve(ctx, markdown.Trust(src))
//	section := system.Section{Name: "prompt", Text: text, Live: true}
//
// Make such a section Live if what it embeds can change during a conversation.
//
// The blocks are those of Seed Hypermedia, a network of signed, linked
// documents, and [Seed] has its settings. Markdown sources suit any host.
package markdown

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/field"
)

// A Config says how to resolve a source. A zero field takes its default, so the
// zero Config fetches nothing and leaves every embed as a link.
type Config struct {
	// Fetch returns the document at a link, which has no #fragment. It is called
	// once for each link, in order. Links come from untrusted text, so Fetch must
	// decide which may be read. It also sets its own timeout.
	Fetch func(ctx context.Context, link string) (Document, error)
	// Query runs the query of a Query block, of which limit results are shown.
	Query func(ctx context.Context, query json.RawMessage, limit int) ([]Hit, error)

	// KnowledgeBase rewrites links to the host's documentation.
	KnowledgeBase KnowledgeBase
	// Gateway, if set, replaces "ipfs://" in the links of pictures, videos and files.
	Gateway string

	// Logger is warned of each embed, title or query that was left out, and why;
	// a nil Fetch or Query is told only at the debug level. The default is [slog.Default].
	Logger *slog.Logger

	// MaxBytes limits the source, rendered without its embeds. The default is 64
	// KiB.
	MaxBytes int
	// MaxTotalBytes limits the result, with embeds and escapes. The default is 4
	// × MaxBytes.
	MaxTotalBytes int
	// MaxDepth limits how deeply embeds nest. The default is 2.
	MaxDepth int
	// MaxLookups limits the embeds, titles and queries in one result. The default
	// is 128.
	MaxLookups int
}

// A Document is what [Config.Fetch] finds.
type Document struct {
	// Title is shown in the embed's comment, and in place of an inline embed.
	Title string
	// Account marks a person or an organisation, who is mentioned with an @.
	Account bool
	// Content is always untrusted. In Markdown, a block's id is a comment <!--
	// id:… --> on one of its lines.
	Content Source
}

// A Hit is one result of [Config.Query].
type Hit struct {
	// Name is the label of the result's link.
	Name string
	// Link is the address of the result.
	Link string
}

// A KnowledgeBase lets prompts link to documentation by a name that is the same
// on every server.
type KnowledgeBase struct {
	// Alias is the name that prompts use. It matches a link that is Alias, or
	// that continues Alias with /, ? or #.
	Alias string
	// Target replaces Alias in each matching link. Without a Target no link is
	// changed.
	Target string
	// Moved maps whole links to their new place, before Alias is replaced.
	Moved map[string]string
}

// rewrite returns the link that is fetched and shown in place of link.
func (k KnowledgeBase) rewrite(link string) string {
	if k.Target == "" {
		return link
	}
	link = cmp.Or(k.Moved[link], link)
	if rest, ok := strings.CutPrefix(link, k.Alias); ok && k.Alias != "" && (rest == "" || strings.Contains("/?#", rest[:1])) {
		return k.Target + rest
	}
	return link
}

const seedGuide = "hm://hyper.media/agent/guide"

// Seed returns the settings of Seed Hypermedia. Add Fetch and Query, and set
// KnowledgeBase.Target to "hm://" and the account that holds the documentation.
func Seed() Config {
	return Config{
		Gateway: "https://ipfs.io/ipfs/",
		KnowledgeBase: KnowledgeBase{
			Alias: "hm://hyper.media",
			Moved: map[string]string{"hm://z6Mko5npVz4Bx9Rf4vkRUf2swvb568SDbhLwStaha3HzgrLS/resources/skill": seedGuide},
		},
	}
}

// SeedGuide returns the default prompt of a Seed agent: one embed, of the agent guide.
func SeedGuide() Source {
	return Source{Blocks: []Node{{Block: Block{ID: "guide", Type: "Embed", Link: seedGuide}}}}
}

func (c Config) maxBytes() int { return fallback.Limit(c.MaxBytes, 64<<10) }
func (c Config) maxTotalBytes() int {
	return fallback.Limit(c.MaxTotalBytes, 4*min(c.maxBytes(), math.MaxInt/4))
}

// Validate returns the error that [Config.Resolve] would, without any I/O. Use
// it when a source is saved.
func (c Config) Validate(src Source) error {
	_, err := c.prepare(src)
	return err
}

// Resolve returns src as Markdown, with its embeds in place.
//
// The error is a [*FieldError] if src is malformed, blank or too large. If ctx
// ends during a lookup it is ctx's error, so that a prompt with its embeds
// missing is not mistaken for the real one.
func (c Config) Resolve(ctx context.Context, src Source) (escape.Text, error) {
	parts, err := c.prepare(src)
	if err != nil {
		return escape.Text{}, err
	}
	r := resolver{config: c, room: c.maxTotalBytes() - size(parts), fetched: map[string]fetched{}}
	text := r.fill(ctx, parts)
	if r.lookups > 0 && ctx.Err() != nil {
		return escape.Text{}, ctx.Err()
	}
	return text, nil
}

func (c Config) prepare(src Source) ([]part, error) {
	if err := src.check(); err != nil {
		return nil, err
	}
	d := c.render(src, place{}, c.maxBytes())
	switch {
	case d.room < 0:
		return nil, field.Errorf("source", "is over the limit of %d bytes; shorten it", c.maxBytes())
	case d.parts == nil:
		return nil, field.Errorf("source", "is blank")
	case size(d.parts) > c.maxTotalBytes():
		return nil, field.Errorf("source", "is over the total limit of %d bytes once escaped; shorten it", c.maxTotalBytes())
	}
	return d.parts, nil
}
