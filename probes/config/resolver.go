package config

import (
	"bytes"
	"cmp"
	"math"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"saltlink/probes/daemon"
)

// A resolver lays the files' settings over the defaults, and makes the changes that Salt's loader makes.
type resolver struct {
	*loader
	kind    daemon.Kind
	daemon  daemon.Description
	set     settings
	values  map[string]Value
	dropIns []string
}

func resolve(l *loader, kind daemon.Kind, in Installation) *resolver {
	values := defaults(kind, in)
	r := &resolver{loader: l, kind: kind, daemon: in.Daemon, values: values}
	r.readFiles()
	r.config.Sources = map[string][]Source{}
	for name, s := range r.set {
		values[name] = s.value
	}
	for _, o := range options {
		if s, ok := r.set[o.name]; ok {
			r.config.Sources[o.name] = s.sources
			if s.value.fromDatabase() {
				r.unknown(o.name)
			}
		}
	}
	r.checkStrings()
	r.applyLogDir()
	r.resolveID()
	if kind != daemon.Master {
		r.appendID()
	}
	r.placePaths()
	values["open_mode"] = boolean(r.isTrue("open_mode"))
	if values["hash_type"].Kind == String {
		values["hash_type"] = text(strings.ToLower(r.text("hash_type")))
	}
	return r
}

// checkStrings refuses the values on which Salt's loader fails because they are not text.
func (r *resolver) checkStrings() {
	for _, name := range append([]string{"root_dir", "hash_type", "append_domain"}, pathOptions...) {
		s, ok := r.set[name]
		mayBeEmpty := name == "log_file" || name == "extension_modules"
		if ok && s.value.Kind != String && (s.value.Kind != Null || !mayBeEmpty) {
			r.refuse(s, name+" must be text: give it a value, or remove the line")
		}
	}
}

func (r *resolver) checkChoice(name string, allowed ...string) {
	s, ok := r.set[name]
	if ok && !slices.Contains(allowed, r.text(name)) && !r.isUnknown(name) {
		r.refuse(s, name+" must be one of "+strings.Join(allowed, ", "))
	}
}

func (r *resolver) isUnknown(name string) bool { return slices.Contains(r.config.Unknown, name) }

func (r *resolver) unknown(name string) {
	r.values[name] = Value{}
	if !r.isUnknown(name) {
		r.config.Unknown = append(r.config.Unknown, name)
	}
}

func (r *resolver) text(name string) string {
	if v := r.values[name]; v.Kind == String {
		return v.Text
	}
	return ""
}

func (r *resolver) truthy(name string) bool { return r.values[name].Truthy() }

// isTrue is Python's "is True".
func (r *resolver) isTrue(name string) bool { return r.values[name].Kind == Bool && r.truthy(name) }

// number takes True for 1, as Python does. Text gives 0: the daemon fails on it rather than convert it.
func (r *resolver) number(name string) float64 {
	if r.isTrue(name) {
		return 1
	}
	f, _ := r.values[name].Number()
	if math.IsNaN(f) {
		return 0
	}
	return min(max(f, math.MinInt32), math.MaxInt32)
}

func (r *resolver) seconds(name string) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(max(r.number(name), 0)*float64(time.Second), float64(century)))
}

// port takes digits in quotes too, since Salt converts ports. It gives 0 for what is no port.
func (r *resolver) port(name string) int {
	if n, err := strconv.Atoi(strings.TrimSpace(r.text(name))); err == nil {
		return validPort(n)
	}
	return validPort(int(r.number(name)))
}

func validPort(n int) int {
	if n < 1 || n > math.MaxUint16 {
		return 0
	}
	return n
}

const idFile = "minion_id"

// resolveID finds the id as Salt does: the option, the cached id, then id_function.
// Past those Salt guesses from the host's names, which only it can do.
func (r *resolver) resolveID() {
	id, isAddress := cmp.Or(r.text("id"), r.daemon.ProxyID), false
	if own, ok := r.set["id"]; ok && own.value.Kind != String {
		id = r.values["id"].withoutSecrets().String()
	}
	if id == "" && r.truthy("minion_id_caching") && !r.isUnknown("id") {
		id = r.cachedID()
	}
	if id == "" {
		id = r.echoedID()
		address, err := netip.ParseAddr(id)
		isAddress = err == nil && address.Is4()
	}
	if id == "" || r.isUnknown("id") {
		r.unknown("id")
		return
	}
	if domain := r.text("append_domain"); !isAddress && !strings.HasSuffix(id, domain) && !strings.HasSuffix(id, ".") {
		id += "." + domain
	}
	if r.kind == daemon.Master && !r.set["id"].value.Truthy() {
		id += "_master"
	}
	r.values["id"] = text(id)
}

// cachedID reads Salt's own minion_id, which follows root_dir and not -c, or else the one beside the main file.
func (r *resolver) cachedID() string {
	moved := r.daemon.Dirs
	name := filepath.Join(r.text("root_dir"), cmp.Or(strings.TrimPrefix(moved.Config, moved.Root), configSubdir()),
		idFile)
	if !r.disk.exists(name) {
		name = filepath.Join(r.config.Dir, idFile)
	}
	if !r.disk.exists(name) {
		return ""
	}
	r.config.Found = r.config.Found || filepath.Dir(name) == r.config.Dir
	data, modified, f := r.disk.read(name)
	if f != nil {
		if f.kind != fatal {
			r.note(name, f, false)
		}
		return ""
	}
	if f := checkEncoding(data); f != nil {
		r.note(name, f, false)
		data = toUTF8(data)
	}
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		data = data[:end]
	}
	id := strings.TrimSpace(string(data))
	if id == "" || id == "localhost" || len(id) > maxOptionSize {
		return ""
	}
	r.config.Files = append(r.config.Files, File{Path: r.display(name), Modified: modified, Cached: true})
	r.config.Sources["id"] = []Source{{r.display(name), 1}}
	return id
}

// echoedID evaluates the one id_function whose result stands in the config: test.echo.
func (r *resolver) echoedID() string {
	function := r.values["id_function"]
	if len(function.Keys) == 0 || function.Keys[0] != "test.echo" ||
		!slices.Equal(function.Items[0].Keys, []string{"text"}) {
		return ""
	}
	id := function.Items[0].Items[0].Text
	if r.truthy("minion_id_lowercase") {
		id = strings.ToLower(id)
	}
	switch domain := r.values["minion_id_remove_domain"]; {
	case domain.Kind == Bool && domain.Truthy():
		id, _, _ = strings.Cut(id, ".")
	case domain.Kind == String && len(id) > len(domain.Text):
		if cut := len(id) - len(domain.Text) - 1; strings.EqualFold(id[cut:], "."+domain.Text) {
			id = id[:cut]
		}
	}
	r.config.Sources["id"] = r.set["id_function"].sources
	return id
}
