// Package postgres keeps a transport's conversations in PostgreSQL, so that any
// process of a host can serve any conversation. Copy it into your host.
//
//	_, err := db.ExecContext(ctx, postgres.Schema)
//	client := &http.Client{Transport: &transport.Transport{Store: postgres.Store{DB: db}}}
//
// Any driver for database/sql will do. The tests use github.com/lib/pq, and also
// show that a history.Message comes back whole from a jsonb column.
package postgres

import (
	"context"
	"database/sql"

	"github.com/stet/stet/prompt/transport"
)

// Schema creates the table of a [Store]. Its records hold replies, lines of the system
// prompt and what modules said, so guard it as you do your transcripts.
const Schema = `CREATE TABLE IF NOT EXISTS stet_records (
	conversation text   NOT NULL,
	position     bigint GENERATED ALWAYS AS IDENTITY,
	record       jsonb  NOT NULL,
	PRIMARY KEY (conversation, position)
)`

// A Store is a [transport.Store]. Rows are only ever added, so it takes no locks.
// To forget a conversation, delete all of its rows.
type Store struct {
	// DB is a database that has the table of [Schema].
	DB *sql.DB
}

var _ transport.Store = Store{}

// Append implements [transport.Store].
func (s Store) Append(ctx context.Context, conversation, record string) error {
	_, err := s.DB.ExecContext(ctx, `INSERT INTO stet_records (conversation, record) VALUES ($1, $2)`, conversation, record)
	return err
}

// Load implements [transport.Store].
func (s Store) Load(ctx context.Context, conversation string) ([]string, error) {
	rows, err := s.DB.QueryContext(ctx, `SELECT record FROM stet_records WHERE conversation = $1 ORDER BY position`, conversation)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var records []string
	for rows.Next() {
		var record string
		if err := rows.Scan(&record); err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, rows.Err()
}
