package draw

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
)

// Tone returns the role of a status, a severity, an outcome or a master's state.
func Tone[T link.Status | link.Severity | link.Outcome | link.MasterState](state T) themes.Role {
	switch string(state) {
	case string(link.StatusOK), string(link.Succeeded), string(link.Attached):
		return themes.Good
	case string(link.Warning), string(link.Refused), string(link.Elsewhere), string(link.Silent):
		return themes.Warning
	case string(link.Critical), string(link.Failed), string(link.DeadLink):
		return themes.Critical
	case string(link.StatusUnknown):
		return themes.Unknown
	case string(link.Info), string(link.Probing):
		return themes.Muted
	default:
		return themes.Text
	}
}

// State writes a state as its word, in its tone.
func State[T link.Status | link.Severity | link.Outcome | link.MasterState](state T) Line {
	return Text(Tone(state), words.State(state))
}

// Badge writes a state in capitals on its tone.
func Badge[T link.Status | link.Severity | link.Outcome](state T) Line {
	return Text(Tone(state).Badge(), " "+words.Capitals(state)+" ")
}

// Cell writes a cell in its tone.
func Cell(cell words.Cell) Line {
	return Text([...]themes.Role{
		words.Plain: themes.Text, words.Muted: themes.Muted, words.Good: themes.Good,
		words.Warning: themes.Warning, words.Critical: themes.Critical,
	}[cell.Tone], cell.Text)
}

// Dotted joins the parts that are not empty with the separator.
func Dotted(parts ...string) string {
	return strings.Join(words.Present(parts...), " "+themes.Separator+" ")
}

// Age writes how long ago something was.
//
// Deprecated: Use [words.Age].
func Age(age time.Duration) string { return words.Age(age) }

// Moment writes a time in the zone of now.
//
// Deprecated: Use [words.Moment].
func Moment(at, now time.Time) string { return words.Moment(at, now) }

// Names maps the names of masters to shorter ones.
type Names map[string]string

// Shorten drops the domain from each name, unless two would then look the same.
func Shorten(names []string) Names {
	short, owners := Names{}, map[string]string{}
	for _, name := range names {
		label := firstLabel(name)
		if owner, taken := owners[label]; taken && owner != name {
			return nil
		}
		short[name], owners[label] = label, name
	}
	return short
}

func firstLabel(name string) string {
	host, port, hasPort := strings.Cut(name, ":")
	if _, err := netip.ParseAddr(host); err == nil || strings.Contains(port, ":") {
		return name
	}
	label, _, _ := strings.Cut(host, ".")
	if hasPort {
		return label + ":" + port
	}
	return label
}

// Of returns the short form of a name, or the name.
func (n Names) Of(name string) string { return cmp.Or(n[name], name) }

// barLimits are the upper ends of a sparkline's steps. The scale is fixed,
// so that masters compare and jitter lies flat.
var barLimits = []time.Duration{
	2 * time.Millisecond, 5 * time.Millisecond, 15 * time.Millisecond, 40 * time.Millisecond,
	100 * time.Millisecond, 250 * time.Millisecond, 600 * time.Millisecond,
}

// Sparkline draws the latest pings that fit, with a cross for each that was not answered.
func Sparkline(pings []link.Millis, width int) Line {
	var line Line
	bars := []rune(themes.Bars)
	for _, ping := range pings[max(len(pings)-width, 0):] {
		if step, _ := slices.BinarySearch(barLimits, ping.Duration()); ping == 0 {
			line = append(line, Repeat(themes.Critical, themes.Missed, 1)...)
		} else {
			line = append(line, Repeat(themes.Accent, string(bars[step]), 1)...)
		}
	}
	return line
}
