package tui

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/tui/feed"
)

// answer measures a key and the frame after it.
func answer(b *testing.B, d *desk, keys string) {
	d.resize(250, 70)
	for b.Loop() {
		d.keys(keys)
	}
}

// BenchmarkHistoryKey times keys and the frame after each at 250x70, on a history of which nothing folds.
// It reports the median of the slowest key, and the memory that the history and its view hold.
func BenchmarkHistoryKey(b *testing.B) {
	for b.Loop() {
		for i, name := range []string{"100k", "1M"} {
			events, before := []int{100_000, 1_000_000}[i], heapMB()
			history := flaps(events/2, m1, m2, m3)
			for i := 0; i < len(history.Events); i += 7 {
				history.Events[i].Kind = link.EventFinding
			}
			d := watch(b, newStandIn(flapping(), history)).play("3")
			d.resize(250, 70)
			b.ReportMetric(heapMB()-before, name+"-MB")
			b.ReportMetric(slowestKey(d, "pgdown", "G", "-", "enter", "esc", "g", "+", "/", "m", "esc", "1", "3"),
				name+"-key-ms")
			d.cancel()
		}
	}
}

func heapMB() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

func slowestKey(d *desk, keys ...string) (slowest float64) {
	times := make([][]float64, len(keys))
	for range 9 {
		for i, key := range keys {
			began := time.Now()
			d.keys(key)
			times[i] = append(times[i], time.Since(began).Seconds()*1000)
		}
	}
	for _, each := range times {
		slices.Sort(each)
		slowest = max(slowest, each[len(each)/2])
	}
	return slowest
}

func BenchmarkFleet(b *testing.B) {
	for name, count := range map[string]int{"500 rows": 500, "5000 rows": 5000} {
		d, minions := fleetOf(b, count)
		b.Run(name+"/sort key", func(b *testing.B) { answer(b, d, "o") })
		batch := make(feed.Batch, count)
		for i, minion := range minions {
			batch[i] = (&feed.Entry{Key: feed.Key{Host: i}, Minion: minion}).With(minion.snapshot, noon)
		}
		b.Run(name+"/news of all", func(b *testing.B) {
			for b.Loop() {
				d.broadcast(batch)
				d.View()
			}
		})
	}
}

func BenchmarkLinkFrame(b *testing.B) { answer(b, watch(b, newStandIn(flapping(), eventful())), "j") }
