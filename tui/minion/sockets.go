package minion

import (
	"cmp"
	"fmt"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

var socketColumns = []draw.Column{
	{Title: "LOCAL END", Shrink: 18, Name: true},
	{Title: "REMOTE END", Shrink: 18, Name: true},
	{Title: "STATE", Drop: 1},
	{Title: "OWNER", Shrink: 8},
	{Title: "RECEIVES JOBS"},
	{Title: "RTT", Least: 6, Drop: 2},
	{Title: "SEND/RECV", Drop: 3},
	{Title: "RETRANS", Drop: 5},
	{Title: "LAST DATA", Drop: 4},
}

// socketsView lists the connections that bear on the link, each with the reason why it counts or does not.
type socketsView struct{ cursor widget.Cursor }

func (v *socketsView) press(pressed tea.KeyMsg, s scene) bool {
	return v.cursor.Move(pressed, len(s.Snapshot.Sockets))
}

func (v *socketsView) lines(s scene, area draw.Size) []draw.Line {
	sockets := s.Snapshot.Sockets
	if len(sockets) == 0 {
		why := "No connection to a master is open."
		if s.Snapshot.AttachedTo == nil {
			why = "No socket of the daemon can be seen. " + s.Snapshot.Summary
		}
		return append([]draw.Line{heading("Sockets", s.staleness(), area.Width)}, remark(why, area.Width)...)
	}
	const frame, footRows, rowsEach = 2, 5, 2
	budget := draw.Budget(area.Height - frame - 2*rowsEach)
	foot := budget.TakeAll(footRows)
	from, to := v.cursor.Window(len(sockets), (area.Height-frame-foot)/rowsEach)
	table := draw.Table{Columns: socketColumns}
	for _, socket := range sockets[from:to] {
		table.Rows = append(table.Rows, s.faded(socketCells(socket)))
	}
	rows := table.Lines(area.Width-1, v.cursor.Index-from)
	lines := []draw.Line{
		heading("Sockets", draw.Spaced(2, s.staleness(), v.cursor.Place(len(sockets))), area.Width), rows[0],
	}
	for i, socket := range sockets[from:to] {
		lines = append(lines, rows[i+1], draw.Join(draw.Space(draw.Gutter+2), draw.Muted(socket.Why)))
	}
	selected := sockets[v.cursor.Index]
	details := draw.Indent(draw.Gutter, socketFields(selected, area.Width-draw.Gutter-1))
	return slices.Concat(draw.Fill(lines, area.Height-foot), []draw.Line{heading("Selected", nil, area.Width)},
		draw.Clip(details, footRows-1))
}

func socketCells(socket link.Socket) []draw.Line {
	counts := draw.Muted("no")
	if socket.Counts {
		counts = draw.Text(themes.Good, "yes")
	}
	cells := []draw.Line{
		draw.Plain(socket.Local.String()), draw.Plain(socket.Remote.String()), draw.Plain(socket.State),
		draw.Plain(cmp.Or(socket.Owner, "?")), counts,
	}
	health := socket.Health
	if health == nil {
		return append(cells, slices.Repeat([]draw.Line{draw.Muted("?")}, len(socketColumns)-len(cells))...)
	}
	return append(cells, draw.Plain(health.RTT.String()),
		alarming(health.SendQueue+health.ReceiveQueue, fmt.Sprintf("%d/%d", health.SendQueue, health.ReceiveQueue)),
		alarming(health.Retransmits, fmt.Sprint(health.Retransmits)), draw.Plain(words.Age(health.LastData.Duration())))
}

func alarming(count uint32, text string) draw.Line {
	if count > 0 {
		return draw.Warning(text)
	}
	return draw.Plain(text)
}

func socketFields(socket link.Socket, width int) []draw.Line {
	owner, role, queues, health := cmp.Or(socket.Owner, "unknown"), "", "", "not told on this platform"
	if socket.PID != 0 {
		owner += fmt.Sprintf(", pid %d", socket.PID)
	}
	if socket.Role != "" {
		role = socket.Role + " port"
	}
	if h := socket.Health; h != nil {
		health = draw.Dotted("rtt "+h.RTT.String(), "last data "+words.Age(h.LastData.Duration())+" ago",
			link.Count(int(h.Retransmits), "retransmit", "retransmits"))
		queues = fmt.Sprintf("%d B to send, %d B to read", h.SendQueue, h.ReceiveQueue)
	}
	return draw.Fields(width, fields{
		{"Master", draw.Dotted(socket.Master, role)}, {"Socket", draw.Dotted(socket.State, "owned by "+owner)},
		{"Health", health}, {"Queues", queues},
	}...)
}

func (v *socketsView) page(s scene) *widget.Page {
	if v.cursor.Index >= len(s.Snapshot.Sockets) {
		return nil
	}
	socket, why := s.Snapshot.Sockets[v.cursor.Index], "Why not"
	if socket.Counts {
		why = "Why"
	}
	ends := fields{{"Local", socket.Local.String()}, {"Remote", socket.Remote.String()}}
	return &widget.Page{Title: "Socket", Body: func(width int) []draw.Line {
		return slices.Concat(draw.Fields(width, ends...), socketFields(socket, width),
			draw.Section(why, draw.Wrap(themes.Text, socket.Why, width)))
	}}
}
