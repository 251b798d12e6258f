package link

import (
	"net/netip"
	"slices"
	"time"

	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/daemon"
	"saltlink/probes/install"
	"saltlink/probes/master"
	"saltlink/probes/process"
	"saltlink/probes/release"
	"saltlink/probes/resources"
	"saltlink/probes/sockets"
)

// Observation is the plain facts about one minion, from which a snapshot is diagnosed. A saved one replays an incident.
type Observation struct {
	At   time.Time `json:"at"`
	Host string    `json:"host"`
	OS   string    `json:"os"`
	// Root tells that the operator is root without sudo, so that advice needs none.
	Root bool `json:"root,omitempty"`
	// Unreachable says why the host could not be asked. No other fact is then known.
	Unreachable string `json:"unreachable,omitempty"`
	// Target is how advice reaches this minion.
	Target Target `json:"target,omitzero"`
	// Searched says where a minion was looked for.
	Searched []string `json:"searched,omitempty"`

	Config  config.Config  `json:"config"`
	Process process.Minion `json:"process"`
	Salt    install.Salt   `json:"salt"`
	Check   install.Check  `json:"check"`
	Sockets sockets.Table  `json:"sockets"`
	// Resources are what the daemon needs to start a job.
	Resources resources.Resources `json:"resources,omitzero"`
	// Loop is the daemon's answer on its bus, and nil until it has been asked.
	Loop   *bus.Schedule `json:"loop"`
	LoopAt time.Time     `json:"loop_at,omitzero"`
	// RoundTrip is nil unless one was tried lately.
	RoundTrip   *bus.Answer `json:"round_trip"`
	RoundTripAt time.Time   `json:"round_trip_at,omitzero"`
	// DeepAt is when the latest deep look began.
	DeepAt  time.Time     `json:"deep_at,omitzero"`
	Masters []MasterFacts `json:"masters"`
	// Paths has an entry for each link, and after a deep look for each master that would accept the minion.
	Paths []PathFacts `json:"paths,omitempty"`
	// Held are probes of the addresses that the daemon is attached to, where a master's name leads to another.
	Held   []HeldFacts `json:"held,omitempty"`
	Recent Recent      `json:"recent"`
	// Hold and GuardPause are the last that were set. They may have ended.
	Hold       *Hold `json:"hold,omitempty"`
	GuardPause *Term `json:"guard_pause,omitempty"`
}

// MasterFacts is what is known of one configured master.
type MasterFacts struct {
	config.Master
	// RequestPort is the entry's port, or the one that it inherits.
	RequestPort int `json:"request_port"`
	// Resolved tells that a lookup has ended. Addresses are its result, and Former those of earlier lookups.
	Resolved  bool         `json:"resolved"`
	Addresses []netip.Addr `json:"addresses"`
	Former    []netip.Addr `json:"former,omitempty"`
	// PublishPort is what the master told the last rehearsal, or 0.
	PublishPort int `json:"publish_port,omitempty"`
	Probed
	// Rehearsal is nil unless a deep look made one lately.
	Rehearsal *master.Rehearsal `json:"rehearsal"`
	// PublishProblem says why the publish port took no connection after that rehearsal.
	// Only the reports of earlier releases have it: see Observation.Paths.
	PublishProblem string `json:"publish_problem,omitempty"`
}

// HeldFacts is what is known of the request port at an address that the daemon holds a link to.
type HeldFacts struct {
	Address netip.AddrPort `json:"address"`
	Probed
}

// Probed is the latest probe of a request port, with the times of those before.
type Probed struct {
	// Probe is nil while the first is out.
	Probe *master.Result `json:"probe"`
	At    time.Time      `json:"at,omitzero"`
	Pings []Millis       `json:"pings_ms,omitempty"`
	// Since is when it began to answer, or to fail, as it does now. Streak counts the probes since then.
	Since  time.Time `json:"since,omitzero"`
	Streak int       `json:"streak,omitempty"`
	// Answered is when a probe was last answered.
	Answered time.Time `json:"answered_at,omitzero"`
}

// SaltName is the name by which the daemon knows the master: without its port, and an address in its shortest form.
func (m MasterFacts) SaltName() string {
	if address, err := netip.ParseAddr(m.Host); err == nil {
		return address.String()
	}
	return m.Host
}

// Mode tells how the config uses its masters.
func (o Observation) Mode() Mode {
	options := o.Config.Link
	switch {
	case o.MasterlessBy() != "":
		return ModeDisabled
	case len(o.Masters) == 0:
		return ""
	case len(o.Masters) == 1:
		return ModeSingle
	case options.MasterType == "failover" || options.MasterType == "distributed":
		return ModeFailover
	default:
		return ModeActiveActive
	}
}

// MasterlessBy names the option by which the minion uses no master, if it has one.
func (o Observation) MasterlessBy() string {
	switch {
	case o.Config.Link.MasterType == "disable":
		return "master_type"
	case o.Config.Link.Masterless:
		return "file_client"
	default:
		return ""
	}
}

// IsSyndic tells a daemon that only passes jobs on. It has no event bus, and so cannot be asked or moved.
func (o Observation) IsSyndic() bool { return o.Config.Daemon.Kind() == daemon.Syndic }

// PID is the daemon's, or 0.
func (o Observation) PID() int {
	if o.Process.Daemon == nil {
		return 0
	}
	return o.Process.Daemon.PID
}

// SaltHas tells whether this minion's release and transport have the trait.
func (o Observation) SaltHas(trait release.Traits) bool {
	return release.Of(string(o.Salt.Version), o.Config.Link.Transport).Has(trait)
}

// LacksDescriptors tells that the daemon is too near its limit of open files to start a job.
func (o Observation) LacksDescriptors() bool {
	spare := 4 // for the pipes to the job's process
	if o.SaltHas(release.KeepsSpareFiles) {
		spare = 101 // Salt's own count takes one
	}
	return o.Resources.FileLimit > 0 && o.Resources.FileLimit-o.Resources.OpenFiles <= spare
}

// Ahead tells a time that lies in the future, and so was read before the clock was set back.
func (o Observation) Ahead(at time.Time) bool { return at.After(o.At.Add(time.Minute)) }

// startSlack covers the clock tick to which a daemon's start is known. Python needs longer to get to the config.
const startSlack = 20 * time.Millisecond

// EditedFiles lists the files that set one of the options, or any link option, and changed after the daemon read them.
func (o Observation) EditedFiles(options ...string) []config.File {
	var edited []config.File
	for _, file := range o.Config.Files {
		sets := slices.ContainsFunc(file.LinkOptions, func(name string) bool {
			return len(options) == 0 || slices.Contains(options, name)
		})
		if sets && o.Process.Daemon != nil && file.Modified.After(o.readAt(file)) && !o.Ahead(file.Modified) {
			edited = append(edited, file)
		}
	}
	return edited
}

// firstStart is more than a daemon needs to find its id, on a host whose name server does not answer.
const firstStart = 2 * time.Minute

func (o Observation) readAt(file config.File) time.Time {
	switch {
	case !file.Cached:
		return o.Process.Daemon.Started.Add(startSlack)
	case o.Process.Prepared.IsZero():
		return o.Process.Daemon.Started.Add(firstStart)
	default:
		return o.Process.Prepared
	}
}
