package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"

	_ "github.com/mattn/go-sqlite3"

	"github.com/stet/stet/prompt/history"
)

type store struct{ *sql.DB }

func open(ctx context.Context, file string) (store, error) {
	db, err := sql.Open("sqlite3", file)
	if err != nil {
		return store{}, err
	}
	if _, err := db.ExecContext(ctx, `CREATE TABLE IF NOT EXISTS messages (position INTEGER PRIMARY KEY, message TEXT NOT NULL)`); err != nil {
		return store{}, errors.Join(fmt.Errorf("opening %s: %w", file, err), db.Close())
	}
	return store{db}, nil
}

// save fails if the position is taken, so two processes cannot interleave their turns.
func (s store) save(ctx context.Context, position int, m history.Message) error {
	data, err := json.Marshal(m)
	if err == nil {
		_, err = s.ExecContext(ctx, `INSERT INTO messages VALUES (?, ?)`, position, string(data))
	}
	if err != nil {
		return fmt.Errorf("saving message %d: %w", position, err)
	}
	return nil
}

func (s store) load(ctx context.Context) ([]history.Message, error) {
	rows, err := s.QueryContext(ctx, `SELECT message FROM messages ORDER BY position`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var msgs []history.Message
	for rows.Next() {
		var data []byte
		if err := rows.Scan(&data); err != nil {
			return nil, err
		}
		var m history.Message
		if err := json.Unmarshal(data, &m); err != nil {
			return nil, fmt.Errorf("reading message %d: %w", len(msgs), err)
		}
		msgs = append(msgs, m)
	}
	return msgs, rows.Err()
}
