package config

import (
	"bytes"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"saltlink/probes/daemon"
)

const idFile = "minion_id"

// resolveID finds the id as Salt does: the option, the cached id, then id_function.
// Past those Salt guesses from the host's names, which only it can do.
func (r *resolver) resolveID() {
	id, isAddress := r.text("id"), false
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
	name := filepath.Join(r.text("root_dir"), configSubdir(), idFile)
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
	r.config.Files = append(r.config.Files, File{Path: r.display(name), Modified: modified})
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
