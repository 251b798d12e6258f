package printout

import (
	"fmt"
	"io"
	"slices"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
	"saltlink/probes/config"
)

// Config is one minion's config, and an entry of `config --json`.
type Config struct {
	Host     string                  `json:"host"`
	Dir      string                  `json:"config_dir"`
	Options  map[string]config.Value `json:"options"`
	Sources  map[string]string       `json:"sources"`
	Unknown  []string                `json:"unknown"`
	Findings []link.Finding          `json:"findings"`
	// Error is why the daemon would refuse to start, and Unread why saltlink cannot tell.
	Error  *config.Problem `json:"error,omitempty"`
	Unread string          `json:"unread,omitempty"`

	snapshot link.Snapshot
}

// ConfigOf picks the config from an observation and its diagnosis.
func ConfigOf(seen link.Observation, s link.Snapshot) Config {
	c := Config{
		Host: s.Host, Dir: s.ConfigDir, Options: map[string]config.Value{}, Sources: map[string]string{},
		Unknown: link.List(seen.Config.Unknown), Findings: link.List(diagnose.OfConfig(s.Findings)),
		Error: seen.Config.Problem, Unread: whyUnread(seen, s), snapshot: s,
	}
	c.Findings = append(c.Findings, diagnose.ForSomeReleases(seen, c.Findings)...)
	for _, option := range s.Options {
		if c.Options[option.Name] = seen.Config.Values[option.Name]; slices.Contains(c.Unknown, option.Name) {
			c.Options[option.Name] = config.Value{}
		}
		if option.Source != "" {
			c.Sources[option.Name] = option.Source
		}
	}
	return c
}

func whyUnread(seen link.Observation, s link.Snapshot) string {
	switch denied := "This user may not read all of the config in " + s.ConfigDir; {
	case seen.Unreachable != "":
		return s.Summary
	case seen.Config.Denied && seen.OS == "windows":
		return denied + ": run as Administrator."
	case seen.Config.Denied:
		return denied + ": run with sudo."
	case seen.Config.Limit != nil:
		return seen.Config.Limit.Error()
	case !seen.Config.Found && seen.Config.Problem == nil:
		return "There is no minion config in " + s.ConfigDir + ". Name its directory with -c."
	default:
		return ""
	}
}

// Minion names whose config it is.
func (c Config) Minion() string { return words.Minion(c.Host, c.snapshot.ID) }

// Configs writes the options that a file sets and the defaults that tell most, or all of them.
func Configs(out io.Writer, configs []Config, all bool) {
	telling := []string{
		"id", "master", "master_type", "transport", "master_alive_interval", "master_failback", "master_tries",
	}
	for i, c := range configs {
		if len(c.Options) == 0 {
			continue
		} else if i > 0 {
			fmt.Fprintln(out)
		}
		var shown []link.Option
		for _, name := range config.Options() {
			option, found := list.Find(c.snapshot.Options, func(option link.Option) bool { return option.Name == name })
			if found && (all || c.Sources[name] != "" || slices.Contains(telling, name)) {
				shown = append(shown, option)
			}
		}
		fmt.Fprintf(out, "%s\n\n", heading(c.snapshot))
		words.Tabulate(shown, words.OptionName, words.OptionSource, words.OptionValue).Print(out, nil)
		writeFindings(out, c.Findings)
	}
}
