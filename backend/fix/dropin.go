package fix

import (
	"path/filepath"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
)

const (
	// dropInStem sorts late, so that the drop-in is read after the user's.
	dropInStem = "zz-saltlink"
	header     = "# Written by saltlink. `saltlink fix CODE --undo` takes one part out again."
	madeDir    = "# saltlink made this directory, and removes it with the last part if it is empty."
	partMark   = "# fix "
)

// A dropIn is the one config file that saltlink writes: a part for each cure.
type dropIn struct {
	madeDir bool
	parts   []part
}

type part struct {
	code     link.Code
	settings []setting
}

// dropInPaths gives the places where a drop-in of ours would be loaded, the last-read pattern first.
func dropInPaths(cfg config.Config) (paths []string) {
	for _, pattern := range slices.Backward(cfg.Link.DefaultInclude) {
		path := strings.Replace(pattern, "*", dropInStem, 1)
		if strings.ContainsAny(path, "*?[~") || !strings.Contains(filepath.Base(path), dropInStem) {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(cfg.Dir, path)
		}
		paths = append(paths, path)
	}
	return paths
}

// parseDropIn takes only what bytes wrote, so that nobody's own lines are lost in a rewrite.
func parseDropIn(data []byte) (d dropIn, ours bool) {
	content := strings.ReplaceAll(string(data), "\r\n", "\n")
	for _, line := range lines(data) {
		code, startsPart := strings.CutPrefix(line, partMark)
		name, value, isSetting := strings.Cut(line, ": ")
		switch {
		case line == madeDir:
			d.madeDir = true
		case startsPart:
			d.parts = append(d.parts, part{code: link.Code(code)})
		case isSetting && len(d.parts) > 0 && slices.Contains(curedOptions, name):
			last := &d.parts[len(d.parts)-1]
			last.settings = append(last.settings, setting{name, value})
		}
	}
	// YAML also ends a line at these, so each could hide another.
	return d, string(d.bytes()) == content && !strings.ContainsAny(content, "\r\u0085\u2028\u2029")
}

var curedOptions = []string{
	"publish_port", "master_tries", "master_alive_interval", "log_level_logfile",
	"tcp_keepalive", "tcp_keepalive_idle", "tcp_keepalive_cnt", "tcp_keepalive_intvl",
}

// bytes gives the file, or nil when it has no part left.
func (d dropIn) bytes() []byte {
	if len(d.parts) == 0 {
		return nil
	}
	text := header + "\n"
	if d.madeDir {
		text += madeDir + "\n"
	}
	for _, p := range d.parts {
		text += "\n" + partMark + string(p.code) + "\n"
		for _, s := range p.settings {
			text += s.String() + "\n"
		}
	}
	return []byte(text)
}

func (d dropIn) without(code link.Code) dropIn {
	d.parts = list.Where(d.parts, func(p part) bool { return p.code != code })
	return d
}
