package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	// version is the store's format. A release reads every version up to its own.
	version = 1
	// application tells the store from other SQLite files. It spells "slnk".
	application = 0x736c6e6b
)

const schema = `
CREATE TABLE entries (
	position INTEGER PRIMARY KEY AUTOINCREMENT,
	minion   TEXT    NOT NULL,
	key      TEXT    NOT NULL,
	at       INTEGER NOT NULL, -- milliseconds since 1970
	action   INTEGER NOT NULL,
	body     TEXT    NOT NULL, -- JSON
	UNIQUE (minion, key)
);
CREATE INDEX entries_by_time ON entries (minion, action, at);`

// The store uses a rollback journal and not WAL, whose readers create files.
const (
	readOnly  = "mode=ro&_pragma=busy_timeout(1000)&_pragma=trusted_schema(0)"
	readWrite = "mode=rw&_pragma=busy_timeout(5000)&_pragma=trusted_schema(0)" +
		"&_pragma=temp_store(memory)&_txlock=immediate"
)

// ErrCutShort means that a writer was killed, and that nothing can be read until Mend or Write has undone its part.
var ErrCutShort = errors.New("a write to it was cut short, which saltlink history puts right")

var (
	errReadOnly = errors.New("it is read-only")
	errDamaged  = errors.New("it is damaged; move it away to begin a new one")
	errForeign  = errors.New("it is another program's database")
)

// transact runs work in a transaction on a store of a known version, or on an empty file.
func (s *Store) transact(ctx context.Context, mode string, work func(tx *sql.Tx, empty bool) error) error {
	if err := s.checkFile(); err != nil {
		return err
	}
	path := url.URL{Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.path), "/")}
	db, err := sql.Open("sqlite", "file://"+path.EscapedPath()+"?"+mode)
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	empty, err := checkVersion(ctx, tx)
	if err != nil {
		return err
	}
	if err := work(tx, empty); err != nil {
		return err
	}
	return tx.Commit()
}

func checkVersion(ctx context.Context, tx *sql.Tx) (empty bool, err error) {
	var owner, found, tables int
	err = tx.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&owner, &found, &tables)
	switch {
	case err != nil:
		return false, err
	case found > version:
		return false, fmt.Errorf("it has format %d, from a newer saltlink; this one reads up to %d", found, version)
	case owner == 0 && tables == 0:
		return true, nil
	case owner != application:
		return false, errForeign
	default:
		return false, nil
	}
}

// ready sets an empty store up, and checks another before this process first writes to it.
func (s *Store) ready(ctx context.Context, tx *sql.Tx, empty bool) error {
	if empty {
		_, err := tx.ExecContext(ctx,
			fmt.Sprintf("%s PRAGMA application_id = %d; PRAGMA user_version = %d;", schema, application, version))
		return err
	}
	if s.checked.Load() {
		return nil
	}
	var verdict string
	if err := tx.QueryRowContext(ctx, `PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
		return err
	}
	if verdict != "ok" {
		return errDamaged
	}
	s.checked.Store(true)
	_ = os.Chmod(s.path, 0o600) // A copy from a backup may be open to all. Not every file system has modes.
	return nil
}

func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code()
	}
	switch primary := code & 0xff; {
	case code == sqlite3.SQLITE_READONLY_ROLLBACK:
		err = ErrCutShort
	case primary == sqlite3.SQLITE_FULL, errors.Is(err, syscall.ENOSPC):
		err = errors.New("its disk is full")
	case primary == sqlite3.SQLITE_READONLY, errors.Is(err, syscall.EROFS):
		err = errReadOnly
	case primary == sqlite3.SQLITE_CORRUPT, primary == sqlite3.SQLITE_NOTADB:
		s.checked.Store(false)
		err = errDamaged
	case primary == sqlite3.SQLITE_BUSY:
		err = errors.New("another process keeps it locked")
	}
	return fmt.Errorf("the history store %s cannot be used: %w", s.path, err)
}
