package diagnose

import (
	"net/netip"
	"time"

	"saltlink/backend/link"
	. "saltlink/backend/link/linktest" //nolint:revive // the table reads as prose without the prefix
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/install"
	"saltlink/probes/master"
	"saltlink/probes/sockets"
)

// verdictCase starts from a healthy minion on its first master, or on all when it is active-active.
type verdictCase struct {
	name, config string
	change       func(*Scene)
	status       link.Status
	// want lists the findings as "severity code", without the two pieces of standing advice.
	want []string
	// words are in the first of them.
	words []string
}

const (
	ok       = link.StatusOK
	warning  = link.StatusWarning
	critical = link.StatusCritical
	unknown  = link.StatusUnknown
	tcp      = "transport: tcp\n"
	failback = "master_failback: true\n"
	oneTry   = "master_tries: 1\n"
)

var elsewhere = netip.MustParseAddr("192.0.2.99")

func list(items ...string) []string { return items }

func faultyCheck(s *Scene) {
	s.Check = install.Check{
		Method: install.LocalEnd, File: "win_status.py", Line: 510, Text: "if conn.laddr.port == port",
	}
}

var soundCases = []verdictCase{
	{name: "failover", config: Failover, status: ok},
	{name: "single", config: Single, status: ok},
	{name: "active-active", config: ActiveActive, status: ok},
	{name: "active-active over tcp", config: ActiveActive + tcp, status: ok},
	{name: "failover over tcp needs no interval", config: ActiveActive + tcp + "master_type: failover\n", status: ok},
	{name: "failback", config: Failover + "master_failback: true\n", status: ok},
	{name: "disabled", config: "master_type: disable\n", status: ok},
	{
		name: "quoted port and True", config: Single + "master_port: '4506'\nrandom_master: 'True'\nretry_dns: false\n",
		status: ok,
	},
	{name: "other sections' keys", config: Single + "grains: {master: a, id: b}\nmysql: {user: c}\n", status: ok},
	{name: "a job keeps the old master's socket", config: Failover, status: ok, change: func(s *Scene) {
		s.Attach(2).Hold(77, Address(1), 4505)
		s.Process.Jobs = []int{77}
	}},
	{
		name: "a schedule from before the switch", config: Failover, status: ok,
		change: func(s *Scene) { before := s.Loop; s.Attach(2).Loop = before },
	},
	{
		name: "an error that a connection followed", config: Failover, status: ok,
		change: func(s *Scene) { s.Shallow(); s.Log(link.CodeKeyPending, "") },
	},
	{
		name: "an operator's switches", config: Failover, status: ok,
		change: func(s *Scene) { s.Flap(9, 5*time.Second, 0, link.CauseOperator) },
	},
	{
		name: "a flap that is over", config: Failover, status: ok,
		change: func(s *Scene) { s.Flap(9, 30*time.Second, 5*time.Minute, "") },
	},
	{name: "a flap that a patch has ended", config: Failover, status: ok, change: func(s *Scene) {
		s.Flap(9, 30*time.Second, 10*time.Second, "")
		s.Check.Modified = s.At.Add(-5 * time.Second)
	}},
	{
		name: "pending by a master that signs by grains", config: Failover + "autosign_grains: [uuid]\n", status: ok,
		change: func(s *Scene) { s.Master(2).Rehearsal.Key = master.KeyPending },
	},
}

var linkCases = []verdictCase{
	{"down", Failover, (*Scene).Stop, critical, list("critical minion-down"), list("not running")},
	{"stopped", Failover, func(s *Scene) { s.Process.Daemon.Stopped = true }, critical,
		list("critical minion-unresponsive"), list("kill -CONT 4120")},
	{"twice", Failover, func(s *Scene) { s.Process.Twins = []int{77} }, warning, list("warning minion-duplicate"),
		list("pid 4120", "Pid 77")},
	{"hung", Failover, func(s *Scene) { s.Loop = &bus.Schedule{Answer: bus.Answer{Failure: bus.Timeout}} }, critical,
		list("critical minion-unresponsive"), nil},
	{"hung on a closed ws stream", Failover + "transport: ws\n",
		func(s *Scene) { s.Attach().Loop = &bus.Schedule{Answer: bus.Answer{Failure: bus.Timeout}} }, critical,
		list("critical minion-unresponsive"), list("closes the connection", "restart")},
	{"starting on ws", Failover + "transport: ws\n", func(s *Scene) {
		s.Attach().Loop = &bus.Schedule{Answer: bus.Answer{Failure: bus.Timeout}}
		s.Process.Daemon.Started = s.At.Add(-20 * time.Second)
	}, critical, list("critical not-connected"), nil},
	{"adrift", Failover, func(s *Scene) { s.Attach() }, critical, list("critical not-connected"), nil},
	{"adrift on a release with the race", Failover, func(s *Scene) { s.Attach().Salt.SignInRace = true }, critical,
		list("critical not-connected"), list("_creds", "restart")},
	{"only salt-call is connected", Single, func(s *Scene) {
		s.Attach().Hold(99, Address(1), 4505)
		s.Hold(PID, Address(1), 4506)
	}, critical, list("critical not-connected"), nil},
	{"one link of two", ActiveActive, func(s *Scene) { s.Attach(1) }, warning, list("warning not-connected"),
		list(Name(2))},
	{"a typo hides no missing link", ActiveActive + "master_falilback: true\n", func(s *Scene) { s.Attach(1) }, warning,
		list("warning config-suspect", "warning not-connected"), nil},
	{"address changed", Failover, func(s *Scene) { s.Sockets.Addresses = []netip.Addr{elsewhere} }, critical,
		list("critical stale-address"), list("192.0.2.100", "says connected")},
	{"current master dropped", Failover, func(s *Scene) { s.Fail(1, master.ConnectTimeout) }, critical,
		list("critical master-unreachable"), list("saltlink failover", "cannot tell apart")},
	{"current master frozen", Failover, func(s *Scene) { s.Fail(1, master.NoGreeting) }, critical,
		list("critical master-unresponsive"), nil},
	{"an edit excuses no dead master", Single + "master_port: 4506\ntransport: zeromq\n",
		func(s *Scene) { s.Edit(); s.Fail(1, master.ConnectTimeout) }, critical,
		list("critical master-unreachable", "warning config-not-loaded"), nil},
	{"standby dead", Failover, func(s *Scene) { s.Fail(2, master.Refused) }, warning,
		list("warning master-unreachable"), list("cannot fail over")},
	{"standby's publish port closed", Failover, func(s *Scene) { s.Master(2).PublishProblem = "refused" }, warning,
		list("warning master-unreachable"), list("publish port")},
	{"connection dropped in silence", Single,
		func(s *Scene) { s.Sockets.Sockets[1].Health = &sockets.Health{Unanswered: 6} }, critical,
		list("critical master-unresponsive"), list("firewall", "stalled")},
	{"other transport", Single, func(s *Scene) { s.Attach().Fail(1, master.OtherTransport) }, critical,
		list("critical transport-mismatch"), nil},
	{"no such name", Single, func(s *Scene) { s.Attach().Fail(1, master.NoSuchName) }, critical,
		list("critical dns-failure"), nil},
	{"name leads elsewhere", Single, func(s *Scene) { s.Move(1, elsewhere); holdProbed(s, true) }, warning,
		list("warning master-moved"), list("192.0.2.99", "192.0.2.11")},
	{"and the old address is dead", Single, func(s *Scene) { s.Move(1, elsewhere); holdProbed(s, false) }, critical,
		list("critical master-moved"), list("reconnect")},
	{"flapping", Failover, func(s *Scene) { s.Flap(4, 70*time.Second, 0, "") }, critical, list("critical flapping"),
		list("70 s", "51 start events")},
	{"slow flapping", Failover, func(s *Scene) { s.Flap(3, 4*time.Minute, 0, "") }, warning, list("warning flapping"),
		nil},
}

func holdProbed(s *Scene, answers bool) {
	probe := &master.Result{Address: Address(1).String(), Answered: answers}
	if !answers {
		probe.Failure = master.ConnectTimeout
	}
	s.Held = []link.HeldFacts{{Address: netip.AddrPortFrom(Address(1), 4506), Probed: link.Probed{Probe: probe}}}
}

var aliveCases = []verdictCase{
	{"wrong end", Failover, func(s *Scene) { faultyCheck(s); s.Flap(4, 31*time.Second, 0, "") }, critical,
		list("critical alive-check-wrong-end"), list("win_status.py:510", "116 start events", "3006.10")},
	{"wrong end, between two links", Failover, func(s *Scene) { faultyCheck(s); s.Sockets.Sockets = nil }, critical,
		list("critical alive-check-wrong-end"), nil},
	{"wrong end, never run", Single, faultyCheck, ok, list("info alive-check-wrong-end"), nil},
	{"wrong end, from behaviour", Failover, func(s *Scene) { s.Flap(4, 31*time.Second, 0, "") }, critical,
		list("critical alive-check-wrong-end"), nil},
	{"wrong end, at once on 3008", Failover, func(s *Scene) { s.Flap(4, time.Second, 0, "") }, critical,
		list("critical alive-check-wrong-end"), list("link every 1 s")},
	{"out of step before 3008", Failover, func(s *Scene) { s.Flap(4, time.Second, 0, ""); s.Salt.Version = "3006.29" },
		critical, list("critical flapping"), nil},
	{"closed streams in step are no wrong end", Failover, func(s *Scene) {
		s.Flap(4, 31*time.Second, 0, link.CauseClosedStream)
	}, critical, list("critical flapping"), nil},
	{"wrong port", Single + "master_alive_interval: 30\n",
		func(s *Scene) { s.Publish(1, 14505); s.Attach(1).Flap(4, 31*time.Second, 0, "") }, critical,
		list("critical alive-check-wrong-port"), list("14505", "4505")},
	{"wrong port on a standby", Failover, func(s *Scene) { s.Publish(2, 14505) }, warning,
		list("warning alive-check-wrong-port"), nil},
	{"wrong port, no check", Single, func(s *Scene) { s.Publish(1, 14505); s.Attach(1) }, ok,
		list("info alive-check-wrong-port"), nil},
	{"leftover job", Failover, func(s *Scene) {
		s.Loop.Jobs = append(s.Loop.Jobs,
			bus.Job{Name: "__master_alive_" + Name(2), Function: "status.master", Master: Name(2), Seconds: 30})
	}, ok, list("info leftover-alive-jobs"), list("harmless")},
}

var keyCases = []verdictCase{
	{"pending on a standby", Failover, func(s *Scene) { s.Master(2).Rehearsal.Key = master.KeyPending }, warning,
		list("warning key-pending"), list("strand", "salt-key -a web01")},
	{"deleted under a live link", Single, func(s *Scene) {
		s.Master(1).Rehearsal.Key, s.RoundTrip = master.KeyPending, &bus.Answer{Failure: bus.Timeout}
	}, critical, list("critical key-pending"), nil},
	{"pending, from the log", Single,
		func(s *Scene) { s.Attach().Shallow(); s.Hold(PID, Address(1), 4506); s.Log(link.CodeKeyPending, "") },
		critical, list("critical key-pending"), list("The log says")},
	{"a rehearsal outweighs the log", Failover, func(s *Scene) { s.Attach().Log(link.CodeKeyPending, "") }, critical,
		list("critical not-connected"), nil},
	{"rejected and gone", Single, func(s *Scene) { s.Stop(); s.Master(1).Rehearsal.Key = master.KeyRejected }, critical,
		list("critical key-rejected"), nil},
	{"foreign key", Failover, func(s *Scene) {
		s.Master(3).Rehearsal = &master.Rehearsal{
			Key: master.KeyAccepted, Trust: master.KeyDiffers, OfferedFinger: "aa:bb", CachedFinger: "cc:dd",
		}
	}, warning, list("warning master-key-mismatch"), list("aa:bb", "cc:dd", "minion_master.pub")},
	{"signing", Failover, func(s *Scene) { s.Master(2).Rehearsal.Trust = master.OnlyMasterSigns }, warning,
		list("warning signing-mismatch"), nil},
}

func switchOff(s *Scene) { s.Loop.Jobs[0].Disabled = true }

func wipeOn(master int) func(*Scene) { return func(s *Scene) { s.Attach(master).Loop.Jobs = nil } }

var configCases = []verdictCase{
	{"broken while running", Single, breakConfig, warning, list("warning config-invalid"), list("minion.d/a.conf:3")},
	{"broken and down", Single, func(s *Scene) { breakConfig(s); s.Stop() }, critical, list("critical config-invalid"),
		nil},
	{"names joined by a comma", "master: a,b\n", func(s *Scene) { s.Attach() }, critical,
		list("critical config-suspect"), list("write a list")},
	{"quoted False", Single + "random_master: 'False'\n", nil, warning, list("warning config-suspect"),
		list("takes for true", "minion:3")},
	{"quoted number", Single + "auth_timeout: '30'\n", nil, warning, list("warning config-suspect"), list(`"30"`)},
	{"number with a unit", Single + "auth_timeout: 30s\n", nil, warning, list("warning config-suspect"),
		list("no unit")},
	{"transport in capitals", Single + "transport: TCP\n", nil, warning, list("warning config-suspect"),
		list("lower case")},
	{"near miss", Single + "master_falilback: true\n", nil, warning, list("warning config-suspect"),
		list("did you mean master_failback")},
	{"near miss beside the real one", Single + "masters: [a]\n", nil, ok, list("info config-suspect"), nil},
	{"indented", Single + "minion:\n  master_port: 1\n", nil, warning, list("warning config-suspect"),
		list("indented under minion")},
	{"merged lists", ActiveActive, func(s *Scene) {
		s.Config.Sources["master"] = []config.Source{{File: "a.conf", Line: 1}, {File: "b.conf", Line: 1}}
	}, warning, list("warning config-suspect"), list("a.conf", "b.conf")},
	{"edited", Failover, (*Scene).Edit, warning, list("warning config-not-loaded"), list("master_alive_interval")},
	{"a drop-in was removed", Failover, func(s *Scene) { s.Loop.Jobs[0].Seconds = 10 }, warning,
		list("warning config-not-loaded"), list("10 s", "30 s")},
	{"no interval", ActiveActive + "master_type: failover\nmaster_failback: true\n", nil, warning,
		list("warning alive-check-off"), nil},
	{"schedule switched off", Failover, switchOff, warning, list("warning alive-check-off"),
		list("schedule.enable", "__master_alive_"+Name(1))},
	{"switched off against the wrong end", Failover, func(s *Scene) { switchOff(s); faultyCheck(s) }, warning,
		list("warning alive-check-off", "info alive-check-wrong-end"), nil},
	{"failback job switched off", Failover + failback, func(s *Scene) {
		s.Attach(2)
		s.Loop.Jobs = append(s.Loop.Jobs, bus.Job{Name: "__master_failback", Disabled: true})
	}, warning, list("warning failback-inactive"), list("enable_job __master_failback")},
	{"jobs wiped on the first master", Failover + failback, wipeOn(1), ok, list("info alive-check-off"),
		list("pillar is refreshed")},
	{"jobs wiped on a standby", Failover + failback, wipeOn(2), warning,
		list("warning failback-inactive", "info alive-check-off"), list("pillar is refreshed", "saltlink failback")},
	{"no jobs in the midst of a switch on 3006", Failover + failback,
		func(s *Scene) { wipeOn(2)(s); s.Salt.Version = "3006.29" }, ok, nil, nil},
	{"a failback job that is yet to come", Failover + failback,
		func(s *Scene) { before := s.Loop; s.Attach(2).Loop = before }, ok, nil, nil},
	{"saved within the tick of the start", Failover, func(s *Scene) {
		s.Edit()
		s.Process.Daemon.Started = s.Config.Files[0].Modified.Add(-10 * time.Millisecond)
	}, ok, nil, nil},
	{"failback over tcp", Failover + tcp + "master_failback: true\n", nil, warning, list("warning failback-inactive"),
		list("tcp")},
	{"failback without failover", ActiveActive + "master_failback: true\n", nil, warning,
		list("warning failback-inactive"), list("master_type")},
	{"will exit", ActiveActive + tcp + oneTry, nil, warning, list("warning exits-on-master-loss"),
		list("master_tries")},
	{"will exit with an alive check too", ActiveActive + oneTry + "master_alive_interval: 30\n", nil, warning,
		list("warning exits-on-master-loss"), nil},
	{"never notices, so never exits", ActiveActive + oneTry, func(s *Scene) { s.Salt.Version = "3006.29" }, ok, nil,
		nil},
	{"one master is only advice", Single + tcp + oneTry, nil, ok, list("info exits-on-master-loss"), nil},
	{"has exited", ActiveActive + tcp + oneTry, func(s *Scene) { s.Stop(); s.Fail(2, master.Refused) }, critical,
		list("critical exits-on-master-loss", "warning master-unreachable"), list(Name(2))},
	{"has exited, and the master is back", ActiveActive + tcp + oneTry,
		func(s *Scene) { s.Stop(); s.Log(link.CodeMasterUnreachable, "192.0.2.12") }, critical,
		list("critical exits-on-master-loss"), list(Name(2))},
	{"has exited, as the log tells", ActiveActive + tcp + oneTry,
		func(s *Scene) { s.Stop(); s.Log(link.CodeExitsOnMasterLoss, "192.0.2.12") }, critical,
		list("critical exits-on-master-loss"), list(Name(2))},
	{"has exited, release unknown", ActiveActive + tcp, func(s *Scene) { forgetRelease(s); s.Fail(2, master.Refused) },
		critical, list("critical exits-on-master-loss", "warning master-unreachable"), list("on Salt 3006")},
	{"is down, release unknown", ActiveActive + tcp, forgetRelease, critical, list("critical minion-down"), nil},
	{"was merely stopped", ActiveActive + tcp + oneTry, (*Scene).Stop, critical,
		list("critical minion-down", "warning exits-on-master-loss"), nil},
}

func forgetRelease(s *Scene) {
	s.Stop()
	s.Salt, s.Config.Link.MasterTries = install.Salt{}, nil
}

func breakConfig(s *Scene) {
	s.Config.Problem = &config.Problem{File: "minion.d/a.conf", Line: 3, Message: "master is set twice"}
}

var blindCases = []verdictCase{
	{"no rights", Failover, func(s *Scene) { s.Sockets.Denied = true }, unknown, list("info needs-privilege"),
		list("sudo")},
	{"no rights on Windows", Failover, func(s *Scene) { s.Sockets.Denied, s.OS = true, "windows" }, unknown,
		list("info needs-privilege"), list("Administrator")},
	{"no rights to find the daemon", Failover, func(s *Scene) { s.Stop(); s.Config.Denied = true }, unknown,
		list("info needs-privilege"), nil},
	{"no table", Failover, func(s *Scene) { s.Sockets = sockets.Table{Problem: "netlink failed"} }, unknown,
		list("info cannot-tell"), list("netlink failed")},
	{"TLS", Single, func(s *Scene) { s.Fail(1, master.TLS) }, unknown, list("info cannot-tell"), nil},
	{"a transport that the daemon has not read", Single + tcp,
		func(s *Scene) { s.Edit(); s.Fail(1, master.OtherTransport) }, unknown,
		list("info cannot-tell", "warning config-not-loaded"), list("another transport")},
	{"a port that the daemon has not read", Single + "master_port: 14506\n", func(s *Scene) {
		s.Attach().Hold(PID, Address(1), 4505)
		s.Hold(PID, Address(1), 4506)
		s.Edit()
		s.Fail(1, master.Refused)
	}, unknown, list("info cannot-tell", "warning config-not-loaded"), list("another request port", "refuses")},
	{"no minion", Single, func(s *Scene) { s.Stop(); s.Config.Found, s.Searched = false, list("Looked in /etc/salt.") },
		unknown, list("info no-minion"), list("/etc/salt")},
	{"no host", Single, func(s *Scene) { s.Observation = link.Observation{Host: "web07", Unreachable: "timed out"} },
		unknown, list("info host-unreachable"), list("web07")},
}
