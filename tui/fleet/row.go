package fleet

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/maruel/natural"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
)

// row is one minion, with what sorting and filtering need worked out once for each update.
type row struct {
	*feed.Entry
	name, master string
	ping         link.Millis
	rank         int
	// text is what a filter searches, in lower case.
	text string
}

func newRow(entry *feed.Entry) *row {
	snapshot := entry.Snapshot
	r := &row{
		Entry: entry, name: entry.Name(), master: strings.Join(snapshot.AttachedTo, " "), rank: snapshot.Status.Rank(),
	}
	words := []string{r.name, snapshot.Host, string(snapshot.Status), r.master, snapshot.SaltVersion}
	for _, finding := range snapshot.Findings {
		if finding.Severity != link.Info {
			words = append(words, string(finding.Code))
		}
	}
	for _, name := range snapshot.AttachedTo {
		master, _ := snapshot.Master(name)
		r.ping = max(r.ping, master.Ping)
	}
	if entry.Waiting() {
		r.rank = -1
	}
	r.text = strings.ToLower(strings.Join(words, " "))
	return r
}

func (r *row) faulty() bool { return !r.Waiting() && r.Snapshot.Status != link.StatusOK }

type order struct {
	name    string
	compare func(a, b *row) int
}

var orders = []order{
	{"worst first", func(a, b *row) int { return b.rank - a.rank }},
	{"by name", func(*row, *row) int { return 0 }},
	{"by master", func(a, b *row) int { return strings.Compare(a.master, b.master) }},
	{"slowest first", func(a, b *row) int { return cmp.Compare(b.ping, a.ping) }},
	{"most switches first", func(a, b *row) int { return b.Snapshot.Switches - a.Snapshot.Switches }},
	{"by version", func(a, b *row) int { return natural.Compare(a.Snapshot.SaltVersion, b.Snapshot.SaltVersion) }},
}

// total breaks every tie, so that rows do not trade places between updates.
func (o order) total(a, b *row) int {
	if by := o.compare(a, b); by != 0 {
		return by
	}
	return cmp.Or(natural.Compare(a.name, b.name), a.Key.Host-b.Key.Host, a.Key.Minion-b.Key.Minion)
}

var columns = []draw.Column{
	{Title: "    MINION", Shrink: 16, Name: true},
	{Title: "HOST", Shrink: 12, Drop: 4, Name: true},
	{Title: "STATUS", Least: 8},
	{Title: "MASTER", Shrink: 12, Name: true},
	{Title: "PING", Least: 6, Drop: 1},
	{Title: "SWITCHES/HOUR", Drop: 2},
	{Title: "SALT", Least: 7, Drop: 3},
	{Title: "FINDING", Least: 18, Shrink: 18},
}

const hostColumn = 1

func (r *row) cells(ticked bool, names draw.Names, sentences bool) []draw.Line {
	box, snapshot := draw.Muted("[ ] "), r.Snapshot
	if ticked {
		box = draw.Accent("[x] ")
	}
	name, host := draw.Join(box, draw.Plain(r.name)), draw.Muted(snapshot.Host)
	if r.Waiting() {
		return []draw.Line{name, host, draw.Muted("waiting"), nil, nil, nil, nil, nil}
	}
	ping, switches := draw.Plain(r.ping.String()), draw.Muted("0")
	if r.Stale {
		ping = draw.Muted("stale")
	}
	if snapshot.Switches > 0 {
		switches = draw.Warning(strconv.Itoa(snapshot.Switches))
	}
	return []draw.Line{
		name, host, draw.State(snapshot.Status), r.masters(names), ping, switches, draw.Muted(snapshot.SaltVersion),
		r.finding(sentences),
	}
}

func (r *row) masters(names draw.Names) draw.Line {
	attached := r.Snapshot.AttachedTo
	switch {
	case attached == nil:
		return draw.Muted("?")
	case len(attached) == 0:
		return draw.Text(themes.Critical, "none")
	case len(attached) == 1:
		return draw.Plain(names.Of(attached[0]))
	default:
		return draw.Plain(names.Of(attached[0]) + " +" + strconv.Itoa(len(attached)-1))
	}
}

func (r *row) finding(sentence bool) draw.Line {
	switch {
	case !r.faulty():
		return nil
	case sentence || len(r.Snapshot.Findings) == 0:
		return draw.Plain(r.Snapshot.Summary)
	default:
		return draw.Plain(string(r.Snapshot.Findings[0].Code))
	}
}
