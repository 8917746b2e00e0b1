package layout

import (
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/wire"
)

// Receipts store these digests, so a block that a release could lay out keeps its digest.

func blockSum(sum digest.Sum, block *wire.Block) digest.Sum {
	kind := block.Kind
	if kind == history.KindFrame {
		kind = history.KindText // the provider sees no difference
	}
	sum = sum.Text(string(kind)).Bool(block.IsError)
	for field, text := range [...]string{block.Text, block.ID, block.Name, block.Args, block.Raw} {
		if text != "" {
			sum = (sum + digest.Sum(field)).Text(text)
		}
	}
	if m := block.Media; m != nil {
		sum = sum.Sum(digest.Of(m.Type, m.Name, m.Data, m.URL, m.FileID))
	}
	if block.Running {
		sum = sum.Bool(true)
	}
	if block.Tool != nil {
		sum = sum.Sum(toolSum(block.Tool))
	}
	for i := range block.Content {
		sum = blockSum(sum, &block.Content[i])
	}
	return sum
}

func toolSum(t *history.Tool) digest.Sum {
	sum := digest.Of(t.Name, t.Description, t.Schema, t.Raw).Bool(t.Strict)
	if t.Deferred {
		sum = sum.Bool(true)
	}
	return sum
}

// baseSum returns the digest of the request before its first message.
func baseSum(base *receipt.Base, system []wire.Block) (sum digest.Sum) {
	for i := range base.Tools {
		sum = sum.Sum(toolSum(&base.Tools[i].Tool))
	}
	for i := range system {
		sum = sum.Text(system[i].Text)
	}
	return sum
}
