package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/local"
	"saltlink/backend/masterview"
	"saltlink/backend/report"
	"saltlink/cmd/keeper"
	"saltlink/themes"
	"saltlink/tui"
)

func (a *app) addConsoleFlags() {
	flags := a.root.PersistentFlags()
	flags.StringVar(&a.theme, "theme", "",
		"the console's `THEME`: default, dark, light, high-contrast, mono, or a file (default: $SALTLINK_THEME)")
	flags.BoolVar(&a.ascii, "ascii", false, "draw the console in ASCII (default: where the locale is not UTF-8)")
	_ = a.root.RegisterFlagCompletionFunc("theme",
		cobra.FixedCompletions(themes.Names(), cobra.ShellCompDirectiveDefault))
}

// themes puts the chosen one first.
func (a *app) themes() ([]themes.Theme, error) {
	palette, err := themes.Load(cmp.Or(a.theme, os.Getenv("SALTLINK_THEME")))
	if err != nil {
		return nil, usageError{err}
	}
	terminal := themes.Detect(os.Getenv)
	if runtime.GOOS == "windows" {
		terminal = themes.DetectWindows(os.Getenv)
	}
	if a.root.Flag("ascii").Changed {
		terminal.ASCII = a.ascii
	}
	return themes.Cycle(palette, terminal), nil
}

// firstScreen adds this host's master to the console, and opens on it where the host has no minion.
func (a *app) firstScreen(ctx context.Context, hosts []link.Host) error {
	options := tui.Options{Hosts: hosts}
	here, isLocal := hosts[0].(*local.Host)
	if !isLocal || !a.drawsConsole() || !masterview.IsHere(a.configDir) {
		return a.console(ctx, options)
	}
	site, err := a.newSite()
	if err != nil {
		return err
	}
	site.Masters, options.Master = &lateMaster{options: a.masterOptions()}, masterScreen(site)
	if !here.HasMinion(ctx) {
		closeAll(hosts)
		options.Hosts = nil
	}
	if err = a.console(ctx, options); !errors.Is(err, tui.ErrAbandoned) {
		site.Close()
	}
	return err
}

// console shows the hosts or, where no console can be drawn, prints what check prints. It then closes them.
func (a *app) console(ctx context.Context, options tui.Options) (err error) {
	defer func() {
		if !errors.Is(err, tui.ErrAbandoned) {
			closeAll(options.Hosts)
		}
	}()
	if options.Themes, err = a.themes(); err != nil {
		return err
	}
	if !a.drawsConsole() {
		return a.check(ctx, minionsOf(ctx, options.Hosts), link.Quick)
	}
	if a.readOnly {
		options.Label = cmp.Or(options.Label, "READ-ONLY")
	}
	options.SaveReport = a.saveFromConsole
	defer keeper.Start()()
	return tui.Run(ctx, options)
}

// saveFromConsole tries the working directory, and then the state directory.
func (a *app) saveFromConsole(ctx context.Context, minion link.Minion) (string, error) {
	options := report.Options{Version: Version}
	path, err := report.Save(ctx, "", []link.Minion{minion}, options)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.EROFS) {
		return report.Keep(ctx, a.stateDir, minion, options)
	} else if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

func (a *app) drawsConsole() bool {
	return !a.json && isTerminal(a.stdout) && os.Getenv("TERM") != "dumb"
}
