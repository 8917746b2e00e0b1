package receipt

import (
	"fmt"
	"slices"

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
