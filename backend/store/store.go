// Package store keeps the rows of minions' timelines in SQLite, for any number of processes at once.
// A store that is damaged, newer than the program or someone else's is left as it is.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"
)

// What is kept of each minion. Actions are counted apart, so that no flapping can push them out.
const (
	MaxAge     = 400 * 24 * time.Hour
	MaxEvents  = 20000
	MaxActions = 5000
)

// FileName is the store's name in the state directory.
const FileName = "history.db"

// Row is one entry. A row replaces an earlier one with its key.
type Row struct {
	Key    string
	At     time.Time
	Action bool
	Body   []byte
}

// Store is a store on disk. It holds nothing open between calls.
type Store struct {
	path    string
	checked atomic.Bool
}

// At returns the store in a directory; empty means DefaultDir. It touches nothing.
func At(dir string) *Store {
	dir = cmp.Or(dir, DefaultDir())
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Store{path: filepath.Join(dir, FileName)}
}

// Modified returns when the store was last written, and zero if there is none.
func (s *Store) Modified() (time.Time, error) {
	info, err := os.Lstat(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return time.Time{}, nil
	} else if err != nil {
		return time.Time{}, s.explain(err)
	}
	return info.ModTime(), nil
}

// Read passes on the bodies of a minion's rows that lie after since and were written after position,
// and returns the position for the next call. It writes and creates nothing.
func (s *Store) Read(
	ctx context.Context, minion string, since time.Time, position int64, use func(body []byte),
) (int64, error) {
	if modified, err := s.Modified(); modified.IsZero() {
		return 0, err
	}
	next := position
	err := s.transact(ctx, readOnly, func(tx *sql.Tx, empty bool) error {
		if empty {
			return nil
		}
		if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(position), 0) FROM entries`).Scan(&next); err != nil {
			return err
		}
		if next < position {
			position = 0
		}
		query := `SELECT body FROM entries NOT INDEXED WHERE minion = ? AND at >= ? AND position > ?`
		if position == 0 {
			query = `SELECT body FROM entries WHERE minion = ? AND action IN (0, 1) AND at >= ? AND +position > ?`
		}
		rows, err := tx.QueryContext(ctx, query, minion, since.UnixMilli(), position)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var body []byte
			if err := rows.Scan(&body); err != nil {
				return err
			}
			use(body)
		}
		return rows.Err()
	})
	if err != nil {
		return position, s.explain(err)
	}
	return next, nil
}

// Write saves all of the rows or none, durably, and drops what is past retention.
func (s *Store) Write(ctx context.Context, minion string, rows []Row) error {
	if err := s.create(); err != nil {
		return s.explain(err)
	}
	return s.explain(s.transact(ctx, readWrite, func(tx *sql.Tx, empty bool) error {
		if err := s.ready(ctx, tx, empty); err != nil {
			return err
		}
		insert, err := tx.PrepareContext(ctx,
			`INSERT OR REPLACE INTO entries (minion, key, at, action, body) VALUES (?, ?, ?, ?, ?)`)
		if err != nil {
			return err
		}
		defer insert.Close()
		for _, row := range rows {
			_, err := insert.ExecContext(ctx, minion, row.Key, row.At.UnixMilli(), row.Action, string(row.Body))
			if err != nil {
				return err
			}
		}
		return prune(ctx, tx, minion)
	}))
}

// Mend undoes a write that was cut short, and changes nothing else.
func (s *Store) Mend(ctx context.Context) error {
	return s.explain(s.transact(ctx, readWrite, func(*sql.Tx, bool) error { return nil }))
}

func prune(ctx context.Context, tx *sql.Tx, minion string) error {
	// Age is also counted back from the hundredth newest row, so that a clock that jumps ahead cannot empty the store.
	_, err := tx.ExecContext(ctx, `DELETE FROM entries WHERE minion = ?1 AND action IN (0, 1) AND at < min(?2,
		(SELECT at FROM entries WHERE minion = ?1 AND action = 0 ORDER BY at DESC LIMIT 1 OFFSET 99)) - ?3`,
		minion, time.Now().UnixMilli(), MaxAge.Milliseconds())
	for action, limit := range []int{MaxEvents, MaxActions} {
		if err == nil {
			_, err = tx.ExecContext(ctx, `DELETE FROM entries WHERE position IN
				(SELECT position FROM entries WHERE minion = ? AND action = ? ORDER BY at DESC LIMIT -1 OFFSET ?)`,
				minion, action, limit)
		}
	}
	return err
}

// create makes the file itself, since SQLite would make it readable by all.
func (s *Store) create() error {
	if err := Prepare(filepath.Dir(s.path)); err != nil {
		return err
	}
	info, err := os.Lstat(s.path)
	if err == nil {
		if info.Mode().Perm()&0o200 == 0 {
			return errReadOnly
		}
		return nil
	}
	file, err := os.OpenFile(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// checkFile refuses a store that another user could have put there.
func (s *Store) checkFile() error {
	info, err := os.Lstat(s.path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", FileName)
	}
	if journal, err := os.Lstat(s.path + "-journal"); err == nil && !journal.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", journal.Name())
	}
	return cmp.Or(checkWay(s.path, maxLinks), checkDir(filepath.Dir(s.path)), checkOwner(s.path))
}
