// Package config reads a Salt config directory as Salt's own loader does, and
// tells the file and line of each value. Only the values of a fixed list of
// link options leave it; of a key that resembles one it keeps the name alone.
package config

import (
	"fmt"
	"time"

	"saltlink/probes/daemon"
)

// Installation is the Salt that reads the config. Defaults differ by release and platform.
type Installation struct {
	// SaltVersion is such as "3006.9", or empty when unknown.
	SaltVersion string `json:"salt_version"`
	// OS is a GOOS value; empty means this host's.
	OS string `json:"os"`
	// Daemon is the one that reads it. The zero value is a minion that was given no option.
	Daemon daemon.Description `json:"daemon,omitzero"`
}

// Config is what a minion started now would make of a config directory.
type Config struct {
	Dir    string             `json:"dir"`
	Daemon daemon.Description `json:"daemon,omitzero"`
	// Found tells that the directory holds a minion file, a drop-in or a minion_id.
	Found bool `json:"found"`
	// Denied tells that a file could not be read for lack of rights, so the values may be incomplete.
	Denied bool `json:"denied"`
	// Problem is why the daemon would refuse to start. The other fields hold what could still be read.
	Problem *Problem `json:"problem"`
	// Limit is set when the config passes one of this package's limits. Salt may well load it.
	Limit *Problem `json:"limit"`
	Link  Link     `json:"link"`
	// Values holds each link option as Salt's loader returns it, defaults included.
	Values map[string]Value `json:"values"`
	// Sources tells where a link option is set. Several sources mean that their lists were merged.
	Sources map[string][]Source `json:"sources"`
	// Unknown names the options that only running Salt could tell.
	Unknown []string `json:"unknown"`
	// OtherKeys holds the top-level keys that are spelt almost like a link option,
	// and link options indented under another key.
	OtherKeys []Key `json:"other_keys"`
	// Files lists the files that were read, in Salt's order.
	Files []File `json:"files"`
	// Skipped lists the files that Salt passes over without stopping, with the reason.
	Skipped []Problem `json:"skipped"`
}

// Key names what is stored about this daemon.
func (c Config) Key() string { return c.Daemon.Key(c.Dir) }

// Source is a place in a file. File is relative to the config directory when it lies inside.
type Source struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// Problem is a fault in a file. Its message never quotes a value.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Error gives "minion.d/a.conf:3: the cause".
func (p *Problem) Error() string {
	return Source{p.File, p.Line}.String() + ": " + p.Message
}

// Key is the name of a key, without its value.
type Key struct {
	Name   string `json:"name"`
	Source Source `json:"source"`
	// Parent is the key that this one is indented under, or empty at the top level.
	Parent string `json:"parent"`
	// Resembles is the link option that the key is spelt like.
	Resembles string `json:"resembles"`
}

// File is one file of the config. Path is written as in Source.
type File struct {
	Path     string    `json:"path"`
	Modified time.Time `json:"modified"`
	// LinkOptions names the link options whose value in effect comes from this file.
	LinkOptions []string `json:"link_options"`
	// Cached tells that the daemon writes it as it starts, if it is missing.
	Cached bool `json:"cached,omitempty"`
}
