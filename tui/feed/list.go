package feed

import (
	"context"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
)

// Listed is the message with the minions of the hosts that have just answered, before their first snapshots.
type Listed []*Entry

// Reaching returns the entry that stands for a host until its minions are listed.
func Reaching(index int, host link.Host) *Entry {
	return &Entry{Key: Key{Host: index}, Snapshot: link.Snapshot{Host: host.Name(), Status: link.StatusUnknown}}
}

// List asks every host for its minions. The answers come through NextListed.
func (f *Feed) List(ctx context.Context, hosts []link.Host) tea.Cmd {
	f.listed = make(chan Listed, len(hosts))
	cmds := []tea.Cmd{f.NextListed(ctx)}
	for index, host := range hosts {
		cmds = append(cmds, func() tea.Msg {
			var listed Listed
			for i, minion := range host.Minions(ctx) {
				entry := Reaching(index, host)
				entry.Key.Minion, entry.Minion = i, minion
				listed = append(listed, entry)
			}
			f.listed <- listed
			return nil
		})
	}
	return tea.Batch(cmds...)
}

// NextListed waits for a host's answer and takes all that have come, so that a large fleet costs few frames.
func (f *Feed) NextListed(ctx context.Context) tea.Cmd {
	return func() tea.Msg {
		select {
		case <-ctx.Done():
			return nil
		case listed := <-f.listed:
			for range len(f.listed) {
				listed = append(listed, <-f.listed...)
			}
			return listed
		}
	}
}
