package masterview

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
	"saltlink/probes/known"
	"saltlink/probes/master"
	"saltlink/probes/process"
	"saltlink/probes/release"
	"saltlink/probes/resources"
	"saltlink/probes/saltlog"
)

const (
	// answerTime is Salt's default auth_timeout: a minion gives up on a master that takes longer.
	answerTime = 5 * time.Second
	// logWindow is how long a line of the log counts.
	logWindow = 15 * time.Minute
	maxLogged = 10_000
	// healthLife is how long a view shows a verdict before it asks again. Where each request is logged, it is longer.
	healthLife, loggedHealthLife = 10 * time.Second, time.Minute
	// A search for clones is a job to every minion. It is made unasked only in a small fleet, and seldom.
	maxSearched, searchLife = 500, time.Hour
	// leastSubscription is longer than a probe holds a connection to the publish port.
	leastSubscription = time.Second
)

// Health is the verdict on one master. It is an entry of `master check --json`.
type Health struct {
	Host      string         `json:"host"`
	ID        string         `json:"id"`
	Status    link.Status    `json:"status"`
	Summary   string         `json:"summary"`
	Findings  []link.Finding `json:"findings"`
	At        time.Time      `json:"at"`
	ConfigDir string         `json:"config_dir"`
	// Ping is how long a request worker took to answer.
	Ping      link.Millis `json:"ping_ms"`
	Accepted  int         `json:"accepted"`
	Connected int         `json:"connected"`
	Pending   int         `json:"pending"`
	// Addresses are those at which minions reach it.
	Addresses []netip.Addr `json:"addresses"`
	// KeyFinger is that of master.pub. It is empty where minions do not compare it: with signing, or in a cluster.
	KeyFinger string `json:"key_finger,omitempty"`
}

// signs are what the probes of a master's health have found.
type signs struct {
	facts
	view View
	// pid is 0 unless the pid file names a process that runs.
	pid                 int
	requests, publisher master.Result
	events              bus.Answer
	has, jobs           resources.Resources
	logged              []saltlog.Entry
	logProblem          error
}

// checker holds what one check leaves for the next.
type checker struct {
	// checking lets one check run at a time, and guards the fields below it.
	checking sync.Mutex
	log      saltlog.Source
	logged   []saltlog.Entry
	searched time.Time

	mu         sync.Mutex
	latest     *Health
	refreshing bool
}

// Check tells whether the master is well. With search it publishes a job that shows two hosts with one id.
func (m *Master) Check(ctx context.Context, search bool) Health {
	m.checker.checking.Lock()
	defer m.checker.checking.Unlock()
	s := signs{facts: m.gather(ctx)}
	s.view = judge(s.facts)
	m.probe(ctx, &s)
	m.readLog(ctx, &s)
	unasked := !m.readOnly && s.outnumbered() && len(s.keys.Accepted) <= maxSearched && !m.config.OrderMasters &&
		time.Since(m.checker.searched) > searchLife
	if (search || unasked) && s.requests.Answered && s.publisher.Answered && len(s.about(saltlog.SecondReturn)) == 0 {
		m.searchForClones(ctx, &s)
	}
	health := link.Scrub(s.verdict())
	health.Addresses = m.addresses(s.service)
	if !m.config.SignsKey && m.config.ClusterID == "" {
		health.KeyFinger = master.FingerOfFile(filepath.Join(m.config.PKIDir, "master.pub"))
	}
	m.checker.mu.Lock()
	defer m.checker.mu.Unlock()
	m.checker.latest = &health
	return health
}

// LatestHealth never waits, so that a frozen master does not hold up its own view. It is nil at first.
func (m *Master) LatestHealth() *Health {
	c, life := &m.checker, healthLife
	if release.Of("", m.config.Transport).Has(release.LogsEachRequest) {
		life = loggedHealthLife
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.refreshing && (c.latest == nil || time.Since(c.latest.At) > life) {
		c.refreshing = true
		go func() {
			m.Check(m.life, false)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.refreshing = false
		}()
	}
	return c.latest
}

func (m *Master) probe(ctx context.Context, s *signs) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	s.pid = process.InPIDFile(ctx, m.config.PIDFile)
	target := master.Target{
		Host: "localhost", Port: m.config.RetPort, Transport: master.Transport(m.config.Transport), TLS: m.config.TLS,
	}
	if len(m.bound) > 0 {
		target.Host = m.bound[0].String()
	}
	publisher := target
	publisher.Port = m.config.PublishPort
	var all sync.WaitGroup
	all.Go(func() { s.requests = master.Probe(ctx, target, master.Ping) })
	all.Go(func() { s.publisher = master.Probe(ctx, publisher, master.Publisher) })
	all.Go(func() { s.events = bus.OfMaster(m.config).Serves(ctx) })
	// A file system that hangs cannot be interrupted, only left behind.
	read := make(chan [2]resources.Resources, 1)
	go func(pid int) {
		read <- [2]resources.Resources{
			resources.Read(ctx, pid, m.config.CacheDir, m.config.PKIDir),
			resources.Read(ctx, pid, filepath.Join(m.config.CacheDir, "jobs"), m.config.PKIDir),
		}
	}(s.pid)
	select {
	case both := <-read:
		s.has, s.jobs = both[0], both[1]
	case <-ctx.Done():
		s.has.Cache = resources.Cache{Dir: m.config.CacheDir, Problem: "it does not answer"}
	}
	all.Wait()
}

// readLog keeps the lines of the last minutes that tell of a minion's or a job's failure.
func (m *Master) readLog(ctx context.Context, s *signs) {
	c := &m.checker
	if c.log == nil {
		options := saltlog.Options{Format: m.config.LogFormat, DateFormat: m.config.LogDateFormat, OfMaster: true}
		c.log = saltlog.File(m.config.LogFile, options, saltlog.End)
	}
	_, s.logProblem = c.log.Poll(ctx, func(e saltlog.Entry) { c.logged = append(c.logged, e) })
	c.logged = list.Where(list.Last(c.logged, maxLogged), func(e saltlog.Entry) bool {
		return time.Since(e.At).Abs() < logWindow
	})
	s.logged = c.logged
}

// searchForClones has each host return another value. Later releases log a second return only if it differs.
func (m *Master) searchForClones(ctx context.Context, s *signs) {
	m.checker.searched = time.Now()
	if m.distinguish(ctx) != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	for m.readLog(ctx, s); len(s.about(saltlog.SecondReturn)) == 0 && wait.For(ctx, settleTime/20); {
		m.readLog(context.WithoutCancel(ctx), s)
	}
}

// outnumbered tells that there are more lasting subscriptions than accepted minions.
func (s signs) outnumbered() bool {
	count := 0
	for _, socket := range s.service.Sockets {
		if s.subscribes(socket) && (socket.Health == nil || socket.Health.LastData > leastSubscription ||
			socket.Health.LastSent > leastSubscription) {
			count++
		}
	}
	return s.keysErr == nil && count > len(s.keys.Accepted)
}

func (s signs) about(kind saltlog.Kind) []saltlog.Entry {
	return list.Where(s.logged, func(e saltlog.Entry) bool { return e.Kind == kind })
}

func (s signs) verdict() Health {
	h := Health{
		Host: link.LocalHost, ID: cmp.Or(s.config.ID, known.HostID()), At: s.at, ConfigDir: s.config.Dir,
		Accepted: len(s.keys.Accepted), Connected: s.view.count(link.Yes), Pending: len(s.keys.Pending),
	}
	if s.requests.Answered {
		h.Ping = link.Millis(s.requests.PingTime)
	}
	for _, check := range checks {
		for _, finding := range check.find(s) {
			finding.Code = check.code
			h.Findings = append(h.Findings, finding)
		}
		if check.final && len(h.Findings) > 0 {
			break
		}
	}
	return h.judged()
}

// judged puts the worst finding first, and takes the status and the summary from it.
func (h Health) judged() Health {
	h.Findings = link.List(h.Findings)
	slices.SortStableFunc(h.Findings, func(a, b link.Finding) int { return statusOf(b).Rank() - statusOf(a).Rank() })
	h.Status, h.Summary = link.StatusOK,
		"The master answers requests and publishes. "+connectedOf(h.Connected, h.Accepted)+"."
	if len(h.Findings) > 0 && statusOf(h.Findings[0]) != link.StatusOK {
		h.Status, h.Summary = statusOf(h.Findings[0]), h.Findings[0].Summary
	}
	return h
}

func statusOf(f link.Finding) link.Status {
	switch {
	case f.Code == link.CodeCannotTell, f.Code == link.CodeNeedsPrivilege, f.Code == link.CodeHostUnreachable:
		return link.StatusUnknown
	case f.Severity == link.Info:
		return link.StatusOK
	default:
		return link.Status(f.Severity)
	}
}

// Unreachable is the view of a master that could not be asked.
func Unreachable(host string, why error) View {
	cause := link.Clean(why.Error())
	health := Health{Host: host, At: time.Now(), Findings: []link.Finding{{
		Code: link.CodeHostUnreachable, Severity: link.Info, Summary: "Cannot look at " + host + ": " + cause + ".",
		Evidence: []string{cause}, Remedy: "Remove that cause. The master may be healthy.",
	}}}.judged()
	return View{At: health.At, Masters: []Health{health}, Notes: []string{}}
}

// Unopened is the view of this host's master, where Open has failed.
func Unopened(why error) View {
	view := Unreachable(link.LocalHost, why)
	finding := &view.Masters[0].Findings[0]
	finding.Code, finding.Summary = link.CodeCannotTell, "Cannot look at the master: "+finding.Evidence[0]+"."
	if errors.Is(why, errNoMaster) {
		finding.Code, finding.Severity = link.CodeMasterDown, link.Critical
		finding.Summary, finding.Remedy = "No master runs here, and none is configured.", "Name its directory with -c."
	}
	view.Masters[0] = view.Masters[0].judged()
	return view
}

// Name is the master in a table: its host as the operator named it, or here its id.
func (h Health) Name() string {
	if h.Host == link.LocalHost {
		return cmp.Or(h.ID, h.Host)
	}
	return h.Host
}
