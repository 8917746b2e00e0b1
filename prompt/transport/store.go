package transport

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Store keeps a list of records for each conversation. A record is JSON text that
// holds one reply, with what modules said and the system prompt's lines that have a time or an id.
// Records are only ever added, so several processes can share a Store without locks.
//
// A Store must be safe for concurrent use, and return when its context is done. It
// must compare names byte for byte: a database column that ignores case would mix
// conversations. It may forget a whole conversation at any time, which costs one
// cache break.
type Store interface {
	// Load returns a conversation's records, oldest first, or none if it is unknown.
	// The caller does not change them.
	Load(ctx context.Context, conversation string) ([]string, error)
	// Append adds a record to a conversation.
	Append(ctx context.Context, conversation, record string) error
}

// storeTimeout bounds each call of the Store.
const storeTimeout = 5 * time.Second

// useStore runs call in a goroutine, so that a Store that panics, or hangs and
// ignores its context, gives an error. After an error, call may still be running.
func (t *Transport) useStore(ctx context.Context, call func(context.Context, Store) error) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	store := cmp.Or(t.Store, Store(&t.memory))
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("panic: %v", cause)
			}
		}()
		done <- call(ctx, store)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// loadThread returns a conversation's records, less those that name another thread.
func loadThread(ctx context.Context, store Store, conversation, thread string) (records []string, err error) {
	if memory, ok := store.(*MemoryStore); ok {
		memory.use(conversation, func(c *storedConversation) { records = slices.Concat(c.byThread[""], c.byThread[thread]) })
		return records, nil
	}
	all, err := store.Load(ctx, conversation)
	for _, record := range all {
		if named := threadOf(record); named == "" || named == thread {
			records = append(records, record)
		}
	}
	return records, err
}

// A MemoryStore is a [Store] in memory. When it is full it forgets the conversations
// that were used least recently. The zero MemoryStore is ready to use.
type MemoryStore struct {
	// MaxBytes bounds the size of all records. The default is 256 MiB.
	MaxBytes int

	mu     sync.Mutex
	byName map[string]*list.Element
	byUse  list.List // of *storedConversation, the most recent first
	bytes  int
}

type storedConversation struct {
	name    string
	records []string
	// byThread has the same records, so that side requests cost a follow-up nothing.
	byThread map[string][]string
	bytes    int
}

// Load implements [Store].
func (s *MemoryStore) Load(_ context.Context, conversation string) (records []string, _ error) {
	s.use(conversation, func(c *storedConversation) { records = slices.Clip(c.records) })
	return records, nil
}

// use reads a conversation, if it is known.
func (s *MemoryStore) use(conversation string, read func(*storedConversation)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.byName[conversation]; e != nil {
		s.byUse.MoveToFront(e)
		read(e.Value.(*storedConversation))
	}
}

// Append implements [Store]. A conversation that alone outgrows MaxBytes is forgotten, with an error.
func (s *MemoryStore) Append(_ context.Context, conversation, record string) error {
	const overhead = 128 // of the bookkeeping for a record, at most
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.byName[conversation]
	if e == nil {
		if s.byName == nil {
			s.byName = map[string]*list.Element{}
		}
		e = s.byUse.PushFront(&storedConversation{name: conversation, byThread: map[string][]string{}})
		s.byName[conversation] = e
	}
	s.byUse.MoveToFront(e)
	size := len(conversation) + len(record) + overhead
	c := e.Value.(*storedConversation)
	c.records = append(c.records, record)
	thread := threadOf(record)
	c.byThread[thread] = append(c.byThread[thread], record)
	c.bytes += size
	s.bytes += size

	limit := cmp.Or(s.MaxBytes, 256<<20)
	if c.bytes > limit {
		s.remove(e)
		return fmt.Errorf("transport: the conversation has outgrown MemoryStore.MaxBytes, which is %d", limit)
	}
	for s.bytes > limit {
		s.remove(s.byUse.Back())
	}
	return nil
}

// Delete forgets a conversation.
func (s *MemoryStore) Delete(conversation string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.byName[conversation]; e != nil {
		s.remove(e)
	}
}

func (s *MemoryStore) remove(e *list.Element) {
	c := s.byUse.Remove(e).(*storedConversation)
	delete(s.byName, c.name)
	s.bytes -= c.bytes
}
