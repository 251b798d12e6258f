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

func texts(items ...string) []string { return items }

func holdWith(change func(*Scene)) func(*Scene) {
	return func(s *Scene) {
		s.Attach(2).LoopAt = s.At
		s.Loop.Jobs = append(s.Loop.Jobs, bus.Job{Name: "__master_failback", Disabled: true, Held: true})
		s.Observation.Hold = &link.Hold{
			Term: link.Term{Who: "admin", Since: s.At.Add(-time.Minute)}, Master: Name(2), PID: PID,
		}
		change(s)
	}
}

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
	{"down", Failover, (*Scene).Stop, critical, texts("critical minion-down"), texts("not running")},
	{"stopped", Failover, func(s *Scene) { s.Process.Daemon.Stopped = true }, critical,
		texts("critical minion-unresponsive"), texts("kill -CONT 4120")},
	{"twice", Failover, func(s *Scene) { s.Process.Twins = []int{77} }, warning, texts("warning minion-duplicate"),
		texts("pid 4120", "Pid 77")},
	{"hung", Failover, func(s *Scene) { s.Loop = &bus.Schedule{Answer: bus.Answer{Failure: bus.Timeout}} }, critical,
		texts("critical minion-unresponsive"), nil},
	{"hung on a closed ws stream", Failover + "transport: ws\n",
		func(s *Scene) { s.Attach().Loop = &bus.Schedule{Answer: bus.Answer{Failure: bus.Timeout}} }, critical,
		texts("critical minion-unresponsive"), texts("closes the connection", "restart")},
	{"starting on ws", Failover + "transport: ws\n", func(s *Scene) {
		s.Attach().Loop = &bus.Schedule{Answer: bus.Answer{Failure: bus.Timeout}}
		s.Process.Daemon.Started = s.At.Add(-20 * time.Second)
	}, critical, texts("critical not-connected"), nil},
	{"adrift", Failover, func(s *Scene) { s.Attach() }, critical, texts("critical not-connected"), nil},
	{"adrift on a release with the race", Failover, func(s *Scene) { s.Attach().Salt.SignInRace = true }, critical,
		texts("critical not-connected"), texts("_creds", "restart")},
	{"only salt-call is connected", Single, func(s *Scene) {
		s.Attach().Hold(99, Address(1), 4505)
		s.Hold(PID, Address(1), 4506)
	}, critical, texts("critical not-connected"), nil},
	{"one connection of two", ActiveActive, func(s *Scene) { s.Attach(1) }, warning, texts("warning not-connected"),
		texts(Name(2))},
	{"a typo hides no missing link", ActiveActive + "master_falilback: true\n", func(s *Scene) { s.Attach(1) }, warning,
		texts("warning config-suspect", "warning not-connected"), nil},
	{"address changed", Failover, func(s *Scene) { s.Sockets.Addresses = []netip.Addr{elsewhere} }, critical,
		texts("critical stale-address"), texts("192.0.2.100", "says connected")},
	{"current master dropped", Failover, func(s *Scene) { s.Fail(1, master.ConnectTimeout) }, critical,
		texts("critical master-unreachable"), texts("saltlink failover", "from another host")},
	{"current master frozen", Failover, func(s *Scene) { s.Fail(1, master.NoGreeting) }, critical,
		texts("critical master-unresponsive"), nil},
	{"an edit excuses no dead master", Single + "master_port: 4506\ntransport: zeromq\n",
		func(s *Scene) { s.Edit(); s.Fail(1, master.ConnectTimeout) }, critical,
		texts("critical master-unreachable", "warning config-not-loaded"), nil},
	{"standby dead", Failover, func(s *Scene) { s.Fail(2, master.Refused) }, warning,
		texts("warning master-unreachable"), texts("cannot fail over")},
	{"standby's publish port closed", Failover, func(s *Scene) { s.Master(2).PublishProblem = "refused" }, warning,
		texts("warning master-unreachable"), texts("publish port")},
	{"other transport", Single, func(s *Scene) { s.Attach().Fail(1, master.OtherTransport) }, critical,
		texts("critical transport-mismatch"), nil},
	{"no such name", Single, func(s *Scene) { s.Attach().Fail(1, master.NoSuchName) }, critical,
		texts("critical dns-failure"), nil},
	{"name leads elsewhere", Single, func(s *Scene) { s.Move(1, elsewhere); holdProbed(s, true) }, warning,
		texts("warning master-moved"), texts("192.0.2.99", "192.0.2.11")},
	{"and the old address is dead", Single, func(s *Scene) { s.Move(1, elsewhere); holdProbed(s, false) }, critical,
		texts("critical master-moved"), texts("reconnect")},
	{"flapping", Failover, func(s *Scene) { s.Flap(4, 70*time.Second, 0, "") }, critical, texts("critical flapping"),
		texts("70 s", "51 start events")},
	{"slow flapping", Failover, func(s *Scene) { s.Flap(3, 4*time.Minute, 0, "") }, warning, texts("warning flapping"),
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
		texts("critical alive-check-wrong-end"), texts("win_status.py:510", "116 start events", "3006.10")},
	{"wrong end, between two links", Failover, func(s *Scene) { faultyCheck(s); s.Sockets.Sockets = nil }, critical,
		texts("critical alive-check-wrong-end"), nil},
	{"wrong end, never run", Single, faultyCheck, ok, texts("info alive-check-wrong-end"), nil},
	{"wrong end, from behaviour", Failover, func(s *Scene) { s.Flap(4, 31*time.Second, 0, "") }, critical,
		texts("critical alive-check-wrong-end"), nil},
	{"wrong end, at once on 3008", Failover, func(s *Scene) { s.Flap(4, time.Second, 0, "") }, critical,
		texts("critical alive-check-wrong-end"), texts("connection every 1 s")},
	{"out of step before 3008", Failover, func(s *Scene) { s.Flap(4, time.Second, 0, ""); s.Salt.Version = "3006.29" },
		critical, texts("critical flapping"), nil},
	{"closed streams in step are no wrong end", Failover, func(s *Scene) {
		s.Flap(4, 31*time.Second, 0, link.CauseClosedStream)
	}, critical, texts("critical flapping"), nil},
	{"wrong port", Single + "master_alive_interval: 30\n",
		func(s *Scene) { s.Publish(1, 14505); s.Attach(1).Flap(4, 31*time.Second, 0, "") }, critical,
		texts("critical alive-check-wrong-port"), texts("14505", "4505")},
	{"wrong port on a standby", Failover, func(s *Scene) { s.Publish(2, 14505) }, warning,
		texts("warning alive-check-wrong-port"), nil},
	{"wrong port, no check", Single, func(s *Scene) { s.Publish(1, 14505); s.Attach(1) }, ok,
		texts("info alive-check-wrong-port"), nil},
	{"leftover job", Failover, func(s *Scene) {
		s.Loop.Jobs = append(s.Loop.Jobs,
			bus.Job{Name: "__master_alive_" + Name(2), Function: "status.master", Master: Name(2), Seconds: 30})
	}, ok, texts("info leftover-alive-jobs"), texts("harmless")},
}

var keyCases = []verdictCase{
	{"pending on a standby", Failover, func(s *Scene) { s.Master(2).Rehearsal.Key = master.KeyPending }, warning,
		texts("warning key-pending"), texts("would have no master", "salt-key -a web01")},
	{"deleted under a live link", Single, func(s *Scene) {
		s.Master(1).Rehearsal.Key, s.RoundTrip = master.KeyPending, &bus.Answer{Failure: bus.Timeout}
	}, critical, texts("critical key-pending"), nil},
	{"pending, from the log", Single,
		func(s *Scene) { s.Attach().Shallow(); s.Hold(PID, Address(1), 4506); s.Log(link.CodeKeyPending, "") },
		critical, texts("critical key-pending"), texts("The log says")},
	{"a rehearsal outweighs the log", Failover, func(s *Scene) { s.Attach().Log(link.CodeKeyPending, "") }, critical,
		texts("critical not-connected"), nil},
	{"rejected and gone", Single, func(s *Scene) { s.Stop(); s.Master(1).Rehearsal.Key = master.KeyRejected }, critical,
		texts("critical key-rejected"), nil},
	{"foreign key", Failover, func(s *Scene) {
		s.Master(3).Rehearsal = &master.Rehearsal{
			Key: master.KeyAccepted, Trust: master.KeyDiffers, OfferedFinger: "aa:bb", CachedFinger: "cc:dd",
		}
	}, warning, texts("warning master-key-mismatch"), texts("aa:bb", "cc:dd", "minion_master.pub")},
	{"signing", Failover, func(s *Scene) { s.Master(2).Rehearsal.Trust = master.OnlyMasterSigns }, warning,
		texts("warning signing-mismatch"), texts("`verify_master_pubkey_sign: True` on this minion")},
	{"a bad signature", Failover, func(s *Scene) { s.Master(2).Rehearsal.Trust = master.BadSignature }, warning,
		texts("warning signing-mismatch"), texts("master_sign.pub", "Do not change the master")},
	{"a full master", Failover, func(s *Scene) { s.Master(2).Rehearsal.Key = master.KeyFull }, warning,
		texts("warning key-rejected"), texts("Raise max_minions")},
	{"an id that is a glob", Failover,
		func(s *Scene) { s.Config.Link.ID, s.Master(2).Rehearsal.Key = "web*,[db]", master.KeyPending }, warning,
		texts("warning key-pending"), texts("`salt-key -a 'web[*]?[[]db]'`")},
	{"a newer standby", Failover, func(s *Scene) { s.Master(2).Rehearsal.Key = master.KeyBadProtocol }, warning,
		texts("warning version-mismatch"), texts("releases", "would have no master")},
	{"an older master", Single, func(s *Scene) { s.Attach().Master(1).Rehearsal.Key = master.KeyBadProtocol },
		critical, texts("critical version-mismatch"), texts("master's release")},
}

func switchOff(s *Scene) { s.Loop.Jobs[0].Disabled = true }

func wipeOn(master int) func(*Scene) { return func(s *Scene) { s.Attach(master).Loop.Jobs = nil } }

var configCases = []verdictCase{
	{"broken while running", Single, breakConfig, warning, texts("warning config-invalid"), texts("minion.d/a.conf:3")},
	{"broken and down", Single, func(s *Scene) { breakConfig(s); s.Stop() }, critical, texts("critical config-invalid"),
		nil},
	{"names joined by a comma", "master: a,b\n", func(s *Scene) { s.Attach() }, critical,
		texts("critical config-suspect"), texts("write a list")},
	{"quoted False", Single + "random_master: 'False'\n", nil, warning, texts("warning config-suspect"),
		texts("treats as True", "minion:3")},
	{"quoted number", Single + "auth_timeout: '30'\n", nil, warning, texts("warning config-suspect"), texts(`"30"`)},
	{"number with a unit", Single + "auth_timeout: 30s\n", nil, warning, texts("warning config-suspect"),
		texts("no unit")},
	{"transport in capitals", Single + "transport: TCP\n", nil, warning, texts("warning config-suspect"),
		texts("lower case")},
	{"near miss", Single + "master_falilback: true\n", nil, warning, texts("warning config-suspect"),
		texts("did you mean master_failback")},
	{"near miss beside the real one", Single + "masters: [a]\n", nil, ok, texts("info config-suspect"), nil},
	{"indented", Single + "minion:\n  master_port: 1\n", nil, warning, texts("warning config-suspect"),
		texts("indented under minion")},
	{"merged lists", ActiveActive, func(s *Scene) {
		s.Config.Sources["master"] = []config.Source{{File: "a.conf", Line: 1}, {File: "b.conf", Line: 1}}
	}, warning, texts("warning config-suspect"), texts("a.conf", "b.conf")},
	{"edited", Failover, (*Scene).Edit, warning, texts("warning config-not-loaded"), texts("master_alive_interval")},
	{"disabled", "master_type: disable\n", nil, ok, texts("info masterless"), texts("master_type")},
	{"masterless, with no daemon", "file_client: local\n", (*Scene).Stop, ok, texts("info masterless"),
		texts("file_client")},
	{"upgraded on disk", Failover, func(s *Scene) { s.Salt.Replaced, s.Salt.OnDisk = true, "3008.6" }, warning,
		texts("warning restart-pending"), texts("3008.6")},
	{"root without the right to trace", Failover, func(s *Scene) { s.Root, s.Sockets.Denied = true, true }, unknown,
		texts("info needs-privilege"), texts("SYS_PTRACE")},
	{"distributed", ActiveActive + "master_type: distributed\nmaster_alive_interval: 30\n",
		func(s *Scene) { s.Attach() }, critical, texts("critical config-suspect"), texts("distributed")},
	{"a daemon that is not known", Failover, func(s *Scene) { s.Stop(); s.Process.Problem = "pid 7 runs" }, unknown,
		texts("info cannot-tell"), texts("pid 7")},
	{"a drop-in was removed", Failover, func(s *Scene) { s.Loop.Jobs[0].Seconds = 10 }, warning,
		texts("warning config-not-loaded"), texts("10 s", "30 s")},
	{"no interval", ActiveActive + "master_type: failover\nmaster_failback: true\n", nil, warning,
		texts("warning alive-check-off"), nil},
	{"schedule switched off", Failover, switchOff, warning, texts("warning alive-check-off"),
		texts("schedule.enable", "__master_alive_"+Name(1))},
	{"switched off against the wrong end", Failover, func(s *Scene) { switchOff(s); faultyCheck(s) }, warning,
		texts("warning alive-check-off", "info alive-check-wrong-end"), nil},
	{"failback job switched off", Failover + failback, func(s *Scene) {
		s.Attach(2)
		s.Loop.Jobs = append(s.Loop.Jobs, bus.Job{Name: "__master_failback", Disabled: true})
	}, warning, texts("warning failback-inactive"), texts("enable_job __master_failback")},
	{"jobs wiped on the first master", Failover + failback, wipeOn(1), ok,
		texts("info alive-check-off", "info mine-job-missing"), texts("pillar is refreshed")},
	{"jobs wiped on a standby", Failover + failback, wipeOn(2), warning,
		texts("warning failback-inactive", "info alive-check-off", "info mine-job-missing"),
		texts("pillar is refreshed", "saltlink failback")},
	{"no jobs in the midst of a switch on 3006", Failover + failback,
		func(s *Scene) { wipeOn(2)(s); s.Salt.Version = "3006.29" }, ok, texts("info mine-job-missing"), nil},
	{"no mine job, and mine functions", Failover + "mine_functions: {test.ping: []}\nmine_interval: 5\n",
		func(s *Scene) { s.Loop.Jobs = s.Loop.Jobs[:1] }, warning, texts("warning mine-job-missing"),
		texts("schedule.add __mine_interval", "minutes=5")},
	{"no mine job, and no mine", Failover + "mine_enabled: false\n",
		func(s *Scene) { s.Loop.Jobs = s.Loop.Jobs[:1] }, ok, nil, nil},
	{"held", Failover + failback, holdWith(func(*Scene) {}), ok, texts("info held"),
		texts("by admin", "until a failback", "restart")},
	{"a hold that has run out", Failover + failback, holdWith(func(s *Scene) {
		s.Observation.Hold.Until, s.Loop.Jobs[2].Disabled = s.At, false
	}), ok, nil, nil},
	{"a hold of an earlier daemon", Failover, holdWith(func(s *Scene) { s.Observation.Hold.PID++ }), ok, nil, nil},
	{"a hold on a master that was lost", Failover, holdWith(func(s *Scene) { s.Attach(3) }), ok, nil, nil},
	{"a hold that Salt's own switch has undone", Failover + failback,
		holdWith(func(s *Scene) { s.Loop.Jobs[2] = bus.Job{Name: "__master_failback"} }), ok, nil, nil},
	{"a paused guard", Failover, func(s *Scene) { s.GuardPause = &link.Term{Who: "admin"} }, ok,
		texts("info guard-paused"), texts("admin", "serve resume")},
	{"the key is pending on the master in use", Failover, func(s *Scene) {
		s.Shallow()
		s.Log(link.CodeKeyPending, "")
		s.Recent.Complaints[0].At = s.At.Add(-3 * time.Second)
	}, critical, texts("critical key-pending"), texts(Name(1) + " has not accepted")},
	{"the key is pending on the master that it has left", Failover, func(s *Scene) {
		s.Attach(2).Shallow()
		s.Hold(PID, Address(1), 4506)
		s.Log(link.CodeKeyPending, "")
		s.Recent.Complaints[0].At = s.At.Add(-3 * time.Second)
	}, warning, texts("warning key-pending"), texts(Name(1) + " has not accepted")},
	{"a failback job that is yet to come", Failover + failback,
		func(s *Scene) { before := s.Loop; s.Attach(2).Loop = before }, ok, nil, nil},
	{"saved within the tick of the start", Failover, func(s *Scene) {
		s.Edit()
		s.Process.Daemon.Started = s.Config.Files[0].Modified.Add(-10 * time.Millisecond)
	}, ok, nil, nil},
	{"failback over tcp", Failover + tcp + "master_failback: true\n", nil, warning, texts("warning failback-inactive"),
		texts("tcp")},
	{"failback without failover", ActiveActive + "master_failback: true\n", nil, warning,
		texts("warning failback-inactive"), texts("master_type")},
	{"will exit", ActiveActive + tcp + oneTry, nil, warning, texts("warning exits-on-master-loss"),
		texts("master_tries")},
	{"will exit with an alive check too", ActiveActive + oneTry + "master_alive_interval: 30\n", nil, warning,
		texts("warning exits-on-master-loss"), nil},
	{"never notices, so never exits", ActiveActive + oneTry, func(s *Scene) { s.Salt.Version = "3006.29" }, ok, nil,
		nil},
	{"one master is only advice", Single + tcp + oneTry, nil, ok, texts("info exits-on-master-loss"), nil},
	{"has exited", ActiveActive + tcp + oneTry, func(s *Scene) { s.Stop(); s.Fail(2, master.Refused) }, critical,
		texts("critical exits-on-master-loss", "warning master-unreachable"), texts(Name(2))},
	{"has exited, and the master is back", ActiveActive + tcp + oneTry,
		func(s *Scene) { s.Stop(); s.Log(link.CodeMasterUnreachable, "192.0.2.12") }, critical,
		texts("critical exits-on-master-loss"), texts(Name(2))},
	{"has exited, as the log tells", ActiveActive + tcp + oneTry,
		func(s *Scene) { s.Stop(); s.Log(link.CodeExitsOnMasterLoss, "192.0.2.12") }, critical,
		texts("critical exits-on-master-loss"), texts(Name(2))},
	{"has exited, release unknown", ActiveActive + tcp, func(s *Scene) { forgetRelease(s); s.Fail(2, master.Refused) },
		critical, texts("critical exits-on-master-loss", "warning master-unreachable"), texts("on Salt 3006")},
	{"is down, release unknown", ActiveActive + tcp, forgetRelease, critical, texts("critical minion-down"), nil},
	{"was merely stopped", ActiveActive + tcp + oneTry, (*Scene).Stop, critical,
		texts("critical minion-down", "warning exits-on-master-loss"), nil},
}

func forgetRelease(s *Scene) {
	s.Stop()
	s.Salt, s.Config.Link.MasterTries = install.Salt{}, nil
}

func breakConfig(s *Scene) {
	s.Config.Problem = &config.Problem{File: "minion.d/a.conf", Line: 3, Message: "master is set twice"}
}

var blindCases = []verdictCase{
	{"no rights", Failover, func(s *Scene) { s.Sockets.Denied = true }, unknown, texts("info needs-privilege"),
		texts("sudo")},
	{"no rights on Windows", Failover, func(s *Scene) { s.Sockets.Denied, s.OS = true, "windows" }, unknown,
		texts("info needs-privilege"), texts("Administrator")},
	{"no rights to find the daemon", Failover, func(s *Scene) { s.Stop(); s.Config.Denied = true }, unknown,
		texts("info needs-privilege"), nil},
	{"no table", Failover, func(s *Scene) { s.Sockets = sockets.Table{Problem: "netlink failed"} }, unknown,
		texts("info cannot-tell"), texts("netlink failed")},
	{"TLS", Single, func(s *Scene) { s.Fail(1, master.TLS) }, unknown, texts("info cannot-tell"), nil},
	{"a transport that the daemon has not read", Single + tcp,
		func(s *Scene) { s.Edit(); s.Fail(1, master.OtherTransport) }, unknown,
		texts("info cannot-tell", "warning config-not-loaded"), texts("another transport")},
	{"a port that the daemon has not read", Single + "master_port: 14506\n", func(s *Scene) {
		s.Attach().Hold(PID, Address(1), 4505)
		s.Hold(PID, Address(1), 4506)
		s.Edit()
		s.Fail(1, master.Refused)
	}, unknown, texts("info cannot-tell", "warning config-not-loaded"), texts("another request port", "refuses")},
	{"no minion", Single,
		func(s *Scene) { s.Stop(); s.Config.Found, s.Searched = false, texts("Looked in /etc/salt.") },
		unknown, texts("info no-minion"), texts("/etc/salt")},
	{"no host", Single, func(s *Scene) { s.Observation = link.Observation{Host: "web07", Unreachable: "timed out"} },
		unknown, texts("info host-unreachable"), texts("web07")},
}
