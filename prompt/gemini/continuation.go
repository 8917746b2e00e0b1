package gemini

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A reply that the provider will continue ends in a pending block with its token.
// While that block ends a message, the token is sent in place of the message. The
// next part of the reply joins the message, and the compiler drops the block if
// the user speaks first. Either way the output so far is then sent, with no token.

const tokenField = "continuationToken"

func tokenBlock(token jsonx.Value) history.Block {
	raw := jsonx.Value("{}").With(token, tokenField)
	return history.Block{Kind: history.KindOpaque, Name: tokenField, Raw: string(raw), Pending: true}
}

func isToken(b *wire.Block) bool { return b.Kind == history.KindOpaque && b.Name == tokenField }

// tokenOf returns the token that continues m, or "" if m is whole.
func tokenOf(m *wire.Message) jsonx.Value {
	last := len(m.Blocks) - 1
	if last < 0 || !isToken(&m.Blocks[last]) {
		return ""
	}
	return jsonx.Value(m.Blocks[last].Raw).Get(tokenField)
}
