package markdown

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/jsonx"
)

var (
	errNotOffered = errors.New("the Config has no Fetch or Query for it")
	errNoBlock    = errors.New("the document has no such block or range")
	errTooLarge   = errors.New("it does not fit in MaxTotalBytes")
)

// A resolver does the lookups of one Resolve, in reading order.
type resolver struct {
	config  Config
	room    int // bytes that the result may still grow by
	lookups int
	fetched map[string]fetched
}

type fetched struct {
	doc Document
	err error
}

// fill joins parts, each lookup replaced by what it finds.
func (r *resolver) fill(ctx context.Context, parts []part) escape.Text {
	texts := make([]escape.Text, len(parts))
	for i, p := range parts {
		texts[i] = p.text
		if p.lookup == nil || ctx.Err() != nil && r.lookups > 0 {
			continue
		}
		r.room += len(p.text.String())
		found, err := r.look(ctx, p.lookup)
		if err != nil {
			r.log(ctx, p.link, err)
			found = []part{{text: p.text}}
		}
		r.room -= size(found)
		texts[i] = r.fill(ctx, found)
	}
	return escape.Join("", texts...)
}

// look does a lookup, within the limits.
func (r *resolver) look(ctx context.Context, find lookup) ([]part, error) {
	r.lookups++
	if r.lookups > fallback.Limit(r.config.MaxLookups, 128) {
		return nil, errors.New("there are more than MaxLookups")
	}
	found, err := find(ctx, r)
	if size(found) > r.room {
		return nil, errTooLarge
	}
	return found, err
}

func (r *resolver) log(ctx context.Context, link string, reason error) {
	level := slog.LevelWarn
	if errors.Is(reason, errNotOffered) {
		level = slog.LevelDebug // the host chose so
	}
	cmp.Or(r.config.Logger, slog.Default()).Log(ctx, level, "markdown: lookup left out", "link", clip.Ellipsis(link, 256), "reason", reason)
}

func (r *resolver) fetch(ctx context.Context, link string) (Document, error) {
	link, _, _ = strings.Cut(link, "#")
	switch {
	case r.config.Fetch == nil:
		return Document{}, errNotOffered
	case strings.TrimSpace(link) == "":
		return Document{}, errors.New("the link is empty")
	}
	f, ok := r.fetched[link]
	if !ok {
		f.doc, f.err = r.config.Fetch(ctx, link)
		r.fetched[link] = f
	}
	return f.doc, f.err
}

func (r *resolver) embed(ctx context.Context, link string, at place) ([]part, error) {
	switch depth := len(at.within); {
	case depth > fallback.Limit(r.config.MaxDepth, 2):
		return nil, errors.New("it is deeper than MaxDepth")
	case slices.Contains(at.within[:depth-1], link):
		return nil, errors.New("it embeds itself")
	}
	doc, err := r.fetch(ctx, link)
	if err := cmp.Or(err, doc.Content.check()); err != nil {
		return nil, err
	}
	address, fragment, _ := strings.Cut(link, "#")
	content, id, err := r.selection(doc.Content, fragment)
	if err != nil {
		return nil, err
	}
	content.trusted = false
	d := r.config.render(content, at, r.room)
	name := cmp.Or(title(doc.Title), destination(link))
	switch {
	case d.room < 0:
		return nil, errTooLarge
	case d.parts == nil:
		return []part{{text: escape.Format("> %s", untrustedLink("Embed: "+name, link))}}, nil
	}

	shown, newline := commentField(destination(link)), escape.Trust("\n"+at.margin)
	about := escape.Format("%s; title: %s", shown, commentField(name))
	_, query, _ := strings.Cut(address, "?")
	if values, _ := url.ParseQuery(query); values.Get("v") != "" {
		about = escape.Format("%s; version: %s", about, commentField(values.Get("v")))
	}
	if id != "" {
		about = escape.Format("%s; block: %s", about, commentField(id))
	}
	fence := escape.Trust(indent(missingFence(d.text.String()), at.margin))
	return slices.Concat(
		[]part{{text: escape.Format("<!-- embed: %s -->%s", about, newline)}},
		d.parts,
		[]part{{text: escape.Format("%s%s<!-- /embed: %s -->", fence, newline, shown)}},
	), nil
}

var fragmentForm = regexp.MustCompile(`^([^\[\]+]+)(?:\+|\[(\d{1,9}):(\d{1,9})\])?$`)

// selection returns what a link's fragment selects, and the id in it.
func (r *resolver) selection(src Source, fragment string) (Source, string, error) {
	if fragment == "" {
		return src, "", nil
	}
	m := fragmentForm.FindStringSubmatch(fragment)
	if m == nil {
		return Source{}, "", errNoBlock
	}
	id := m[1]
	if len(src.Blocks) == 0 {
		if len(src.Markdown) > r.config.maxTotalBytes() {
			return Source{}, "", errTooLarge
		}
		// A range counts plain text, which Markdown does not give: the block comes whole.
		if block, ok := markdownBlock(src.Markdown, id); ok {
			return Source{Markdown: block}, id, nil
		}
	}
	node, ok := find(src.Blocks, id)
	start, _ := strconv.Atoi(m[2])
	end, _ := strconv.Atoi(m[3])
	if !ok || start > end {
		return Source{}, "", errNoBlock
	}
	if m[2] != "" {
		node = Node{Block: excerpt(node.Block, start, end)}
	}
	return Source{Blocks: []Node{node}}, id, nil
}

func find(nodes []Node, id string) (Node, bool) {
	for _, node := range nodes {
		if node.Block.ID == id {
			return node, true
		}
		if found, ok := find(node.Children, id); ok {
			return found, true
		}
	}
	return Node{}, false
}

func excerpt(b Block, start, end int) Block {
	text := []rune(b.Text)
	part := Block{Type: "Paragraph", Text: string(text[min(start, len(text)):min(end, len(text))])}
	if b.Type == "Code" {
		part.Type = b.Type
		part.Attributes = b.Attributes
	}
	for _, a := range b.Annotations {
		a.Starts = slices.Clone(a.Starts)
		a.Ends = slices.Clone(a.Ends)
		for i := range a.Starts {
			a.Starts[i] -= start
			a.Ends[i] -= start
		}
		part.Annotations = append(part.Annotations, a)
	}
	return part
}

func (r *resolver) mention(ctx context.Context, link string) ([]part, error) {
	doc, err := r.fetch(ctx, link)
	if err != nil {
		return nil, err
	}
	name := cmp.Or(title(doc.Title), destination(link))
	if doc.Account {
		name = "@" + name
	}
	return []part{{text: untrustedLink(name, link)}}, nil
}

func (r *resolver) query(ctx context.Context, given json.RawMessage, margin string) ([]part, error) {
	if r.config.Query == nil {
		return nil, errNotOffered
	}
	query, err := jsonx.Parse(cmp.Or(string(given), "{}"))
	if err != nil {
		return nil, err
	}
	most := min(fallback.Limit(query.Get("limit").Int(), 10), 1000)
	hits, err := r.config.Query(ctx, []byte(query), most)
	if err != nil {
		return nil, err
	}
	if len(hits) == 0 {
		return []part{{text: escape.Const("<!-- query: no results -->")}}, nil
	}
	var parts []part
	bullet := "- "
	for _, hit := range hits[:min(len(hits), most)] {
		parts = append(parts, part{text: escape.Trust(bullet)}, part{text: untrustedLink(cmp.Or(title(hit.Name), hit.Link), hit.Link)})
		bullet = "\n" + margin + "- "
	}
	return parts, nil
}
