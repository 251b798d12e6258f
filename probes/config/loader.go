package config

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"saltlink/internal/list"
	"saltlink/probes/daemon"
)

type setting struct {
	value   Value
	sources []Source
}

type settings map[string]setting

type loader struct {
	config  Config
	disk    disk
	builder builder
	// including holds the files whose includes are being read.
	including []string
	// lenient passes over any include that does not parse, and not only a nested one.
	lenient bool
}

func newLoader(dir string, overlay map[string][]byte) *loader {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	files := map[string][]byte{}
	for name, data := range overlay {
		files[filepath.Clean(join(dir, name))] = data
	}
	return &loader{
		config:  Config{Dir: dir},
		disk:    disk{overlay: files, entries: maxDirEntries, bytes: maxTotalSize},
		builder: builder{values: maxValues, marks: maxMarks, searched: maxSearched},
	}
}

// stages reads the main file, then its drop-ins, then its includes. Each stage replaces the keys of those before.
// Another main file than the kind's own does not move the drop-ins.
func (l *loader) stages(kind daemon.Kind, otherMain string) (all settings, dropIns []string) {
	main := l.mainFile(kind)
	all = settings{}
	if otherMain != "" && l.disk.exists(otherMain) {
		all = l.file(otherMain, false)
	} else if l.disk.exists(main) {
		all = l.file(main, false)
	}
	dropIns = []string{kind.DropIns + "/*.conf"}
	if own, ok := all["default_include"]; ok {
		dropIns = l.patterns(own)
	}
	includes := l.patterns(all["include"])
	maps.Copy(all, l.include(dropIns, main))
	maps.Copy(all, l.include(includes, main))
	return all, dropIns
}

func (l *loader) mainFile(kind daemon.Kind) string { return filepath.Join(l.config.Dir, kind.Role) }

func (l *loader) patterns(s setting) (patterns []string) {
	switch {
	case !s.value.Truthy():
		return nil
	case s.value.Kind == Map:
		return s.value.Keys
	}
	if patterns = s.value.texts(); len(patterns) < len(s.value.asList()) {
		l.refuse(s, "an include must be a path or a list of paths")
	}
	return patterns
}

// include reads one stage, within which lists append.
func (l *loader) include(patterns []string, from string) settings {
	l.including = append(l.including, filepath.Clean(from))
	defer func() { l.including = l.including[:len(l.including)-1] }()
	stage := settings{}
	parent, _ := filepath.Split(from)
	for _, pattern := range patterns {
		names, f := l.disk.glob(join(parent, expandHome(pattern)))
		if f != nil {
			l.note(from, f, false)
		}
		for _, name := range names {
			if l.config.Limit == nil {
				l.merge(stage, l.included(name))
			}
		}
	}
	return stage
}

func (l *loader) included(name string) settings {
	own := l.file(name, l.lenient || len(l.including) > 1)
	patterns := l.patterns(own["include"])
	switch {
	case len(patterns) == 0:
	case slices.Contains(l.including[1:], filepath.Clean(name)):
		l.refuse(own["include"], "this file includes itself, directly or through others")
	case len(l.including) >= maxIncludeDepth:
		l.note(name, beyond(0, "includes are nested more than %d deep", maxIncludeDepth), false)
	default:
		maps.Copy(own, l.include(patterns, name))
	}
	return own
}

func (l *loader) merge(stage, file settings) {
	if earlier, ok := stage["schedule"]; ok && earlier.value.Kind != Map && file["schedule"].value.Truthy() {
		l.refuse(earlier,
			"schedule is not a mapping here, so Salt fails to add the jobs of a later file: remove the key")
	}
	for name, later := range file {
		earlier := stage[name]
		if earlier.value.Kind == List && later.value.Kind == List && isRead(name) {
			later = setting{appendNew(earlier.value, later.value), slices.Concat(earlier.sources, later.sources)}
		}
		stage[name] = later
	}
}

// appendNew adds the items of later that earlier lacks, even those that later holds twice.
func appendNew(earlier, later Value) Value {
	held := map[identity]bool{}
	for _, item := range earlier.Items {
		held[item.identity()] = true
	}
	added := list.Where(later.Items, func(item Value) bool { return !held[item.identity()] })
	return Value{Kind: List, Items: slices.Concat(earlier.Items, added)}
}

// file takes what it can even from one that stops the daemon.
func (l *loader) file(name string, survivable bool) settings {
	if len(l.config.Files) >= maxFiles {
		l.note(name, beyond(0, "the config has more than %d files", maxFiles), false)
		return settings{}
	}
	data, modified, f := l.disk.read(name)
	l.config.Found = true
	l.config.Files = append(l.config.Files, File{Path: l.display(name), Modified: modified})
	if f != nil {
		l.note(name, f, survivable)
		return settings{}
	}
	pairs, f := l.builder.document(data)
	if f != nil {
		if stops := l.note(name, f, survivable); !stops {
			return settings{}
		}
		if pairs == nil {
			pairs = l.salvage(data, f.line)
		}
	}
	return l.settingsOf(name, pairs)
}

// salvage reads a broken file in its own encoding, or failing that the lines above the fault.
func (l *loader) salvage(data []byte, line int) []pair {
	data = toUTF8(data)
	if pairs, _ := l.builder.document(data); pairs != nil {
		return pairs
	}
	lines := bytes.SplitAfterN(data, []byte("\n"), max(line, 1))
	pairs, _ := l.builder.document(bytes.Join(lines[:len(lines)-1], nil))
	return pairs
}

func (l *loader) settingsOf(name string, pairs []pair) settings {
	own, file := settings{}, l.display(name)
	for _, p := range pairs {
		if isRead(p.key.Text) && p.value.size() > maxOptionSize {
			l.note(name, beyond(p.line, "%s is larger than %d KiB", p.key.Text, maxOptionSize>>10), false)
			continue
		}
		own[p.key.Text] = setting{p.value, []Source{{file, p.line}}}
		if len(l.config.OtherKeys) < maxOtherKeys {
			l.config.OtherKeys = append(l.config.OtherKeys, strayKeys(file, p)...)
		}
	}
	return own
}

// note tells whether the fault stops the daemon.
func (l *loader) note(name string, f *fault, survivable bool) (stops bool) {
	problem := &Problem{l.display(name), f.line, f.message}
	switch {
	case f.kind == denied:
		l.config.Denied = true
	case f.kind == overLimit:
		l.config.Limit = cmp.Or(l.config.Limit, problem)
	case f.kind != fatal && survivable, f.kind == badYAML && strings.HasSuffix(name, ScheduleFile):
		l.config.Skipped = append(l.config.Skipped, *problem)
	default:
		l.config.Problem = cmp.Or(l.config.Problem, problem)
		return true
	}
	return false
}

func (l *loader) refuse(s setting, message string) {
	at := s.sources[len(s.sources)-1]
	l.config.Problem = cmp.Or(l.config.Problem, &Problem{at.File, at.Line, message})
}

func (l *loader) display(name string) string {
	if relative, err := filepath.Rel(l.config.Dir, name); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return filepath.Clean(name)
}
