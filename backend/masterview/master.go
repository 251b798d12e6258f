package masterview

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/known"
	"saltlink/probes/saltcmd"
	"saltlink/probes/sockets"
)

const (
	probeTimeout = 5 * time.Second
	pingLimit    = 5 * time.Second
	// settleTime lets the kernel retransmit a ping often enough for a socket to count as dead.
	settleTime = 3 * time.Second
	// pingFresh is how long the answers to a ping count as evidence.
	pingFresh = 30 * time.Second
)

var errNoMaster = errors.New("there is no Salt master's config")

// Options say which master to look from.
type Options struct {
	// ConfigDir defaults to the platform's, and Salt is the command to run instead of salt.
	ConfigDir, Salt string
	// StateDir keeps where drained minions went. With ReadOnly, a check publishes no job unasked.
	StateDir string
	ReadOnly bool
}

// Master is the Salt master on this host. It is safe for concurrent use.
type Master struct {
	config config.MasterConfig
	// bound is where it listens, and empty for every address.
	bound   []netip.Addr
	bus     *bus.Client
	starts  starts
	checker checker
	salt    saltcmd.Salt

	stateDir string
	readOnly bool
	life     context.Context
	end      context.CancelFunc

	serving func(context.Context) (sockets.Service, error)
	destroy func(context.Context, sockets.Served) error
	ping    func(context.Context) (map[string]bool, error)

	mu       sync.Mutex
	cache    known.Cache
	answered map[string]bool
	pinged   time.Time
	matched  map[string]map[string]bool
	told     map[string]netip.Addr
}

// Open reads the config, and begins to count start events.
func Open(ctx context.Context, options Options) (*Master, error) {
	loaded := config.LoadMaster(config.MasterDir(options.ConfigDir))
	switch {
	case loaded.Denied:
		return nil, fmt.Errorf(
			"the master's config in %s cannot be read; run saltlink as root, or as the master's user", loaded.Dir)
	case loaded.Problem != nil:
		return nil, fmt.Errorf("the master's config in %s does not load: %w", loaded.Dir, loaded.Problem)
	}
	if _, err := known.ReadKeys(loaded.PKIDir); !loaded.Found && err != nil {
		return nil, fmt.Errorf("%w in %s; -c names another directory", errNoMaster, loaded.Dir)
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	bound, err := boundTo(ctx, loaded.Interface)
	if err != nil {
		return nil, fmt.Errorf("the master's interface: %w", err)
	}
	m := &Master{
		config: loaded, bound: bound, cache: known.Cache{Dir: loaded.CacheDir}, destroy: sockets.Destroy,
		bus: bus.Open(bus.OfMaster(loaded), bus.Options{}), stateDir: options.StateDir, readOnly: options.ReadOnly,
		salt:    saltcmd.Salt{Program: options.Salt, ConfigDir: options.ConfigDir},
		matched: map[string]map[string]bool{}, told: map[string]netip.Addr{},
	}
	m.life, m.end = context.WithCancel(context.Background())
	m.serving = func(ctx context.Context) (sockets.Service, error) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		return sockets.Serving(ctx, bound, uint16(loaded.PublishPort), uint16(loaded.RetPort))
	}
	m.ping = func(ctx context.Context) (map[string]bool, error) {
		return m.salt.Ping(ctx, saltcmd.All, pingLimit)
	}
	go func() {
		for event := range m.bus.Events() {
			m.starts.note(event)
		}
	}()
	return m, nil
}

func boundTo(ctx context.Context, name string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(name); name == "" || err == nil && address.IsUnspecified() {
		return nil, nil
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	return list.Map(addresses, netip.Addr.Unmap), err
}

// Close ends the subscription to the bus.
func (m *Master) Close() {
	m.end()
	m.bus.Close()
}

// IsHere tells whether a master has run with that config directory, or the platform's, and this user may look at it.
func IsHere(configDir string) bool {
	loaded := config.LoadMaster(config.MasterDir(configDir))
	_, err := os.Stat(filepath.Join(loaded.PKIDir, "minions"))
	return loaded.Found && !loaded.Denied && err == nil
}

// distinguish publishes a job to which no two hosts give the same return.
func (m *Master) distinguish(ctx context.Context) error {
	job := saltcmd.Job{Target: saltcmd.All, Function: "test.random_hash", Limit: pingLimit}
	return m.salt.Run(ctx, job, func(saltcmd.Return) {})
}

// Ping publishes test.ping to every minion, for the looks that follow.
// That also gives each dead socket something to fail on.
func (m *Master) Ping(ctx context.Context) error {
	answered, err := m.ping(ctx)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.answered, m.pinged = answered, time.Now()
	}
	return err
}

// Listen lets start events gather for a while, or until ctx ends.
// The ping, if any, comes last, so that its answers are fresh.
//
// Deprecated: use the function Listen.
func (m *Master) Listen(ctx context.Context, span time.Duration, ping bool) error {
	if !ping {
		wait.For(ctx, span)
		return nil
	}
	if !wait.For(ctx, span-settleTime) {
		return nil
	}
	err := m.Ping(ctx)
	wait.For(ctx, settleTime)
	return err
}

// Look reads the master's files and sockets. It sends nothing.
func (m *Master) Look(ctx context.Context) View { return link.Scrub(judge(m.gather(ctx))) }

// Absent tells which minions have no link to this master beyond doubt, given some that are known to have one.
func (m *Master) Absent(ctx context.Context, present map[string]bool) map[string]bool {
	f, absent := m.gather(ctx), map[string]bool{}
	f.answered, f.pinged = present, false
	for _, minion := range judge(f).Minions {
		absent[minion.ID] = minion.Connected == link.No
	}
	return absent
}

// Reaches tells whether a minion that is configured with this address and request port comes to this master.
// A port of 0 is any.
func (m *Master) Reaches(ctx context.Context) func(netip.Addr, int) bool {
	service, _ := m.serving(ctx)
	own := setOf(m.addresses(service))
	return func(address netip.Addr, port int) bool {
		return own[address] && !address.IsLoopback() && (port == 0 || port == m.config.RetPort)
	}
}

func (m *Master) gather(ctx context.Context) facts {
	listening, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	f := facts{config: m.config, bus: m.bus.Listening(listening), addresses: map[string][]netip.Addr{}}
	f.keys, f.keysErr = known.ReadKeys(m.config.PKIDir)
	m.mu.Lock()
	for _, id := range f.keys.Accepted {
		f.addresses[id] = m.cache.Addresses(id)
		if address, told := m.told[id]; told && len(f.addresses[id]) == 0 {
			f.addresses[id] = []netip.Addr{address}
		}
	}
	if time.Since(m.pinged) < pingFresh {
		f.answered, f.pinged = m.answered, true
	}
	m.mu.Unlock()
	f.service, f.serviceErr = m.serving(ctx)
	f.at, f.drained = time.Now(), m.Drained()
	f.starts, f.listened = m.starts.count(f.at)
	return f
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
