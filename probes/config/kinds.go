package config

import (
	"maps"
	"path"
	"slices"
	"strings"

	"saltlink/internal/list"
	"saltlink/probes/daemon"
)

// readFiles reads those that this kind of daemon reads, in its order.
func (r *resolver) readFiles() {
	switch r.kind {
	case daemon.Syndic:
		r.readSyndic()
	case daemon.Proxy:
		r.set, r.dropIns = r.stages(r.kind, r.daemon.MainFile)
		r.readOwnDropIns()
	default:
		r.set, r.dropIns = r.stages(r.kind, r.daemon.MainFile)
	}
}

// readOwnDropIns reads a proxy's folder, and then the includes once more. A fix goes there, and so spares the others.
func (r *resolver) readOwnDropIns() {
	if own, ok := r.set["append_minionid_config_dirs"]; ok && !slices.Contains(own.value.texts(), "default_include") {
		return
	}
	r.dropIns = list.Map(r.dropIns, func(pattern string) string {
		return path.Join(path.Dir(pattern), r.daemon.ProxyID, path.Base(pattern))
	})
	includes := r.patterns(r.set["include"])
	maps.Copy(r.set, r.include(r.dropIns, r.mainFile(r.kind)))
	maps.Copy(r.set, r.include(includes, r.mainFile(r.kind)))
}

func (r *resolver) sharesLog() bool {
	own := path.Join(r.kind.DropIns, r.daemon.ProxyID) + "/"
	return r.kind == daemon.Proxy && !slices.ContainsFunc(r.config.Sources["log_file"], func(s Source) bool {
		return s.File == commandLine || strings.HasPrefix(s.File, own)
	})
}

// readSyndic reads the minion's config, with the master's syndic options in place of some.
// A syndic holds a link to each of its masters, and runs no alive check.
func (r *resolver) readSyndic() {
	r.lenient = true
	both, _ := r.stages(daemon.Master, "")
	r.set, _ = r.stages(daemon.Minion, "")
	maps.Copy(both, r.set)
	for _, name := range []string{
		"master", "master_type", "master_alive_interval", "master_failback", "pidfile", "log_file", "log_dir",
	} {
		delete(r.set, name)
	}
	for _, name := range []string{"master", "master_port", "pidfile", "log_file"} {
		if own, ok := both["syndic_"+name]; ok {
			r.set[name] = own
		}
	}
	if own, ok := both["publish_port"]; ok { // A minion has no default that would replace its own master's.
		r.set["publish_port"] = own
	}
	r.values["master"], r.values["mine_enabled"] = text("masterofmasters"), boolean(false)
}
