package keeper

import (
	"math"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

const (
	// margin is how long before an entry expires its keep-alive is due.
	margin = 30 * time.Second
	// hopeShare is the part of the cost of a miss that is spent on a conversation which may be over.
	hopeShare = 0.25
	// hopeLimit is how long such a conversation is kept.
	hopeLimit = 3 * time.Hour
	// advance is how many pauses are kept on trust before the host has ended a conversation.
	advance = 10
)

// interval returns the time from one use of an entry to its keep-alive.
func interval(ttl time.Duration) time.Duration { return max(ttl-margin, ttl/10*9) }

// An allowance is how many keep-alives a pause may have.
type allowance struct {
	// left are those that are worth sending if the conversation may be over.
	left int
	// onTrust are the further ones that are worth sending if it is sure to go on.
	onTrust int
	isChat  bool
}

func allowanceFor(rules wire.CacheRules, report *prompt.Report) allowance {
	if rules.ReadPrice <= 0 || report.CacheTTL <= 0 || report.Tokens < rules.MinTokens {
		return allowance{}
	}
	// This many keep-alives cost as much as the miss that they prevent.
	breakEven := (rules.Lifetime(report.CacheTTL).WritePrice - rules.ReadPrice) / rules.ReadPrice
	left := min(int(math.Round(breakEven*hopeShare)), int(hopeLimit/interval(report.CacheTTL)))
	replies, isChat := chatReplies(report.Blocks)
	if isChat {
		left = min(left, replies+1)
	}
	return allowance{left: left, onTrust: int(math.Round(breakEven)) - left, isChat: isChat}
}

// extend gives p its further keep-alives when it has used up the others, if the host
// has kept its promise of ends so far. That takes one credit, which comes back if the
// conversation goes on. Each end earns a credit, so no more pauses are kept in vain
// than the host has ended, apart from a small advance.
func (k *Keeper) extend(p *pause) {
	least := -advance
	if p.isChat { // most chats are over, so they get no advance
		least = 0
	}
	if k.ToldOfEnds && p.left == 0 && p.onTrust > 0 && k.credit > least {
		k.credit--
		p.holdsCredit = true
		p.left = p.onTrust
		p.onTrust = 0
	}
}

// chatReplies counts the replies among blocks, unless one of them calls a tool.
func chatReplies(blocks []prompt.BlockReport) (replies int, isChat bool) {
	const assistant = "assistant"
	for i := range blocks {
		switch b := &blocks[i]; {
		case b.Kind == history.KindCall:
			return 0, false
		case b.Source == assistant && (i == 0 || blocks[i-1].Source != assistant):
			replies++
		}
	}
	return replies, true
}
