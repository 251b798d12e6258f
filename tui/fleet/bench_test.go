package fleet

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
)

// BenchmarkFleetKey gives the slowest key, from its press to a painted frame,
// when it has to wait behind news of every minion. The memory is that of the view and the snapshots that it holds.
func BenchmarkFleetKey(b *testing.B) {
	for b.Loop() {
		for _, rows := range []int{500, 5000} {
			slowest, held := measure(b, rows)
			b.ReportMetric(slowest.Seconds()*1000, fmt.Sprint("key-ms-", rows))
			b.ReportMetric(float64(held)/1e6, fmt.Sprint("MB-", rows))
		}
	}
}

func measure(b *testing.B, rows int) (slowest time.Duration, held uint64) {
	palette, err := themes.Load("")
	if err != nil {
		b.Fatal(err)
	}
	theme, random, before := themes.Cycle(palette, themes.Terminal{})[0], rand.New(rand.NewPCG(1, 2)), heap()
	d := sit(b, rows)
	unwell := func(i int, id string) link.Snapshot {
		s := healthy(id)
		if i%7 == 0 {
			s = faulty(id, link.StatusCritical, link.Finding{Code: link.CodeFlapping})
		}
		s.Masters[0].Ping, s.Masters[2].Answers, s.Switches = link.Millis(random.IntN(1e7)), link.No, random.IntN(9)
		return s
	}
	for _, key := range []string{"j", "G", "a", "o", "!", "/", "w"} {
		var times []time.Duration
		for range 2 * len(orders) {
			news, start := d.news(unwell), time.Now()
			d.deliver(news)
			draw.Paint(d.lines(), &theme, window)
			draw.Paint(d.keys(key).lines(), &theme, window)
			times = append(times, time.Since(start))
			d.keys(map[string]string{"/": "esc", "w": "esc /"}[key])
		}
		slices.Sort(times)
		slowest = max(slowest, times[len(times)/2])
	}
	defer runtime.KeepAlive(d)
	return slowest, heap() - before
}

func heap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
