package tui

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
)

const (
	m1, m2, m3 = "m1.example.com", "m2.example.com", "m3.example.com"
	millis     = link.Millis(time.Millisecond)
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.FixedZone("", 3600))

func pings(each ...link.Millis) (all []link.Millis) {
	for _, ping := range slices.Repeat(each, 8) {
		all = append(all, ping*millis)
	}
	return all
}

func healthy() link.Snapshot {
	up := link.AliveCheck{RemoteEnd: link.Yes, LocalEnd: link.No, Salt: link.Yes}
	none := link.AliveCheck{RemoteEnd: link.No, LocalEnd: link.No, Salt: link.No}
	return link.Snapshot{
		Host: link.LocalHost, ID: "web01", SaltVersion: "3006.9", Transport: "zeromq", Mode: link.ModeFailover,
		OS: "linux", At: noon,
		Status: link.StatusOK, Summary: "Connected to " + m1 + ", which answers.", AttachedTo: []string{m1},
		ConfigDir: "/etc/salt", Path: provenPath(m1),
		Daemon: &link.Daemon{PID: 4120, Started: noon.Add(-50 * time.Hour), Answers: link.Yes, Reply: 6 * millis},
		Check:  link.CheckRemoteEnd, AliveInterval: 30000 * millis,
		Masters: []link.Master{
			{
				Name: m1, Address: "192.0.2.11", State: link.Attached, Answers: link.Yes, AliveCheck: up,
				Ping: 2 * millis, Pings: pings(1, 1, 3, 1, 2), PublishPort: 4505,
			},
			{
				Name: m2, Address: "192.0.2.12", State: link.Standby, Answers: link.Yes, AliveCheck: none,
				Ping: 12 * millis, Pings: pings(9, 30, 120, 14, 12),
			},
			{
				Name: m3, Address: "192.0.2.13", State: link.Standby, Answers: link.Yes, AliveCheck: none,
				Ping: 3 * millis, Pings: pings(3, 4, 3, 3, 3),
			},
		},
		Findings: []link.Finding{
			{
				Code: link.CodeKeepaliveDefault, Severity: link.Info,
				Summary: "Salt needs over 5 min to detect a dropped connection.",
			},
		},
		Sockets: []link.Socket{
			socket("192.0.2.50:51234", "192.0.2.11:4505", "daemon", true,
				"The daemon's own connection to the publish port: this is the connection."),
			socket("192.0.2.50:51230", "192.0.2.11:4506", "daemon", false,
				"It goes to the request port, which carries no jobs."),
			socket("192.0.2.50:40112", "192.0.2.12:4505", "job", false,
				"A job inherited it from an earlier connection."),
		},
		Jobs: []link.Job{
			{Name: "__master_alive_" + m1, Every: 30000 * millis},
			{Name: "__master_alive_" + m2, Every: 30000 * millis, Leftover: true},
		},
		Options: []link.Option{
			{Name: "master", Value: "[" + m1 + ", " + m2 + ", " + m3 + "]", Source: "minion.d/masters.conf:1"},
			{Name: "master_failback", Value: "False"},
			{Name: "master_type", Value: "failover", Source: "minion.d/masters.conf:5"},
			{Name: "master_alive_interval", Value: "30", Source: "minion:12"},
			{Name: "publish_port", Value: "4505"},
		},
		Blocked: map[link.Action]string{link.Failback: "It is on its first master already."},
	}
}

func socket(local, remote, owner string, counts bool, why string) link.Socket {
	return link.Socket{
		Local: netip.MustParseAddrPort(local), Remote: netip.MustParseAddrPort(remote), State: "ESTABLISHED", PID: 4120,
		Owner:  owner,
		Master: m1, Role: "publish", Counts: counts, Why: why,
		Health: &link.SocketHealth{RTT: millis / 2, LastData: 12000 * millis},
	}
}

// flapping is the Windows minion whose alive check tests the wrong end, with one standby down.
func flapping() link.Snapshot {
	s := healthy()
	s.OS, s.Check, s.Status, s.Switches = "windows", link.CheckLocalEnd, link.StatusCritical, 20
	s.Summary = "Salt drops a healthy connection every 30 s: its alive check reads the wrong end of the socket."
	s.Masters[0].AliveCheck.Salt = link.No
	s.Masters[2].State, s.Masters[2].Answers, s.Masters[2].Ping = link.Silent, link.No, 0
	s.Masters[2].Pings = pings(0, 0, 0, 0, 0)
	s.Findings = append([]link.Finding{{
		Code: link.CodeWrongEnd, Severity: link.Critical, Summary: s.Summary,
		Cure: &link.Request{Action: link.Fix, Code: link.CodeWrongEnd},
		Evidence: []string{
			"win_status.py tests conn.laddr on lines 501 and 502.",
			"20 losses in the last hour, 30 s apart, while the master answered.",
		},
		Remedy: "Run saltlink fix alive-check-wrong-end, or upgrade to 3006.10.",
	}, {
		Code: link.CodeMasterUnreachable, Severity: link.Warning, Master: m3,
		Summary: "The standby " + m3 + " refuses connections.",
	}}, s.Findings...)
	return s
}

// flaps is a history that ends at noon on the first master, after that many switches half a minute apart.
func flaps(count int, masters ...string) link.History {
	const beat, gap = 30 * time.Second, 400 * time.Millisecond
	on := func(i int) string { return masters[(count-i)%len(masters)] }
	at := noon.Add(-time.Duration(count)*beat - 20*time.Second)
	history := link.History{Events: []link.Event{{At: at, Kind: link.EventConnected, To: on(0)}}}
	for i := range count {
		lost := at.Add(beat - gap)
		history.Periods = append(history.Periods,
			link.Period{Start: at, End: lost, Attached: link.Yes, Master: on(i)}, link.Period{
				Start: lost, End: at.Add(beat), Attached: link.No,
			})
		at = at.Add(beat)
		history.Events = append(history.Events,
			link.Event{
				At: lost, Kind: link.EventLost, From: on(i), Cause: link.CauseAliveCheck,
				Sources: []string{"[INFO] Connection to master lost"},
			},
			link.Event{
				At: at, Kind: link.EventFailover, From: on(i), To: on(i + 1), Cause: link.CauseAliveCheck,
				Gap: link.Millis(gap),
			})
	}
	history.Periods = append(history.Periods, link.Period{Start: at, End: noon, Attached: link.Yes, Master: on(count)})
	return history
}

// eventful is flaps with a start and an operator's fix round them.
func eventful() link.History {
	history := flaps(20, m1, m2)
	plan := fixPlan()
	record := &link.Record{Who: "root", Plan: plan, Result: new(plan.Result(link.Succeeded, "Patched."))}
	history.Events = slices.Concat([]link.Event{{At: history.Events[0].At.Add(-time.Second), Kind: link.EventStarted}},
		history.Events,
		[]link.Event{
			{At: noon.Add(-5 * time.Second), Kind: link.EventAction, Detail: "fix succeeded, by root", Record: record},
		})
	return history
}

func failoverPlan() link.Plan {
	return link.Plan{From: m1, To: m2, Route: []string{m2}, Steps: []string{
		"Tested authentication with " + m2 + ": it accepts this minion, and the minion accepts its key.",
		"The minion drops its connection to " + m1 + " and connects to " + m2 + ".",
		"It sends a start event, on which a reactor may run a highstate.",
	}}
}

func riskyPlan() link.Plan {
	plan := failoverPlan()
	plan.Risks = []link.Risk{
		{Name: link.RiskWillFailBack, Why: "master_failback is on, so the minion returns to " + m1 + " within 60 s."},
		{Name: link.RiskRestart, Why: "The service restarts, and running jobs may end.", Optional: true},
	}
	return plan
}

func fixPlan() link.Plan {
	return link.Plan{
		Request: link.Request{Action: link.Fix, Code: link.CodeWrongEnd},
		Steps:   []string{"Change two lines and keep a backup.", "The next alive check uses them, with no restart."},
		Change: &link.Change{Path: `C:\Program Files\Salt Project\Salt\Lib\site-packages\salt\modules\win_status.py`,
			Diff: []string{
				"         for conn in conns:", "-            if conn.laddr.port == port:",
				"+            if conn.raddr.port == port:",
			}},
	}
}

// attack is text that would clear the screen, set the title, write the clipboard and turn the line round.
const attack = "\x1b[2J\x1b]0;owned\x07\x1b]52;c;eA==\x07\u009b\u202e\r\n"

// hostile has long names, IPv6, wide characters, twelve masters, and escape sequences in every string.
func hostile() (link.Snapshot, link.History) {
	s := flapping()
	s.ID = "東京-データセンター-" + strings.Repeat("frontend-", 6) + "01"
	s.Summary += " 設定ファイルを確認してください 👩‍💻 " + strings.Repeat("x", 90)
	s.Findings[0].Summary = s.Summary
	s.Masters = slices.Repeat(s.Masters, 4)
	var names []string
	for i := range s.Masters {
		s.Masters[i].Name = fmt.Sprintf("salt-master-production-europe-%02d.infrastructure.example.com", i+1)
		s.Masters[i].Address = fmt.Sprintf("2001:db8:85a3:1234:5678:8a2e:370:%x", 0x7330+i)
		if i > 0 && s.Masters[i].State == link.Attached {
			s.Masters[i].State, s.Masters[i].AliveCheck = link.Standby, s.Masters[1].AliveCheck
		}
		s.Findings = append(s.Findings, link.Finding{
			Code: link.CodeDNSFailure, Severity: link.Warning, Master: s.Masters[i].Name,
			Summary: s.Masters[i].Name + " does not resolve.",
		})
		names = append(names, s.Masters[i].Name)
	}
	s.Masters[1].Name, s.Masters[2].Name, s.AttachedTo = "[2001:db8::12]:4506", "主控服务器.example.com", names[:1]
	s.Sockets = slices.Repeat([]link.Socket{
		socket("[2001:db8:85a3:1234:5678:8a2e:370:1]:51234", "[2001:db8:85a3:1234:5678:8a2e:370:7330]:4505", "デーモン",
			true, s.Summary),
	}, 14)
	poison := func(text string) string {
		if strings.ContainsAny(text, " .") {
			return attack[:len(attack)-2] + text
		}
		return text
	}
	return link.Rewrite(s, poison), link.Rewrite(flaps(30, names[0], names[3], names[4]), poison)
}

// crowd is a fleet in which every fifth minion flaps and the seventh cannot be reached.
func crowd(count int) (hosts []link.Host, minions []*standIn) {
	for i := 1; i <= count; i++ {
		s, name := healthy(), fmt.Sprintf("web%d", i)
		if i%5 == 0 {
			s = flapping()
		}
		if s.ID, s.Host = name, name; i == 7 {
			s = unreachable(name)
		}
		minions = append(minions, newStandIn(s, link.History{}))
		hosts = append(hosts, host{name, minions[i-1:]})
	}
	return hosts, minions
}

func unreachable(host string) link.Snapshot {
	summary := "The connection to " + host + " timed out."
	return link.Snapshot{
		Host: host, At: noon, Status: link.StatusUnknown, Summary: summary,
		Findings: []link.Finding{{Code: link.CodeHostUnreachable, Severity: link.Warning, Summary: summary}},
	}
}

func down() link.Snapshot {
	const summary = "The minion is not running."
	return link.Snapshot{Host: link.LocalHost, ID: "web01", At: noon, Status: link.StatusCritical, Summary: summary,
		Findings: []link.Finding{
			{
				Code: link.CodeMinionDown, Severity: link.Critical, Summary: summary,
				Cure: &link.Request{Action: link.Restart},
			},
		}}
}

func provenPath(master string) (path []link.PathStep) {
	for _, name := range []link.StepName{
		link.StepDaemon, link.StepAuthentication, link.StepPublisher, link.StepSubscription, link.StepReturn,
	} {
		path = append(path, link.PathStep{
			Step: name, Master: master, State: link.StepOK, Age: 4 * millis, Detail: "Seen for " + string(name) + ".",
		})
	}
	return path
}

// dropped is the minion whose connection a firewall has forgotten.
func dropped() link.Snapshot {
	s := healthy()
	s.Status, s.Summary = link.StatusCritical, "The minion receives no jobs from "+m1+"."
	s.Masters[0].State = link.DeadLink
	s.Path[3].State, s.Path[3].Detail = link.StepBroken, "It got no answer to 4 packets."
	s.Findings = append([]link.Finding{{
		Code: link.CodeLinkDropped, Severity: link.Critical, Master: m1, Step: link.StepSubscription,
		Summary: s.Summary,
		Remedy:  "Run `saltlink reconnect`.", Cure: &link.Request{Action: link.Reconnect, To: m1},
	}}, s.Findings...)
	return s
}
