package store

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	minion = "/etc/salt"
	// roleVariable makes the test binary a process that uses the store in the directory that its argument names.
	roleVariable = "SALTLINK_TEST_STORE_ROLE"
	rounds       = 20
)

func TestMain(m *testing.M) {
	switch role := os.Getenv(roleVariable); role {
	case "":
		os.Exit(m.Run())
	case "stall":
		stallInAWrite(At(os.Args[1]))
	default:
		s := At(os.Args[1])
		for i := range rounds {
			must(0, s.Write(context.Background(), minion, rowsAt(time.Now(), fmt.Sprint(role, i), 5)))
			if count := len(must(bodies(s))); count%5 != 0 {
				panic(fmt.Sprint("half a write was read: ", count))
			}
		}
	}
}

// stallInAWrite writes more than SQLite's cache holds, so that the file itself has changed, and waits to be killed.
func stallInAWrite(s *Store) {
	must(0, s.transact(context.Background(), readWrite+"&_pragma=cache_size(1)", func(tx *sql.Tx, _ bool) error {
		must(tx.Exec(`UPDATE entries SET body = hex(zeroblob(50000))`))
		fmt.Println("stalled")
		time.Sleep(time.Minute)
		return errors.New("nobody killed this process")
	}))
}

func child(role, dir string) *exec.Cmd {
	cmd := exec.Command(must(os.Executable()), dir)
	cmd.Env, cmd.Stderr = append(os.Environ(), roleVariable+"="+role), os.Stderr
	return cmd
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func rowsAt(at time.Time, name string, count int) []Row {
	rows := make([]Row, count)
	for i := range rows {
		rows[i] = Row{
			Key: fmt.Sprint(name, "/", i), At: at.Add(time.Duration(i) * time.Millisecond), Body: []byte(name),
		}
	}
	return rows
}

func bodies(s *Store) (all []string, err error) {
	_, err = s.Read(context.Background(), minion, time.Time{}, 0, func(body []byte) { all = append(all, string(body)) })
	return all, err
}

// filled returns a store with ten rows, in a directory that it has made itself.
func filled(t *testing.T) *Store {
	s := At(filepath.Join(t.TempDir(), "state #1 100%"))
	must(0, s.Write(t.Context(), minion, rowsAt(time.Now(), "old", 10)))
	return s
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func wantCounts(t *testing.T, s *Store, wanted string) {
	t.Helper()
	counts := map[string]int{}
	for _, body := range must(bodies(s)) {
		counts[body]++
	}
	if got := fmt.Sprint(counts); got != "map["+wanted+"]" {
		t.Errorf("the store holds %s, want %s", got, wanted)
	}
}

func TestReadGivesOnlyWhatIsNew(t *testing.T) {
	s := filled(t)
	position := must(s.Read(t.Context(), minion, time.Time{}, 0, func([]byte) {}))
	must(0, s.Write(t.Context(), minion, []Row{{Key: "old/3", At: time.Now(), Body: []byte("replaced")}}))
	must(0, s.Write(t.Context(), "/etc/salt2", rowsAt(time.Now(), "another minion's", 1)))
	var news string
	must(s.Read(t.Context(), minion, time.Time{}, position, func(body []byte) { news += string(body) }))
	if news != "replaced" {
		t.Errorf("the news is %q", news)
	}
	wantCounts(t, s, "old:9 replaced:1")
}

func TestProcessesAtOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	writers := []*exec.Cmd{child("console", dir), child("command", dir), child("service", dir)}
	for _, writer := range writers {
		must(0, writer.Start())
	}
	for _, writer := range writers {
		if err := writer.Wait(); err != nil {
			t.Error(err)
		}
	}
	if got := len(must(bodies(At(dir)))); got != len(writers)*rounds*5 {
		t.Errorf("the store has %d rows", got)
	}
}

func TestKilledInAWrite(t *testing.T) {
	for name, next := range map[string]func(*Store) error{
		"mend":  func(s *Store) error { return s.Mend(t.Context()) },
		"write": func(s *Store) error { return s.Write(t.Context(), minion, nil) },
	} {
		s := filled(t)
		writer := child("stall", filepath.Dir(s.path))
		output := bufio.NewReader(must(writer.StdoutPipe()))
		must(0, writer.Start())
		must(output.ReadString('\n'))
		must(0, writer.Process.Kill())
		_ = writer.Wait()
		if _, err := bodies(s); !errors.Is(err, ErrCutShort) {
			t.Errorf("before the %s, a read gave %v", name, err)
		}
		must(0, next(s))
		wantCounts(t, s, "old:10")
	}
}

func TestUnusableStoreIsLeftAsItIs(t *testing.T) {
	run := func(statement string) func(string) {
		return func(path string) {
			db := must(sql.Open("sqlite", path))
			must(db.Exec(statement))
			must(0, db.Close())
		}
	}
	rewrite := func(change func([]byte) []byte) func(string) {
		return func(path string) { must(0, os.WriteFile(path, change(must(os.ReadFile(path))), 0o600)) }
	}
	for name, c := range map[string]struct {
		spoil  func(path string)
		wanted string
	}{
		"newer":       {run("PRAGMA user_version = 2"), "format 2, from a newer saltlink"},
		"foreign":     {run("PRAGMA application_id = 7"), "another program's"},
		"no database": {rewrite(func([]byte) []byte { return []byte(strings.Repeat("junk", 500)) }), "damaged"},
		"cut off":     {rewrite(func(data []byte) []byte { return data[:5000] }), "damaged"},
		"zeroed page": {rewrite(func(data []byte) []byte { clear(data[4096:8192]); return data }), "damaged"},
		"read-only":   {func(path string) { must(0, os.Chmod(path, 0o400)) }, "read-only"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filled(t).path
			c.spoil(path)
			before, s := must(os.ReadFile(path)), At(filepath.Dir(path))
			wantError(t, s.Write(t.Context(), minion, rowsAt(time.Now(), "new", 1)), c.wanted)
			if _, err := bodies(s); name == "read-only" {
				wantCounts(t, s, "old:10")
			} else {
				wantError(t, err, c.wanted)
			}
			if string(must(os.ReadFile(path))) != string(before) || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
				t.Error("the store was touched")
			}
		})
	}
}

func TestRetention(t *testing.T) {
	s, now := filled(t), time.Now()
	action := rowsAt(now.Add(-time.Hour), "action", 1)
	action[0].Action = true
	must(0, s.Write(t.Context(), minion, append(action, rowsAt(now.Add(-MaxAge-time.Hour), "expired", 5)...)))
	must(0, s.Write(t.Context(), minion, rowsAt(now, "flap", 100)))
	wantCounts(t, s, "action:1 flap:100 old:10")
	must(0, s.Write(t.Context(), minion, rowsAt(now.Add(time.Minute), "storm", MaxEvents)))
	wantCounts(t, s, fmt.Sprint("action:1 storm:", MaxEvents))
}

// Rows from two years ago are what a clock that has jumped two years ahead sees.
func TestClockAheadEmptiesNothing(t *testing.T) {
	s := filled(t)
	must(0, s.Write(t.Context(), minion, rowsAt(time.Now().AddDate(-2, 0, 0), "real", 500)))
	wantCounts(t, s, "old:10 real:500")
}
