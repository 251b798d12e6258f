//go:build linux

package main

import (
	"fmt"
	"math"
)

// A row is one line of the table. judge takes its figures by their units.
type row struct {
	name, work string
	benchmark
	judge func(get func(unit string) float64) result
}

// A result is what was measured of saltlink and of its peer. The ratio is saltlink's time over the peer's, or 0 without
// one.
type result struct {
	ours, peer string
	ratio      float64
	targets    []target
}

type target struct {
	text string
	met  bool
}

func under(figure, limit float64, unit string) target {
	return target{fmt.Sprintf("under %g%s", limit, unit), figure < limit}
}

var checks = benchmark{"./e2e/bench", "BenchmarkCheck"}

var rows = []row{
	{"check", "`check` with three masters, and the path proven", checks, func(get func(string) float64) result {
		ours, peer, size := max(get("check-ms"), get("idle-ms")), get("salt-calls-ms"), get("check-MB")
		return result{ms(ours) + ", " + mb(size), "three `salt-call`s: " + ms(peer) + ", " + mb(get("salt-call-MB")) +
			" each", ours / peer,
			[]target{{"150 times faster", peer >= 150*ours}, under(size, 25, " MB")}}
	}},
	{"crowded", "The same among 50,000 sockets and 2,000 processes", checks, func(get func(string) float64) result {
		ours, peer := get("crowded-ms"), get("check-ms")
		return result{ms(ours) + ", " + mb(get("crowded-MB")), "a quiet host: " + ms(peer), ours / peer,
			[]target{{"at most twice as slow", ours <= 2*peer}}}
	}},
	{"sockets", "Reading the link's sockets among 50,000", checks, func(get func(string) float64) result {
		ours, peer := get("reader-ms"), get("ss-ms")
		return result{ms(ours), "`ss`: " + ms(peer), ours / peer, []target{{"no slower", ours <= peer}}}
	}},
	{"first-frame", "The console's first frame with data", benchmark{"./e2e/console", "BenchmarkFirstFrame"},
		func(get func(string) float64) result {
			answering, silent := get("answering-ms"), get("silent-ms")
			return result{ms(answering) + "; with silent masters " + ms(silent), "", 0,
				[]target{under(max(answering, silent), 100, " ms")}}
		}},
	{"console", "An open console at rest", benchmark{"./e2e/bench", "BenchmarkConsoleAtRest"}, atRest},
	{"terminal", "What it writes to the terminal", benchmark{"./e2e/console", "BenchmarkOutputAtRest"},
		func(get func(string) float64) result {
			small, large := get("80x24-B/s"), get("250x70-B/s")
			return result{fmt.Sprintf("%.0f B/s at 80x24; %.0f B/s at 250x70", small, large), "", 0,
				[]target{under(max(small, large)/1000, 1, " KB/s")}}
		}},
	{"serve", "`serve` at rest", benchmark{"./e2e/serve", "BenchmarkServeAtRest"}, atRest},
	{"failover", "A forced failover, tested and verified", benchmark{"./e2e/bench", "BenchmarkFailover"},
		func(get func(string) float64) result {
			ours, repeat, peer := get("failover-ms"), get("repeat-ms"), get("restart-ms")
			return result{ms(ours) + "; of seven with no rest " + ms(repeat), "edit and restart: " + ms(peer),
				ours / peer, []target{{"faster", ours < peer}, under(max(ours, repeat)/1000, 1.5, " s")}}
		}},
	{"history", "`history` over a 1 GB debug log, a switch an hour", benchmark{"./e2e/history", "BenchmarkHistory"},
		overLog},
	{"flapping", "The same with a switch every 30 s", benchmark{"./e2e/history", "BenchmarkHistoryFlapping"}, overLog},
	{"merge", "`history` over a day's logs of 2,000 minions, a switch an hour on each",
		benchmark{"./e2e/history", "BenchmarkMerge"},
		func(get func(string) float64) result {
			took := get("merge-ms")
			return result{ms(took) + ", " + mb(get("merge-MB")), "", 0, []target{{"within 2 s", took <= 2000}}}
		}},
	{"large-log", "`check` with a 1 GB log in place", benchmark{"./e2e/history", "BenchmarkCheckWithLargeLog"},
		func(get func(string) float64) result {
			ours, peer := get("large-ms"), get("small-ms")
			return result{ms(ours), "a small log: " + ms(peer), ours / peer,
				[]target{{"at most 20% slower", ours <= 1.2*peer}}}
		}},
	{"ssh", "`check` over an open ssh control connection", benchmark{"./e2e/remote", "BenchmarkCheckOverSSH"},
		func(get func(string) float64) result {
			ours, peer := get("check-ms"), get("ssh-ms")
			return result{ms(ours), "`ssh HOST true`: " + ms(peer), ours / peer,
				[]target{{"at most 100 ms more", ours <= peer+100}}}
		}},
	{"missing", "The list of missing minions, with one dead", benchmark{"./e2e/bench", "BenchmarkMissing"},
		func(get func(string) float64) result {
			ours, peer := get("view-ms"), get("manage-ms")
			return result{ms(ours), "`salt-run manage.down`: " + ms(peer), ours / peer,
				[]target{{"10 times faster", peer >= 10*ours}}}
		}},
	{"large-master", "The view of 10,000 keys and sockets", benchmark{"./e2e/bench", "BenchmarkLargeMaster"},
		func(get func(string) float64) result {
			ours, size := get("view-ms"), get("view-MB")
			return result{ms(ours) + ", " + mb(size), "", 0,
				[]target{under(ours/1000, 1, " s"), under(size, 100, " MB")}}
		}},
	{"triage", "`master triage` of 500 hosts", benchmark{"./e2e/remote", "BenchmarkTriage"},
		func(get func(string) float64) result {
			return result{ms(get("triage-ms")), "", 0, []target{under(get("triage-ms")/1000, 30, " s")}}
		}},
	{"drain", "A drain of 3,000 minions, extrapolated", benchmark{"./e2e/bench", "BenchmarkDrain"},
		func(get func(string) float64) result {
			const minions, batches, pauseMillis = 3000, 16, 2000
			one, each := get("one-ms"), get("each-ms")
			minutes := func(cores float64) float64 { return (batches*(one+pauseMillis) + minions*each/cores) / 60_000 }
			return result{fmt.Sprintf("%.1f min on two cores, %.1f min on one: %s a batch, %s a minion",
				minutes(2), minutes(1), ms(one), ms(each)), "", 0, []target{under(minutes(2), 10, " min")}}
		}},
	{"fleet", "A key in the fleet view with 5,000 rows", benchmark{"./tui/fleet", "BenchmarkFleetKey"},
		func(get func(string) float64) result {
			return tenfold(get("key-ms-5000"), get("MB-5000"), get("key-ms-500"), get("MB-500"))
		}},
	{"events", "A key in a history of a million events", benchmark{"./tui", "BenchmarkHistoryKey"},
		func(get func(string) float64) result {
			return tenfold(get("1M-key-ms"), get("1M-MB"), get("100k-key-ms"), get("100k-MB"))
		}},
}

func atRest(get func(string) float64) result {
	share, size := get("%core"), get("MB")
	return result{fmt.Sprintf("%.2f%% of a core, %s", share, mb(size)), "", 0,
		[]target{under(share, 1, "%"), under(size, 40, " MB")}}
}

func overLog(get func(string) float64) result {
	ours, peer, size := get("history-ms"), get("grep-ms"), get("history-MB")
	return result{ms(ours) + ", " + mb(size), "`grep -cF`: " + ms(peer), ours / peer,
		[]target{{"at most 3 times slower", ours <= 3*peer}, under(size, 50, " MB")}}
}

func tenfold(key, size, smallKey, smallSize float64) result {
	return result{ms(key) + ", " + mb(size), "a tenth: " + ms(smallKey) + ", " + mb(smallSize), key / smallKey,
		[]target{under(key, 50, " ms"), {"at most 10 times the memory", math.Round(size/smallSize) <= 10}}}
}

func names(all []row) (list []string) {
	for _, r := range all {
		list = append(list, r.name)
	}
	return list
}
