package prompttest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/inject"
)

// Module checks that a module, added with opts, keeps the contract of [inject.Module]:
//
//   - It answers within its limits, and none of its injections is dropped.
//   - It answers the same when nothing has changed but the request's ID and the time.
//   - It returns when its context is cancelled.
//   - It answers the same when it is called for several turns at once. Run the test
//     with -race to check its memory too.
//
// Give a context and a turn in which the module has something to say. An empty
// Conversation, UserText or Past is filled in. The check takes up to a second, to
// see the clock move.
func Module(ctx context.Context, t testing.TB, module inject.Module, turn inject.Turn, opts ...inject.Option) {
	t.Helper()
	turn.Conversation = cmp.Or(turn.Conversation, t.Name())
	turn.UserText = cmp.Or(turn.UserText, "Hello.")
	turn.Past = cmp.Or(turn.Past, &inject.Past{UserText: turn.UserText, Recent: []inject.Message{{Role: "user", Text: turn.UserText}}})
	c := moduleCheck{ctx: ctx, modules: newRegistry(t), module: module, turn: turn}
	must(t, c.modules.Add("under test", module, opts...))

	minute := time.Now().Minute()
	problem := c.answers()
	c.modules.Logger = slog.New(slog.DiscardHandler) // any dropped injection has been reported
	for _, check := range []func() string{c.repeats, c.heedsCancel, c.shares} {
		if problem != "" {
			break
		}
		// A module that shows the time in minutes or more may change once.
		if problem = check(); problem != "" && time.Now().Minute() != minute {
			minute = time.Now().Minute()
			problem = check()
		}
	}
	if problem != "" {
		t.Errorf("prompttest: %s", problem)
	}
}

// A moduleCheck has one method for each part of the contract, which returns what is wrong or "".
type moduleCheck struct {
	ctx     context.Context
	modules *inject.Registry
	module  inject.Module
	turn    inject.Turn
	first   string // the module's first answer
}

// ask returns the module's answer to a request, as lines of text.
func (c *moduleCheck) ask(turn inject.Turn, request int) (string, error) {
	turn.ID = strconv.Itoa(request)
	results, err := c.modules.Gather(c.ctx, turn)
	var answer strings.Builder
	for _, result := range results {
		err = result.Err
		for _, in := range result.Injections {
			fmt.Fprintf(&answer, "%+v\n", in)
		}
	}
	if err != nil {
		return err.Error(), err
	}
	return answer.String(), nil
}

func (c *moduleCheck) answers() string {
	answer, err := c.ask(c.turn, 0)
	switch {
	case errors.Is(err, inject.ErrTooLarge):
		return fmt.Sprintf("%v\nReturn less, or pass the option that raises the limit, here and to Registry.Add.", err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("%v\nDo slow work ahead of the request, or raise inject.Timeout.", err)
	case errors.Is(err, inject.ErrPanic):
		return fmt.Sprintf("%v\nReturn an error instead. The log has the stack.", err)
	case err != nil:
		return fmt.Sprintf("%v\nGive the module what it needs, or a turn that it can answer.", err)
	case answer == "":
		return "the module said nothing, so there is nothing to check. Give a turn in which it has something to say."
	}
	c.first = answer
	return ""
}

func (c *moduleCheck) repeats() string {
	const tries = 20 // enough to see a map's order change
	for i := 1; i <= tries; i++ {
		if i == tries {
			time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
		}
		if got, _ := c.ask(c.turn, i); got != c.first || got == "" {
			change := diff(c.first, got)
			c.first = got // for a second try
			return fmt.Sprintf("the answer changed although nothing else did, so it would be sent and paid for again:\n%s\n"+
				"Return the whole state each time, sort what comes from a map, and round or leave out times and counters.", change)
		}
	}
	return ""
}

func (c *moduleCheck) heedsCancel() string {
	const (
		grace = 100 * time.Millisecond
		tries = 3 // a busy machine can hold up any one call
	)
	for range tries {
		ctx, cancel := context.WithCancel(c.ctx)
		time.AfterFunc(time.Millisecond, cancel)
		ended := make(chan any, 1) // nil, or a panic's value
		go func() {
			defer func() { ended <- recover() }()
			_, _ = c.module.Inject(ctx, c.turn)
		}()
		select {
		case value := <-ended:
			if value != nil {
				return fmt.Sprintf("the module panicked when it was cancelled: %v\nReturn ctx.Err() instead.", value)
			}
			return ""
		case <-time.After(grace):
		}
	}
	return fmt.Sprintf("the module still ran %v after it was cancelled. Pass ctx to all that it waits for.", grace)
}

func (c *moduleCheck) shares() string {
	const calls = 16
	other, past := c.turn, *c.turn.Past
	other.UserText += " And what else?"
	past.UserText = other.UserText
	other.Past = &past
	turns := []inject.Turn{c.turn, other}

	var want []string
	for _, turn := range turns {
		answer, _ := c.ask(turn, 0)
		want = append(want, answer)
	}
	diffs := make(chan string, calls)
	for i := range calls {
		go func() {
			got, _ := c.ask(turns[i%2], i)
			diffs <- diff(want[i%2], got)
		}()
	}
	found := ""
	for range calls {
		found = cmp.Or(<-diffs, found)
	}
	if found == "" {
		return ""
	}
	return fmt.Sprintf("the answer changed when turns overlapped:\n%s\n"+
		"Keep what belongs to one call in local variables, and guard shared state with a mutex.", found)
}
