package receipt

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
)

// Most rebases change little, such as one section or one tool. So a receipt may
// hold its base as a patch on an earlier base, the parent. A patch is a JSON array:
// a header that names the parent and checks the result, then the steps.

const (
	// smallPatch is the size up to which a patch adds too little to be a parent.
	smallPatch = 100
	// maxDepth is the most patches between a base and a whole one.
	maxDepth = 8
	// recentParents is how many patched bases are tried as the parent of a new one.
	recentParents = 3
)

// Bases follows the bases of one lane. The zero Bases has none.
type Bases struct {
	newest storedBase
	byID   map[string]*storedBase
	// parents has the newest whole base, then the recent patched ones.
	parents []*storedBase
}

type storedBase struct {
	id           digest.Sum
	whole, patch RawJSON
	parent       *storedBase // of a patch that can itself be a parent
	depth        int
}

// HasBase reports whether r holds a base, whole or as a patch.
func (r *Receipt) HasBase() bool { return r.Base != "" || r.Patch != "" }

// Add takes in the base that r holds.
func (b *Bases) Add(r *Receipt) {
	b.newest = storedBase{id: r.Sums.Base, whole: r.Base, patch: r.Patch}
	if r.Base == "" && len(r.Patch) <= smallPatch {
		return
	}
	stored := b.newest
	if r.Base != "" {
		b.parents = []*storedBase{&stored}
	} else {
		stored.parent = b.parentOf(r.Patch)
		if stored.parent == nil || stored.parent.depth+1 >= maxDepth {
			return
		}
		stored.depth = stored.parent.depth + 1
		if len(b.parents) > recentParents {
			b.parents = slices.Delete(b.parents, 1, 2)
		}
		b.parents = append(b.parents, &stored)
	}
	if b.byID == nil {
		b.byID = map[string]*storedBase{}
	}
	b.byID[short(stored.id)] = &stored
}

// Newest returns the last base that was added. It is empty if there is none, or
// if it is a patch whose parent is gone or has changed.
func (b *Bases) Newest() RawJSON {
	newest := b.newest
	if newest.whole == "" {
		newest.parent = b.parentOf(newest.patch)
	}
	return newest.expand()
}

// Store puts base into r: as a patch if that is much shorter, and otherwise whole.
func (b *Bases) Store(r *Receipt, base RawJSON) {
	r.Base = base
	r.Patch = ""
	longest := len(base) / 2
	for _, parent := range b.parents {
		header := short(parent.id) + short(digest.Of(string(base)))
		patch := `["` + header + `"` + patchSteps(string(parent.expand()), string(base)) + "]"
		if len(patch) < longest {
			r.Base = ""
			r.Patch = RawJSON(patch)
			longest = len(patch)
		}
	}
}

func (b *Bases) parentOf(patch RawJSON) *storedBase {
	id, _ := header(patch)
	return b.byID[id]
}

func (s *storedBase) expand() RawJSON {
	if s.whole != "" || s.parent == nil {
		return s.whole
	}
	text, ok := applyPatch(string(s.parent.expand()), jsonx.Value(s.patch))
	if _, sum := header(s.patch); !ok || sum != short(digest.Of(text)) {
		return ""
	}
	return RawJSON(text)
}

// header returns the short id of a patch's parent and the short digest of its result.
func header(patch RawJSON) (parent, sum string) {
	text := jsonx.Value(patch).Index(0).Str()
	return text[:len(text)/2], text[len(text)/2:]
}

func short(sum digest.Sum) string { return fmt.Sprintf("%08x", uint32(sum)) }

// The steps of a patch are JSON values, each after a comma. A string is new text,
// and a pair of numbers is the offset and length of text to copy from the parent.

// itemEnd separates the sections and the tools of a base. Text is matched item by item.
const itemEnd = "},{"

// leastCopy is the shortest copy that takes less room than the text itself.
const leastCopy = 16

// maxBaseBytes bounds what a patch may expand to.
const maxBaseBytes = 512 << 20

// A patchWriter writes the steps that make a text out of parent.
type patchWriter struct {
	parent     string
	steps      []byte
	start, end int // of the copy that is not yet written
}

// patchSteps returns the steps that make text out of parent.
func patchSteps(parent, text string) string {
	offsets := map[string]int{}
	at := 0
	for item := range strings.SplitAfterSeq(parent, itemEnd) {
		offsets[item] = at
		at += len(item)
	}
	w := patchWriter{parent: parent}
	next := 0 // where in parent the next item probably is
	for item := range strings.SplitAfterSeq(text, itemEnd) {
		at, found := offsets[item]
		if strings.HasPrefix(parent[next:], item) {
			at, found = next, true
		}
		if found {
			w.copy(at, len(item))
			next = at + len(item)
		} else {
			next = w.edit(next, item)
		}
	}
	w.flush()
	return string(w.steps)
}

// edit writes item as an edit of the parent's item at offset at, and returns the end of that item.
func (w *patchWriter) edit(at int, item string) int {
	old := w.parent[at:]
	if n := strings.Index(old, itemEnd); n >= 0 {
		old = old[:n+len(itemEnd)]
	}
	head := sharedStart(old, item)
	tail := sharedEnd(old[head:], item[head:])
	if head < leastCopy {
		head = 0
	}
	if tail < leastCopy {
		tail = 0
	}
	w.copy(at, head)
	if middle := item[head : len(item)-tail]; middle != "" {
		w.flush()
		w.steps = append(append(w.steps, ','), quote(middle)...)
	}
	w.copy(at+len(old)-tail, tail)
	return at + len(old)
}

func (w *patchWriter) copy(at, length int) {
	if length == 0 {
		return
	}
	if at != w.end {
		w.flush()
		w.start = at
	}
	w.end = at + length
}

func (w *patchWriter) flush() {
	if w.end > w.start {
		w.steps = strconv.AppendInt(append(w.steps, ','), int64(w.start), 10)
		w.steps = strconv.AppendInt(append(w.steps, ','), int64(w.end-w.start), 10)
	}
	w.start = w.end
}

// sharedStart returns the length of the whole characters that a and b start with.
func sharedStart(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	for n > 0 && n < len(b) && !utf8.RuneStart(b[n]) {
		n--
	}
	return n
}

// sharedEnd returns the length of the whole characters that a and b end with.
func sharedEnd(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[len(a)-1-n] == b[len(b)-1-n] {
		n++
	}
	for n > 0 && !utf8.RuneStart(b[len(b)-n]) {
		n--
	}
	return n
}

// applyPatch follows the steps of patch, a JSON array whose first element is no step.
func applyPatch(parent string, patch jsonx.Value) (text string, ok bool) {
	var out strings.Builder
	start := -1
	for i, step := range patch.Items() {
		switch n := step.Int(); {
		case i == 0:
		case step.IsString():
			out.WriteString(step.Str())
		case start < 0:
			start = n
		case n < 0 || start > len(parent) || n > len(parent)-start || out.Len()+n > maxBaseBytes:
			return "", false
		default:
			out.WriteString(parent[start : start+n])
			start = -1
		}
	}
	return out.String(), true
}

func quote(s string) string { return marshal(&s) }
