// Package judge is a provider for tests. It reads request bodies with
// encoding/json and shares no code with the compiler, so that the two cannot
// agree on a mistake.
package judge

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// A Provider is one model behind one format.
type Provider struct {
	Format, Model string
	// System is where it takes system messages: "", "anywhere" or "before reply".
	System string
	// Binds says that it refuses thinking unless all before it is unchanged.
	Binds bool
	// UserFirst and Alternates are rules on the order of roles.
	UserFirst, Alternates bool
	// ID matches the call ids that it takes.
	ID *regexp.Regexp
}

// An Atom is one thing that the model reads. The first of a request is its head:
// the system prompt and tools.
type Atom struct {
	Role, Kind string // kinds: head, text, call, result, thinking, tool, other
	// ID is that of a call or result, or the signature of thinking.
	ID, Text string
}

// A Request is a body as the model reads it.
type Request struct {
	Atoms []Atom
	// Marks holds the index of the atom that each cache marker follows.
	Marks []int
	// starts[i] says that atom i opens a message.
	starts map[int]bool
}

func (r *Request) add(role, kind, id, text string) {
	r.Atoms = append(r.Atoms, Atom{role, kind, id, text})
}

// Judge reads a body, and fails if the provider would refuse it.
func (p Provider) Judge(body []byte) (*Request, error) {
	r, err := read(p.Format, body)
	if err != nil {
		return nil, err
	}
	return r, errors.Join(p.roles(r), p.pairing(r), p.thinking(r))
}

func (p Provider) roles(r *Request) error {
	atoms := r.Atoms[1:]
	switch {
	case len(r.Marks) > 4:
		return fmt.Errorf("%d cache markers", len(r.Marks))
	case len(atoms) == 0 && p.UserFirst:
		return errors.New("no messages")
	case len(atoms) == 0:
		return nil
	case p.UserFirst && atoms[0].Role != "user":
		return errors.New("the first message is not the user's")
	case atoms[len(atoms)-1].Role == "assistant":
		return errors.New("the last message is the assistant's")
	}
	for i, a := range atoms {
		before, after := r.Atoms[i].Role, "assistant"
		if i+1 < len(atoms) {
			after = atoms[i+1].Role
		}
		switch {
		case a.Kind == "text" && strings.TrimSpace(a.Text) == "":
			return fmt.Errorf("atom %d is blank", i+1)
		case p.Alternates && r.starts[i+1] && before == a.Role && a.Role != "system":
			return fmt.Errorf("two %s messages in a row at atom %d", a.Role, i+1)
		case a.Role != "system":
		case p.System == "":
			return fmt.Errorf("atom %d is a system message", i+1)
		case p.System == "before reply" && (before != "user" && before != "system" || after == "user"):
			return fmt.Errorf("the system message at atom %d is between %q and %q", i+1, before, after)
		}
	}
	return nil
}

func (p Provider) pairing(r *Request) error {
	var open []string
	used := map[string]bool{}
	for i, a := range r.Atoms {
		switch {
		case a.Kind == "call" && (used[a.ID] || !p.ID.MatchString(a.ID)):
			return fmt.Errorf("call id %q is illegal or repeated", a.ID)
		case a.Kind == "result" && (len(open) == 0 || open[0] != a.ID):
			return fmt.Errorf("result %q at atom %d answers none of %q", a.ID, i, open)
		case a.Kind == "result":
			open = open[1:]
		case len(open) > 0 && (a.Role != "assistant" || r.Atoms[i-1].Role != "assistant"):
			return fmt.Errorf("atom %d comes before the results of %q", i, open)
		case a.Kind == "call":
			open = append(open, a.ID)
			used[a.ID] = p.Format != "gemini" && p.Format != "openai-chat"
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("calls %q have no results", open)
	}
	return nil
}

func (p Provider) thinking(r *Request) error {
	for i, a := range r.Atoms {
		if a.Kind != "thinking" {
			continue
		}
		signature, _ := base64.StdEncoding.DecodeString(a.ID)
		switch {
		case !strings.HasPrefix(string(signature), p.Format+":"):
			return fmt.Errorf("the thinking at atom %d is another provider's", i)
		case i+1 == len(r.Atoms) || r.Atoms[i+1].Role != "assistant":
			return fmt.Errorf("nothing follows the thinking at atom %d", i)
		case p.Binds && a.ID != p.sign(r.Atoms[:i]):
			return fmt.Errorf("the thinking at atom %d is bound to a different conversation", i)
		}
	}
	return nil
}

func (p Provider) sign(before []Atom) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q", p.Model, before))
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s:%x", p.Format, sum[:12]))
}
