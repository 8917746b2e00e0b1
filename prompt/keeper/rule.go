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
)

// interval returns the time from one use of an entry to its keep-alive.
func interval(ttl time.Duration) time.Duration { return max(ttl-margin, ttl/10*9) }

// allowance returns how many keep-alives the pause after a request may have.
func allowance(rules wire.CacheRules, report *prompt.Report, toldOfEnds bool) int {
	if rules.ReadPrice <= 0 || report.CacheTTL <= 0 || report.Tokens < rules.MinTokens {
		return 0
	}
	write := 1.0
	for _, lifetime := range rules.Lifetimes {
		if lifetime.TTL == report.CacheTTL {
			write = max(lifetime.WritePrice, 1)
		}
	}
	// This many keep-alives cost as much as the miss that they prevent.
	breakEven := (write - rules.ReadPrice) / rules.ReadPrice
	if toldOfEnds {
		return int(math.Round(breakEven))
	}
	n := min(int(math.Round(breakEven*hopeShare)), int(hopeLimit/interval(report.CacheTTL)))
	if replies, isChat := chatReplies(report.Blocks); isChat {
		return min(n, replies+1)
	}
	return n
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
