package observe

import (
	"cmp"
	"context"
	"net/netip"
	"runtime"
	"slices"
	"time"

	"saltlink/backend/internal/terms"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
	"saltlink/probes/daemon"
	"saltlink/probes/install"
	"saltlink/probes/process"
	"saltlink/probes/sockets"
)

const hostTimeout = 3 * time.Second

// turns bounds the readings under way. Hundreds at once would all pass their deadlines, which start after the wait.
var turns = make(chan struct{}, 8)

func (o *Observer) takeTurn(ctx context.Context) (_ context.Context, end func()) {
	o.host.Lock()
	turns <- struct{}{}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hostTimeout)
	return ctx, func() { cancel(); <-turns; o.host.Unlock() }
}

func (o *Observer) readHost(ctx context.Context) {
	ctx, end := o.takeTurn(ctx)
	defer end()

	before := o.facts()
	described := cmp.Or(before.Config.Daemon, o.place.Daemon)
	loaded := o.loadConfig(before.Salt, described)
	minion := o.findMinion(ctx, before.Process, loaded)
	restarted, salt := pidOf(minion) != before.PID(), o.readSalt(before, minion.Daemon)
	if minion.Daemon != nil {
		described = minion.Daemon.Description
	}
	if described.Dirs = salt.Dirs; salt.Version != before.Salt.Version || described != loaded.Daemon {
		pidFile := loaded.Link.PIDFile
		if loaded = o.loadConfig(salt, described); loaded.Link.PIDFile != pidFile {
			minion = o.scanMinion(ctx, loaded)
		}
	}
	if loaded.Link.SharedLog {
		loaded.Link.LogWriter = cmp.Or(pidOf(minion), before.Config.Link.LogWriter)
	}
	check := install.ReadCheck(salt, runtime.GOOS == "windows",
		append(slices.Clone(loaded.Link.ModuleDirs), loaded.Link.ExtensionModules))
	table := o.readTable(ctx, &minion, loaded)
	has := o.readResources(ctx, link.Observation{At: time.Now(), Config: loaded, Process: minion})
	kept := terms.Dir(o.place.StateDir)
	hold, pause := kept.Hold(loaded.Key()), kept.Pause()

	o.timeline.Configure(loaded)
	o.update(func(seen *link.Observation) {
		seen.Config, seen.Process, seen.Salt, seen.Check, seen.Sockets = loaded, minion, salt, check, table
		seen.Masters, seen.Resources, o.socketsAt = mastersOf(loaded, minion, seen.Masters), has, time.Now()
		seen.Hold, seen.GuardPause = hold, pause
		if restarted {
			seen.Loop = nil
		}
		if time.Since(seen.DeepAt) > rehearsalLife {
			forgetDeepLook(seen)
		}
		if time.Since(seen.RoundTripAt) > roundTripLife {
			seen.RoundTrip = nil
		}
	})
}

// readSockets returns false, having changed nothing, unless the daemon is the one that was last seen.
func (o *Observer) readSockets(ctx context.Context) bool {
	ctx, end := o.takeTurn(ctx)
	defer end()

	before := o.facts()
	if before.Process.Daemon == nil {
		return false
	}
	minion := before.Process
	table := o.readTable(ctx, &minion, before.Config)
	// A daemon that has ended holds no socket, which must not read as a lost link.
	daemon, alive := before.Process.Daemon.Refresh(ctx)
	if alive {
		minion.Daemon = &daemon
		o.update(func(seen *link.Observation) { seen.Process, seen.Sockets, o.socketsAt = minion, table, time.Now() })
	}
	return alive
}

func (o *Observer) loadConfig(salt install.Salt, described daemon.Description) config.Config {
	return config.Load(o.place.ConfigDir, config.Installation{SaltVersion: string(salt.Version), Daemon: described})
}

func (o *Observer) findMinion(ctx context.Context, known process.Minion, loaded config.Config) process.Minion {
	if known.Daemon != nil {
		if daemon, alive := known.Daemon.Refresh(ctx); alive {
			known.Daemon = &daemon
			known.Twins = list.Where(known.Twins, func(pid int) bool { return process.Runs(ctx, pid) })
			return known
		}
	}
	return o.scanMinion(ctx, loaded)
}

// scanMinion lists the processes. The first look makes do with the scan of discovery, if that is fresh.
func (o *Observer) scanMinion(ctx context.Context, loaded config.Config) process.Minion {
	table := scan(ctx, o.facts().At.IsZero())
	place := process.Place{ConfigDir: o.place.ConfigDir, DefaultDir: defaultDir(), Instance: o.place.Daemon.Instance}
	if loaded.Found {
		place.PIDFile = loaded.Link.PIDFile
	}
	return table.Minion(ctx, place)
}

// readTable reads the sockets, and lists the daemon's jobs and twins anew when a socket has an owner that it has not
// met.
func (o *Observer) readTable(ctx context.Context, minion *process.Minion, loaded config.Config) sockets.Table {
	if minion.Daemon == nil && !loaded.Found {
		return sockets.Table{}
	}
	table := o.reader.Read(ctx, sockets.Query{
		PID: pidOf(*minion), Children: minion.Jobs, Port: uint16(loaded.Link.PublishPort),
	})
	table.Follow(o.facts().Sockets)
	owners, stranger := map[int]bool{}, false
	for _, socket := range table.Sockets {
		if socket.PID != 0 && socket.PID != pidOf(*minion) && !slices.Contains(minion.Jobs, socket.PID) {
			owners[socket.PID], stranger = true, stranger || !o.bystander[socket.PID]
		}
	}
	if stranger && minion.Daemon != nil && o.bystander != nil {
		if now := o.scanMinion(ctx, loaded); pidOf(now) == pidOf(*minion) {
			minion.Jobs, minion.Twins = now.Jobs, now.Twins
		}
	}
	o.bystander = owners
	return table
}

func pidOf(minion process.Minion) int {
	if minion.Daemon == nil {
		return 0
	}
	return minion.Daemon.PID
}

// mastersOf lists the masters to probe, keeping what is known of them.
// Salt's default, "salt", is probed only when it is surely meant.
func mastersOf(loaded config.Config, minion process.Minion, known []link.MasterFacts) []link.MasterFacts {
	unread := loaded.Denied || loaded.Problem != nil || loaded.Limit != nil || (!loaded.Found && minion.Daemon == nil)
	// From here, a name may lead elsewhere than for a daemon in another network namespace.
	foreign := minion.Daemon != nil && minion.Daemon.Foreign
	if loaded.Link.MasterType == "disable" || loaded.Link.Masterless || foreign ||
		(unread && len(loaded.Sources["master"]) == 0) {
		return nil
	}
	var masters []link.MasterFacts
	port, inherits := loaded.Link.MasterPort, loaded.Link.MasterType != "str"
	for _, entry := range loaded.Link.Masters {
		facts := link.MasterFacts{Master: entry, RequestPort: cmp.Or(entry.Port, port)}
		if inherits {
			port = facts.RequestPort // one minion object tries them all, and keeps the last port that it was given
		}
		same := func(m link.MasterFacts) bool { return m.Entry == entry.Entry && m.RequestPort == facts.RequestPort }
		if index := slices.IndexFunc(known, same); index >= 0 {
			facts = known[index]
		} else if address, err := netip.ParseAddr(entry.Host); err == nil {
			facts.Resolved, facts.Addresses = true, []netip.Addr{plain(address)}
		}
		if !slices.ContainsFunc(masters, same) {
			masters = append(masters, facts)
		}
	}
	return masters
}

// plain is the form in which the socket table has an address.
func plain(address netip.Addr) netip.Addr { return address.Unmap().WithZone("") }
