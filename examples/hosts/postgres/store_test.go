package postgres_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "github.com/lib/pq"

	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/examples/hosts/postgres"
	"github.com/stet/stet/internal/testing/testenv"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/transport"
)

func TestMain(m *testing.M) { testenv.Main(m, os.Getenv("STET_POSTGRES") != "") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newDatabase makes a schema that lasts for the test, and returns a function that connects to it.
func newDatabase(t *testing.T) (connect func() *sql.DB) {
	address := os.Getenv("STET_POSTGRES")
	if address == "" {
		testenv.Missing(t, "needs the address of a PostgreSQL server in STET_POSTGRES; .ci/run starts one")
	}
	schema := "test_" + strings.ToLower(rand.Text())
	t.Setenv("PGOPTIONS", "-c search_path="+schema)
	connect = func() *sql.DB {
		db, err := sql.Open("postgres", address)
		must(t, err)
		t.Cleanup(func() { must(t, db.Close()) })
		return db
	}
	db := connect()
	_, err := db.ExecContext(t.Context(), "CREATE SCHEMA "+schema+"; "+postgres.Schema)
	must(t, err)
	t.Cleanup(func() {
		_, err := db.ExecContext(context.WithoutCancel(t.Context()), "DROP SCHEMA "+schema+" CASCADE")
		must(t, err)
	})
	return connect
}

const (
	model = "claude-sonnet-4-6"
	turns = 6
)

func thinking(turn int) string {
	return fmt.Sprintf(`{"type":"thinking","thinking":"A NUL \u0000 in turn %d.","signature":"c2ln%04d"}`, turn, turn)
}

// chat plays a host that has a clock in its system prompt and keeps only the text of
// replies. Its transports take turns. It returns the bodies that the provider got.
func chat(t *testing.T, conversation string, stores ...transport.Store) [][]byte {
	var answers []loopback.Answer
	for turn := range turns {
		answers = append(answers, loopback.JSON(`{"type":"message","role":"assistant","content":[`+thinking(turn)+
			`,{"type":"text","text":"Noted."}],"stop_reason":"end_turn"}`))
	}
	provider := loopback.Start(t, answers...)
	var clients []*http.Client
	for _, store := range stores {
		tr := &transport.Transport{Base: provider.Client().Transport, Store: store, Logger: slog.New(slog.DiscardHandler)}
		clients = append(clients, &http.Client{Transport: tr})
	}

	ctx := transport.WithConversation(t.Context(), conversation)
	messages := `{"role":"user","content":"Hi."}`
	for turn := range turns {
		body := fmt.Sprintf(`{"model":%q,"max_tokens":2048,"thinking":{"type":"enabled","budget_tokens":1024},`+
			`"system":"You serve %s.\n\nIt is 09:0%d.","messages":[%s]}`, model, conversation, turn, messages)
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, provider.URL+"/v1/messages", strings.NewReader(body))
		must(t, err)
		resp, err := clients[turn%len(clients)].Do(req)
		must(t, err)
		must(t, resp.Body.Close())
		messages += `,{"role":"assistant","content":"Noted."},{"role":"user","content":"Go on."}`
	}
	return provider.Bodies()
}

func TestTwoTransportsTakeTurns(t *testing.T) {
	connect := newDatabase(t)
	bodies := chat(t, "tenant-a", postgres.Store{DB: connect()}, postgres.Store{DB: connect()})

	prompttest.ExtendsBodies(t, anthropic.Model(model), bodies...)
	for turn := range turns - 1 {
		if last := bodies[turns-1]; !bytes.Contains(last, []byte(thinking(turn))) {
			t.Errorf("the last request lacks the thinking of turn %d:\n%s", turn, last)
		}
	}
	// Markers depend on what each transport has seen go by, and the prompt must not.
	// Text needs a part of its own to carry a marker.
	lonePart := regexp.MustCompile(`\[\{"type":"text","text":("(?:[^"\\]|\\.)*")\}\]`)
	prompt := func(body []byte) []byte { return lonePart.ReplaceAll(loopback.WithoutMarkers(body), []byte("$1")) }
	samePrompt := func(a, b []byte) bool { return bytes.Equal(prompt(a), prompt(b)) }
	if alone := chat(t, "tenant-a", new(transport.MemoryStore)); !slices.EqualFunc(bodies, alone, samePrompt) {
		t.Errorf("the two transports sent\n%s\nand one with a store in memory sent\n%s", bodies, alone)
	}

	// The control: with a store each, the second transport knows nothing of the first turn.
	apart := chat(t, "tenant-a", new(transport.MemoryStore), new(transport.MemoryStore))
	found, err := cache.Explain(anthropic.Model(model), apart[0], apart[1])
	must(t, err)
	if found == nil {
		t.Error("transports that share no store keep the cache too, so this test shows nothing")
	}
}

func TestConversationsStayApart(t *testing.T) {
	store := postgres.Store{DB: newDatabase(t)()}
	chat(t, "tenant-a", store)
	for _, body := range chat(t, "tenant-b", store) { // with the same questions and replies
		if bytes.Contains(body, []byte("tenant-a")) {
			t.Errorf("a request has the other conversation's system prompt:\n%s", body)
		}
	}
	for conversation, want := range map[string]int{"tenant-a": turns, "tenant-b": turns, "tenant-%": 0} {
		records, err := store.Load(t.Context(), conversation)
		must(t, err)
		if len(records) != want {
			t.Errorf("%s has %d records, want %d", conversation, len(records), want)
		}
	}
}
