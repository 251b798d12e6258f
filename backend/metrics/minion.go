package metrics

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"saltlink/backend/link"
)

// Minion keeps one minion's latest snapshot and its counts. It is safe for concurrent use.
type Minion struct {
	mu       sync.Mutex
	snapshot link.Snapshot
	events   map[link.EventKind]int
	// unattachedSince is zero unless the minion is known to have no working link.
	// unattached sums up to the latest snapshot.
	unattachedSince time.Time
	unattached      time.Duration
	guarded         bool
	actions         map[ending]int
	allowance       int
}

type ending struct {
	action  link.Action
	outcome link.Outcome
}

// Update takes the news of a watch.
func (m *Minion) Update(update link.Update) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := update.Snapshot
	if !m.unattachedSince.IsZero() {
		m.unattached += max(0, s.At.Sub(m.snapshot.At))
	}
	if count, known := workingLinks(s); count > 0 || !known || s.Mode == link.ModeDisabled {
		m.unattachedSince = time.Time{}
	} else if m.unattachedSince.IsZero() {
		m.unattachedSince = s.At
	}
	m.snapshot = s
	for _, event := range update.Events {
		if event.Kind != link.EventLost || event.Cause != link.CauseOperator {
			m.events[event.Kind]++
		}
	}
}

// Ended counts a decision of the guard.
func (m *Minion) Ended(result link.Result) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.actions[ending{result.Action, result.Outcome}]++
}

// Allowance takes the number of actions that the guard's hourly limit still allows.
func (m *Minion) Allowance(left int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.guarded, m.allowance = true, left
}

func workingLinks(s link.Snapshot) (count int, known bool) {
	names := map[string]bool{}
	for _, master := range s.Masters {
		if master.State == link.Attached {
			names[master.Name] = true
		}
	}
	return len(names), s.AttachedTo != nil
}

// A series is one metric. The first label of each is the minion.
type series struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) series {
	desc := prometheus.NewDesc("saltlink_"+name, help, append([]string{"minion"}, labels...), nil)
	return series{desc, prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) series {
	return series{gauge(name, help, labels...).desc, prometheus.CounterValue}
}

var (
	info = gauge("minion_info", "Always 1; the labels describe the minion.", "salt_version", "transport",
		"mode")
	status         = gauge("status", "1 for the verdict that check would give, and 0 for the others.", "status")
	running        = gauge("minion_running", "Whether the minion's daemon runs.")
	attached       = gauge("attached", "The number of masters that the minion has a working connection to.")
	masterAttached = gauge("master_attached", "Whether the minion has a working connection to the master.", "master")
	masterAnswers  = gauge("master_answers", "Whether the master answers.", "master")
	masterPing     = gauge("master_ping_seconds", "The time of the last Salt ping, while the master answers.",
		"master")
	pathStep = gauge("path_step", "1 for the state of a step of the job path, and 0 for its other states.",
		"master", "step", "state")
	findings      = gauge("findings", "The number of standing findings.", "code", "severity")
	switches      = counter("switches_total", "New connections in place of old ones, whoever caused them.", "kind")
	losses        = counter("losses_total", "Connections that were lost. An operator's move is none.")
	unattachedNow = gauge("unattached_seconds",
		"How long the minion has been without a working connection; 0 while it has one.")
	unattachedTotal = counter("unattached_seconds_total",
		"All the time that the minion was seen without a working connection.")
	guardActions   = counter("guard_actions_total", "The guard's recorded decisions.", "action", "outcome")
	guardAllowance = gauge("guard_actions_left", "How many more actions the guard's hourly limit allows.")
	guardPaused    = gauge("guard_paused", "Whether an operator has paused the guard.")
	held           = gauge("held", "Whether a hold keeps the minion from failing back.")
	observedAge    = gauge("observation_age_seconds", "The age of the facts behind these metrics.")
	observedAt     = gauge("observation_timestamp_seconds", "When the facts behind these metrics were last refreshed.")
)

type emit func(s series, value float64, labels ...string)

// collect leaves out what is not known: it must read neither as healthy nor as down.
func (m *Minion) collect(emit emit, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.snapshot
	emit(info, 1, s.SaltVersion, s.Transport, string(s.Mode))
	for _, each := range []link.Status{link.StatusOK, link.StatusWarning, link.StatusCritical, link.StatusUnknown} {
		emit(status, truth(s.Status == each), string(each))
	}
	emit(observedAge, max(0, now.Sub(s.At)).Seconds())
	emit(observedAt, float64(s.At.UnixMilli())/1000)
	if s.Daemon != nil || s.AttachedTo != nil {
		emit(running, truth(s.Daemon != nil))
	}
	if count, known := workingLinks(s); known {
		emit(attached, float64(count))
		emit(unattachedNow, truth(!m.unattachedSince.IsZero())*max(0, s.At.Sub(m.unattachedSince)).Seconds())
	}
	emit(guardPaused, truth(s.GuardPause != nil))
	emit(held, truth(s.Hold != nil))
	collectMasters(emit, s)
	collectPath(emit, s.Path)
	counts := map[[2]string]int{}
	for _, f := range s.Findings {
		counts[[2]string{string(f.Code), string(f.Severity)}]++
	}
	for labels, count := range counts {
		emit(findings, float64(count), labels[:]...)
	}
	m.collectCounts(emit)
}

func collectMasters(emit emit, s link.Snapshot) {
	named := map[string]bool{}
	for _, master := range s.Masters {
		// An entry that inherits two different ports is listed twice, and a series may occur only once.
		if named[master.Name] {
			continue
		}
		named[master.Name] = true
		if s.AttachedTo != nil {
			emit(masterAttached, truth(master.State == link.Attached), master.Name)
		}
		if master.Answers != link.Unsure {
			emit(masterAnswers, truth(master.Answers == link.Yes), master.Name)
		}
		if master.Answers == link.Yes {
			emit(masterPing, master.Ping.Duration().Seconds(), master.Name)
		}
	}
}

func collectPath(emit emit, path []link.PathStep) {
	seen := map[link.PathStep]bool{}
	for _, step := range path {
		if key := (link.PathStep{Master: step.Master, Step: step.Step}); !seen[key] {
			seen[key] = true
			for _, state := range []link.StepState{link.StepOK, link.StepBroken, link.StepUnproven} {
				emit(pathStep, truth(step.State == state), step.Master, string(step.Step), string(state))
			}
		}
	}
}

// collectCounts starts every counter at zero, since Prometheus sees no increase in a series that first appears at one.
func (m *Minion) collectCounts(emit emit) {
	emit(unattachedTotal, m.unattached.Seconds())
	emit(losses, float64(m.events[link.EventLost]))
	for _, kind := range []link.EventKind{link.EventReconnect, link.EventFailover, link.EventFailback} {
		emit(switches, float64(m.events[kind]), string(kind))
	}
	if !m.guarded {
		return
	}
	emit(guardAllowance, float64(m.allowance))
	for _, action := range []link.Action{link.Reconnect, link.Failover, link.Failback} {
		for _, outcome := range []link.Outcome{
			link.Succeeded, link.Refused, link.Failed, link.Unverified, link.Elsewhere,
		} {
			emit(guardActions, float64(m.actions[ending{action, outcome}]), string(action), string(outcome))
		}
	}
}

func truth(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
