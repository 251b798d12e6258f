package config

import (
	"cmp"
	"path/filepath"
	"regexp"
	"strings"

	"saltlink/probes/daemon"
)

const separator = string(filepath.Separator)

var (
	pathOptions = []string{"pki_dir", "cachedir", "sock_dir", "extension_modules", "pidfile", "log_file"}
	urlScheme   = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]*:`)
)

func defaultPaths(kind daemon.Kind, moved daemon.Dirs) map[string]Value {
	root := cmp.Or(moved.Root, defaultRoot())
	under := func(dir, usual string, parts ...string) Value {
		return text(filepath.Join(cmp.Or(dir, filepath.Join(root, usual)), filepath.Join(parts...)))
	}
	own, program := kind.Role, kind.Program
	switch kind {
	case daemon.Proxy:
		program = daemon.Minion.Program
	case daemon.Syndic:
		own = daemon.Minion.Role
	}
	return map[string]Value{
		"root_dir": text(root), "sock_dir": under(moved.Sockets, "var/run/salt", own),
		"pki_dir":           under(cmp.Or(moved.State, moved.Config), configSubdir(), "pki", own),
		"cachedir":          under(moved.Cache, "var/cache/salt", own),
		"extension_modules": under(moved.Cache, "var/cache/salt", own, "extmods"),
		"pidfile":           under(moved.PIDs, "var/run", program+".pid"),
		"log_file":          under(moved.Logs, "var/log/salt", kind.Role),
	}
}

// join is Python's os.path.join: an absolute name wins, and nothing is cleaned, since a .. may follow a link.
func join(dir, name string) string {
	switch {
	case dir == "", filepath.IsAbs(name):
		return name
	case strings.HasPrefix(filepath.ToSlash(name), "/"):
		return filepath.VolumeName(dir) + name
	}
	return strings.TrimSuffix(dir, separator) + separator + name
}

func (r *resolver) applyLogDir() {
	dir := r.text("log_dir")
	if dir == "" {
		return
	}
	name := r.kind.Role
	if own := r.set["log_file"].value; own.Truthy() {
		name = own.Text
	}
	r.values["log_file"] = text(join(dir, name))
}

func (r *resolver) appendID() {
	id := r.text("id")
	for _, item := range r.values["append_minionid_config_dirs"].Items {
		name := item.Text
		switch name {
		case "pki_dir", "cachedir", "extension_modules":
			r.values[name] = text(join(r.text(name), id))
		case "pidfile":
			dir, file := filepath.Split(r.text(name))
			r.values[name] = text(join(join(join(dir, "salt"), id), file))
		default:
			continue
		}
		if id == "" {
			r.unknown(name)
		}
	}
}

func (r *resolver) placePaths() {
	if cache := r.text("cachedir"); cache != "" && len([]rune(r.text("sock_dir"))) > len([]rune(cache))+10 {
		r.values["sock_dir"] = text(join(cache, ".salt-unix"))
	}
	if r.text("extension_modules") == "" {
		r.values["extension_modules"] = text(join(r.text("cachedir"), "extmods"))
	}
	root, _ := filepath.Abs(r.text("root_dir"))
	for _, name := range pathOptions {
		path := r.text(name)
		switch {
		case r.isUnknown("root_dir"):
			r.unknown(name)
		case r.values[name].Kind != String:
		case name == "log_file" && urlScheme.MatchString(path[len(filepath.VolumeName(path)):]):
		default:
			r.values[name] = text(underRoot(root, path))
		}
	}
}

// underRoot prefixes even an absolute path, unless it lies under root already or on another Windows drive.
func underRoot(root, path string) string {
	preset := strings.TrimRight(defaultRoot(), separator)
	belowPreset, inPreset := strings.CutPrefix(path, preset+separator)
	belowRoot, inRoot := strings.CutPrefix(path, root+separator)
	switch {
	case inRoot && (!inPreset || strings.Contains(root, preset)):
		path = belowRoot
	case inPreset:
		path = belowPreset
	case filepath.IsAbs(path):
		return path
	}
	return filepath.Join(root, path)
}
