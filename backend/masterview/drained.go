package masterview

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"saltlink/backend/internal/files"
	"saltlink/backend/link"
	"saltlink/backend/store"
)

// Drained is where a drain has sent a minion.
type Drained struct {
	// From and To are entries of the minion's own list.
	From string `json:"from"`
	To   string `json:"to"`
	// At is when the drain began.
	At time.Time `json:"at"`
}

const (
	drainsFolder = "drains"
	// drainLife bounds how long a minion that this master cannot see is taken to be well.
	drainLife = 7 * 24 * time.Hour
)

func (m *Master) drainsFile() string {
	dir := m.stateDir
	if dir == "" {
		dir = store.DefaultDir()
	}
	// One master has one file, by whichever link its config is reached.
	config, _ := filepath.EvalSymlinks(m.config.Dir)
	sum := sha256.Sum256([]byte(cmp.Or(config, m.config.Dir)))
	return filepath.Join(dir, drainsFolder, fmt.Sprintf("%.8x.json", sum))
}

// Drained gives the minions that were drained from this master, and have not been brought back.
func (m *Master) Drained() map[string]Drained {
	drained := map[string]Drained{}
	if data, err := os.ReadFile(m.drainsFile()); err == nil && json.Unmarshal(data, &drained) != nil || drained == nil {
		return map[string]Drained{} // They then show as absent.
	}
	return drained
}

// NoteDrain keeps where the minions went that a drain has moved.
func (m *Master) NoteDrain(results []link.Result, began time.Time) error {
	return m.changeDrained(results, func(all map[string]Drained, r link.Result) {
		all[r.ID] = Drained{From: r.From, To: r.To, At: began}
	})
}

// NoteUndrain forgets those that have come back.
func (m *Master) NoteUndrain(results []link.Result) error {
	return m.changeDrained(results, func(all map[string]Drained, r link.Result) { delete(all, r.ID) })
}

func (m *Master) changeDrained(results []link.Result, change func(map[string]Drained, link.Result)) error {
	before := m.Drained()
	all := maps.Clone(before)
	for _, result := range results {
		if result.Outcome == link.Succeeded {
			change(all, result)
		}
	}
	if maps.Equal(all, before) {
		return nil
	}
	if _, err := files.Private(m.stateDir, drainsFolder); err != nil {
		return err
	}
	return files.Replace(m.drainsFile(), func(file *os.File) error { return json.NewEncoder(file).Encode(all) })
}
