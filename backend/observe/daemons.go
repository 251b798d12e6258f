package observe

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"saltlink/internal/list"
	"saltlink/probes/config"
	"saltlink/probes/container"
	"saltlink/probes/daemon"
	"saltlink/probes/process"
)

// daemons holds a process of each that runs on this host, and of each that runs in a container.
type daemons struct{ own, foreign []process.Process }

func runningOf(table process.Table) (r daemons) {
	for _, p := range table.Running(defaultDir()) {
		if p.Foreign {
			r.foreign = append(r.foreign, p)
		} else {
			r.own = append(r.own, p)
		}
	}
	return r
}

// at gives the places that one value of -c names. There is at least one.
func (r daemons) at(name string) []Place {
	if pid, inside := container.Split(name); pid != 0 {
		return []Place{{ConfigDir: inside, Container: pid}}
	}
	for _, p := range r.own {
		if file := p.Description.MainFile; file != "" && (name == file || name == filepath.Dir(file) && !p.In(name)) {
			return []Place{named(p.ConfigDir, p.Description)}
		}
	}
	dir, instance, exact := daemon.Named(name)
	here := list.Where(r.own, func(p process.Process) bool { return p.In(dir) })
	if len(here) == 0 {
		// A container's /etc/salt is not this host's, unless this host has none or shares it.
		inside := containersOf(list.Where(r.foreign, func(p process.Process) bool {
			return p.In(dir) && (!exact || p.Description.Instance == instance) && (p.Sees(dir) || !isConfigured(dir))
		}))
		for i := range inside {
			inside[i].ConfigDir = name
		}
		if len(inside) > 0 {
			return inside
		}
	}
	known := describeAll(dir, here)
	if exact {
		own, _ := list.Find(known, func(d daemon.Description) bool { return d.Instance == instance })
		own.Instance = instance
		return []Place{named(dir, own)}
	}
	if len(known) == 1 && known[0].Instance == (daemon.Instance{}) {
		return []Place{{ConfigDir: dir, Daemon: known[0]}}
	}
	return list.Map(known, func(d daemon.Description) Place { return named(dir, d) })
}

func named(dir string, d daemon.Description) Place {
	p := Place{ConfigDir: dir, Daemon: d}
	p.Target.Name = d.Name(dir)
	return p
}

// describeAll lists the directory's daemons that run or have run, minions first.
// Beside a minion that runs alone, the folders of proxies are taken for leftovers.
func describeAll(dir string, running []process.Process) []daemon.Description {
	known := list.Map(running, func(p process.Process) daemon.Description { return p.Description })
	runs := func(kind daemon.Kind) bool {
		return slices.ContainsFunc(running, func(p process.Process) bool { return p.Description.Kind() == kind })
	}
	add := func(i daemon.Instance) { known = append(known, daemon.Description{Instance: i}) }
	if runs(daemon.Proxy) || !runs(daemon.Minion) {
		folders, _ := os.ReadDir(filepath.Join(dir, daemon.Proxy.DropIns))
		for _, folder := range list.Where(folders, os.DirEntry.IsDir) {
			add(daemon.Instance{Role: daemon.Proxy.Role, ProxyID: folder.Name()})
		}
	}
	if _, syndic, may := daemon.Named(filepath.Join(dir, daemon.Syndic.Role)); may &&
		hasRun(dir, syndic, "syndic_master.pub") {
		add(syndic)
	}
	if !runs(daemon.Minion) && (len(known) == 0 || hasRun(dir, daemon.Instance{}, "minion_master.pub")) {
		add(daemon.Instance{})
	}
	slices.SortStableFunc(known, func(a, b daemon.Description) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name(dir), b.Name(dir)))
	})
	return slices.CompactFunc(known, func(a, b daemon.Description) bool { return a.Name(dir) == b.Name(dir) })
}

// hasRun tells a daemon that is still given a master, and has kept a master's key.
func hasRun(dir string, i daemon.Instance, key string) bool {
	loaded := config.Load(dir, config.Installation{Daemon: daemon.Description{Instance: i}})
	_, err := os.Stat(filepath.Join(loaded.Link.PKIDir, key))
	return err == nil && (i.Role == "" || len(loaded.Sources["master"]) > 0)
}

// containersOf gives a place for each config directory in a container that can be entered.
func containersOf(foreign []process.Process) (places []Place) {
	for _, p := range foreign {
		place := Place{ConfigDir: p.ConfigDir, Container: container.First(p.PID)}
		if container.MayEnter(p.PID) == nil && !slices.ContainsFunc(places, func(other Place) bool {
			return other.ConfigDir == place.ConfigDir && container.Same(other.Container, place.Container)
		}) {
			places = append(places, place)
		}
	}
	return places
}

// FollowContainer returns a function that names a process in the place's container, also after that was restarted.
// The container is then known by its host name.
func (p Place) FollowContainer() func(context.Context) int {
	pid, name := p.Container, container.HostName(p.Container)
	return func(ctx context.Context) int {
		if name == "" || container.HostName(pid) == name {
			return pid
		}
		again := list.Where(containersOf(runningOf(scan(ctx, false)).foreign), func(now Place) bool {
			return container.HostName(now.Container) == name
		})
		if len(again) == 1 {
			pid = again[0].Container
		}
		return pid
	}
}
