package widget

import (
	"time"

	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
)

// silence is how long a watch may say nothing before its data stops counting as live.
const silence = 15 * time.Second

// Freshness gives the age of data that came at a moment, which is zero before the first.
func Freshness(received, now time.Time) draw.Line {
	switch age := now.Sub(received); {
	case received.IsZero():
		return draw.Muted("looking")
	case age > silence:
		return draw.Warning("no news for " + words.Age(age))
	default:
		return draw.Join(draw.Text(themes.Good, themes.Live), draw.Muted(" live "+words.Age(age)))
	}
}
